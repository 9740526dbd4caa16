"""What becomes of a value in a format: lost, subnormal, kept or overflowed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from numerics.core.arrays import Array, as_floats
from numerics.core.formats import Format, FormatLike, get_format
from numerics.core.rounding import quantize

FATES = ("lost", "subnormal", "kept", "overflowed")
LOST, SUBNORMAL, KEPT, OVERFLOWED = range(4)


@dataclass(frozen=True)
class Fates:
    """Shares of the values. Only a value that was not zero can be lost."""

    lost: float
    subnormal: float
    kept: float
    overflowed: float


def fate_of(x: Any, fmt: FormatLike) -> Array:
    """Each value's index in FATES, under rounding to nearest."""
    fmt, values = get_format(fmt), np.abs(as_floats(x))
    stored = quantize(values, fmt)
    fate = np.where(stored < fmt.min_normal, SUBNORMAL, KEPT)
    fate = np.where(stored == 0, np.where(values == 0, KEPT, LOST), fate)
    return np.where(values >= np.float64(first_overflow(fmt)), OVERFLOWED, fate)


def zone_edges(fmt: Format) -> tuple[float, float, float]:
    """Where lost ends, where subnormal ends and where overflow starts. Each is a tie."""
    half_step = fmt.min_positive / 2
    return half_step, fmt.min_normal - half_step, fmt.max + 2.0**fmt.max_exponent * fmt.eps / 2


@lru_cache(maxsize=64)
def first_overflow(fmt: Format) -> float:
    """The smallest float64 that rounds to more than the format's largest value."""
    tie = zone_edges(fmt)[2]
    tie_goes_down = fmt.max_code % 2 == 0 and fmt.mantissa_bits > 0
    return math.nextafter(tie, math.inf) if tie_goes_down else tie
