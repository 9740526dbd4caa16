"""A tensor seen as the rows that a product sums along, and read a slab of them at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from numerics.core.arrays import CHUNK, Array
from numerics.reading.file_arrays import LazyArray, Tile, tiles

SLAB = 16 * CHUNK  # values read at once, and handed to one core
PIECE = 4 * CHUNK  # values rounded at once


@dataclass(frozen=True)
class RowView:
    """`summed` are the axes that make up a row. A convolution has several."""

    tensor: Array | LazyArray
    summed: tuple[int, ...]

    @cached_property
    def order(self) -> tuple[int, ...]:
        others = (axis for axis in range(len(self.tensor.shape)) if axis not in self.summed)
        return (*others, *self.summed)

    @cached_property
    def arranged(self) -> tuple[int, ...]:
        """The tensor's shape with the summed axes last."""
        return tuple(self.tensor.shape[axis] for axis in self.order)

    @cached_property
    def shape(self) -> tuple[int, int]:
        length = math.prod(self.tensor.shape[axis] for axis in self.summed)
        return self.tensor.size // length, length

    def slabs(self, most: int = SLAB) -> Iterator[Slab]:
        """Whole rows, or parts of one long row. `most` is a multiple of every block size."""
        length, position = self.shape[1], 0
        if len(self.summed) > 1:
            most = max(most, length)
        elif length > PIECE:
            most = min(most, PIECE)
        for tile in tiles(self.arranged, most):
            parts = (len(range(n)[part]) for n, part in zip(self.arranged, tile, strict=False))
            size = math.prod(parts) * math.prod(self.arranged[len(tile) :])
            yield Slab(self, tile, position, size)
            position += size

    def index_of(self, position: int) -> tuple[int, ...]:
        """Where the value that is so far along the rows lies in the tensor."""
        arranged = np.unravel_index(position, self.arranged or (1,))
        return tuple(int(arranged[self.order.index(axis)]) for axis in range(len(self.order)))


@dataclass(frozen=True)
class Slab:
    rows: RowView
    tile: Tile  # of the arranged shape
    position: int  # of its first value, along the rows
    size: int

    @property
    def part_of_row(self) -> int | None:
        """Which row, if it is not whole."""
        length = self.rows.shape[1]
        return self.position // length if self.size < length else None

    def read(self) -> Array:
        """As a matrix, in the type that it is stored in."""
        order = self.rows.order
        wanted = dict(zip(order, self.tile, strict=False))
        stored = self.rows.tensor[tuple(wanted.get(axis, slice(None)) for axis in sorted(order))]
        return np.transpose(stored, order).reshape(-1, min(self.size, self.rows.shape[1]))
