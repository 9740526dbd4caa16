"""A tensor's tiles: where each lies in row-major and in tiled memory, and what it costs to load."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from numerics.chips.sticks import NO_HOST_DIMENSION, Place, StickLayout
from numerics.core.arrays import Array

TILE_STICKS = 64
MOST_TILES_A_SIDE = 4
PADDING, ELSEWHERE, PAST_THE_END = -1, -2, -3

_MOST_LINES, _LONGEST_LINE = 32, 1024


@dataclass(frozen=True)
class Side:
    """One of the two host dimensions that tiles span."""

    dim: int  # or NO_HOST_DIMENSION
    size: int
    per_tile: int
    first: int = 0  # the first tile that is shown

    @property
    def tiles(self) -> int:
        return -(-self.size // self.per_tile)

    @property
    def shown(self) -> list[range]:
        starts = range(0, self.size, self.per_tile)[self.first :][:MOST_TILES_A_SIDE]
        return [range(start, min(self.size, start + self.per_tile)) for start in starts]


@dataclass(frozen=True)
class Tile:
    rows: range
    columns: range
    first: Place
    middle: Place
    host_loads: int  # contiguous runs of memory
    device_loads: int


@dataclass(frozen=True)
class Tiling:
    """A few tiles, in reading order. `anchor` gives the index in every other dimension."""

    layout: StickLayout
    down: Side
    across: Side
    tiles: tuple[Tile, ...]
    anchor: tuple[int, ...]

    @property
    def count(self) -> int:
        """All the tensor's tiles."""
        slices = math.prod(self.layout.shape) // (self.down.size * self.across.size)
        return slices * self.down.tiles * self.across.tiles

    def element_at(self, number: int, down: float, across: float) -> tuple[int, ...]:
        """The host index of the element that lies these shares of the way into a tile."""
        tile, index = self.tiles[number], list(self.anchor)
        for side, part, share in (
            (self.down, tile.rows, down),
            (self.across, tile.columns, across),
        ):
            if side.dim != NO_HOST_DIMENSION:
                index[side.dim] = part[min(max(int(share * len(part)), 0), len(part) - 1)]
        return tuple(index)

    def find(self, host_index: Sequence[int]) -> tuple[int, float, float] | None:
        """The reverse of `element_at`, for an element in one of these tiles."""
        index = dict(enumerate(host_index))
        row, column = (index.pop(side.dim, 0) for side in (self.down, self.across))
        in_slice = all(at == self.anchor[dim] for dim, at in index.items())
        for number, tile in enumerate(self.tiles):
            if row in tile.rows and column in tile.columns and in_slice:
                down = (tile.rows.index(row) + 0.5) / len(tile.rows)
                return number, down, (tile.columns.index(column) + 0.5) / len(tile.columns)
        return None


@dataclass(frozen=True)
class Stretch:
    """Part of memory, wrapped like text. Each slot has its tile's number, or a negative mark."""

    start: int
    stop: int
    size: int  # of the whole memory
    owners: Array


def tile_up(layout: StickLayout, around: Sequence[int] = ()) -> Tiling:
    """The first few tiles, or the group that holds the element `around`.

    A tile is up to 64 sticks that follow each other in device memory.
    """
    anchor = dict(enumerate(around or [0] * len(layout.shape)))

    def side(dim: int, size: int, per_tile: int) -> Side:
        number = anchor.get(dim, 0) // per_tile
        return Side(dim, size, per_tile, number - number % MOST_TILES_A_SIDE)

    stacked = layout.host_dims[-2] if len(layout.host_dims) > 2 else NO_HOST_DIMENSION
    down, across = sorted(
        (
            side(
                stacked, 1 if stacked == NO_HOST_DIMENSION else layout.shape[stacked], TILE_STICKS
            ),
            side(layout.host_dims[-1], layout.stick_length, layout.stick_elements),
        ),
        key=lambda each: each.dim,
    )

    def locate(row: int, column: int) -> Place:
        index = {down.dim: row, across.dim: column}
        return layout.locate([index.get(dim, at) for dim, at in anchor.items()])

    def tile(rows: range, columns: range) -> Tile:
        extents = {down.dim: len(rows), across.dim: len(columns)}
        on_host = [(stride, extents.get(dim, 1)) for dim, stride in enumerate(layout.host_stride)]
        sticks = [(1, layout.stick_elements), (layout.stick_elements, extents[stacked])]
        middle = locate(rows[len(rows) // 2], columns[len(columns) // 2])
        return Tile(
            rows, columns, locate(rows[0], columns[0]), middle, _runs(on_host), _runs(sticks)
        )

    tiles = tuple(tile(rows, columns) for rows in down.shown for columns in across.shown)
    return Tiling(layout, down, across, tiles, tuple(anchor.values()))


def _runs(steps: list[tuple[int, int]]) -> int:
    """How many contiguous pieces a box of (stride, extent) dimensions falls into."""
    run = 1
    for stride, extent in sorted(steps):
        run *= extent if stride == run else 1
    return math.prod(extent for _, extent in steps) // run


def host_memory(tiling: Tiling, tile: Tile) -> Stretch:
    """Row-major memory: all of it if it is short, otherwise from `tile` on."""
    start, stop, line = _window(tiling, tiling.layout.shape, tile.first.host_offset)
    index = dict(enumerate(_count_from(start, stop, tiling.layout.shape)))
    return _wrapped(_owners(tiling, index, stop - start), start, line, tiling.layout.shape)


def device_memory(tiling: Tiling, tile: Tile) -> Stretch:
    layout = tiling.layout
    start, stop, line = _window(tiling, layout.device_size, tile.first.device_offset)
    coordinates = _count_from(start, stop, layout.device_size)
    along_stick = coordinates[layout.stick_axis] * layout.stick_elements + coordinates[-1]
    index = dict(zip(layout.host_dims, [*coordinates[:-1], along_stick], strict=True))
    owners = _owners(tiling, index, stop - start)
    owners[along_stick >= layout.stick_length] = PADDING
    return _wrapped(owners, start, line, layout.device_size)


def _window(tiling: Tiling, shape: tuple[int, ...], wanted: int) -> tuple[int, int, int]:
    """Start, stop and line length. Both memories get the same scale."""
    per_line = -(-math.prod(tiling.layout.device_size) // _MOST_LINES)
    line = min(_LONGEST_LINE, max(tiling.layout.stick_elements, 1 << (per_line - 1).bit_length()))
    size, room = math.prod(shape), line * _MOST_LINES
    start = 0 if size <= room else wanted - wanted % line
    return start, min(size, start + room), line


def _count_from(start: int, stop: int, shape: tuple[int, ...]) -> list[Array]:
    """The row-major coordinates of some offsets, which may themselves be too large for int64."""
    carry, coordinates = np.arange(stop - start), []
    for size in reversed(shape):
        start, digit = divmod(start, size)
        total = carry + digit
        carry = total // size
        coordinates.append(total - carry * size)
    return coordinates[::-1]


def _owners(tiling: Tiling, index: dict[int, Array], count: int) -> Array:
    zeros = np.zeros(count, int)
    index.pop(NO_HOST_DIMENSION, None)
    row, column = (index.pop(s.dim, zeros) // s.per_tile for s in (tiling.down, tiling.across))
    shown = (row < MOST_TILES_A_SIDE) & (column < MOST_TILES_A_SIDE)
    for place in index.values():
        shown &= place == 0
    return np.where(shown, row * len(tiling.across.shown) + column, ELSEWHERE).astype(np.int8)


def _wrapped(owners: Array, start: int, line: int, shape: tuple[int, ...]) -> Stretch:
    filled = np.append(owners, np.full(-len(owners) % line, PAST_THE_END, np.int8))
    return Stretch(start, start + len(owners), math.prod(shape), filled.reshape(-1, line))
