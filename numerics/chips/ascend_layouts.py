"""The order in which Ascend stores MxMatmul's four inputs, from global memory to L0.

In a name such as Nz, the capital is the order of the tiles and the small letter the order inside
one. Z goes row by row, and N column by column.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from numerics.chips.ascend import ALIGNMENT, round_up
from numerics.core.arrays import Array

MATRICES = ("A", "B", "scaleA", "scaleB")
TILE_ROWS = 16
SCALE_PAIR = 2


@dataclass(frozen=True)
class StoredMatrix:
    """One matrix at one level of memory."""

    memory: str
    order: str
    tile: tuple[int, int]  # the whole matrix, for ND
    offsets: Array  # in elements, for each [row, column]


def tiled_offsets(shape: tuple[int, int], tile: tuple[int, int], order: str) -> Array:
    """Where each element goes, after padding to whole tiles."""
    (tile_row, row), (tile_column, column) = map(np.divmod, np.indices(shape), tile)
    down, across = (round_up(size, step) // step for size, step in zip(shape, tile, strict=True))
    number = tile_row * across + tile_column if order[0] == "Z" else tile_column * down + tile_row
    inside = row * tile[1] + column if order[1] == "z" else column * tile[0] + row
    return np.asarray(number * tile[0] * tile[1] + inside)


def journey(
    matrix: str, shape: tuple[int, int], bits: int = 8
) -> tuple[StoredMatrix, StoredMatrix, StoredMatrix]:
    """An untransposed matrix in global memory, L1 and L0. `bits` is the elements' width."""
    if matrix not in MATRICES or bits not in (4, 8):
        raise ValueError(f"Choose one of {', '.join(MATRICES)}, with 4 or 8 bits.")
    run = ALIGNMENT * 8 // bits
    if matrix == "scaleA":
        padded = (shape[0], round_up(shape[1], SCALE_PAIR))
        first = StoredMatrix("Global memory", "ND", padded, tiled_offsets(shape, padded, "Zz"))
        l1 = l0 = ("Zz", (TILE_ROWS, SCALE_PAIR))
    elif matrix == "scaleB":
        # Even in ND, two scales that are neighbours along K are neighbours in memory.
        pairs = (SCALE_PAIR, shape[1])
        first = StoredMatrix("Global memory", "ND", pairs, tiled_offsets(shape, pairs, "Nn"))
        l1 = l0 = ("Nn", (SCALE_PAIR, TILE_ROWS))
    else:
        first = StoredMatrix("Global memory", "ND", shape, tiled_offsets(shape, shape, "Zz"))
        l1 = ("Nz", (TILE_ROWS, run))
        l0 = l1 if matrix == "A" else ("Zn", (run, TILE_ROWS))
    l0_name = f"L0{matrix[-1]}{'_MX' * matrix.startswith('scale')}"
    second, third = (
        StoredMatrix(memory, order, tile, tiled_offsets(shape, tile, order))
        for memory, (order, tile) in (("L1", l1), (l0_name, l0))
    )
    return first, second, third
