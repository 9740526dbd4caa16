"""A matrix on its way to integer codes and back, with every step that a lesson draws."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from numerics.core.arrays import Array
from numerics.core.measures import flushed, relative_error, share
from numerics.scaling.blocks import Group, block_ranges, cut
from numerics.scaling.integers import IntegerGrid, grid_over, integer_format
from numerics.scaling.schemes import Integers


@dataclass(frozen=True)
class Coding:
    bits: int
    group: Group = "tensor"
    symmetric: bool = True
    clip: float = 1.0  # the share of each group's range that the codes cover

    @property
    def scheme(self) -> Integers:
        """The same codes, with nothing clipped."""
        return Integers(f"INT{self.bits}", integer_format(self.bits), self.group, self.symmetric)


@dataclass(frozen=True)
class IntegerSteps:
    """The arrays are [group, place in the group]."""

    coding: Coding
    shape: tuple[int, ...]
    values: Array
    grid: IntegerGrid
    unclipped: Array  # the codes, had they gone on for ever
    codes: Array
    decoded: Array

    @property
    def clipped(self) -> Array:
        return np.asarray(self.codes != self.unclipped)

    @property
    def lost(self) -> Array:
        return flushed(self.values, self.decoded)

    @property
    def error(self) -> float:
        return relative_error(self.values, self.decoded)

    @property
    def bits_per_value(self) -> float:
        return self.coding.scheme.bits(self.shape) / self.values.size

    def share_of(self, harmed: Array) -> float:
        return share(int(np.count_nonzero(harmed)), int(np.count_nonzero(self.values)))

    def group_at(self, place: int) -> IntegerSteps:
        """The one group that holds a value, counted along the rows."""
        number = place // self.values.shape[1]
        one = slice(number, number + 1)
        grid = replace(
            self.grid, scales=self.grid.scales[one], zero_points=self.grid.zero_points[one]
        )
        steps = self.unclipped[one], self.codes[one], self.decoded[one]
        return IntegerSteps(self.coding, self.values[one].shape, self.values[one], grid, *steps)


def integer_steps(values: Array, coding: Coding) -> IntegerSteps:
    """For finite values, in rows that hold a whole number of groups."""
    *_, length = cut(values.shape, coding.group, -1)
    groups = values.reshape(-1, length)
    low, high = (end[:, 0] * coding.clip for end in block_ranges(groups[:, :, None]))
    grid = grid_over(low, high, coding.bits, coding.symmetric)
    unclipped = replace(grid, lowest=-(2**30), highest=2**30).codes(groups)
    codes = unclipped.clip(grid.lowest, grid.highest)
    return IntegerSteps(coding, values.shape, groups, grid, unclipped, codes, grid.rounded(groups))


def counts_by_fate(steps: IntegerSteps, reach: float, bins: int) -> Array:
    """[kept, lost or clipped; bin], for even bins from -reach to reach."""
    places = ((steps.values + reach) * (bins / (2 * reach))).astype(np.intp).clip(0, bins - 1)
    fates = np.where(steps.clipped, 2, steps.lost)
    return np.bincount((fates * bins + places).ravel(), minlength=3 * bins).reshape(3, bins)
