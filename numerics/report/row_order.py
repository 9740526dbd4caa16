"""Whether two runs hold the same rows in another order, as a mixture of experts leaves them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from numerics.core.arrays import CHUNK, Array
from numerics.reading.file_arrays import LazyArray, tiles

MOST_ROWS = 32_768
_SKETCH = 32  # random directions, which keep the distances between rows to about an eighth


def is_reordering(
    a: Sequence[LazyArray], b: Sequence[LazyArray], in_place: float, allowed: float
) -> bool:
    """Each run's rows are those of all its tensors, along the last axis.

    Paired with their nearest, most must be within `allowed`, and all of them together must be far
    closer than the error `in_place`. A few may have no match, where a router chose otherwise.
    """
    widths = {tensor.shape[-1:] for tensor in (*a, *b)}
    width = math.prod(widths.pop())
    counts = [sum(tensor.size for tensor in run) // width for run in (a, b)]
    if widths or not 4 <= width <= CHUNK or max(counts) > MOST_ROWS:
        return False
    directions = np.random.default_rng(0).normal(size=(width, _SKETCH))
    x, y = (_sketches(run, directions) for run in (a, b))
    for rows, others in (x, y), (y, x):
        if len(rows) <= len(others):  # a larger batch has rows that the smaller never saw
            gaps, sizes = _to_nearest(rows, others), np.square(rows).sum(axis=1)
            most_fit = np.mean(gaps <= allowed**2 * sizes) >= 3 / 4
            if not (most_fit and gaps.sum() < (in_place / 2) ** 2 * sizes.sum()):
                return False
    return True


def _sketches(tensors: Sequence[LazyArray], directions: Array) -> Array:
    with np.errstate(all="ignore"):
        pieces = [
            np.asarray(tensor[tile], np.float64).reshape(-1, len(directions)) @ directions
            for tensor in tensors
            for tile in tiles(tensor.shape, 4 * CHUNK)
        ]
    return np.concatenate(pieces)


def _to_nearest(rows: Array, others: Array) -> Array:
    """The squared distance from each row to the nearest of the others."""
    with np.errstate(all="ignore"):
        sizes = np.square(others).sum(axis=1)
        batches = np.array_split(rows, math.ceil(len(rows) / 64))
        nearest = np.concatenate([(sizes - 2 * each @ others.T).argmin(axis=1) for each in batches])
        return np.asarray(np.square(rows - others[nearest]).sum(axis=1))
