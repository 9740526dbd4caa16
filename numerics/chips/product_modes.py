"""The ways in which chips and libraries multiply FP32 matrices, as plain declarations."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from numerics.chips.split import Split, as_float32, get_split, split_matmul
from numerics.chips.tensor_core import tensor_core_dot
from numerics.chips.tensor_core_units import FP8, GPUS, Unit, get_unit
from numerics.core.arrays import Array
from numerics.core.formats import FORMATS, Format
from numerics.core.rounding import Rounding
from numerics.core.scan import scan
from numerics.core.updates import rounded_add

FP32, FP64 = FORMATS["fp32"], FORMATS["fp64"]
_HALVES = FORMATS["bf16"], FORMATS["fp16"]
# A library may reach TF32 by any of these. They differ on ties, or on everything.
_TO_TF32: dict[Rounding, str] = {
    "nearest_away": "ties away",
    "nearest_even": "ties to even",
    "toward_zero": "cut off",
}


@dataclass(frozen=True)
class AnyOrder:
    """The order of addition is unknown."""

    accumulator: Format = FP32
    may_truncate: bool = False  # as matrix units do


@dataclass(frozen=True)
class InOrder:
    """A narrow running total, rounded after each block of products."""

    accumulator: Format
    block: int = 1
    rounds_products: bool = False


_MATRIX_UNIT = AnyOrder(may_truncate=True)


@dataclass(frozen=True)
class Mode:
    name: str
    family: str  # modes of one family lose about as much, in the same place
    inputs: Split
    summing: AnyOrder | InOrder = _MATRIX_UNIT
    output: Format = FP32
    # The bits that it gives for rows of known inputs, if its order of addition is known too.
    dot: Callable[[Array, Array], Array] | None = None
    gpu: str = ""
    flushes_inputs: bool = False
    flushes_results: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.name} on {self.gpu} tensor cores" if self.gpu else self.name


def every_mode(length: int) -> Iterator[Mode]:
    """For sums of `length` terms. The commonest come first."""
    family, fp32 = "FP32 accuracy", _rounded("fp32")
    yield Mode("FP32, summed in some order", family, fp32, AnyOrder())
    for words, dot in _FP32_ORDERS.items():
        yield Mode(f"FP32, {words}", family, fp32, AnyOrder(), dot=dot)
    yield Mode("FP64", "FP64", _rounded("fp64"), AnyOrder(FP64), FP64)

    yield Mode("TPU default (1 × BF16)", "BF16 inputs", get_split(1))
    yield Mode("TPU high (3 × BF16)", "three BF16 passes", get_split(3))
    yield Mode("TPU highest (6 × BF16)", family, get_split(6))
    nine = Mode("FP32, emulated by nine BF16 passes", family, get_split(9))
    yield replace(nine, dot=_one_term_in_nine_passes) if length == 1 else nine
    yield Mode("FP32, emulated by 3xTF32", family, get_split(3, "tf32"))

    family = "TF32 or FP16 inputs"
    for rounding, words in _TO_TF32.items():
        yield from _with_gpus(Mode(f"TF32, {words}", family, _rounded("tf32", rounding)))
    yield from _with_gpus(Mode("FP16 inputs, FP32 result", family, _rounded("fp16")))
    yield from _with_gpus(Mode("BF16 inputs, FP32 result", "BF16 inputs", _rounded("bf16")))
    yield Mode("BF16 inputs cut off, FP32 result", "BF16 inputs", _rounded("bf16", "toward_zero"))

    for fmt in _HALVES:
        name, inputs = fmt.name.upper(), _rounded(fmt.name)
        yield Mode(f"{name} inputs and result", f"a result in {name}", inputs, output=fmt)
        yield stored_in(fmt)
    if length > 1:
        yield from _running_sums(length)

    for fp8 in FP8:
        name = f"{fp8.upper()} inputs"
        yield from _with_gpus(Mode(name, name, _rounded(fp8)))


def stored_in(fmt: Format) -> Mode:
    """An FP32 product that is cast afterwards."""
    name = fmt.name.upper()
    return Mode(
        f"{name} result from FP32 inputs", f"a result in {name}", _rounded("fp32"), output=fmt
    )


def flushing(mode: Mode) -> Iterator[Mode]:
    """The same arithmetic where subnormal numbers count as zero."""
    for words, inputs, results in (
        ("s", True, True),
        (" inputs", True, False),
        (" results", False, True),
    ):
        name = f"{mode.name}, subnormal{words} flushed"
        yield replace(mode, name=name, flushes_inputs=inputs, flushes_results=results)


def _running_sums(length: int) -> Iterator[Mode]:
    for fmt in _HALVES:
        name, inputs = fmt.name.upper(), _rounded(fmt.name)
        family = f"a running sum in {name}"
        yield Mode(f"{name} running sum", family, inputs, InOrder(fmt, rounds_products=True), fmt)
        yield Mode(f"{name} running sum, fused multiply-add", family, inputs, InOrder(fmt), fmt)
    for gpu in GPUS:
        unit = get_unit(gpu, "fp16", "fp16")
        summing = InOrder(unit.accumulator, unit.block)
        family = "a running sum in FP16" if length > unit.block else "a result in FP16"
        mode = Mode("FP16 inputs and sum", family, _rounded("fp16"), summing, unit.result)
        yield replace(mode, dot=_on_unit(unit), gpu=gpu)


def _rounded(fmt: str, rounding: Rounding = "nearest_even") -> Split:
    return Split(fmt, fmt, (rounding,), ("HH",))


def _with_gpus(mode: Mode) -> Iterator[Mode]:
    yield mode
    for gpu, formats in GPUS.items():
        if mode.inputs.fmt in formats:
            unit = get_unit(gpu, mode.inputs.fmt)
            summing = AnyOrder(unit.result, may_truncate=True)
            yield replace(mode, summing=summing, output=unit.result, dot=_on_unit(unit), gpu=gpu)


def _on_unit(unit: Unit) -> Callable[[Array, Array], Array]:
    return partial(tensor_core_dot, gpu=unit.gpu, fmt=unit.inputs, accumulator=unit.accumulator)


def _one_term_in_nine_passes(a: Array, b: Array) -> Array:
    return np.asarray(split_matmul(a[:, None], b[:, None], 9).ravel())


def _exactly(a: Array, b: Array) -> Array:
    return as_float32((a * b).sum(axis=-1))


def _in_order(a: Array, b: Array) -> Array:
    return np.asarray(as_float32(a * b).cumsum(axis=-1)[:, -1])


def _fused_in_order(a: Array, b: Array) -> Array:
    products = (a * b).T

    def step(totals: Array, which: slice) -> Array:
        return np.asarray(rounded_add(totals, products[which], FP32))

    return np.asarray(scan(step, np.zeros(len(a)), len(products), FP32)[-1])


_FP32_ORDERS = {
    "summed exactly": _exactly,
    "summed in order": _in_order,
    "fused multiply-add": _fused_in_order,
}
