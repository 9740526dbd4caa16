"""Tensors that are stored as codes, and are worth something only with their scales."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from numerics.core.arrays import Array
from numerics.core.codes import decode
from numerics.reading.file_arrays import Contents, FileArray, LazyArray, Tile

_USUAL_BLOCK = 128  # of DeepSeek's and Qwen's FP8, whose last block may be short


@dataclass(frozen=True)
class PackedArray(LazyArray):
    """Rows of blocks of bytes, as [..., block, byte]. `unpack` turns each block into its values."""

    blocks: FileArray
    block_length: int
    unpack: Callable[[Array], Array]
    kind: str
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]  # nothing sets it
        return (*self.blocks.shape[:-2], self.blocks.shape[-2] * self.block_length)

    @property
    def nbytes(self) -> int:
        return self.blocks.nbytes

    @property
    def stored_as(self) -> str:
        return self.kind

    def __getitem__(self, tile: Tile) -> Array:
        *rows, columns = self.ranges(tile)
        first, skipped = divmod(columns.start, self.block_length)
        wanted = slice(first, math.ceil(columns.stop / self.block_length))
        blocks = self.blocks[(*(slice(part.start, part.stop) for part in rows), wanted)]
        values = self.unpack(blocks).reshape(*map(len, rows), -1)
        return values[..., skipped : skipped + len(columns)]


@dataclass(frozen=True)
class ScaledArray(LazyArray):
    """Codes, each times the scale of the block that it lies in."""

    codes: LazyArray
    scales: FileArray  # with as many axes
    block: tuple[int, ...]
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]  # nothing sets it
        return self.codes.shape

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + self.scales.nbytes

    @property
    def stored_as(self) -> str:
        return f"{self.codes.stored_as} with scales"

    def __getitem__(self, tile: Tile) -> Array:
        parts = zip(self.ranges(tile), self.block, strict=True)
        places = [np.arange(part.start, part.stop) // length for part, length in parts]
        scales = self.scales[tuple(slice(at[0], at[-1] + 1) for at in places)].astype(np.float32)
        for axis, at in enumerate(places):
            scales = scales.take(at - at[0], axis)
        with np.errstate(all="ignore"):
            return np.asarray(self.codes[tile].astype(np.float32) * scales)


def with_scales(contents: Contents) -> Contents:
    """FP8 weights joined with their scales, and MXFP4 blocks with theirs, as one tensor each."""
    joined = replace(contents, arrays=dict(contents.arrays), skipped=dict(contents.skipped))
    for name, codes_name, codes, scales_name in _pairs(contents.arrays):
        scales = joined.arrays.pop(scales_name, None)
        if not isinstance(scales, FileArray):
            continue
        del joined.arrays[codes_name]
        if scaled := _scaled(codes, scales):
            joined.arrays[name] = scaled
        else:
            why = f"codes of shape {codes.shape}, which scales of shape {scales.shape} do not fit"
            joined.skip(name, why, codes.nbytes + scales.nbytes)
    return joined


def _pairs(arrays: Mapping[str, LazyArray]) -> Iterator[tuple[str, str, LazyArray, str]]:
    """The tensor's name, its codes' name, the codes, and its scales' name."""
    for name, array in arrays.items():
        if not isinstance(array, FileArray) or not array.size:
            continue
        if array.dtype.name.startswith("float8"):
            # Despite its name, `weight_scale_inv` multiplies too.
            module = name.removesuffix("weight")
            usual = f"{name}_scale", f"{name}_scale_inv", f"{module}scale_weight", f"{module}scale"
            if scales := next((other for other in usual if other in arrays), None):
                yield name, name, array, scales
        elif found := re.fullmatch(r"(.+)([._])blocks", name):
            scales = f"{found[1]}{found[2]}scales"
            if scales in arrays and array.dtype == np.uint8 and len(array.shape) > 1:
                codes = PackedArray(array, 2 * array.shape[-1], _fp4_pairs, "float4_e2m1fn")
                yield found[1], name, codes, scales


def _fp4_pairs(packed: Array) -> Array:
    """The first of each byte's two codes is its low half."""
    every = np.arange(256)
    table = decode(np.stack([every & 15, every >> 4], axis=-1), "e2m1").astype(np.float32)
    return np.asarray(table.take(packed, axis=0))


def _scaled(codes: LazyArray, scales: FileArray) -> ScaledArray | None:
    """Scales with fewer axes belong to the first ones: one for each output, or each expert."""
    rank = len(codes.shape)
    if math.prod(scales.shape[rank:]) != 1 or not scales.size:
        return None
    counts, strides = (*scales.shape, *[1] * rank)[:rank], (*scales.strides, *[0] * rank)[:rank]
    dtype = np.dtype(ml_dtypes.float8_e8m0fnu) if scales.dtype == np.uint8 else scales.dtype
    block = tuple(map(_block_length, codes.shape, counts))
    if not all(block) or "float" not in dtype.name:
        return None
    return ScaledArray(codes, replace(scales, dtype=dtype, shape=counts, strides=strides), block)


def _block_length(length: int, count: int) -> int:
    """The length of `count` blocks that cover an axis, or 0 if no usual one does."""
    evenly = length // count if length % count == 0 else 0
    power_of_two = 1 << (math.ceil(length / count) - 1).bit_length()
    usual = _USUAL_BLOCK, evenly, power_of_two
    return next((block for block in usual if block and math.ceil(length / block) == count), 0)
