import numpy as np
import pytest

from numerics import quantize, tensor_core_dot
from numerics.chips.tensor_core_units import GPUS
from numerics.measurements.tensor_core_cases import ProductTest, cases_for, judge, operands


def results_on(gpu, case):
    a, b = operands(case, "H100")
    return a, b, tensor_core_dot(a[:, None], b, 0, gpu, case.fmt, case.accumulator)


@pytest.mark.parametrize("gpu", GPUS)
def test_every_case_has_inputs_that_a_device_takes_unchanged(gpu):
    for case in cases_for(gpu):
        for matrix in operands(case, gpu):
            np.testing.assert_array_equal(quantize(matrix, case.fmt), matrix)


@pytest.mark.parametrize(
    ("inputs", "reaches"),
    [
        ("Subnormal results", lambda d: (d != 0) & (abs(d) < 2.0**-126)),
        ("Overflow", np.isinf),
        ("Infinity and NaN", np.isnan),
        ("Signed zeros", lambda d: d == 0),
    ],
)
def test_an_edge_case_reaches_its_edge(inputs, reaches):
    assert reaches(results_on("H100", ProductTest("bf16", inputs, 2))[2]).mean() > 0.02


def test_another_generation_fails_the_check():
    case = ProductTest("fp16", "Gaussian", 2)
    same, other = (judge(case, "H100", *results_on(gpu, case)) for gpu in ("H100", "A100"))
    assert same.matched == same.results == 128 * 128
    assert max(other.matched, same.matched_by_exact) < 0.9 * same.results


def test_the_sign_of_a_zero_counts():
    case = ProductTest("fp16", "Signed zeros", 2)
    a, b, results = results_on("H100", case)
    flipped = np.where(results == 0, -results, results)
    assert judge(case, "H100", a, b, flipped).matched == np.count_nonzero(results)
