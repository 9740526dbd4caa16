import math
from fractions import Fraction

import numpy as np
import pytest

import numerics as nm
from numerics.experiments.long_multiply import aligned_pieces, binary_product, decimal_product
from tests.helpers import assert_same

A, B = Fraction("9.111"), Fraction("9.222")


def test_the_worked_decimal_example():
    product = decimal_product(A, B, digits=2, passes=4)
    totals = ["83.72", "83.9202", "84.0214", "84.021642"]
    assert product.running_totals == tuple(map(Fraction, totals))
    assert product.left.pieces == {"H": Fraction("9.1"), "M": Fraction("0.011"), "L": 0}
    assert product.relative_error == 0
    assert decimal_product(A, B, 2, 1).total == Fraction("83.72")
    assert decimal_product(A, B, 2, 3).relative_error == Fraction(242, 84021642)


@pytest.mark.parametrize("digits", range(1, 7))
def test_nine_passes_are_exact_for_three_times_the_digits(digits):
    rng = np.random.default_rng(digits)
    for first, second in rng.integers(-(1000**digits), 1000**digits, (50, 2)).tolist():
        a, b = Fraction(first, 10**400), Fraction(second * 10**30)
        product = decimal_product(a, b, digits, 9)
        assert product.total == a * b
        for piece in product.right.pieces.values():
            assert len(str(abs(int(piece))).rstrip("0")) <= digits


def test_decimal_pieces_round_to_nearest_even_and_may_be_negative():
    pieces = decimal_product(Fraction("9.96"), Fraction("1.25"), 2, 1)
    assert list(pieces.left.pieces.values()) == [10, Fraction("-0.04"), 0]
    assert list(pieces.right.pieces.values()) == [Fraction("1.2"), Fraction("0.05"), 0]


def test_decimal_takes_zero_and_endless_fractions_but_not_infinity():
    assert decimal_product(0, A, 2, 9).relative_error == 0
    assert decimal_product(Fraction(1, 3), 3, 2, 9).total == Fraction("0.999999")
    with pytest.raises(ValueError, match="Infinity"):
        decimal_product(math.inf, 1, 2, 3)
    with pytest.raises(ValueError, match="1 to 9 passes"):
        decimal_product(A, B, 2, 10)


@pytest.mark.parametrize("passes", [1, 3, 6, 9])
def test_the_binary_working_is_split_matmul(passes):
    rng = np.random.default_rng(passes)
    edges = [(math.inf, 1.2), (-0.0, 1), (math.nan, 1), (3e38, -3e38), (1e-40, 3), (1e-30, -1e-30)]
    for a, b in [*rng.normal(size=(100, 2)).tolist(), *edges]:
        assert_same(binary_product(a, b, passes).total, nm.split_matmul([a], [b], passes))


def test_the_last_bit_of_1_2_squared():
    product = binary_product(Fraction("1.2"), Fraction("1.2"), 6)
    assert (product.code, product.float32_code) == (0x3FB851ED, 0x3FB851EC)
    assert (product.wrong_bits, product.steps_off) == (1, 1)
    assert nm.encode(list(product.left.pieces.values()), "bf16").tolist() == [
        0x3F99,
        0x3B9A,
        0xB74C,
    ]
    assert aligned_pieces(product.left) == {"H": 0x990000, "M": 0x9A00, "L": 0x66}


def test_in_between_passes_leave_out_the_smallest_terms():
    tie = 1 + 2**-8
    totals = [binary_product(tie, tie, passes).total for passes in (1, 2, 3, 4)]
    assert totals == [1, 1 + 2**-8, 1 + 2**-7, tie * tie]
