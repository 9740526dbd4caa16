"""A float32 matrix product from several passes through a narrower multiplier.

Each input is split into a high, a middle and a low piece (H, M, L) that the narrow format holds.
One pass multiplies a piece of `a` by a piece of `b`, and the passes are added in float32.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import FormatLike, get_format
from numerics.core.rounding import Rounding, quantize

PIECES = "HML"
LARGEST_FIRST = ("HH", "HM", "MH", "MM", "HL", "LH", "ML", "LM", "LL")


@dataclass(frozen=True)
class Split:
    name: str
    fmt: str
    roundings: tuple[Rounding, ...]  # how each piece is cut from what the earlier ones left
    terms: tuple[str, ...]  # in the order of addition; "HM" is a's H times b's M

    @property
    def passes(self) -> int:
        return len(self.terms)


_THREE = ("MH", "HM", "HH")
_SIX = ("MM", "HL", "LH", "HM", "MH", "HH")

# The first three reproduce the recorded TPU results. Nine passes and 3xTF32 follow XLA's GPU
# compiler. Whoever feeds a tensor core chooses how to reach TF32: ties go away from zero here,
# as reported from an RTX 3090, but PyTorch on the recorded H100 sent them to even.
SPLITS = (
    Split("BF16, 1 pass", "bf16", ("nearest_even",), ("HH",)),
    Split("BF16, 3 passes", "bf16", ("toward_zero", "nearest_even"), _THREE),
    Split("BF16, 6 passes", "bf16", ("toward_zero", "nearest_even", "nearest_even"), _SIX),
    Split(
        "BF16, 9 passes",
        "bf16",
        ("toward_zero", "toward_zero", "nearest_even"),
        ("LL", "LM", "ML", *_SIX),
    ),
    Split("TF32", "tf32", ("nearest_away",), ("HH",)),
    Split("3xTF32", "tf32", ("toward_zero", "nearest_away"), _THREE),
)


def split_matmul(a: Any, b: Any, passes: int = 6, fmt: FormatLike = "bf16") -> Any:
    """`a @ b` in float32, from 1 to 9 BF16 passes, or 1 or 3 TF32 passes.

    Shapes follow `np.matmul`, and inputs are first rounded to float32. Infinity times a number
    stays infinite, and NaN spreads. How a TPU rounds the sum inside a pass is not published: here
    it is taken in float64 and rounded once.
    """
    split = get_split(passes, fmt)
    a, b = as_float32(a), as_float32(b)
    check_shapes(a.shape, b.shape)
    left, right = pieces_of(a, split), pieces_of(b, split)
    return add_passes(one_pass(left[term[0]], right[term[1]]) for term in split.terms)


def get_split(passes: int, fmt: FormatLike = "bf16") -> Split:
    """Chips stop at 1, 3, 6 or 9 BF16 passes. In between, the next one up loses its least terms."""
    name = get_format(fmt).name
    for split in SPLITS:
        if (split.fmt, split.passes) == (name, passes):
            return split
        if split.fmt == name == "bf16" and passes in range(1, split.passes):
            terms = tuple(term for term in split.terms if LARGEST_FIRST.index(term) < passes)
            return replace(split, name=f"BF16, {passes} passes", terms=terms)
    raise ValueError(
        f"There is no {passes!r}-pass {name} product: bf16 takes 1 to 9 passes, "
        "and tf32 takes 1 or 3."
    )


def as_float32(x: Any) -> Array:
    if isinstance(x, np.ndarray) and x.dtype == np.float32:
        return x
    return np.asarray(quantize(x, "fp32"), np.float32)


def pieces_of(x: Array, split: Split) -> dict[str, Array]:
    """The pieces of a float32 array, by letter. After an infinite H, the others are NaN."""
    pieces, rest = {}, x
    with np.errstate(invalid="ignore"):
        for letter, rounding in zip(PIECES, split.roundings, strict=False):
            pieces[letter] = quantize(rest, split.fmt, rounding)
            rest = rest - pieces[letter]
    return pieces


def one_pass(a: Array, b: Array) -> Array:
    """Exact products, summed in float64 and rounded to float32."""
    with np.errstate(all="ignore"):
        return as_float32(np.matmul(a, b, dtype=np.float64))


def add_passes(products: Iterable[Array]) -> Any:
    """Add float32 passes in order. HH comes last."""
    passes = iter(products)
    small, latest = np.zeros((), np.float32), next(passes)
    with np.errstate(all="ignore"):
        for product in passes:
            small, latest = small + latest, product
        # Infinity's lower pieces are inf - inf. Dropping those NaNs lets HH alone decide.
        return np.where(np.isnan(small), np.float32(0), small) + latest


def check_shapes(a: tuple[int, ...], b: tuple[int, ...]) -> None:
    if not a or not b:
        raise ValueError("A matrix product needs vectors or matrices. Write one number as [[x]].")
    rows = b[-2] if len(b) > 1 else b[0]
    if a[-1] != rows:
        raise ValueError(
            f"Shapes {a} and {b} do not multiply: the first has {a[-1]} columns "
            f"and the second has {rows} rows."
        )
    if any(m != n and 1 not in (m, n) for m, n in zip(a[-3::-1], b[-3::-1], strict=False)):
        raise ValueError(f"Shapes {a} and {b} do not multiply: their batch sizes differ.")
