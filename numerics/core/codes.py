"""Between values and the bit patterns that store them."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from numerics.core.arrays import CHUNK, Array, chunks
from numerics.core.formats import FORMATS, Format, FormatLike, get_format
from numerics.core.rounding import Seed, binade_of, carried, generator_for, round_into


def encode(
    x: Any,
    fmt: FormatLike,
    rounding: str = "nearest_even",
    saturate: bool = False,
    rng: Seed = None,
) -> Any:
    """Round `x` as `quantize` does, and return the codes in the smallest unsigned type.

    A NaN keeps its sign but not its payload. It raises ValueError if the format has no NaN.
    """
    fmt, rng = get_format(fmt), generator_for(rounding, rng)
    values, carrier = carried(x, fmt, rounding, rng)
    by_table = carrier is np.float32 and rng is None and values.size > CHUNK and _is_coarse(fmt)
    with chunks(values, carrier, fmt.code_dtype, row_major=rng is not None) as (pieces, result):
        for piece, out in pieces:
            if by_table and (fmt.has_nan or not np.isnan(piece.max())):
                _code_table(fmt, rounding, saturate).take(_top_halves(piece), out=out, mode="wrap")
            else:
                out[...] = _rounded_codes(piece, fmt, rounding, saturate, rng)
    return result if result.ndim else result[()]


def _rounded_codes(
    x: Array, fmt: Format, rounding: str, saturate: bool, rng: np.random.Generator | None
) -> Array:
    rounded = np.empty_like(x)
    round_into(rounded, x, fmt, rounding, saturate, rng)
    return codes_of(rounded, fmt)


def _is_coarse(fmt: Format) -> bool:
    """Whether the top half of a float32, a BF16, has two bits to spare beyond this format's."""
    half = FORMATS["bf16"]
    finest_step = 2.0**fmt.min_exponent * fmt.eps
    return fmt.eps >= 4 * half.eps and finest_step >= 4 * half.min_positive


def _top_halves(x: Array) -> Array:
    """The top 16 bits of each float32, made odd if any lower bit is set.

    That sticky bit keeps a number just past a tie from passing for the tie.
    """
    patterns = x.view(np.uint32)
    halves: Array = patterns & 0xFFFF
    halves += 0xFFFF
    halves |= patterns
    halves >>= 16
    return halves


@lru_cache(maxsize=16)
def _code_table(fmt: Format, rounding: str, saturate: bool) -> Array:
    """What the rounding routine makes of each top half."""
    every = (np.arange(1 << 16, dtype=np.uint32) << 16).view(np.float32)
    if not fmt.has_nan:
        every[np.isnan(every)] = 0
    return _rounded_codes(every, fmt, rounding, saturate, None).astype(fmt.code_dtype)


def codes_of(rounded: Array, fmt: Format) -> Array:
    """The codes of values that the format holds exactly.

    Codes count the values upward from zero: 2^m for each binade below, then steps within this one.
    """
    carrier = np.finfo(rounded.dtype)
    integer = np.dtype(f"i{rounded.itemsize}")
    fields = (fmt.signed, fmt.exponent_bits, fmt.bias, fmt.specials, fmt.bottom)
    like_carrier = fields == (True, carrier.nexp, carrier.maxexp - 1, "ieee", "subnormals")
    if like_carrier and not np.isnan(rounded.max()):
        # BF16 and TF32 are the top of a float32.
        patterns: Array = rounded.view(f"u{rounded.itemsize}")
        return patterns >> (carrier.nmant - fmt.mantissa_bits)

    binade = binade_of(rounded, fmt)
    steps = np.abs(rounded)
    all_finite = np.isfinite(steps.max())
    steps /= binade
    steps *= 2.0**fmt.mantissa_bits

    codes: Array = binade.view(integer) >> carrier.nmant
    codes += fmt.bias - carrier.maxexp
    codes <<= fmt.mantissa_bits
    codes += steps.astype(integer)
    if fmt.bottom == "zero":
        codes[rounded == 0] = 0
    codes = codes.astype(fmt.code_dtype)

    if not all_finite:
        # Multiplying by a mask is several times faster than indexing with it.
        code = fmt.code_dtype.type
        codes *= np.isfinite(rounded)
        codes += np.isinf(rounded) * code(fmt.max_code + fmt.has_inf)
        codes += np.isnan(rounded) * code(_nan_code(fmt))
    if fmt.signed:
        codes |= np.signbit(rounded) * fmt.code_dtype.type(fmt.sign_mask)
    return codes


def _nan_code(fmt: Format) -> int:
    if not fmt.has_nan:
        raise ValueError(f"{fmt.name} has no code for NaN.")
    if fmt.specials == "ieee":
        return fmt.max_code + 1 + (1 << (fmt.mantissa_bits - 1))
    return fmt.max_code + 1


def decode(codes: Any, fmt: FormatLike) -> Any:
    """The float64 values of integer codes. A code outside the format raises ValueError."""
    fmt = get_format(fmt)
    # NumPy reads a list as floats if its integers lie on both sides of 2^63.
    array = np.asarray(codes, dtype=object if fmt.bits == 64 and type(codes) is list else None)
    if array.size:
        if array.dtype.kind not in "iu" and not all(type(code) is int for code in array.flat):
            raise ValueError(f"Codes are integers, not {array.dtype.name}.")
        if array.min() < 0 or int(array.max()) >> fmt.bits:
            raise ValueError(f"{fmt.name} codes run from 0 to {(1 << fmt.bits) - 1}.")
    if array.dtype == object:
        array = array.astype(np.uint64)
    small = fmt.bits <= 16
    with chunks(array, np.intp if small else np.uint64, np.float64) as (pieces, result):
        for piece, out in pieces:
            if small:
                value_table(fmt).take(piece, out=out, mode="clip")
            else:
                out[...] = _values_of(piece, fmt)
    return result if result.ndim else result[()]


@lru_cache(maxsize=16)
def value_table(fmt: Format) -> Array:
    """The value of every code, for formats of up to 16 bits."""
    with np.errstate(over="ignore"):
        table = _values_of(np.arange(1 << fmt.bits, dtype=np.uint64), fmt)
    table.flags.writeable = False
    return table


def _values_of(codes: Array, fmt: Format) -> Array:
    unsigned = (codes & (fmt.sign_mask - 1)).astype(np.int64)
    field = unsigned >> fmt.mantissa_bits
    mantissa = unsigned & ((1 << fmt.mantissa_bits) - 1)
    leading_one = (field > 0) | (fmt.bottom != "subnormals")
    exponent = np.maximum(field - fmt.bias, fmt.min_exponent).astype(np.intc)
    values: Array = np.ldexp(leading_one + mantissa * fmt.eps, exponent)

    if fmt.bottom == "zero":
        values[unsigned == 0] = 0
    values[unsigned > fmt.max_code] = np.nan
    if fmt.has_inf:
        values[unsigned == fmt.max_code + 1] = np.inf
    if fmt.specials == "nan_at_minus_zero":
        values[codes == fmt.sign_mask] = np.nan
    np.copysign(values, 0.5 - (codes >= fmt.sign_mask), out=values)
    return values
