"""A right answer passes however it is written."""

from fractions import Fraction

import pytest

from exercises.checks import int4_groups
from tests.exercises.attempts import run_check, solution

BY_BIT_STRING = """
from fractions import Fraction
def decode_float(code, eb, mb):
    bits = format(code, f"0{1 + eb + mb}b")
    e, digits = bits[1 : 1 + eb], bits[1 + eb :]
    if "0" not in e:
        return float("nan" if "1" in digits else "-inf" if bits[0] == "1" else "inf")
    size = Fraction(int(str(int("1" in e)) + digits, 2), 2**mb)
    size *= Fraction(2) ** (max(int(e, 2), 1) - 2 ** (eb - 1) + 1)
    return np.float32(size) * (-1) ** int(bits[0])
"""
BY_SEARCH = """
import bisect, functools
@functools.cache
def table(eb, mb):
    e, m = np.divmod(np.arange(((2**eb - 1) << mb) + 1), 2**mb)
    return np.ldexp((e > 0) + m / 2**mb, np.maximum(e, 1) - 2 ** (eb - 1) + 1).tolist()
def round_to_even(x, eb, mb):
    if x != x:
        return x
    values = table(eb, mb)
    high = min(max(bisect.bisect_left(values, abs(x)), 1), len(values) - 1)
    middle = (values[high - 1] + values[high]) / 2
    code = high if abs(x) > middle or (abs(x) == middle and high % 2 == 0) else high - 1
    return math.copysign(math.inf if code == len(values) - 1 else values[code], x)
"""
WHOLE_ARRAYS = """
def int4_encode(x, group):
    rows = np.pad(x, (0, -len(x) % group)).reshape(-1, group)
    low, high = rows.min(1, keepdims=True).clip(max=0), rows.max(1, keepdims=True).clip(min=0)
    scales = np.maximum((high - low) / 15, 1e-12).astype(np.float32)
    zeros = np.rint(-low / scales).astype(np.uint8)
    return scales, zeros, (np.rint(rows / scales) + zeros).clip(0, 15).ravel()[: len(x)]
"""
IN_PLACE = """
def mx_block(x):
    byte = np.uint8(np.clip(np.frexp(abs(x).max())[1] + 124, 0, 254) * x.any())
    x /= 2.0 ** (int(byte) - 127)
    gap = np.select([abs(x) < 2, abs(x) < 4], [0.5, 1], 2)
    return byte, (np.round(x / gap) * gap).clip(-6, 6) + 0.0
"""
COUNTING_DOWN = """
class LossScaler:
    def __init__(self, scale, growth_interval):
        self.scale, self.wait, self.left = np.float32(scale), growth_interval, growth_interval
    def step(self, gradients):
        true = [float(g) * (1 / float(self.scale)) for g in gradients]
        good = all(map(math.isfinite, true))
        self.left -= 1
        if not good or not self.left:
            self.scale, self.left = self.scale * (2 if good else 0.5), self.wait
        return true if good else None
"""
FUSED = """
def kahan_update(weight, carry, update):
    total = weight + carry + update
    return bf16(total), bf16(total - bf16(total))
"""
IN_ML_DTYPES = """
from ml_dtypes import bfloat16
def kahan_update(*numbers):
    total, c, x = map(bfloat16, numbers)
    y = x - c
    t = total + y
    return t, (t - total) - y
"""
IN_BATCHES = """
def honest_time(work, synchronize, clock):
    def batch():
        start = clock()
        for _ in range(10):
            work()
        synchronize()
        return (clock() - start) / 10
    return sorted([batch() for _ in range(6)][1:])[2]
"""
WARM_BY_THE_CLOCK = "for _ in range(3):\n        work() => " + (
    "end = clock() + 0.3\n    while clock() < end:\n        work()\n        synchronize()"
)
OWN_ROUND = (
    "math.floor(abs(x) / gap) => round(abs(x) / gap)",
    "rest = abs(x) / gap - count => rest = 0",
)

SOLUTIONS = [
    ("decode_float", BY_BIT_STRING),
    ("round_to_even", BY_SEARCH),
    ("round_to_even", solution("round_to_even", *OWN_ROUND)),
    ("int4_groups", WHOLE_ARRAYS),
    ("int4_groups", solution("int4_groups", "codes.extend => codes.append")),
    ("mx_block", IN_PLACE),
    ("loss_scaler", COUNTING_DOWN),
    ("kahan_update", FUSED),
    ("kahan_update", IN_ML_DTYPES),
    ("three_passes", solution("three_passes", "chop( => nearest(")),
    ("three_passes", solution("three_passes", "bf16_matmul => np.matmul")),
    ("three_passes", solution("three_passes", "nearest( => (")),
    ("honest_timer", IN_BATCHES),
    ("honest_timer", solution("honest_timer", WARM_BY_THE_CLOCK)),
    ("honest_timer", solution("honest_timer", "range(3) => range(1)", "range(20) => range(3)")),
    ("honest_timer", solution("honest_timer", "range(3) => range(99)", "range(20) => range(1000)")),
]


@pytest.mark.parametrize(("name", "code"), SOLUTIONS, ids=[name for name, _ in SOLUTIONS])
def test_another_solution_passes(name, code, capsys):
    run_check(name, code)
    assert "Passed: all" in capsys.readouterr().out


def test_no_int4_input_is_so_near_a_tie_that_float32_would_round_it_otherwise():
    for x, group in (one for stage in int4_groups._stages() for one in stage.inputs):
        for start in range(0, len(x), group):
            values = [Fraction(0), *map(Fraction, x[start : start + group])]
            scale = (max(values) - min(values)) / 15 or 1
            distances = [abs(value / scale % 1 - Fraction(1, 2)) for value in values]
            assert all(gap > 1e-4 or (gap == 0 and scale == 1) for gap in distances), values
