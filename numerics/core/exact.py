"""Numbers held exactly, and how one reaches a float without being rounded twice."""

from __future__ import annotations

import math
import sys
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np

# A fraction has no infinity, NaN or -0, so those three stay floats.
Number = Fraction | float


class Exact(Fraction):
    """A fraction whose float() is infinite, and not an error, beyond float64's range."""

    __slots__ = ()

    def __float__(self) -> float:
        try:
            return self.numerator / self.denominator
        except OverflowError:
            return math.inf if self > 0 else -math.inf


def as_exact(value: Any) -> Number:
    """The exact value of any Python, NumPy or ml_dtypes scalar."""
    if isinstance(value, Fraction | Integral):
        return Exact(value if isinstance(value, Fraction) else int(value))
    if isinstance(value, np.generic) and not isinstance(value, np.inexact | np.character):
        value = float(value)
    if not hasattr(value, "as_integer_ratio"):
        raise ValueError(f"Expected real numbers, not {type(value).__name__}.")
    if value != value or value == 0 or abs(value) == math.inf:
        return float(value)
    return Exact(*value.as_integer_ratio())


def is_finite(value: Number) -> bool:
    return isinstance(value, Fraction) or math.isfinite(value)


def round_to_odd(value: Number) -> float:
    """The value itself if float64 holds it, otherwise its neighbour whose last bit is 1.

    That last bit records "and a little more". Every value and every tie of a narrower format ends
    in 0, so the result lies on the same side of each as the exact number does.
    """
    if isinstance(value, float):
        return value
    largest = sys.float_info.max
    nearest = max(-largest, min(float(Exact(value)), largest))
    if nearest == value or nearest / math.ulp(nearest) % 2 == 1:
        return nearest
    return math.nextafter(nearest, math.inf if value > nearest else -math.inf)


def floor_log2(value: Fraction) -> int:
    """The exponent of a non-zero fraction."""
    guess = value.numerator.bit_length() - value.denominator.bit_length()
    return guess - (abs(value) < Fraction(2) ** guess)


def exact_decimal(value: Number) -> str:
    """Every digit of a float, or of a fraction whose decimal ends. Other fractions read 1/3."""
    if isinstance(value, float):
        return f"{Decimal(value):f}" if math.isfinite(value) else str(value)
    places = value.denominator.bit_length()
    digits, remainder = divmod(value.numerator * 10**places, value.denominator)
    if remainder:
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"
    sign, figures, _ = Decimal(digits).as_tuple()
    return f"{Decimal((sign, figures, -places)):f}".rstrip("0").rstrip(".")
