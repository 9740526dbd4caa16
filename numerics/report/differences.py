"""How far one tensor of a run is from the same tensor of another, read a piece at a time."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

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


class Part(NamedTuple):
    """Along `axis`, the longer tensor is read from after `sample` of the other's lengths."""

    axis: int
    sample: int


START = Part(0, 0)


def difference(a: LazyArray, b: LazyArray, part: Part = START, scale: float = 1) -> Difference:
    """Over the corner that both have, with `b` divided by `scale`."""
    shared = tuple(map(min, a.shape, b.shape))
    sums, unmatched = np.zeros(3), 0
    for tile in tiles(shared, 4 * CHUNK):
        spans = [range(length) for length in shared]
        spans[: len(tile)] = (whole[piece] for whole, piece in zip(spans, tile, strict=False))
        x, y = (_read(each, _shifted(spans, each, shared, part)).ravel() for each in (a, b))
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


def parts_of(a: LazyArray, b: LazyArray) -> list[Part]:
    """The places after the start where the smaller fits. A batch may lie along any axis."""
    return [
        Part(axis, sample)
        for axis, lengths in enumerate(zip(a.shape, b.shape, strict=True))
        for sample in range(1, max(lengths) // min(lengths))
    ]


def _shifted(
    spans: list[range], tensor: LazyArray, shared: tuple[int, ...], part: Part
) -> tuple[slice, ...]:
    def shift(axis: int) -> int:
        is_longer = axis == part.axis and tensor.shape[axis] > shared[axis]
        return part.sample * shared[axis] if is_longer else 0

    return tuple(slice(s.start + shift(at), s.stop + shift(at)) for at, s in enumerate(spans))


def _read(tensor: LazyArray, tile: tuple[slice, ...]) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(tensor[tile], np.float64)


def _lowest(tensor: LazyArray) -> float:
    """Models mask with their type's lowest number, which differs from type to type."""
    return -get_format(tensor.dtype).max
