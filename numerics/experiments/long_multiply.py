"""Two numbers multiplied piece by piece, in decimal or in BF16, with all the working kept."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from numerics.chips.split import (
    LARGEST_FIRST,
    PIECES,
    add_passes,
    as_float32,
    get_split,
    one_pass,
    pieces_of,
)
from numerics.core.codes import encode
from numerics.core.exact import Number, as_exact, is_finite

BF16_PASSES = (1, 3, 6, 9)


@dataclass(frozen=True)
class Operand:
    value: Number
    pieces: dict[str, Number]


@dataclass(frozen=True)
class LongProduct:
    left: Operand
    right: Operand
    cells: dict[str, Number]  # every piece times every piece, whether or not a pass computes it
    used: tuple[str, ...]
    total: Number
    exact: Number


@dataclass(frozen=True)
class DecimalProduct(LongProduct):
    running_totals: tuple[Fraction, ...]

    @property
    def relative_error(self) -> Fraction:
        exact = Fraction(self.exact)
        return abs(self.running_totals[-1] / exact - 1) if exact else Fraction(0)


@dataclass(frozen=True)
class BinaryProduct(LongProduct):
    float32: float  # the correctly rounded product
    code: int
    float32_code: int

    @property
    def wrong_bits(self) -> int:
        both_nan = math.isnan(self.total) and math.isnan(self.exact)
        return 0 if both_nan else self.code ^ self.float32_code

    @property
    def steps_off(self) -> int:
        """The distance from the correctly rounded product, in float32 values."""
        # Magnitudes count up as their codes do, and the two zeros are one value.
        ours, right = (
            -(code & 0x7FFF_FFFF) if code >> 31 else code for code in (self.code, self.float32_code)
        )
        return abs(ours - right) if self.wrong_bits else 0


def decimal_product(a: Any, b: Any, digits: int, passes: int) -> DecimalProduct:
    """The largest `passes` partial products, on a multiplier that takes `digits` digits.

    Pieces round to nearest, ties to even. Nothing else is rounded.
    """
    used = _largest(passes)
    left, right = _decimal_operand(a, digits), _decimal_operand(b, digits)
    cells = {term: left.pieces[term[0]] * right.pieces[term[1]] for term in LARGEST_FIRST}
    totals = tuple(accumulate(Fraction(cells[term]) for term in used))
    return DecimalProduct(left, right, cells, used, totals[-1], left.value * right.value, totals)


def binary_product(a: Any, b: Any, passes: int) -> BinaryProduct:
    """What `split_matmul` does to two numbers."""
    used, split = _largest(passes), get_split(passes)
    values = as_float32([a, b])
    pieces = pieces_of(values, split)
    left, right = np.stack(list(pieces.values()), axis=1)
    grid = one_pass(left[:, None], right[None, :])
    products = {PIECES[i] + PIECES[j]: grid[i, j] for i, j in np.ndindex(grid.shape)}
    total = add_passes(products[term] for term in split.terms)
    first, second = values.tolist()
    exact = first * second  # 48 bits, so float64 holds it
    # A matmul's sum starts from +0, which turns -0 into +0. Adding it does the same to FP32's.
    results = [float(total), float(as_float32(exact)) + 0.0]
    return BinaryProduct(
        Operand(first, dict(zip(pieces, left.tolist(), strict=True))),
        Operand(second, dict(zip(pieces, right.tolist(), strict=True))),
        {term: float(product) for term, product in products.items()},
        used,
        results[0],
        exact,
        results[1],
        *encode(results, "fp32").tolist(),
    )


def aligned_pieces(operand: Operand) -> dict[str, int]:
    """Each finite piece's magnitude, counted in units of the float32 value's last bit."""
    exponent = max(math.frexp(operand.value)[1] - 1, -126)
    return {
        letter: int(math.ldexp(abs(float(piece)), 23 - exponent))
        for letter, piece in operand.pieces.items()
        if is_finite(piece)
    }


def _largest(passes: int) -> tuple[str, ...]:
    if not 1 <= passes <= len(LARGEST_FIRST):
        raise ValueError(f"Three pieces give 1 to 9 passes, not {passes}.")
    return LARGEST_FIRST[:passes]


def _decimal_operand(number: Any, digits: int) -> Operand:
    value = as_exact(number)
    if not is_finite(value):
        raise ValueError("Infinity and NaN have no decimal digits to split. BF16 takes them.")
    pieces: dict[str, Number] = {}
    rest, multiplier = Fraction(value), Context(prec=digits)
    for letter in PIECES:
        piece = Fraction(multiplier.divide(Decimal(rest.numerator), Decimal(rest.denominator)))
        pieces[letter], rest = piece, rest - piece
    return Operand(Fraction(value), pieces)
