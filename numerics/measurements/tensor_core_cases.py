"""Matrix products that put the tensor core model to the test, and how a real GPU's results fare."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from numerics.chips.tensor_core import tensor_core_dot
from numerics.chips.tensor_core_units import GPUS, get_unit
from numerics.core.arrays import Array
from numerics.core.formats import Format, get_format
from numerics.core.rounding import quantize

SIDE = 128  # rows and columns of each result

# By CUDA compute capability. Other chips of a generation were never recorded, so may differ.
GPU_OF_CAPABILITY = {
    (7, 0): "V100",
    (8, 0): "A100",
    (8, 6): "A100",
    (8, 9): "Ada",
    (9, 0): "H100",
    (10, 0): "B200",
}

Draw = Callable[[Format, tuple[int, ...], np.random.Generator], Array]


def _gaussian(_fmt: Format, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    return rng.standard_normal(shape)


def _around(exponent: Callable[[Format], int], spread: int) -> Draw:
    def draw(fmt: Format, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        # Rows differ in scale too, so that results fall on both sides of an edge.
        rows, values = (
            rng.integers(-spread, spread + 1, size) for size in ((*shape[:-1], 1), shape)
        )
        return np.asarray(rng.uniform(-2, 2, shape) * 2.0 ** (exponent(fmt) + rows + values))

    return draw


def _with_specials(fmt: Format, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    specials = rng.choice([np.inf, -np.inf, np.nan, 0.0], shape)
    return np.where(rng.random(shape) < 0.5 / shape[-1], specials, _gaussian(fmt, shape, rng))


def _zeros(_fmt: Format, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Rows of one sign give sums of nothing but -0, and the few ones give exact cancellations."""
    signs = np.where(rng.random(shape) < rng.choice([0, 0.5, 1], (*shape[:-1], 1)), -1.0, 1.0)
    return signs * (rng.random(shape) < rng.choice([0, 0.5], (*shape[:-1], 1)))


INPUTS: dict[str, Draw] = {
    "Gaussian": _gaussian,
    "Wide range": _around(lambda _: 0, 3),
    "Subnormal inputs": _around(lambda fmt: fmt.min_exponent, 2),
    "Subnormal results": _around(lambda _: -72, 4),
    "Overflow": _around(lambda _: 60, 2),
    "Infinity and NaN": _with_specials,
    "Signed zeros": _zeros,
}


@dataclass(frozen=True)
class ProductTest:
    fmt: str
    inputs: str  # a name in INPUTS
    blocks: int  # after the first, each block's c is the result of the one before
    accumulator: str = "fp32"


@dataclass(frozen=True)
class Agreement:
    case: ProductTest
    depth: int  # products in each result
    results: int
    matched: int  # results with the very bits that the model gives
    matched_by_exact: int  # the same count for the exact sum, rounded once
    refusal: str = ""  # why the library would not run it

    def __post_init__(self) -> None:
        if not all(0 <= count <= self.results for count in (self.matched, self.matched_by_exact)):
            raise ValueError("The matches must number between none and all of the results.")


@dataclass(frozen=True)
class TensorCoreCheck:
    device: str
    model: str | None  # None if there is none for this device, and then `message` says so
    message: str = ""
    outcomes: tuple[Agreement, ...] = ()
    progress: float = 1.0
    fallback: str = ""  # why the CPU stood in for an accelerator

    @property
    def results(self) -> int:
        return sum(outcome.results for outcome in self.outcomes)

    @property
    def matched(self) -> int:
        return sum(outcome.matched for outcome in self.outcomes)

    @property
    def matched_by_exact(self) -> int:
        return sum(outcome.matched_by_exact for outcome in self.outcomes)


def cases_for(gpu: str) -> Iterator[ProductTest]:
    """What PyTorch can be asked for on this GPU. It will not multiply E5M2 by E5M2."""
    for fmt in (name for name in GPUS[gpu] if name != "e5m2"):
        yield from (ProductTest(fmt, "Gaussian", blocks) for blocks in (1, 2, 16))
        # Only formats with FP32's exponent can reach the ends of the accumulator's range.
        ends = ("Subnormal results", "Overflow") if get_format(fmt).exponent_bits == 8 else ()
        small = () if ends else ("Subnormal inputs",)
        for inputs in ("Wide range", *small, *ends, "Infinity and NaN", "Signed zeros"):
            yield ProductTest(fmt, inputs, 2)
    for inputs in ("Gaussian", "Wide range", "Subnormal inputs"):
        yield ProductTest("fp16", inputs, 2, "fp16")


def operands(case: ProductTest, gpu: str) -> tuple[Array, Array]:
    """A and B transposed, as float32 values of the case's format. They are the same every time."""
    unit = get_unit(gpu, case.fmt, case.accumulator)
    shape = (2, SIDE, case.blocks * unit.block)
    drawn = INPUTS[case.inputs](unit.inputs, shape, np.random.default_rng(0))
    a, b = quantize(drawn, unit.inputs).astype(np.float32)
    return a, b


def judge(case: ProductTest, gpu: str, a: Array, b: Array, measured: Array) -> Agreement:
    """Compare a device's A @ B.T with the model. Zeros must agree in sign, and any NaN is NaN."""
    modelled = tensor_core_dot(a[:, None], b, 0.0, gpu, case.fmt, case.accumulator)
    with np.errstate(invalid="ignore"):
        exact = quantize(np.matmul(a, b.T, dtype=np.float64), case.accumulator)

    def matches(expected: Array) -> int:
        same = (measured == expected) & (np.signbit(measured) == np.signbit(expected))
        return int(np.sum(same | np.isnan(measured) & np.isnan(expected)))

    return Agreement(case, a.shape[-1], measured.size, matches(modelled), matches(exact))
