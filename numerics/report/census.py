"""How large a tensor's values are. It is known before anything is rounded."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from numerics.core.arrays import CHUNK, Array
from numerics.core.fates import first_overflow, zone_edges
from numerics.core.formats import FORMATS
from numerics.report.rows import Slab
from numerics.scaling.loss_scaling import ScaleSweep

LOWEST_BINADE, _BINADES = -1075, 2099  # all of float64
LOG2_SCALES = np.arange(-126, 128)  # a loss scale is a float32
_MOST_OUTLIERS = 0.01
_OUTLIER_FACTOR = 4  # times the root mean square of the rest
_WORTH_COUNTING = 1 << 14


@dataclass(frozen=True)
class Census:
    nans: int
    infinities: int
    largest: float
    histogram: Array  # entry i counts the magnitudes above 2^(LOWEST_BINADE + i), up to twice that

    def __add__(self, other: Census) -> Census:
        return Census(
            self.nans + other.nans,
            self.infinities + other.infinities,
            max(self.largest, other.largest),
            self.histogram + other.histogram,
        )

    def ordinary_and_top(self) -> tuple[int, int]:
        """Two powers of two, as exponents: above the first a value is an outlier, and none is
        above the second. Outliers are few, and far above the root mean square of the rest."""
        used = np.flatnonzero(self.histogram)
        if not used.size:
            return 0, 0
        counts, first = self.histogram[used[0] : used[-1] + 1], int(used[0]) + LOWEST_BINADE
        total = int(counts.sum())
        seen, squares = 0, 0.0  # of the values up to an edge, in units of that edge
        for edge, count in enumerate(counts.tolist(), first + 1):
            seen, squares = seen + count, squares / 4 + count / 2
            few_above = total - seen <= 1 + math.ceil(_MOST_OUTLIERS * total)
            if few_above and _OUTLIER_FACTOR**2 * squares <= seen:
                return edge, first + counts.size
        return first + counts.size, first + counts.size


def take_census(slab: Slab) -> Census:
    stored = slab.read()
    values, counts = distinct(stored) or (stored.reshape(-1), None)
    census = Census(0, 0, 0.0, np.zeros(_BINADES, np.int64))
    for start in range(0, values.size, CHUNK):
        piece = as_carried(values[start : start + CHUNK])
        sizes, nans, infinities = np.abs(piece), 0, 0
        if not np.isfinite(sizes.max()):
            nans, infinities = count(np.isnan(sizes), counts), count(np.isinf(sizes), counts)
            sizes = finite(sizes)
        fraction, exponent = np.frexp(sizes)
        exponent -= (fraction == 0.5) + np.intc(1 + LOWEST_BINADE)
        histogram = np.bincount(exponent, counts, _BINADES).astype(np.int64)
        histogram[-1 - LOWEST_BINADE] -= count(sizes == 0, counts)  # frexp gives 0 × 2^0
        census += Census(nans, infinities, float(sizes.max()), histogram)
    return census


def distinct(stored: Array) -> tuple[Array, Array] | None:
    """The different values of a narrow type, and how often each comes: at most 65,536 stand in
    for any number."""
    if stored.itemsize > 2 or stored.size < _WORTH_COUNTING:
        return None
    unsigned = np.dtype(f"u{stored.itemsize}")
    counts = np.bincount(stored.view(unsigned).ravel("K"))
    codes = np.flatnonzero(counts)
    return codes.astype(unsigned).view(stored.dtype), counts[codes]


def as_carried(stored: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(stored, np.float32 if stored.itemsize <= 4 else np.float64)


def finite(values: Array) -> Array:
    """With zero in place of NaN and infinity."""
    return np.where(np.isfinite(values), values, 0)


def count(mask: Array, counts: Array | None = None) -> int:
    return int(np.count_nonzero(mask) if counts is None else counts[mask.reshape(-1)].sum())


def scale_sweep(first_binade: int, histogram: Array, largest: float, name: str) -> ScaleSweep:
    """A format loses all up to a power of two, so whole bins count the loss exactly."""
    fmt, up_to = FORMATS[name], np.concatenate([[0], histogram.cumsum()])
    bins_lost = round(math.log2(zone_edges(fmt)[0])) - LOG2_SCALES - first_binade
    lost = up_to[bins_lost.clip(0, histogram.size)] / max(up_to[-1], 1)
    overflows = largest >= np.ldexp(first_overflow(fmt), -LOG2_SCALES)
    return ScaleSweep(LOG2_SCALES, lost, overflows)
