from fractions import Fraction
from itertools import product

import ml_dtypes
import numpy as np
import pytest

import numerics as nm
from numerics.experiments.matmul_quality import compare_schemes, peakiness, requantise, rotate
from numerics.scaling.block_matmul import cell_steps, example_operands, mx_matmul
from numerics.scaling.mx import ELEMENTS
from tests.helpers import assert_same


def operands(m=2, k=70, n=3, left="e2m1", right="e4m3"):
    a, b, bias = example_operands(m, k, n, np.random.default_rng(k))
    return nm.mx_encode(a, left, axis=1), nm.mx_encode(b, right, axis=0), bias


def exact_cell(a, b, bias, i, j):
    pairs = enumerate(zip(a.elements()[i], b.elements()[:, j], strict=True))
    return int(bias[j]) + sum(
        Fraction(x)
        * Fraction(y)
        * Fraction(2) ** (int(a.scales[i, k // 32]) + int(b.scales[k // 32, j]) - 254)
        for k, (x, y) in pairs
    )


@pytest.mark.parametrize(("left", "right"), list(product(ELEMENTS, repeat=2)))
def test_every_pair_of_elements_matches_exact_fractions(left, right):
    a, b, bias = operands(left=left, right=right)
    expected = np.array([[float(exact_cell(a, b, bias, i, j)) for j in range(3)] for i in range(2)])
    for output, dtype in (("fp32", np.float32), ("fp16", np.float16), ("bf16", ml_dtypes.bfloat16)):
        c = mx_matmul(a, b, bias, output=output)
        assert c.dtype == np.float32
        assert_same(c, expected.astype(dtype))
        assert cell_steps(a, b, 1, 2, bias, output).result == c[1, 2]


@pytest.mark.parametrize("k", [0, 1, 31, 32, 33, 129])
def test_any_k(k):
    a, b, bias = operands(k=k)
    assert mx_matmul(a, b, bias[None])[1, 0] == np.float32(exact_cell(a, b, bias, 1, 0))
    assert cell_steps(a, b, 1, 0, bias).lengths.sum() == k


def test_the_steps_of_a_worked_cell():
    a = nm.mx_encode([[8, 2, *[0] * 30, 0.75]], "e2m1")
    b = nm.mx_encode([1, -0.5, *[0] * 30, 24], "e1m2")
    steps = cell_steps(a, b, 0, 0, [5])
    assert steps.dots.tolist() == [4 * 1 + 1 * -0.5, 6 * 1.5]
    assert (steps.a_exponents.tolist(), steps.b_exponents.tolist()) == ([1, -3], [0, 4])
    assert (steps.running.tolist(), steps.result) == ([7, 25], 30)


def test_transposed_operands_and_vectors():
    x, y, bias = example_operands(2, 70, 3, np.random.default_rng(0))
    a, b = nm.mx_encode(x, "e2m1", 1), nm.mx_encode(y, "e1m2", 0)
    c = mx_matmul(a, b, bias)
    stored_a, stored_b = nm.mx_encode(x.T.copy(), "e2m1", 0), nm.mx_encode(y.T.copy(), "e1m2", 1)
    assert_same(mx_matmul(stored_a.T, stored_b.T, bias), c)
    row, column = nm.mx_encode(x[1], "e2m1"), nm.mx_encode(y[:, 2], "e1m2")
    assert_same(mx_matmul(row, b, bias), c[1])
    assert_same(mx_matmul(a, column, bias[2]), c[:, 2])
    assert_same(mx_matmul(row, column, bias[2:]), c[1, 2])


def test_nan_spreads_along_its_row_and_overflow_gives_infinity():
    a = nm.mx_encode([[np.nan, 1], [256, 0]], "e4m3")
    b = nm.mx_encode([[256, 0], [0, 0]], "e4m3", axis=0)
    assert_same(mx_matmul(a, b, output="fp16"), [[np.nan, np.nan], [np.inf, 0]])


def test_mistakes_name_their_cause():
    a, b, _ = operands(32, 32, 32)
    mistakes = {
        "A's blocks run along M": (a.T, b),
        "B's blocks run along N.*axis=0": (a, b.T),
        "K is 32 in A but 70 in B": (a, operands()[1]),
        "block sizes": (a, nm.mx_encode(np.ones(32), "e2m1", block_size=16)),
        "B must come from mx_encode": (a, np.ones((32, 2))),
        "matrix or a vector": (nm.mx_encode(np.ones((1, 1, 32)), "e2m1"), b),
        r"bias.*not \(32, 1\)": (a, b, np.ones((32, 1))),
    }
    for cause, arguments in mistakes.items():
        with pytest.raises(ValueError, match=cause):
            mx_matmul(*arguments)
    with pytest.raises(ValueError, match="output is one of"):
        mx_matmul(a, b, output="e4m3")


def test_rotation_is_sylvesters_matrix():
    hadamard = np.array([[(-1) ** (i & j).bit_count() for j in range(16)] for i in range(16)]) / 4
    x = np.random.default_rng(0).normal(size=(48, 3)).T
    np.testing.assert_allclose(rotate(x, 16), x @ np.kron(np.eye(3), hadamard), atol=1e-12)
    assert (peakiness(np.eye(16)[3]), peakiness(rotate(np.eye(16)[3], 16))) == (4, 1)
    with pytest.raises(ValueError, match="divides 48"):
        rotate(x, 32)


@pytest.mark.parametrize("rotation", [1, 32])
def test_the_comparison_agrees_with_mx_matmul(rotation):
    x, y, _ = example_operands(8, 64, 4, np.random.default_rng(0))
    found = {row.scheme.name: row for row in compare_schemes(x, y, rotation)}
    c = mx_matmul(
        *(nm.mx_encode(rotate(x, rotation), "e2m1"), nm.mx_encode(rotate(y.T, rotation), "e2m1").T)
    )
    error = np.linalg.norm(c - x @ y) / np.linalg.norm(x @ y)
    assert found["MXFP4"].error == pytest.approx(error, rel=1e-5)
    assert found["BF16"].error < 0.01
    assert (found["MXFP4"].bytes, found["BF16"].bytes) == (24 * 17, 768 * 2)


def test_blocks_along_the_other_axis_store_other_values():
    found = requantise(np.array([[64.0, 1], [64, 1]]), "e2m1")
    assert (found.differing, found.along_k) == (0.5, 0)
    assert found.along_n == found.along_k_then_n == pytest.approx(1 / np.hypot(64, 1))
