"""OCP Microscaling (MX): blocks of narrow elements that share one power-of-two scale."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from numerics.core.arrays import Array, as_floats
from numerics.core.codes import codes_of, decode, value_table
from numerics.core.formats import FORMATS, Format, FormatLike, get_format
from numerics.core.packing import pack_codes
from numerics.core.rounding import Seed, generator_for, round_into
from numerics.scaling.blocks import block_maxima, from_blocks, pieces, spread, to_blocks

# MX's integer element is k/64. One exponent bit and six mantissa bits give exactly that grid.
INT8 = Format("int8", 1, 6, bias=1, specials="none")
ELEMENTS = ("e5m2", "e4m3", "e3m2", "e2m3", "e2m1", "e1m2", "int8")
SCALE_RULES = ("floor", "ceil", "rceil", "even")
SCALE = FORMATS["e8m0"]
NAN_SCALE = 255
BLOCK_SIZE = 32


@dataclass(frozen=True)
class MXTensor:
    """Element codes in the input's shape, and one E8M0 byte for each block along `axis`."""

    scales: Array
    codes: Array
    element: Format
    axis: int
    block_size: int

    def elements(self) -> Array:
        """The small numbers that the multiplier sees, before any scale."""
        if self.element == INT8:
            return self.codes.view(np.int8) / 64
        return np.asarray(decode(self.codes, self.element))

    def decode(self) -> Array:
        """Scale times element, in float64. A NaN scale makes its whole block NaN."""
        values = self.elements()
        values *= spread(decode(self.scales, SCALE), self.block_size, values.shape, self.axis)
        return values

    def packed(self) -> Array:
        """The codes as bytes along `axis`, without the scales. See `pack_codes`."""
        return pack_codes(self.codes, self.element.bits, self.axis)

    @property
    def T(self) -> MXTensor:
        """The same blocks with the axes reversed. Nothing is quantised again."""
        axis = self.codes.ndim - 1 - self.axis
        return MXTensor(self.scales.T, self.codes.T, self.element, axis, self.block_size)

    @property
    def bits(self) -> int:
        return self.scales.size * SCALE.bits + self.codes.size * self.element.bits


def mx_encode(
    x: Any,
    element: FormatLike,
    axis: int = -1,
    scale_rule: str = "floor",
    *,
    block_size: int = BLOCK_SIZE,
    rounding: str = "nearest_even",
    rng: Seed = None,
) -> MXTensor:
    """Quantise `x` in blocks along `axis`. The last block may be short.

    Elements saturate. A block of zeros gets scale byte 0. A block with NaN or infinity gets the NaN
    scale and zero codes. A scalar is a block of one.
    """
    values, fmt = np.atleast_1d(as_floats(x)), element_format(element)
    codes, scales = _convert(
        values, fmt, axis, scale_rule, block_size, rounding, rng, as_codes=True
    )
    return MXTensor(scales, codes, fmt, axis % values.ndim, block_size)


def mx_quantize(
    x: Any,
    element: FormatLike,
    axis: int = -1,
    scale_rule: str = "floor",
    *,
    block_size: int = BLOCK_SIZE,
    rounding: str = "nearest_even",
    rng: Seed = None,
) -> Any:
    """The values of `mx_encode(...).decode()`, in float32 if the input was and they fit."""
    values, fmt = as_floats(x), element_format(element)
    options = (fmt, axis, scale_rule, block_size, rounding, rng)
    decoded, _ = decoded_and_scales(np.atleast_1d(values), *options)
    return decoded if values.ndim else decoded[0]


def decoded_and_scales(
    values: Array, element: Format, axis: int, rule: str, block_size: int, rounding: str, rng: Seed
) -> tuple[Array, Array]:
    """What `mx_quantize` gives for an array of floats, and each block's scale byte."""
    options = (element, axis, rule, block_size, rounding, rng)
    decoded, scales = _convert(values, *options, as_codes=False)
    # A scale that was rounded up can carry float32's largest values to 2^128.
    if scales.max(initial=0) + np.int16(element.max_exponent) >= 255 and np.isinf(decoded).any():
        return _convert(values.astype(np.float64), *options, as_codes=False)
    return decoded, scales


def element_format(element: FormatLike) -> Format:
    if element is np.int8 or str(element).strip().lower() == "int8":
        return INT8
    choices = f"Choose from {', '.join(ELEMENTS)}."
    try:
        fmt = get_format(element)
    except ValueError:
        raise ValueError(f"Unknown MX element {element!r}. {choices}") from None
    if fmt.bits > 8 or not fmt.signed or fmt.bottom != "subnormals":
        raise ValueError(
            f"An MX element has a sign, subnormals and at most 8 bits, unlike {fmt.name}. {choices}"
        )
    return fmt


def scale_bytes(largest: Array, element: Format, rule: str) -> Array:
    """The E8M0 scale of each block, from its largest magnitude.

    Every rule lines the largest value's exponent up with the element's top exponent. They differ in
    when they go one higher, which halves the precision but avoids clipping.
    """
    half_significand, exponent = np.frexp(largest)  # a logarithm would round near powers of two
    exponent += SCALE.bias - 1 - element.max_exponent
    if rule == "ceil":
        exponent += half_significand > 0.5
    elif rule == "rceil":
        exponent += half_significand > element.max / 2 ** (element.max_exponent + 1)
    elif rule == "even":
        exponent += half_significand >= 1 - element.eps / 4
    scales: Array = exponent.clip(0, NAN_SCALE - 1).astype(np.uint8)
    scales[largest == 0] = 0
    scales[~np.isfinite(largest)] = NAN_SCALE
    return scales


def _convert(
    values: Array,
    element: Format,
    axis: int,
    rule: str,
    block_size: int,
    rounding: str,
    rng: Seed,
    *,
    as_codes: bool,
) -> tuple[Array, Array]:
    if rule not in SCALE_RULES:
        raise ValueError(f"Unknown scale rule {rule!r}. Choose from {', '.join(SCALE_RULES)}.")
    rng = generator_for(rounding, rng)
    if values.flags.fnc and rng is None:  # a transposed array: walk it in the order of its memory
        options = (element, values.ndim - 1 - normalize_axis_index(axis, values.ndim), rule)
        result, scales = _convert(values.T, *options, block_size, rounding, rng, as_codes=as_codes)
        return result.T, scales.T
    if not element.fits_float32:
        values = values.astype(np.float64)
    blocks = to_blocks(values, block_size, axis)  # [block, position in block, later axes]
    count, length, later = blocks.shape
    result = np.empty(blocks.shape, np.uint8 if as_codes else values.dtype)
    scales = np.empty((count, 1, later), np.uint8)
    powers = value_table(SCALE).astype(values.dtype)

    with np.errstate(all="ignore"):
        for part in pieces(blocks):
            scales[part] = scale_bytes(block_maxima(blocks[part]), element, rule)
            scale = powers.take(scales[part]).repeat(length, axis=1)
            elements = np.empty_like(scale) if as_codes else result[part]
            np.divide(blocks[part], scale, out=elements)
            if rounding in ("up", "down"):  # these must see even what the scale shrinks to nothing
                elements += (elements == 0) * np.sign(blocks[part]) * np.finfo(values.dtype).tiny
                np.copysign(elements, blocks[part], out=elements)
            round_into(elements, elements, element, rounding, True, rng)
            if element == INT8:
                elements += 0.0  # an integer has no -0
            if as_codes:
                result[part] = _element_codes(elements, element)
            else:
                elements *= scale
    return from_blocks(result, values.shape, axis), from_blocks(scales, values.shape, axis, length)


def _element_codes(elements: Array, element: Format) -> Array:
    elements[np.isnan(elements)] = 0
    if element == INT8:
        return (elements * 64).astype(np.int8).view(np.uint8)
    return codes_of(elements, element)
