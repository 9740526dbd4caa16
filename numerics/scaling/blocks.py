"""Cutting an axis into blocks, for every scheme that shares a scale."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from numerics.core.arrays import CHUNK, Array

Group = int | Literal["row", "tensor"]  # what shares a scale


def cut(shape: tuple[int, ...], group: Group, axis: int) -> tuple[tuple[int, ...], int, int]:
    """The shape to view a tensor in, the axis that its groups run along, and their length."""
    if isinstance(group, str) and group not in ("row", "tensor"):
        raise ValueError(f'A group is a length, "row" or "tensor", not {group!r}.')
    if group == "tensor" or not shape:
        shape, axis = (math.prod(shape),), 0
    axis = normalize_axis_index(axis, len(shape))
    return shape, axis, max(shape[axis], 1) if isinstance(group, str) else group


def to_blocks(values: Array, block_size: int, axis: int = -1) -> Array:
    """Reshape to [block, position in block, later axes], padding a short last block with zeros."""
    axis = normalize_axis_index(axis, values.ndim)
    if not isinstance(block_size, int | np.integer) or block_size < 1:
        raise ValueError(f"A block holds a whole number of values, at least 1, not {block_size}.")
    before, length, after = values.shape[:axis], values.shape[axis], values.shape[axis + 1 :]
    block_size = min(block_size, max(length, 1))
    count = -(-length // block_size)
    if length % block_size:
        padded = np.zeros((*before, count * block_size, *after), values.dtype)
        padded[_first(length, axis)] = values
        values = padded
    return values.reshape(math.prod(before) * count, block_size, math.prod(after))


def from_blocks(blocks: Array, shape: tuple[int, ...], axis: int = -1, per: int = 1) -> Array:
    """Undo `to_blocks`. An array with one entry per block passes the block's length as `per`."""
    axis %= len(shape)
    length = -(-shape[axis] // per)
    padded_length = length + -length % blocks.shape[1]
    return blocks.reshape(*shape[:axis], padded_length, *shape[axis + 1 :])[_first(length, axis)]


def block_maxima(blocks: Array) -> Array:
    """The largest magnitude of each block, as [block, 1, later axes]. NaN wins."""
    return _top_patterns(np.abs(blocks), "i")


def block_ranges(blocks: Array) -> tuple[Array, Array]:
    """The ends of each block's range, widened to include zero. NaN takes one end."""
    # Read without a sign, the patterns of negative numbers are the largest of all.
    return np.minimum(_top_patterns(blocks, "u"), 0), np.maximum(_top_patterns(blocks, "i"), 0)


def _top_patterns(blocks: Array, kind: str) -> Array:
    """Magnitudes order as their bit patterns do, and NumPy reduces integers faster."""
    patterns = blocks.view(f"{kind}{blocks.itemsize}")
    if blocks.shape[2] == 1:
        starts = np.arange(0, blocks.size, blocks.shape[1])
        return np.maximum.reduceat(patterns.reshape(-1), starts).view(blocks.dtype)[:, None, None]
    return np.asarray(patterns.max(axis=1, keepdims=True)).view(blocks.dtype)


def spread(per_block: Array, block_size: int, shape: tuple[int, ...], axis: int = -1) -> Array:
    """Repeat one entry per block into one per value."""
    axis %= len(shape)
    return per_block.repeat(min(block_size, shape[axis]), axis)[_first(shape[axis], axis)]


def _first(length: int, axis: int) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(length))


def pieces(blocks: Array) -> Iterator[slice]:
    """Runs of whole blocks, few enough to be worked on in place within a core's cache."""
    step = max(1, 2 * CHUNK // max(1, blocks[:1].size))
    return (
        slice(start, start + step) for start in range(0, len(blocks) if blocks.size else 0, step)
    )
