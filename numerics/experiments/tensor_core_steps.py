"""One short dot product in slow motion and on every GPU, and one long one that stalls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from numerics.chips.tensor_core import chain, fuse, in_blocks, multiply, tensor_core_dot
from numerics.chips.tensor_core_units import FP8, GPUS, Unit, get_unit
from numerics.core.arrays import Array
from numerics.core.codes import encode
from numerics.core.exact import Number, as_exact
from numerics.core.formats import Format
from numerics.core.rounding import binade_of, quantize
from numerics.core.summation import running_sums


@dataclass(frozen=True)
class Operands:
    """c + sum(a * b), with every number already in its format."""

    a: Array
    b: Array
    c: float
    inputs: Format
    accumulator: Format


@dataclass(frozen=True)
class Addend:
    """A number in the adder. It has bits worth 2^first down to 2^last."""

    value: float
    first: int
    last: int
    kept: float  # what the next step sees of it

    @property
    def loses_bits(self) -> bool:
        return bool(np.isfinite(self.value)) and self.kept != self.value

    def bit(self, exponent: int) -> int:
        return int(abs(self.value) * 2.0**-exponent % 2)


@dataclass(frozen=True)
class AlignedBlock:
    top: int  # the largest exponent
    factors: tuple[tuple[float, float], ...]
    c: Addend
    products: tuple[Addend, ...]
    total: Addend
    result: Addend


@dataclass(frozen=True)
class Answer:
    unit: Unit
    blocks: tuple[AlignedBlock, ...]
    ulps_off: int | None  # from the correctly rounded sum; None unless both are finite

    @property
    def value(self) -> float:
        return self.blocks[-1].result.value

    @property
    def terms_cut(self) -> int:
        return sum(term.loses_bits for block in self.blocks for term in (block.c, *block.products))


@dataclass(frozen=True)
class Comparison:
    correctly_rounded: float
    answers: dict[str, Answer]  # by GPU, for those that have the format

    @property
    def different_answers(self) -> int:
        return len(np.unique([answer.value for answer in self.answers.values()]))


def round_operands(
    pairs: Sequence[tuple[Number, Number]], c: Number, inputs: Format, accumulator: Format
) -> Operands:
    a, b = quantize(np.array(pairs, dtype=object), inputs).T
    return Operands(a, b, float(quantize(c, accumulator)), inputs, accumulator)


def compare_gpus(operands: Operands) -> Comparison:
    best, answers = _correctly_rounded(operands), {}
    for gpu in (gpu for gpu, modes in GPUS.items() if operands.inputs.name in modes):
        unit = get_unit(gpu, operands.inputs, operands.accumulator)
        blocks = trace(operands, unit)
        answers[gpu] = Answer(unit, blocks, _ulps(best, blocks[-1].result.value, unit.accumulator))
    return Comparison(best, answers)


def trace(operands: Operands, unit: Unit) -> tuple[AlignedBlock, ...]:
    a, b = in_blocks(operands.a, unit.block), in_blocks(operands.b, unit.block)
    c = chain(operands.a, operands.b, np.array(operands.c), unit)[:-1]
    products, product_top = multiply(a, b, unit.inputs)
    fused = fuse(products, product_top, c, unit)
    exponents = _exponent(a, unit.inputs) + _exponent(b, unit.inputs)
    lasts = exponents - 2 * unit.inputs.mantissa_bits
    firsts = np.maximum(exponents, np.frexp(products)[1] - 1)
    kept = fused.product_steps * fused.step[:, None]

    blocks = []
    for n, top in enumerate((np.frexp(fused.top)[1] - 1).tolist()):
        real = slice(len(operands.a) - n * unit.block)
        total, result = float(fused.total[n]), float(fused.result[n])
        columns = (column[n, real].tolist() for column in (products, firsts, lasts, kept))
        blocks.append(
            AlignedBlock(
                top,
                tuple(zip(a[n, real].tolist(), b[n, real].tolist(), strict=True)),
                _stored(c[n], unit.accumulator, fused.c_steps[n] * fused.step[n]),
                tuple(map(Addend, *columns)),
                Addend(total, int(np.frexp(total)[1]) - 1, top - unit.window, result),
                _stored(result, unit.result, result),
            )
        )
    return tuple(blocks)


def smaller_sum_from_larger_c(operands: Operands, answer: Answer) -> tuple[float, float] | None:
    """The next c up and its result, if that result is lower."""
    unit = answer.unit
    larger = float(quantize(np.nextafter(operands.c, np.inf), unit.accumulator, "up"))
    result = float(chain(operands.a, operands.b, np.array(larger), unit)[-1])
    return (larger, result) if result < answer.value else None


def beyond_recordings(operands: Operands, answer: Answer) -> list[str]:
    """What this case has that none of Khattak and Mikaitis's recordings does."""
    unit, factors = answer.unit, np.concatenate([operands.a, operands.b])
    fp8, into_fp16 = unit.inputs.name in FP8, unit.accumulator.name == "fp16"
    if fp8 and (unit.gpu == "B200" or (unit.gpu == "H100" and into_fp16)):
        return [f"this FP8 mode of the {unit.gpu}"]
    if not np.isfinite([*factors, operands.c, answer.value]).all():
        return ["infinity or NaN"]
    longest = {"tf32": 4, "e4m3": 32, "e5m2": 32}.get(unit.inputs.name, unit.block)
    fp8_on_h100 = fp8 and unit.gpu == "H100"
    gaps = {
        f"more than {longest} products": len(operands.a) > longest,
        "factors beyond ±4.3": np.abs(factors).max() > 4.3,
        "a c other than zero": fp8_on_h100 and operands.c != 0,
        "a c outside 0 to 1": not fp8_on_h100 and not 0 <= operands.c <= 1,
        "a zero or subnormal result": abs(answer.value) < unit.accumulator.min_normal,
    }
    return [gap for gap, applies in gaps.items() if applies]


@dataclass(frozen=True)
class LongDot:
    """Running totals of one FP8 dot product."""

    lengths: Array
    exact: Array
    inside: Array  # the total never leaves the tensor core
    promoted: Array
    via_fp16: float | None  # the final total of the older instruction, where there is one

    @property
    def stalls(self) -> bool:
        return bool(self.inside[-1] == self.inside[-2])

    @property
    def promoted_share(self) -> float:
        return float(self.promoted[-1] / self.exact[-1])


def long_fp8_dot(a: Array, b: Array, gpu: str, promote_every: int, points: int = 64) -> LongDot:
    """Promotion starts the tensor core from zero for each stretch, and adds the results in fp32.

    `promote_every` and `points` divide the length, into whole blocks.
    """
    unit = get_unit(gpu, "e4m3")
    a, b = (np.asarray(quantize(x, unit.inputs), np.float64) for x in (a, b))
    lengths = np.linspace(0, len(a), points + 1, dtype=int)
    inside = chain(a, b, np.array(0.0), unit)[lengths // unit.block]

    stretches = [x.reshape(-1, promote_every) for x in (a, b)]
    partial = chain(stretches[0], stretches[1], np.zeros(len(stretches[0])), unit)
    moved = running_sums([0, *partial[-1]], "fp32")
    stretch, place = np.divmod(lengths, promote_every)
    promoted = moved[stretch] + partial[place // unit.block, stretch % partial.shape[1]]

    older = None
    if unit.gpu != "Ada":
        older = float(tensor_core_dot(a, b, 0, gpu, "e4m3", fp8_path="via_fp16"))
    exact = np.concatenate([[0], np.cumsum(a * b)])[lengths]
    return LongDot(lengths, exact, inside, quantize(promoted, "fp32"), older)


def _stored(value: float, fmt: Format, kept: float) -> Addend:
    first = int(_exponent(np.array([value]), fmt)[0])
    return Addend(float(value), first, first - fmt.mantissa_bits, float(kept))


def _exponent(x: Array, fmt: Format) -> Array:
    return np.asarray(np.frexp(binade_of(x, fmt))[1] - 1)


def _correctly_rounded(operands: Operands) -> float:
    with np.errstate(invalid="ignore"):
        terms = np.append(operands.a * operands.b, operands.c)
        if not np.isfinite(terms).all():
            return float(terms.sum())
    exact = sum(as_exact(term) for term in terms if term)
    return float(quantize(exact, operands.accumulator))


def _ulps(start: float, end: float, fmt: Format) -> int | None:
    ends = np.array([start, end])
    if not np.isfinite(ends).all():
        return None
    return int(np.diff(encode(np.abs(ends), fmt) * np.sign(ends))[0])
