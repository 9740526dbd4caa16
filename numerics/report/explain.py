"""Which way of multiplying two matrices gives the digits that a device printed?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from numerics.chips.split import as_float32, check_shapes, one_pass, split_matmul
from numerics.chips.tensor_core import tensor_core_dot
from numerics.chips.tensor_core_units import GPUS
from numerics.core.arrays import Array
from numerics.core.formats import FORMATS
from numerics.core.rounding import quantize
from numerics.core.summation import add_up
from numerics.core.updates import rounded_add
from numerics.reading.printed_digits import PrintedMatrix

# A library may reach TF32 by any of these. They differ on ties, or on everything.
_TO_TF32 = {"nearest_away": "ties away", "nearest_even": "ties to even", "toward_zero": "cut off"}


@dataclass(frozen=True)
class Mode:
    name: str
    gpu: str = ""  # whose tensor core, if it is one


@dataclass(frozen=True)
class Candidate:
    """The modes that give one and the same product."""

    modes: tuple[Mode, ...]
    result: Array
    matched: Array  # printed digits of each entry that it reproduces
    largest_gap: float

    @property
    def digits(self) -> int:
        return int(self.matched.sum())


@dataclass(frozen=True)
class Explanation:
    printed: PrintedMatrix
    ranking: tuple[Candidate, ...]  # most digits first; then the nearest, or the commonest match
    within_reordering: bool  # adding in another order could close the best one's gap

    @property
    def digits(self) -> int:
        return int(self.printed.digits.sum())

    @property
    def matches(self) -> tuple[Candidate, ...]:
        """Those that reproduce every printed digit. None may."""
        return tuple(candidate for candidate in self.ranking if candidate.digits == self.digits)


def explain(a: Array, b: Array, printed: PrintedMatrix) -> Explanation:
    """Rank every mode. A single row stands for a column where only that fits."""
    if b.shape == (1, a.shape[1]):
        b = b.T
    check_shapes(a.shape, b.shape)
    shape = a.shape[0], b.shape[1]
    if printed.values.shape == (1, shape[0] * shape[1]):
        printed = PrintedMatrix(*(field.reshape(shape) for field in astuple(printed)))
    if printed.values.shape != shape:
        raise ValueError(
            "A times B is {} × {}, but the result is {} × {}.".format(*shape, *printed.values.shape)
        )

    def rank(candidate: Candidate) -> tuple[int, float]:
        missed = int(printed.digits.sum()) - candidate.digits
        return missed, candidate.largest_gap if missed else 0

    by_result: dict[bytes, Candidate] = {}
    with np.errstate(all="ignore"):
        for mode, product in every_mode(a, b):
            result = np.where(np.isnan(product), np.nan, product).astype(np.float64) + 0.0
            same = by_result.get(result.tobytes()) or _scored(result, printed)
            by_result[result.tobytes()] = replace(same, modes=(*same.modes, mode))
        ranking = sorted(by_result.values(), key=rank)
        sizes = np.abs(quantize(a, "fp64")) @ np.abs(quantize(b, "fp64"))
        slack = printed.tolerance + sizes * FORMATS["fp32"].eps * np.sqrt(len(b))
        close = (np.abs(ranking[0].result - printed.values) <= slack) & np.isfinite(slack)
    return Explanation(printed, tuple(ranking), len(b) > 1 and bool(close.all()))


def every_mode(a: Any, b: Any) -> Iterator[tuple[Mode, Array]]:
    """The product of two matrices in each mode, with the commonest modes first."""
    in_float64 = quantize(a, "fp64") @ quantize(b, "fp64")
    a, b = as_float32(a), as_float32(b)
    products = a[:, None].astype(np.float64) * b.T
    yield Mode("FP32, summed exactly"), one_pass(a, b)
    yield Mode("FP32, summed in order"), add_up(products, "fp32")
    yield Mode("FP32, fused multiply-add"), _fused_in_order(products)
    yield Mode("FP64"), in_float64

    for passes, setting in ((1, "default"), (3, "high"), (6, "highest")):
        yield Mode(f"TPU {setting} ({passes} × BF16)"), split_matmul(a, b, passes)
    yield Mode("BF16 in nine passes"), split_matmul(a, b, 9)
    for rounding, words in _TO_TF32.items():
        yield Mode(f"TF32, {words}"), one_pass(*(quantize(x, "tf32", rounding) for x in (a, b)))
    yield Mode("3xTF32"), split_matmul(a, b, 3, "tf32")
    for fmt in ("bf16", "fp16"):
        wide = one_pass(quantize(a, fmt), quantize(b, fmt))
        yield Mode(f"{fmt.upper()} inputs and result"), quantize(wide, fmt)
        yield Mode(f"{fmt.upper()} inputs, FP32 result"), wide

    for gpu, formats in GPUS.items():
        for fmt in formats:
            for rounding in _TO_TF32 if fmt == "tf32" else ["nearest_even"]:
                name = f"TF32, {_TO_TF32[rounding]}" if fmt == "tf32" else f"{fmt.upper()} inputs"
                product = tensor_core_dot(a[:, None], b.T, 0, gpu, fmt, input_rounding=rounding)
                yield Mode(name, gpu), product
        yield (
            Mode("FP16 inputs and sum", gpu),
            tensor_core_dot(a[:, None], b.T, 0, gpu, "fp16", "fp16"),
        )


def _fused_in_order(products: Array) -> Array:
    total = np.zeros(products.shape[:-1])
    for term in np.moveaxis(products, -1, 0):
        total = rounded_add(total, term, "fp32")
    return total


def _scored(result: Array, printed: PrintedMatrix) -> Candidate:
    matched = printed.digits_matched(result)
    gaps = np.abs(result - printed.values)
    gaps[np.isnan(gaps)] = np.where(matched == printed.digits, 0, np.inf)[np.isnan(gaps)]
    return Candidate((), result, matched, float(gaps.max()))
