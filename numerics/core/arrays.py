"""Taking in whatever callers pass as numbers, and walking it in pieces that fit the cache."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from numerics.core.exact import as_exact, round_to_odd

Array = NDArray[Any]

# Values per piece. A few pieces of this size stay in a core's cache, so many simple passes over
# one cost less than a single pass over main memory.
CHUNK = 1 << 16


def as_real(x: Any) -> Array:
    """View `x` as a real array. What float64 cannot hold comes as an object array, exactly."""
    values = np.asarray(x)
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "f" and size <= 8:
        # NumPy has already rounded any large integer in a list that also holds floats.
        if isinstance(x, list | tuple) and (large := np.abs(values, dtype=float) >= 2.0**53).any():
            as_given = np.asarray(x, dtype=object)
            if any(isinstance(value, Integral) for value in as_given[large]):
                return as_given
        return values
    if kind in "iu" and size == 8 and values.size:
        too_long = values.max() > 2**53 or values.min() < -(2**53)
        return values.astype(object) if too_long else values
    if kind in "fO":
        return values.astype(object)
    if kind in "cSU" or "complex" in values.dtype.name or not np.can_cast(values.dtype, float):
        hint = " Read text with parse_number first." if kind in "SU" else ""
        raise ValueError(f"Expected real numbers, not {values.dtype.name}.{hint}")
    return values


def as_floats(x: Any) -> Array:
    """`x` as float32 if it is a float type that narrow, otherwise as float64.

    Exact numbers are rounded to odd, so that they reach a narrow format with one rounding.
    """
    values = as_real(x)
    if values.dtype == object:
        odd = [round_to_odd(as_exact(value)) for value in values.flat]
        return np.array(odd, dtype=np.float64).reshape(values.shape)
    with np.errstate(invalid="ignore"):
        return values.astype(np.float32 if is_narrow_float(values) else np.float64, copy=False)


def is_narrow_float(values: Array) -> bool:
    return values.itemsize <= 4 and (values.dtype.kind == "f" or "float" in values.dtype.name)


@contextmanager
def chunks(
    values: Array, read_as: DTypeLike, write_as: DTypeLike, *, row_major: bool = False
) -> Iterator[tuple[Iterator[tuple[Array, Array]], Array]]:
    """Yield (pairs of flat input and output pieces, the whole output), for any shape or stride."""
    with np.errstate(all="ignore"):
        if values.size <= CHUNK:
            result = np.empty(values.shape, write_as)
            piece = np.ascontiguousarray(values, read_as).reshape(-1)
            yield iter([(piece, result.reshape(-1))] if piece.size else []), result
            return
        with np.nditer(  # type: ignore[call-overload]  # the stubs misspell "contig"
            [values, None],
            flags=["external_loop", "buffered"],
            op_flags=[["readonly", "contig", "aligned"], ["writeonly", "allocate", "contig"]],
            op_dtypes=[read_as, write_as],
            order="C" if row_major else "K",
            casting="unsafe",
            buffersize=CHUNK,
        ) as pieces:
            yield pieces, pieces.operands[1]
