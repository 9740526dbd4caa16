"""The mistakes that students make fail, and are named."""

import re

import pytest

from exercises.checks import stages
from exercises.checks.stages import NotYet
from tests.exercises.attempts import defined, run_check, solution

ROUND_UP = "rest > 0.5 or (rest == 0.5 and count % 2 == 1)"
RESET = "\n            self.good_steps = 0"
NO_START_WAIT = "synchronize()  # earlier => pass  # earlier"
NO_STOP_WAIT = "synchronize()  # ours => pass  # ours"

# What the message must say, and the edits that spoil the solution.
MISTAKES = {
    "decode_float": [
        ("leading 1 is missing", "(1 + fraction) => fraction"),
        ("bias is not subtracted", "(e - bias) => e"),
        ("bias is one too large", "(exponent_bits - 1) - 1 => (exponent_bits - 1)"),
        ("the toy's 3", "2 ** (exponent_bits - 1) - 1 => 3"),
        ("divide m by", "m / 2**mantissa_bits => m"),
        ("sign is wrong", "-1.0 if => 1.0 if"),
        ("Mask it off", "bits) & all_ones => bits)"),
        ("subnormal is read as a normal", "if e == 0 => if False"),
        ("not 0 - bias", "(1 - bias) => (0 - bias)"),
        ("no leading 1", "bias) * fraction => bias) * (1 + fraction)"),
        ("flushed", "bias) * fraction => bias) * 0"),
        ("Zero has a sign", "if e == 0: => if e == m == 0: return 0\n    if e == 0:"),
        ("all 1s is read as a number", "if e == all_ones => if False"),
        ("Any other is NaN", "if m == 0 else => if True else"),
        ("exclusive or", "2 ** (e - bias) => 2 ^ (e - bias)"),
        ("`return` is missing", "return sign * 2 ** (e => sign * 2 ** (e"),
    ],
    "round_to_even": [
        ("Ties go away from zero", f"{ROUND_UP} => rest >= 0.5"),
        ("Ties go toward zero", f"{ROUND_UP} => rest > 0.5"),
        ("It chops", f"{ROUND_UP} => False"),
        ("no tolerance", "rest == 0.5 => math.isclose(rest, 0.5)"),
        ("round x twice", "    bias = 2 =>     x = float(np.float32(x))\n    bias = 2"),
        ("gap is twice", "[1] - 1, => [1],"),
        ("gap is twice", "math.frexp(x)[1] - 1 => int(math.log2(abs(x)))"),
        ("gap is half", "[1] - 1, => [1] - 2,"),
        ("Zero has no logarithm", "math.frexp(x)[1] - 1 => math.floor(math.log2(abs(x)))"),
        ("Subnormals are missing", ", 1 - bias) => , -1000)"),
        ("gap is half what it should be. Their power", ", 1 - bias) => , -bias)"),
        ("sign is lost", "math.copysign(size, x) => size"),
        ("Zero has a sign", "math.copysign(size, x) => size if x > 0 else 0 - size"),
        ("Overflow is missing", "size = math.inf => pass"),
        ("overflows too soon", "if size > => if abs(x) >"),
        ("saturates", "size = math.inf => size = (2 - 2**-mantissa_bits) * 2**bias"),
        ("Test for them first", "not math.isfinite(x) => False"),
    ],
    "int4_groups": [
        ("Divide by 15", "/ 15 => / 16"),
        ("widened", "min(values.min(), 0) => values.min()"),
        ("symmetric", "(high - low) / 15 => max(high, -low) / 7"),
        ("shared by all", "values.min() => x.min()", "values.max() => x.max()"),
        ("zero point is not rounded", "np.round(-low / scale) => -low / scale"),
        ("zero point's sign", "(-low / scale) => (low / scale)"),
        ("not added", " + zero_point, => ,"),
        ("chopped", "np.round(values / scale) => (values / scale).astype(int)"),
        ("Ties go up", "np.round(values / scale) => np.floor(values / scale + 0.5)"),
        ("before rounding", "values / scale) + zero_point => values / scale + zero_point)"),
        ("16 does not fit", "0, 15)) => 0, 99))"),
        ("left over", "len(x), group => len(x) // group * group, group"),
        ("0 / 0 is NaN", " if high > low else 1.0 =>  "),
        ("Return (scales, zero_points, codes)", "return scales, zero_points, => return scales,"),
    ],
    "mx_block": [
        ("bias of 127", "return scale_byte => return exponent"),
        ("scale itself", "return scale_byte => return scale"),
        ("not divided by 4", " - 1 - 2 =>  - 1"),
        ("one too high", " - 1 - 2 =>  - 2"),
        ("one too high", "math.frexp(largest)[1] - 1 => math.ceil(math.log2(largest))"),
        ("Take abs first", "np.abs(x).max() => x.max()"),
        ("negative logarithm", "math.frexp(largest)[1] - 1 => int(math.log2(largest))"),
        ("log2 has rounded", "math.frexp(largest)[1] - 1 => math.floor(math.log2(largest))"),
        ("block of zeros gets byte 0", " if largest > 0 else 0 =>  "),
        ("from 0 to 254", "min(max(exponent + 127, 0), 254) => exponent + 127"),
        ("smaller size", "min(even_first => min(SIZES"),
        ("larger size", "min(even_first => min(SIZES[::-1]"),
        ("signs are lost", "math.copysign(size, value) => size"),
        ("without the scale", "copysign(size, => copysign(size * scale,"),
        ("Nothing is clipped", "4, 6] => 4, 6, 8]"),
    ],
    "loss_scaler": [
        ("still scaled", " / self.scale =>  "),
        ("done in FP16", ".astype(np.float32) =>  "),
        ("not skipped", "not np.isfinite(gradients).all() => not np.isfinite(gradients).any()"),
        ("NaN is missed", "not np.isfinite(gradients).all() => np.isinf(gradients).any()"),
        ("Minus infinity", "not np.isfinite(gradients).all() => gradients.max() == np.inf"),
        ("sum can overflow", "(gradients).all() => (gradients.sum())"),
        ("not halved", "self.scale /= 2 => self.scale / 2"),
        ("after an overflow", f"/= 2{RESET} => /= 2"),
        ("after the scale doubles", f"*= 2{RESET} => *= 2", "steps == => steps >="),
        ("doubles late", f"*= 2{RESET} => *= 2"),
        ("doubles late", "steps == => steps >"),
        ("too soon", "== self.growth_interval => == self.growth_interval - 1"),
        ("old one", "return unscaled => return gradients.astype(np.float32) / self.scale"),
    ],
    "kahan_update": [
        ("weight is not a BF16", "bf16(weight + owed) => weight + owed"),
        ("always zero", "bf16(new_weight - weight) => owed"),
        ("old carry is dropped", "update + carry => update"),
        ("one sign", "update + carry => update - carry"),
        ("one sign", "owed - moved => moved - owed"),
        ("never paid", "weight + owed => weight + update"),
        ("not reduced", "owed - moved => owed"),
        ("cleared", "bf16(owed - moved) => 0.0 if moved else owed"),
        ("swapped", "new_weight, bf16(owed - moved) => bf16(owed - moved), new_weight"),
        ("carry is not a BF16", "bf16(update + carry) => update + carry", "bf16(owed - => (owed -"),
    ],
    "three_passes": [
        ("HH alone", "strips + => 0 +"),
        ("HH alone", "nearest(a - a_high), nearest(b - b_high) => a - a, b - b"),
        ("MH is missing", "bf16_matmul(a_middle, b_high) + => 0 +"),
        ("HM is missing", " + bf16_matmul(a_high, b_middle) =>  "),
        ("more than three passes", "strips + => bf16_matmul(a_middle, b_middle) + strips +"),
        ("more than three passes", "strips + bf16_matmul(a_high, b_high) => a @ b"),
        ("Add the passes in FP32", "strips + bf16_matmul(a_high, b_high) => nearest(a @ b)"),
        ("Order matters", "(a_high, b_middle) => (b_middle, a_high)"),
        ("element by element", "bf16_matmul => np.multiply"),
        ("M is chopped", "nearest( => chop("),
        ("every pass takes pieces", "bf16_matmul(a_high, b_high) => bf16_matmul(a, b)"),
    ],
    "honest_timer": [
        ("missing before the clock stops", NO_STOP_WAIT),
        ("missing before the clock stops", NO_STOP_WAIT, NO_START_WAIT),
        ("missing before the clock stops", "synchronize() => synchronize"),
        ("missing before the clock stops", NO_STOP_WAIT, "- start) => - start); synchronize()"),
        ("missing before the clock starts", NO_START_WAIT),
        ("no warm-up", "range(3) => range(0)"),
        ("unlucky call spoils", "np.median => np.mean"),
        ("unlucky call spoils", "range(20) => range(1)"),
        ("luckiest", "np.median => min"),
        ("milliseconds", "np.median(times) => 1000 * np.median(times)"),
        ("several calls", "np.median => sum"),
        ("wrong way round", "clock() - start => start - clock()"),
        ("Use clock()", "clock() => __import__('time').perf_counter()"),
        ("never called", "work() => work"),
    ],
}
CASES = [(name, says, edits) for name, rows in MISTAKES.items() for says, *edits in rows]


def failure(name, code):
    with pytest.raises(NotYet) as raised:
        run_check(name, code)
    return str(raised.value)


@pytest.mark.parametrize(("name", "says", "edits"), CASES, ids=[f"{c[0]}: {c[1]}" for c in CASES])
def test_a_mistake_is_named(name, says, edits):
    assert says in failure(name, solution(name, *edits)).rpartition("\n\n")[2]


def test_the_message_shows_progress_and_the_first_input_that_fails():
    message = failure("round_to_even", solution("round_to_even", f"{ROUND_UP} => rest >= 0.5"))
    assert message.splitlines()[1:7] == [
        "✓ negative numbers, and real formats",
        "✗ ties",
        "",
        "Input:    round_to_even(2.25, 3, 2)",
        "Expected: 2.0",
        "Yours:    2.5",
    ]


@pytest.mark.parametrize("name", ["decode_float", "round_to_even"])
def test_the_input_can_be_pasted_into_a_cell(name):
    for _, *edits in MISTAKES[name]:
        code = solution(name, *edits)
        if found := re.search(r"Input: +(.*)\nExpected: .*\nYours: +(.*)", failure(name, code)):
            again, said = (eval(text, defined(name, code)) for text in found.groups())
            assert again == said or (again != again and said != said)


def test_an_error_points_at_the_student_s_line():
    message = failure("decode_float", solution("decode_float", "fraction = m => fraction = n"))
    assert (
        "NameError: name 'n' is not defined\nAt line 7: fraction = n / 2**mantissa_bits" in message
    )


def test_an_endless_loop_is_stopped(monkeypatch):
    monkeypatch.setattr(stages, "MOST_SECONDS", 0.5)
    loop = "    bias = 2 =>     while x == 0:\n        x *= 2\n    bias = 2"
    message = failure("round_to_even", solution("round_to_even", loop))
    assert "round_to_even(0.0, 3, 2)\nStopped:  it ran for 0.5 s" in message


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("decode_float", "decode_float = lambda c, e, m: nm.decode(c, nm.Format('', e, m))"),
        ("round_to_even", "round_to_even = lambda x, e, m: nm.quantize(x, nm.Format('', e, m))"),
        ("int4_groups", "int4_encode = lambda x, group: nm.int_encode(x, 4, group)"),
        ("mx_block", "mx_block = lambda x: nm.mx_encode(x, 'e2m1')"),
        ("three_passes", "three_passes = lambda a, b: nm.split_matmul(a, b, passes=3)"),
    ],
)
def test_calling_the_library_is_no_answer(name, code):
    assert "is the answer. Write your own" in failure(name, f"import numerics as nm\n{code}")


def test_a_result_in_place_of_the_function_gets_a_message():
    assert "the name alone" in failure("decode_float", "decode_float = 2.5")
