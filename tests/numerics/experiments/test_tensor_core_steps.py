from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from numerics.chips.tensor_core import tensor_core_dot
from numerics.core.formats import get_format
from numerics.experiments import sum_errors
from numerics.experiments import tensor_core_steps as steps
from numerics.reading.parse_products import parse_products


def operands(pairs, c, inputs="fp16", accumulator="fp32"):
    return steps.round_operands(pairs, c, get_format(inputs), get_format(accumulator))


@pytest.mark.parametrize(
    "mode", [("fp16", "fp32"), ("fp16", "fp16"), ("tf32", "fp32"), ("e4m3", "fp32")]
)
@pytest.mark.parametrize("seed", range(5))
def test_the_drawn_bits_are_the_arithmetic(mode, seed):
    rng = np.random.default_rng(seed)
    case = operands(rng.normal(size=(19, 2)) * 2.0 ** rng.integers(-9, 2, (19, 2)), 0.3, *mode)
    for gpu, answer in steps.compare_gpus(case).answers.items():
        assert answer.value == tensor_core_dot(case.a, case.b, case.c, gpu, *mode)
        assert sum(len(block.products) for block in answer.blocks) == 19
        for block in answer.blocks:
            terms, edge = (block.c, *block.products), block.top - answer.unit.window
            assert block.total.value == sum(term.kept for term in terms)
            for term in (*terms, block.total, block.result):
                ones = [place for place in range(term.last, term.first + 1) if term.bit(place)]
                assert sum(2.0**place for place in ones) == abs(term.value)
                if term in terms:
                    assert sum(2.0**place for place in ones if place >= edge) == abs(term.kept)


@pytest.mark.parametrize(
    ("exponent", "ulps"), [(-11, [0, 0, 0]), (-12, [-2, 0, 0]), (-13, [-1, -1, 0])]
)
def test_each_generation_keeps_one_more_bit(exponent, ulps):
    answers = steps.compare_gpus(operands([(2.0**-12, 2.0**exponent)] * 4, 1)).answers
    assert [answers[gpu].ulps_off for gpu in ("V100", "A100", "H100")] == ulps


def test_a_larger_c_can_give_a_smaller_sum():
    case = operands([(2**-12, 2**-12)] * 4, 1 - 2**-24)
    answers = steps.compare_gpus(case).answers
    assert answers["V100"].value == 1 + 2**-23
    assert steps.smaller_sum_from_larger_c(case, answers["V100"]) == (1, 1)
    assert steps.smaller_sum_from_larger_c(case, answers["H100"]) is None


@pytest.mark.parametrize(
    ("case", "gpu", "gaps"),
    [
        (operands([(1, 2)] * 4, 0.5), "V100", []),
        (operands([(1, 5)] * 5, -1), "V100", ["more than 4", "beyond ±4.3", "outside 0 to 1"]),
        (operands([(1, 2)] * 32, 0.5, "e4m3"), "Ada", []),
        (operands([(1, 2)], 0.5, "e4m3"), "H100", ["other than zero"]),
        (operands([(1, 2)], 0, "e4m3"), "B200", ["FP8 mode"]),
        (operands([(1, np.inf)], 0), "H100", ["infinity"]),
    ],
)
def test_says_what_no_recording_covers(case, gpu, gaps):
    found = steps.beyond_recordings(case, steps.compare_gpus(case).answers[gpu])
    assert all(gap in said for gap, said in zip(gaps, found, strict=True))


@pytest.mark.parametrize("every", [32, 128, 2048])
def test_promotion_equals_adding_the_pieces_in_float32(every):
    a, b = np.random.default_rng(0).random((2, 4096))
    run = steps.long_fp8_dot(a, b, "Ada", every, points=8)
    for length, inside, promoted in zip(run.lengths, run.inside, run.promoted, strict=True):
        assert inside == tensor_core_dot(a[:length], b[:length], 0, "Ada", "e4m3")
        total = np.float32(0)
        for start in range(0, length, every):
            piece = slice(start, min(length, start + every))
            total += tensor_core_dot(a[piece], b[piece], 0, "Ada", "e4m3")
        assert promoted == total


def test_error_growth_against_native_bfloat16():
    growth = {
        name: sum_errors.error_growth(name, get_format("bf16")) for name in ("ones", "tenths")
    }
    assert (growth["ones"].stuck_after, growth["ones"].exact_up_to) == (256, 256)
    terms = np.full(4096, 0.1, ml_dtypes.bfloat16)
    errors = abs(np.add.accumulate(terms).astype(float) / terms.astype(float).cumsum() - 1)
    ends = growth["tenths"].lengths
    worst = [errors[start:end].max() for start, end in zip([0, *ends], ends, strict=False)]
    assert growth["tenths"].errors["sequential"].tolist() == worst


def test_order_changes_the_answer():
    found = sum_errors.in_several_orders([256, 1, 1, -256], get_format("bf16"))
    assert [order.running[-1] for order in found.orders.values()] == [0, 2, 2, 2]
    assert (found.exact, found.different_answers) == (2, 2)


@pytest.mark.parametrize(
    "text",
    ["1.5 × 10, 0.25 × -2", "1.5*10,2**-2*-2,", "1,5 x 10; 0x1p-2 X −2", "[(3*0.5)·10, 1/4x-2]"],
)
def test_products_as_people_type_them(text):
    assert parse_products(text, 2) == [(Fraction(3, 2), 10), (Fraction(1, 4), -2)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "1 to 2"),
        ("1*1, 1*1, 1*1", "1 to 2"),
        ("1,5 × 2", "semicolons"),
        ("6 × 10^-4 × 2", "two factors"),
        ("1 × a", "not a number"),
        ("1" * 9000, "too much"),
    ],
)
def test_unclear_products_are_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_products(text, 2)
