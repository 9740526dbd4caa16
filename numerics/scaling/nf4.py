"""NF4, of QLoRA: sixteen levels that crowd where bell-shaped values do, and a scale a group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.core.arrays import Array, as_floats
from numerics.core.rounding import Seed, generator_for, round_steps
from numerics.scaling.blocks import Group, block_maxima, cut, from_blocks, pieces, to_blocks

BITS, GROUP = 4, 64
# Quantiles of the normal distribution, seven below zero and eight above, as bitsandbytes has them.
LEVELS = np.array(
    [
        -1.0, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0.0,
        0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0,
    ],
    np.float32,
)  # fmt: skip
_HALFWAY = (LEVELS[:-1] + LEVELS[1:]) / 2


@dataclass(frozen=True)
class NF4Tensor:
    """Indices into LEVELS in the input's shape, and each group's largest magnitude."""

    scales: Array
    codes: Array
    group: Group
    axis: int

    def decode(self) -> Array:
        """In the scales' type. A NaN scale makes its whole group NaN."""
        shape, axis, length = cut(self.codes.shape, self.group, self.axis)
        codes = to_blocks(self.codes.reshape(shape), length, axis)
        values = levels_of(codes, self.scales.reshape(len(codes), 1, codes.shape[2]))
        return from_blocks(values, shape, axis).reshape(self.codes.shape)


def nf4_encode(x: Any, group: Group = GROUP, axis: int = -1) -> NF4Tensor:
    """Quantise `x` in groups along `axis`. The last group may be short.

    A tie goes to the lower level. A group with NaN or infinity gets a NaN scale.
    """
    values = np.atleast_1d(as_floats(x))
    shape, along, length = cut(values.shape, group, axis)
    blocks = to_blocks(values.reshape(shape), length, along)
    count, length, later = blocks.shape
    codes, scales = np.empty(blocks.shape, np.uint8), np.empty((count, 1, later), values.dtype)
    for part in pieces(blocks):
        codes[part], scales[part] = codes_and_scales(blocks[part], block_maxima(blocks[part]))
    whole_codes = from_blocks(codes, shape, along).reshape(values.shape)
    return NF4Tensor(from_blocks(scales, shape, along, length), whole_codes, group, axis)


def codes_and_scales(
    blocks: Array, maxima: Array, rounding: str = "nearest_even", rng: Seed = None
) -> tuple[Array, Array]:
    scales = np.where(np.isfinite(maxima), maxima, np.nan)
    with np.errstate(invalid="ignore"):
        shares = blocks / np.where(scales == 0, 1, scales)
    if rounding.startswith("nearest"):
        codes = np.zeros(blocks.shape, np.uint8)
        for edge in _HALFWAY:
            codes += (shares > edge).view(np.uint8)
        return codes, scales
    # How many levels a value lies from zero, with its fraction of the way to the next.
    zero = int(np.abs(LEVELS).argmin())
    places = np.interp(np.nan_to_num(shares), LEVELS, np.arange(LEVELS.size) - zero)
    round_steps(places, rounding, generator_for(rounding, rng))
    return (places + zero).astype(np.uint8), scales


def levels_of(codes: Array, scales: Array) -> Array:
    values: Array = LEVELS.astype(scales.dtype).take(codes, mode="wrap")
    values *= scales
    return values
