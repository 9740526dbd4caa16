"""The ways to store a tensor in few bits, behind one interface.

A kind of scheme is one class. It says how a group of values is rounded, and what its scales cost.
Quantising a tensor, counting its bytes and diagnosing a file all follow from those two.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from numerics.core.arrays import Array, as_floats
from numerics.core.codes import decode
from numerics.core.formats import FORMATS, Format
from numerics.core.rounding import Seed, quantize
from numerics.scaling import mx, nf4, nvfp4
from numerics.scaling.blocks import Group, block_maxima, block_ranges, cut, from_blocks, to_blocks
from numerics.scaling.integers import grid_over, integer_format


@dataclass(frozen=True)
class Groups:
    """Values that share scales, as [group, place in the group, later axes].

    A large tensor comes in pieces, so the largest magnitudes of the whole may be given.
    """

    values: Array
    tensor_largest: float | None = None
    group_largest: float | None = None  # if these values are only a part of one group

    @cached_property
    def maxima(self) -> Array:
        if self.group_largest is None:
            return block_maxima(self.values)
        return np.full((1, 1, 1), self.group_largest, self.values.dtype)


class Rounded(NamedTuple):
    decoded: Array
    scales: Any  # one for each group: what an element of 1 is worth there


@dataclass(frozen=True)
class Scheme:
    """A plain cast, with no scale."""

    name: str
    element: Format
    group: Group = "tensor"
    is_float: ClassVar[bool] = True  # otherwise nothing is subnormal, and the scale avoids clipping

    def round(self, groups: Groups, rounding: str = "nearest_even", rng: Seed = None) -> Rounded:
        return Rounded(quantize(groups.values, self.element, rounding, rng=rng), 1.0)

    def scale_bits(self, groups: int) -> int:
        return 0

    def quantize(
        self, x: Any, axis: int = -1, rounding: str = "nearest_even", rng: Seed = None
    ) -> Array:
        """The decoded values. Rows and blocks run along `axis`."""
        values = as_floats(x)
        shape, axis, length = cut(values.shape, self.group, axis)
        groups = Groups(to_blocks(values.reshape(shape), length, axis))
        with np.errstate(all="ignore"):
            decoded = self.round(groups, rounding, rng).decoded
        return from_blocks(decoded, shape, axis).reshape(values.shape)

    def bits(self, shape: tuple[int, ...], axis: int = -1) -> int:
        """Storage for a whole tensor, with its scales."""
        shape, axis, length = cut(shape, self.group, axis)
        rows = math.prod(shape) // max(shape[axis], 1)
        groups = rows * math.ceil(shape[axis] / length)
        return math.prod(shape) * self.element.bits + self.scale_bits(groups)


class Float32Scaled(Scheme):
    """A float32 scale puts each group's largest magnitude on the element's largest value."""

    def round(self, groups: Groups, rounding: str = "nearest_even", rng: Seed = None) -> Rounded:
        limits = np.finfo(np.float32)
        wanted = (groups.maxima / self.element.max).clip(limits.tiny, limits.max)
        # Any scale but NaN would turn an infinity into a finite number.
        wanted = np.where(np.isinf(groups.maxima), np.nan, wanted)
        scales = np.asarray(quantize(wanted, "fp32"), np.float32)
        elements = quantize(groups.values / scales, self.element, rounding, True, rng)
        elements *= scales
        return Rounded(elements, scales)

    def scale_bits(self, groups: int) -> int:
        return 32 * groups


@dataclass(frozen=True)
class MX(Scheme):
    group: int = mx.BLOCK_SIZE
    scale_rule: str = "floor"

    def round(self, groups: Groups, rounding: str = "nearest_even", rng: Seed = None) -> Rounded:
        decoded, scales = mx.decoded_and_scales(
            groups.values, self.element, 1, self.scale_rule, self.group, rounding, rng
        )
        return Rounded(decoded, decode(scales, mx.SCALE).astype(np.float32))

    def scale_bits(self, groups: int) -> int:
        return mx.SCALE.bits * groups


class NVFP4(Scheme):
    def round(self, groups: Groups, rounding: str = "nearest_even", rng: Seed = None) -> Rounded:
        return Rounded(*nvfp4.decoded_blocks(groups.values, groups.tensor_largest, rounding, rng))

    def scale_bits(self, groups: int) -> int:
        return nvfp4.SCALE.bits * groups + 32


@dataclass(frozen=True)
class Integers(Scheme):
    """A float32 scale for each group, and a zero point as wide as a code unless it is symmetric."""

    symmetric: bool = False
    is_float = False

    def round(self, groups: Groups, rounding: str = "nearest_even", rng: Seed = None) -> Rounded:
        ends = (-groups.maxima, groups.maxima) if self.symmetric else block_ranges(groups.values)
        grid = grid_over(*ends, self.element.bits, self.symmetric)
        return Rounded(grid.rounded(groups.values, rounding, rng), grid.scales)

    def scale_bits(self, groups: int) -> int:
        return groups * (32 if self.symmetric else 32 + self.element.bits)


class NF4(Scheme):
    is_float = False

    def round(self, groups: Groups, rounding: str = "nearest_even", rng: Seed = None) -> Rounded:
        codes, scales = nf4.codes_and_scales(groups.values, groups.maxima, rounding, rng)
        return Rounded(nf4.levels_of(codes, scales), scales)

    def scale_bits(self, groups: int) -> int:
        return 32 * groups


def integers_in_groups(bits: int) -> Integers:
    return Integers(f"INT{bits}", integer_format(bits), 64)


SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("BF16", FORMATS["bf16"]),
        Scheme("FP16", FORMATS["fp16"]),
        Float32Scaled("FP8 per tensor", FORMATS["e4m3"], "tensor"),
        Float32Scaled("FP8 per row", FORMATS["e4m3"], "row"),
        Float32Scaled("FP8 per 128", FORMATS["e4m3"], 128),
        MX("MXFP8", FORMATS["e4m3"]),
        MX("MXINT8", mx.INT8),
        MX("MXFP6", FORMATS["e2m3"]),
        NVFP4("NVFP4", nvfp4.ELEMENT, nvfp4.BLOCK_SIZE),
        MX("MXFP4", FORMATS["e2m1"]),
        Integers("INT8", integer_format(8), "row", symmetric=True),
        integers_in_groups(4),
        NF4("NF4", integer_format(nf4.BITS), nf4.GROUP),
    )
}
# For choosing by name: the usual ones, plain casts, and integers of every other width.
EVERY_SCHEME = (
    SCHEMES
    | {name.upper(): Scheme(name.upper(), FORMATS[name]) for name in ("fp32", "e5m2", "e4m3")}
    | {f"INT{bits}": integers_in_groups(bits) for bits in (7, 6, 5, 3, 2)}
)


def get_scheme(name: str) -> Scheme:
    """In any letter case, with spaces, hyphens or underscores. Plain FP8 has a scale a row."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]|per", "", text.lower())

    by_letters = {letters(known): scheme for known, scheme in EVERY_SCHEME.items()}
    if scheme := (by_letters | {"fp8": SCHEMES["FP8 per row"]}).get(letters(name)):
        return scheme
    raise ValueError(f"Unknown format {name!r}. Choose from {', '.join(EVERY_SCHEME)}.")
