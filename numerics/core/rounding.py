"""The one rounding routine.

Between two powers of two (a binade), a format's values are evenly spaced. So rounding is:

1. find the spacing where the number lies;
2. divide by it, and round that count of steps to a whole number;
3. multiply back, and deal with whatever left the format's range.

The spacing is a power of two, so steps 1 and 3 and the division are exact. The rounding modes
differ only in how step 2 picks a whole number.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any, Literal, get_args

import numpy as np

from numerics.core.arrays import Array, as_real, chunks, is_narrow_float
from numerics.core.exact import Exact, Number, as_exact, floor_log2, round_to_odd
from numerics.core.formats import Format, FormatLike, get_format

Rounding = Literal["nearest_even", "nearest_away", "toward_zero", "up", "down", "stochastic"]
ROUNDINGS: tuple[Rounding, ...] = get_args(Rounding)
Seed = np.random.Generator | int | None

# By bytes per value: the integer type, the exponent field's mask, and the largest power of two.
_CARRIERS = {4: (np.int32, 0x7F80_0000, 2.0**127), 8: (np.int64, 0x7FF0 << 48, 2.0**1023)}
_TO_WHOLE = {"nearest_even": np.rint, "toward_zero": np.trunc, "up": np.ceil, "down": np.floor}


def quantize(
    x: Any,
    fmt: FormatLike,
    rounding: str = "nearest_even",
    saturate: bool = False,
    rng: Seed = None,
) -> Any:
    """Round `x` to the values of a format.

    Floats of up to 32 bits come back as float32 if that holds the format, all else as float64.
    Overflow gives infinity, or NaN where the format has none, or the largest value where it has
    neither or `saturate` is set. A mode that rounds a finite number toward zero stops at the
    largest value. NaN stays NaN. A negative number that rounds to zero gives -0 if there is one.
    `rng` is a generator or a seed, and only stochastic rounding uses it.
    """
    fmt, rng = get_format(fmt), generator_for(rounding, rng)
    values, carrier = carried(x, fmt, rounding, rng)
    with chunks(values, carrier, carrier, row_major=rng is not None) as (pieces, result):
        for piece, out in pieces:
            round_into(out, piece, fmt, rounding, saturate, rng)
    return result if result.ndim else result[()]


def round_into(
    out: Array,
    x: Array,
    fmt: Format,
    rounding: str,
    saturate: bool,
    rng: np.random.Generator | None,
) -> None:
    """Round a float32 or float64 array into another of the same type."""
    spacing = binade_of(x, fmt)
    may_overflow = spacing.max() >= 2.0**fmt.max_exponent
    spacing *= fmt.eps

    np.divide(x, spacing, out=out)
    round_steps(out, rounding, rng)
    out *= spacing

    if fmt.bottom != "subnormals":
        _bridge_gap_at_zero(out, x, fmt, rounding, rng)
    if may_overflow:
        _overflow(out, x, fmt, rounding, saturate)
    if not fmt.signed:
        out[x < 0] = np.nan if fmt.has_nan else 0
    if not fmt.signed or fmt.specials == "nan_at_minus_zero":
        out += 0.0  # turns -0 into +0 and changes nothing else


def binade_of(x: Array, fmt: Format) -> Array:
    """The power of two at or below each magnitude, but no lower than the format's lowest.

    Clearing a float's sign and mantissa leaves that power. Holding it at the lowest binade is all
    that subnormals are: the spacing stops shrinking.
    """
    integer, exponent_field, largest = _CARRIERS[x.itemsize]
    binade: Array = (x.view(integer) & exponent_field).view(x.dtype)
    return binade.clip(2.0**fmt.min_exponent, largest, out=binade)


def round_steps(steps: Array, rounding: str, rng: np.random.Generator | None) -> None:
    """Step 2, in place."""
    if rng is not None:
        above = np.ceil(steps)
        np.subtract(above, rng.random(steps.shape, steps.dtype) < above - steps, out=steps)
    elif rounding == "nearest_away":
        # Adding a full half would itself round, and carry 0.49999997 up to 1.
        almost_half = np.nextafter(steps.dtype.type(0.5), steps.dtype.type(0))
        np.trunc(steps + np.copysign(almost_half, steps), out=steps)
    else:
        _TO_WHOLE[rounding](steps, out=steps)


def _overflow(out: Array, x: Array, fmt: Format, rounding: str, saturate: bool) -> None:
    if saturate or not fmt.has_nan:
        out.clip(-fmt.max, fmt.max, out=out)
        return
    # Dividing by False, which is 0, makes infinities much faster than picking values out would.
    low, high = (end * (fmt.max if _rounds_inward(end, rounding) else np.inf) for end in (-1, 1))
    if fmt.max in (-low, high):
        out.clip(low, high, out=out)
        out /= np.isfinite(x)
    out /= np.abs(out) <= fmt.max
    if not fmt.has_inf:  # an infinity with a mantissa bit set is a NaN of the same sign
        integer = _CARRIERS[x.itemsize][0]
        patterns = out.view(integer)
        patterns |= np.isinf(out) * integer(1 << (np.finfo(x.dtype).nmant - 1))


def _bridge_gap_at_zero(
    out: Array, x: Array, fmt: Format, rounding: str, rng: np.random.Generator | None
) -> None:
    """Without subnormals, nothing lies between zero and the smallest normal number."""
    in_gap = np.abs(x if rng is not None else out) < fmt.min_positive
    small = x[in_gap]
    if fmt.bottom == "no_zero":
        magnitude = np.where((small == 0) & fmt.has_nan, np.nan, fmt.min_positive)
    elif rng is not None:
        magnitude = fmt.min_positive * (rng.random(small.shape) < np.abs(small) / fmt.min_positive)
    else:  # the nearest modes flush to zero, as IBM's DLFloat converter does
        magnitude = (
            fmt.min_positive * _rounds_inward(-small, rounding) * (rounding != "toward_zero")
        )
    out[in_gap] = np.copysign(magnitude, small)


def _rounds_inward(x: Any, rounding: str) -> Any:
    return {"toward_zero": True, "up": x < 0, "down": x > 0}.get(rounding, False)


def generator_for(rounding: str, rng: Seed) -> np.random.Generator | None:
    """Check the mode's name. Only stochastic rounding gets a generator."""
    if rounding not in ROUNDINGS:
        raise ValueError(f"Unknown rounding {rounding!r}. Choose from {', '.join(ROUNDINGS)}.")
    return np.random.default_rng(rng) if rounding == "stochastic" else None


def carried(
    x: Any, fmt: Format, rounding: str, rng: np.random.Generator | None
) -> tuple[Array, type[np.floating[Any]]]:
    """`x` as an array, and the float type that carries it through the routine without loss."""
    values = as_real(x)
    if values.dtype == object:
        stand_ins = [_stand_in(as_exact(value), fmt, rounding, rng) for value in values.flat]
        values = np.array(stand_ins, dtype=np.float64).reshape(values.shape)
    return values, np.float32 if fmt.fits_float32 and is_narrow_float(values) else np.float64


def _stand_in(value: Number, fmt: Format, rounding: str, rng: np.random.Generator | None) -> float:
    """A float64 that rounds to the same place as an exact number."""
    if fmt.mantissa_bits <= 50 or isinstance(value, float) or value == 0:
        return round_to_odd(value)
    # Rounding to odd needs two spare bits. Without them, round the last two steps by themselves.
    spacing = Fraction(2) ** (max(floor_log2(value), fmt.min_exponent) - fmt.mantissa_bits)
    even = 2 * int(value / spacing / 2)
    rest = np.array([round_to_odd(value / spacing - even)])
    round_steps(rest, rounding, rng)
    rounded = Exact((even + int(rest[0])) * spacing)
    magnitude = round_to_odd(rounded) if _rounds_inward(value, rounding) else float(rounded)
    return abs(magnitude) if value > 0 else -abs(magnitude)
