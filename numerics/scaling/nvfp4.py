"""NVFP4: E2M1 elements, an E4M3 scale for every 16 of them, and a float32 scale for the tensor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.core.arrays import Array, as_floats
from numerics.core.codes import decode, encode
from numerics.core.formats import FORMATS
from numerics.core.packing import pack_codes
from numerics.core.rounding import Seed, quantize
from numerics.scaling.blocks import block_maxima, from_blocks, spread, to_blocks

BLOCK_SIZE = 16
ELEMENT, SCALE = FORMATS["e2m1"], FORMATS["e4m3"]
# Below this, the recipe's 1 / tensor scale / block scale would overflow float32.
_SMALLEST_TENSOR_SCALE = np.float32(2.0**-120)


@dataclass(frozen=True)
class NVFP4Tensor:
    tensor_scale: np.float32
    scales: Array
    codes: Array
    axis: int

    def block_scales(self) -> Array:
        return _whole_scales(self.tensor_scale, self.scales)

    def decode(self) -> Array:
        values: Array = decode(self.codes, ELEMENT).astype(np.float32)
        with np.errstate(over="ignore"):
            values *= spread(self.block_scales(), BLOCK_SIZE, values.shape, self.axis)
        return values

    def packed(self) -> Array:
        """Two codes to a byte along `axis`, the first in the low half."""
        return pack_codes(self.codes, ELEMENT.bits, self.axis)


def nvfp4_encode(
    x: Any,
    axis: int = -1,
    *,
    rounding: str = "nearest_even",
    rng: Seed = None,
) -> NVFP4Tensor:
    """Quantise `x` by torchao's recipe, in which every operation rounds to float32.

    A block with NaN or infinity gets a NaN scale and leaves the others alone. A tensor of zeros
    decodes to zeros.
    """
    values = np.atleast_1d(as_floats(x))
    blocks = to_blocks(values, BLOCK_SIZE, axis)
    tensor_scale, scales, scaled = _scaled(blocks, None)
    return NVFP4Tensor(
        tensor_scale,
        from_blocks(scales, values.shape, axis, blocks.shape[1]),
        from_blocks(encode(scaled, ELEMENT, rounding, rng=rng), values.shape, axis),
        axis % values.ndim,
    )


def decoded_blocks(
    blocks: Array, largest: float | None, rounding: str, rng: Seed
) -> tuple[Array, Array]:
    """What decoding would give, without making the codes, and each block's whole scale.

    `largest` is the whole tensor's largest magnitude, if these blocks are only a part of it.
    """
    tensor_scale, scales, scaled = _scaled(blocks, largest)
    whole_scales = _whole_scales(tensor_scale, scales)
    decoded = quantize(scaled, ELEMENT, rounding, rng=rng)
    with np.errstate(over="ignore"):
        decoded *= whole_scales
    return decoded, whole_scales


def _whole_scales(tensor_scale: np.float32, scales: Array) -> Array:
    """The tensor's scale times each block's, in float32 as the hardware recipe is."""
    return np.asarray(tensor_scale * decode(scales, SCALE).astype(np.float32))


def _scaled(blocks: Array, largest: float | None) -> tuple[np.float32, Array, Array]:
    """The tensor's scale, the codes of the blocks' scales, and the values divided by both."""
    if blocks.dtype != np.float32:
        blocks = quantize(blocks, "fp32").astype(np.float32)
    maxima = block_maxima(blocks)
    finite = np.isfinite(maxima)
    top = (
        maxima.max(initial=0, where=finite)
        if largest is None
        else np.float32(min(largest, FORMATS["fp32"].max))
    )
    tensor_scale = max(top / (SCALE.max * ELEMENT.max), _SMALLEST_TENSOR_SCALE)

    with np.errstate(all="ignore"):
        wanted = (maxima / ELEMENT.max / tensor_scale).clip(SCALE.min_normal, SCALE.max)
        scales = encode(np.where(finite, wanted, np.nan), SCALE)
        scaled = blocks * (1 / tensor_scale / decode(scales, SCALE).astype(np.float32))
    if not finite.all():
        scaled[np.isnan(scaled)] = 0
    return tensor_scale, scales, scaled
