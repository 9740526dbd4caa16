"""Four ways to add many numbers in a narrow format."""

from __future__ import annotations

from typing import Any

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import Format, FormatLike, get_format
from numerics.core.rounding import quantize
from numerics.core.scan import scan
from numerics.core.updates import kahan_add, rounded_add

METHODS = ("sequential", "pairwise", "kahan", "wide")


def add_up(x: Any, fmt: FormatLike, method: str = "sequential") -> Any:
    """The sum along the last axis, as float64. The terms are rounded to `fmt` first.

    sequential: left to right, rounding every total to `fmt`.
    pairwise: neighbours, then neighbouring pairs, and so on up a tree.
    kahan: left to right, with each rounding error carried into the next term.
    wide: left to right in fp32 (fp64 for terms as precise as fp32), rounded to `fmt` at the end.
    """
    sums = running_sums(x, fmt, method)
    return (sums[..., -1] if sums.shape[-1] else np.zeros(sums.shape[:-1]))[()]


def running_sums(x: Any, fmt: FormatLike, method: str = "sequential") -> Array:
    """What `add_up` gives for the first term, the first two, and so on along the last axis."""
    if method not in METHODS:
        raise ValueError(f"Unknown method {method!r}. Choose from {', '.join(METHODS)}.")
    fmt = get_format(fmt)
    terms = np.moveaxis(np.array(quantize(x, fmt), np.float64, ndmin=1), -1, 0)
    add = {"sequential": _sequential, "pairwise": _pairwise, "kahan": _kahan, "wide": _wide}[method]
    return np.moveaxis(add(terms, fmt) if terms.size else terms, 0, -1)


def wide_format(fmt: Format) -> Format:
    return get_format("fp32" if fmt.fits_float32 and fmt.mantissa_bits < 23 else "fp64")


def _sequential(terms: Array, fmt: Format) -> Array:
    rest = terms[1:]
    return scan(
        lambda totals, which: rounded_add(totals, rest[which], fmt), terms[0, ...], len(rest), fmt
    )


def _pairwise(terms: Array, fmt: Format) -> Array:
    """Each level adds the sum of a whole left half to every running sum of the half beside it."""
    sums, places = terms.copy(), np.arange(len(terms))
    for level in range((len(terms) - 1).bit_length()):
        right = np.flatnonzero(places >> level & 1)
        sums[right] = rounded_add(sums[(right >> level << level) - 1], sums[right], fmt)
    return sums


def _kahan(terms: Array, fmt: Format) -> Array:
    """While the carry loses nothing, each total is the rounded exact sum. So guess that, check all
    the guessed steps at once, and go one at a time only from the first that is wrong."""
    with np.errstate(invalid="ignore", over="ignore"):
        exact = terms.cumsum(axis=0)
        sums: Array = quantize(exact, fmt)
        carries = rounded_add(exact, -sums, fmt)
    carries[0] = 0
    after, carried = kahan_add(sums[:-1], carries[:-1], terms[1:], fmt)
    wrong = (after.view(np.int64) != sums[1:].view(np.int64)) | (carried != carries[1:])
    first = 1 + int(np.nonzero(wrong)[0].min(initial=len(wrong)))
    carry = carries[first - 1]
    for place in range(first, len(terms)):
        sums[place], carry = kahan_add(sums[place - 1], carry, terms[place], fmt)
    return sums


def _wide(terms: Array, fmt: Format) -> Array:
    return np.asarray(quantize(_sequential(terms, wide_format(fmt)), fmt))
