import ml_dtypes
import numpy as np
import pytest

from numerics.core.summation import METHODS, add_up, running_sums
from tests.helpers import assert_same

KINDS = {"bf16": ml_dtypes.bfloat16, "fp16": np.float16, "fp32": np.float32}


def tree(terms):
    if len(terms) == 1:
        return terms[0]
    half = 1 << (len(terms) - 1).bit_length() - 1
    return tree(terms[:half]) + tree(terms[half:])


def compensated(terms):
    total = error = terms.dtype.type(0)
    for term in terms:
        corrected = term - error
        total, error = total + corrected, ((total + corrected) - total) - corrected
    return total


@pytest.mark.parametrize("fmt", KINDS)
@pytest.mark.parametrize("shape", [(6000,), (3, 700), (9, 100)])
@pytest.mark.parametrize("centre", [0, 0.5, 200])
def test_every_running_sum_equals_native_arithmetic(fmt, shape, centre):
    terms = np.random.default_rng(0).normal(centre, 1, shape).astype(KINDS[fmt])
    wide = np.float64 if fmt == "fp32" else np.float32
    with np.errstate(over="ignore"):
        assert_same(running_sums(terms, fmt), np.add.accumulate(terms, -1, KINDS[fmt]))
        assert_same(running_sums(terms, fmt, "wide"), terms.cumsum(-1, wide).astype(KINDS[fmt]))


@pytest.mark.parametrize("fmt", KINDS)
@pytest.mark.parametrize(("method", "oracle"), [("pairwise", tree), ("kahan", compensated)])
def test_pairwise_and_kahan_equal_their_textbook_forms(fmt, method, oracle):
    terms = np.random.default_rng(1).normal(1, 3, 150).astype(KINDS[fmt])
    assert_same(running_sums(terms, fmt, method), [oracle(terms[:n]) for n in range(1, 151)])


def test_ones_stick_at_256_only_when_added_in_a_row():
    assert [add_up([1] * 1000, "bf16", method) for method in METHODS] == [256, 1000, 1000, 1000]


def test_infinity_and_nan_spread():
    assert_same(
        running_sums([1, np.inf, 1, -np.inf, 1], "bf16"), [1, np.inf, np.inf, *[np.nan] * 2]
    )


@pytest.mark.parametrize("method", METHODS)
def test_short_inputs(method):
    assert add_up([], "bf16", method) == 0
    assert add_up(257, "bf16", method) == 256
    assert add_up(np.ones((2, 0)), "bf16", method).tolist() == [0, 0]


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match="Unknown method"):
        add_up([1], "bf16", "fast")


@pytest.mark.parametrize("exact_terms", [0, 1, 299, 300])
def test_kahan_goes_on_rightly_from_where_its_carry_first_loses_bits(exact_terms):
    terms = np.full((2, 300), 0.1, ml_dtypes.bfloat16)
    terms[0], terms[1, :exact_terms] = 3, 1
    expected = [[compensated(row[:n]) for n in range(1, 301)] for row in terms]
    assert_same(running_sums(terms, "bf16", "kahan"), expected)
