"""What rounding did to some values. Every page and command takes its measures from here."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np

from numerics.core.arrays import Array
from numerics.core.fates import first_overflow
from numerics.core.formats import Format
from numerics.core.rounding import quantize

DECIBELS_A_BIT = 20 * math.log10(2)  # one more bit halves the error


def relative_error(exact: Any, rounded: Any) -> float:
    """The length of the error over the length of the exact values."""
    exact = np.asarray(exact, np.float64)
    with np.errstate(all="ignore"):
        noise = np.square(exact - rounded).sum()
        return float(np.sqrt(noise / np.square(exact).sum())) if noise else 0.0


def decibels(signal: float, noise: float) -> float:
    """From two sums of squares: infinite with no noise, and minus that after an overflow."""
    if not math.isfinite(noise):
        return -math.inf
    return 10 * (math.log10(signal) - math.log10(noise)) if noise else math.inf


def signal_to_noise(exact: Any, rounded: Any) -> float:
    """In decibels."""
    exact = np.asarray(exact, np.float64)
    with np.errstate(all="ignore"):
        return decibels(np.square(exact).sum(), np.square(exact - rounded).sum())


def flushed(exact: Array, rounded: Array) -> Array:
    """True where a value that was not zero became zero."""
    return np.asarray((rounded == 0) & (exact != 0))


def clipped(scaled: Array, element: Format) -> Array:
    """True where a value would round past the largest element, had the format gone on.

    In E2M1, 6.5 simply rounds to 6. From 7 up the nearest would be 8, so those are clipped.
    """
    return np.asarray(np.abs(scaled) >= _first_clipped(element, scaled.dtype))


@lru_cache(maxsize=64)
def _first_clipped(element: Format, dtype: np.dtype[Any]) -> np.floating[Any]:
    """In the values' own type, so that they need not be widened."""
    edge = first_overflow(element)
    return np.float32(quantize(edge, "fp32", "up")) if dtype == np.float32 else np.float64(edge)


def share(count: int, nonzero: int) -> float:
    """Flushed, subnormal and clipped are shares of the non-zero values: a zero cannot suffer."""
    return count / nonzero if nonzero else 0.0
