"""A systolic array, tick by tick: A flows right, B flows down, and each cell keeps one sum."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.core.arrays import Array, as_floats


@dataclass(frozen=True)
class Tick:
    """Every cell after one tick. The cell in row i and column j is at term `k[i, j]` of its sum."""

    a: Array
    b: Array
    sums: Array
    k: Array
    busy: Array
    finished: Array


def run_systolic(a: Any, b: Any) -> list[Tick]:
    """The array before the first tick, and after each one until it holds a @ b.

    Row i of A and column j of B start i and j ticks late, so that matching terms meet.
    """
    a, b = as_floats(a), as_floats(b)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[0] or 0 in (a.size, b.size):
        raise ValueError(f"Matrices of shapes {a.shape} and {b.shape} cannot be multiplied.")
    (rows, depth), columns = a.shape, b.shape[1]
    delay = np.add.outer(np.arange(rows), np.arange(columns))
    from_left = from_above = sums = np.zeros((rows, columns))
    ticks = []
    for clock in range(rows + columns + depth - 1):
        k = clock - 1 - delay
        busy = (k >= 0) & (k < depth)
        entering = k.clip(0, depth - 1)
        new_a = np.where(busy[:, 0], a[np.arange(rows), entering[:, 0]], 0)
        new_b = np.where(busy[0], b[entering[0], np.arange(columns)], 0)
        from_left = np.column_stack([new_a, from_left[:, :-1]])
        from_above = np.vstack([new_b, from_above[:-1]])
        sums = sums + from_left * from_above
        # A cell that is adding its last product counts as busy, until no other cell has work left.
        finished = k >= depth - 1 if (k >= depth - 1).all() else k >= depth
        ticks.append(Tick(from_left, from_above, sums, k, busy, finished))
    return ticks
