"""Adding a small update to a weight that is stored in a narrow format."""

from __future__ import annotations

from typing import Any

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import FormatLike
from numerics.core.rounding import Seed, quantize


def rounded_add(
    total: Any, addend: Any, fmt: FormatLike, rounding: str = "nearest_even", rng: Seed = None
) -> Any:
    """Add in float64 and store in `fmt`."""
    with np.errstate(invalid="ignore"):
        return quantize(np.add(total, addend, dtype=np.float64), fmt, rounding, rng=rng)


def kahan_add(total: Any, carry: Any, addend: Any, fmt: FormatLike) -> tuple[Any, Any]:
    """The new total, and the part of the update that it had no room for. Both are in `fmt`."""
    with np.errstate(invalid="ignore"):
        owed = rounded_add(carry, addend, fmt)
        new_total = rounded_add(total, owed, fmt)
        return new_total, rounded_add(owed, -rounded_add(new_total, -total, fmt), fmt)


def lost_updates(weights: Any, updates: Any, fmt: FormatLike) -> Array:
    """True where an update that is not zero leaves the stored weight as it was."""
    stored = quantize(weights, fmt)
    return np.asarray((rounded_add(stored, updates, fmt) == stored) & np.not_equal(updates, 0))
