"""Evenly spaced codes: a value is (code - zero point) × scale.

This is the rounding routine with the scale as its spacing, which is the same everywhere.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from numerics.core.arrays import Array, as_floats
from numerics.core.formats import Format
from numerics.core.rounding import Seed, generator_for, round_steps
from numerics.scaling.blocks import Group, block_ranges, cut, from_blocks, pieces, to_blocks

FEWEST_BITS, MOST_BITS = 2, 16


@dataclass(frozen=True)
class IntegerTensor:
    """Codes in the input's shape, and a scale and a zero point for each group along `axis`."""

    scales: Array
    zero_points: Array
    codes: Array
    bits: int
    group: Group
    axis: int

    def decode(self) -> Array:
        """In the scales' type. A NaN scale makes its whole group NaN."""
        shape, axis, length = cut(self.codes.shape, self.group, self.axis)
        codes = to_blocks(self.codes.reshape(shape), length, axis)
        by_group = (len(codes), 1, codes.shape[2])
        values, scales = np.empty(codes.shape, self.scales.dtype), self.scales.reshape(by_group)
        zero_points = self.zero_points.reshape(by_group).astype(values.dtype)
        for part in pieces(codes):
            values[part] = codes[part]
            values[part] -= zero_points[part]
            _times_scales(values[part], scales[part])
        return from_blocks(values, shape, axis).reshape(self.codes.shape)


@dataclass(frozen=True)
class IntegerGrid:
    """Where the codes lie. The arrays broadcast against the values that are put on it."""

    scales: Array
    zero_points: Array  # whole numbers, held as floats
    lowest: int  # code
    highest: int

    def codes(self, values: Array, rounding: str = "nearest_even", rng: Seed = None) -> Array:
        """As floats. What lies beyond the ends is clipped."""
        with np.errstate(all="ignore"):
            steps: Array = values / self.scales
            round_steps(steps, rounding, generator_for(rounding, rng))
        steps += self.zero_points
        return steps.clip(self.lowest, self.highest, out=steps)

    def rounded(self, values: Array, rounding: str = "nearest_even", rng: Seed = None) -> Array:
        """What the codes stand for."""
        steps = self.codes(values, rounding, rng)
        steps -= self.zero_points
        _times_scales(steps, self.scales)
        return steps


def int_encode(
    x: Any,
    bits: int = 4,
    group: Group = 64,
    symmetric: bool = False,
    axis: int = -1,
    *,
    clip: float = 1.0,
    rounding: str = "nearest_even",
    rng: Seed = None,
) -> IntegerTensor:
    """Quantise `x` in groups along `axis`. The last group may be short.

    `clip` is the share of each group's range that the codes cover. A group with NaN or infinity
    gets a NaN scale and zero codes. Scales are float32 if `x` is that narrow, otherwise float64.
    """
    if not 0 < clip <= 1:
        raise ValueError(f"clip is a share of the range, above 0 and up to 1, not {clip}.")
    values, rng = np.atleast_1d(as_floats(x)), generator_for(rounding, rng)
    shape, along, length = cut(values.shape, group, axis)
    blocks = to_blocks(values.reshape(shape), length, along)  # [group, place, later axes]
    count, length, later = blocks.shape
    lowest, highest = code_range(bits, symmetric)
    code_type = np.min_scalar_type(lowest if symmetric else highest)
    codes = np.empty(blocks.shape, code_type)
    scales = np.empty((count, 1, later), values.dtype)
    zero_points = np.empty(scales.shape, code_type)

    for part in pieces(blocks):
        low, high = block_ranges(blocks[part])
        grid = grid_over(low * clip, high * clip, bits, symmetric)
        found = grid.codes(blocks[part], rounding, rng)
        codes[part] = np.nan_to_num(found) if np.isnan(grid.scales).any() else found
        scales[part], zero_points[part] = grid.scales, grid.zero_points
    return IntegerTensor(
        from_blocks(scales, shape, along, length),
        from_blocks(zero_points, shape, along, length),
        from_blocks(codes, shape, along).reshape(values.shape),
        bits,
        group,
        axis,
    )


def code_range(bits: int, symmetric: bool) -> tuple[int, int]:
    """A symmetric grid leaves one code unused, so that it has as many on each side of zero."""
    if not isinstance(bits, int | np.integer) or not FEWEST_BITS <= bits <= MOST_BITS:
        raise ValueError(f"Integer codes have {FEWEST_BITS} to {MOST_BITS} bits, not {bits!r}.")
    return (1 - 2 ** (bits - 1), 2 ** (bits - 1) - 1) if symmetric else (0, 2**bits - 1)


def grid_over(low: Array, high: Array, bits: int, symmetric: bool) -> IntegerGrid:
    """The grid that covers each range, widened so that zero is one of its points."""
    lowest, highest = code_range(bits, symmetric)
    below, above = -np.minimum(low, 0, dtype=float), np.maximum(high, 0, dtype=float)
    with np.errstate(all="ignore"):
        half_width = np.maximum(below, above) / 2 if symmetric else below / 2 + above / 2
        scales = (half_width / (highest / 2)).astype(low.dtype)
    is_finite = np.isfinite(scales)
    scales = np.where(is_finite, np.maximum(scales, np.finfo(low.dtype).tiny), np.nan)
    zero_points = np.zeros_like(scales)
    if not symmetric:
        from_zero = IntegerGrid(scales, zero_points, lowest, highest)
        zero_points = np.where(is_finite, from_zero.codes(below.astype(low.dtype)), 0)
    return IntegerGrid(scales, zero_points, lowest, highest)


@cache
def integer_format(bits: int) -> Format:
    """A sign and a magnitude: one binade and its subnormals, with a step of 1."""
    return Format(f"int{bits}", 1, bits - 2, bias=3 - bits, specials="none")


def _times_scales(steps: Array, scales: Array) -> None:
    """In place. Half a step beyond a huge value must not become infinite."""
    largest = np.finfo(steps.dtype).max
    with np.errstate(over="ignore"):
        steps *= scales
    if (scales > largest / 2**MOST_BITS).any():
        steps.clip(-largest, largest, out=steps)
