"""How far one tensor of a run is from the same tensor of another, read a piece at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from numerics.core.arrays import CHUNK, Array
from numerics.core.formats import get_format
from numerics.reading.file_arrays import LazyArray, tiles


@dataclass(frozen=True)
class Sizes:
    """Of one run's whole tensor."""

    dtype: str
    largest: float  # of the finite values, masks aside
    nans: int
    infinities: int
    masked: int  # of the infinities, those below zero, as an attention mask has


def sizes_of(tensor: LazyArray) -> Sizes:
    largest, nans, infinities, masked = 0.0, 0, 0, 0
    for tile in tiles(tensor.shape, 4 * CHUNK):
        values = _read(tensor, tile)
        finite = np.isfinite(values)
        usable = finite & (values != _lowest(tensor))
        largest = max(largest, float(np.abs(values).max(initial=0, where=usable)))
        if not finite.all():
            nans += int(np.isnan(values).sum())
            infinities += int(np.isinf(values).sum())
            masked += int(np.isneginf(values).sum())
    return Sizes(tensor.dtype.name, largest, nans, infinities, masked)


@dataclass(frozen=True)
class Difference:
    """Sums of squares, over the places that are finite and not masked in both."""

    first: float
    second: float
    between: float
    unmatched: int  # places that are infinite or NaN in only one

    @property
    def error(self) -> float:
        """The length of the difference over the longer tensor's, so neither run is the truth."""
        return math.sqrt(self.between / max(self.first, self.second)) if self.between else 0.0


def difference(a: LazyArray, b: LazyArray, sample: int = 0, scale: float = 1) -> Difference:
    """Over the corner that both have, with `b` divided by `scale`.

    If one has a longer first axis, its part starts after `sample` of the other's lengths.
    """
    shared = tuple(map(min, a.shape, b.shape))
    sums, unmatched = np.zeros(3), 0
    for tile in tiles(shared, 4 * CHUNK):
        parts = [range(length) for length in shared]
        parts[: len(tile)] = (whole[part] for whole, part in zip(parts, tile, strict=False))
        x, y = (_read(each, _shifted(parts, each, shared, sample)).ravel() for each in (a, b))
        masked = (x <= _lowest(a)) & (y <= _lowest(b))
        finite_x, finite_y = np.isfinite(x), np.isfinite(y)
        unmatched += int(np.count_nonzero((finite_x != finite_y) & ~masked))
        if not (kept := finite_x & finite_y & ~masked).all():
            x, y = x[kept], y[kept]
        y /= scale
        with np.errstate(all="ignore"):
            sums += [np.einsum("i,i", each, each) for each in (x, y, x - y)]
    first, second, between = sums.tolist()
    return Difference(first, second, between, unmatched)


def samples_in(a: LazyArray, b: LazyArray) -> int:
    """How many times the shorter first axis goes into the longer."""
    fewer, more = sorted((*a.shape[:1], *b.shape[:1]) or (1, 1))
    return more // fewer


def _shifted(
    parts: list[range], tensor: LazyArray, shared: tuple[int, ...], sample: int
) -> tuple[slice, ...]:
    shift = sample * shared[0] if shared and (sample + 1) * shared[0] <= tensor.shape[0] else 0
    shifts = [shift, *[0] * len(parts)]
    return tuple(slice(p.start + by, p.stop + by) for p, by in zip(parts, shifts, strict=False))


def _read(tensor: LazyArray, tile: tuple[slice, ...]) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(tensor[tile], np.float64)


def _lowest(tensor: LazyArray) -> float:
    """Models mask with their type's lowest number, which differs from type to type."""
    return -get_format(tensor.dtype).max
