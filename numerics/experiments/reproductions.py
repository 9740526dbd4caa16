"""Twelve reported bugs, each cut down to a few operations. `fixed` applies the report's remedy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.chips.split import as_float32, get_split, one_pass, pieces_of, split_matmul
from numerics.core.arrays import Array
from numerics.core.codes import decode
from numerics.core.formats import FORMATS
from numerics.core.measures import clipped, flushed
from numerics.core.rounding import quantize
from numerics.core.summation import add_up
from numerics.core.updates import rounded_add
from numerics.experiments.stalling import trajectory
from numerics.scaling.loss_scaling import DynamicScale
from numerics.scaling.mx import mx_encode
from numerics.training.adam import BETA2

# The most that one rounding can move a value, relatively.
_FP16_ROUNDING, _FP32_ROUNDING = FORMATS["fp16"].eps / 2, FORMATS["fp32"].eps / 2
_CURVE_POINTS = 200


@dataclass(frozen=True)
class Intermediate:
    """A value on the way to the result, and what it should be if there is such a thing.

    `slack` is how far the rounding of a sound program could move it. Each case works out its own.
    """

    label: str
    got: Any
    wanted: Any = None
    slack: Any = 0

    @property
    def wrong(self) -> Array:
        """A NaN is never right, even where exact arithmetic would give one too."""
        if self.wanted is None:
            return np.zeros(np.shape(self.got), bool)
        with np.errstate(invalid="ignore"):
            gap = np.abs(np.subtract(self.got, self.wanted, dtype=np.float64))
        is_close = np.isfinite(gap) & (gap <= self.slack)
        return np.asarray(~(is_close | np.equal(self.got, self.wanted)))

    @property
    def is_exact(self) -> bool:
        return bool(np.all(np.equal(self.got, self.wanted)))


@dataclass(frozen=True)
class Curve:
    x_label: str
    y_label: str
    x: Array
    got: Array
    wanted: Array


@dataclass(frozen=True)
class Reproduction:
    stages: tuple[Intermediate, ...]  # the last is the symptom
    curve: Curve | None = None


def tpu_product(a: Array, b: Array, fixed: bool) -> Reproduction:
    split = get_split(6 if fixed else 1)
    seen = [sum(pieces_of(as_float32(x), split).values()) for x in (a, b)]
    return _product_stages(seen, split_matmul(a, b, split.passes), a, b, np.matmul)


def times_one(a: Any, b: Any, fixed: bool) -> Reproduction:
    seen = quantize(as_float32([a, b]), "fp32" if fixed else "tf32", "nearest_away")
    return _product_stages(seen, one_pass(seen[:1], seen[1:]), a, b, np.multiply)


def positions(length: int, position: int, fixed: bool) -> Reproduction:
    fmt = "fp32" if fixed else "bf16"
    nearby = np.arange(max(0, position - 20), position + 21)
    distinct = np.unique(quantize(np.arange(length), fmt)).size
    return Reproduction(
        (
            Intermediate(f"Position {position:,} as stored", quantize(position, fmt), position),
            Intermediate("The number of distinct positions", distinct, length),
        ),
        Curve("Position", "Position as stored", nearby, quantize(nearby, fmt), nearby),
    )


def adam_first_step(gradient: Any, eps: Any, rate: Any, fixed: bool) -> Reproduction:
    """One step on a weight of 1. The first step's corrected momentum is the gradient itself."""

    def step(fmt: str) -> tuple[Any, ...]:
        def kept(x: Any) -> Array:
            return _real(quantize(x, fmt))

        g = kept(gradient)
        second = kept((1 - BETA2) * g * g)
        divisor = kept(kept(np.sqrt(second / (1 - BETA2))) + _real(eps))
        return kept(eps), second, divisor, kept(1 - _real(rate) * g / divisor)

    labels = "ε as stored", "The second moment, v", "The divisor, √v + ε", "The weight after a step"
    # The bug is one of range. A few roundings to FP16 are no part of it.
    wanted = step("fp64")
    slack = [4 * _FP16_ROUNDING * np.abs(value) for value in wanted[:-1]]
    slack.append(_FP16_ROUNDING * (np.abs(wanted[-1]) + 8 * np.abs(1 - wanted[-1])))
    got = step("fp32" if fixed else "fp16")
    return Reproduction(tuple(map(Intermediate, labels, got, wanted, slack)))


def decay(beta: Any, steps: int, rounding: str, fixed: bool) -> Reproduction:
    stored = _real(quantize(beta, "fp32") if fixed else quantize(beta, "bf16", rounding))
    at = _some_steps(steps)
    left, wanted = stored**at, _real(beta) ** at
    return Reproduction(
        (
            Intermediate("β₂ as stored", stored, _real(beta), _FP32_ROUNDING * abs(_real(beta))),
            Intermediate(
                "The share of the old moment left",
                left[-1],
                wanted[-1],
                2 * steps * _FP32_ROUNDING * abs(wanted[-1]),
            ),
        ),
        Curve("Steps", "Share of the old moment left", at, left, wanted),
    )


def frozen_weight(weight: Any, rate: Any, steps: int, fixed: bool) -> Reproduction:
    """Under a steady gradient, each of Adam's steps is the learning rate."""
    fmt = "fp32" if fixed else "bf16"
    start, rate = float(quantize(weight, fmt)), float(_real(rate))
    path = trajectory(start, -rate, fmt, steps)
    at = _some_steps(steps)
    return Reproduction(
        (
            Intermediate("The weight after one step", path[1]),
            Intermediate(
                "Steps that changed it", np.count_nonzero(np.diff(path)), steps * (rate != 0)
            ),
            Intermediate(
                "The weight at the end",
                path[-1],
                start - steps * rate,
                _sum_slack(start, -rate, steps),
            ),
        ),
        Curve("Steps", "Weight", at, path[at], start - at * rate),
    )


def falling_scale(a: Any, b: Any, steps: int, fixed: bool) -> Reproduction:
    """Every step overflows if the forward pass does. Nothing else overflows here."""
    fmt = "fp32" if fixed else "fp16"
    activation = quantize(_real(quantize(a, fmt)) * _real(quantize(b, fmt)), fmt)
    exact = _real(a) * _real(b)
    overflowed = not np.isfinite(activation)
    states = [DynamicScale()]
    for _ in range(steps):
        states.append(states[-1].after(overflowed))
    scales = np.array([state.scale for state in states])
    at, powers = np.arange(steps + 1), np.log2(scales)
    return Reproduction(
        (
            Intermediate("The activation", activation, exact, 4 * _FP16_ROUNDING * abs(exact)),
            Intermediate("Steps skipped", steps * overflowed, 0),
            Intermediate("The loss scale at the end", scales[-1], scales[0]),
        ),
        Curve("Steps", "Loss scale (power of two)", at, powers, np.full(at.shape, powers[0])),
    )


def cast_to_fp8(values: Array, fixed: bool) -> Reproduction:
    largest = FORMATS["e4m3"].max
    cast = quantize(values, "e4m3", saturate=fixed)
    return Reproduction(
        (
            Intermediate("The largest E4M3 value", largest),
            Intermediate(
                "The values after the cast", cast, quantize(values, "e4m3", saturate=True)
            ),
        )
    )


def clipped_block(values: Array, fixed: bool) -> Reproduction:
    block, wanted = (
        mx_encode(values, "e2m1", scale_rule="rceil" if fixed else "floor"),
        _real(values),
    )
    scale, decoded = decode(block.scales[0], "e8m0"), block.decode()
    limit = scale * block.element.max
    return Reproduction(
        (
            Intermediate("The largest value that the scale allows", limit),
            Intermediate("The block, decoded", decoded),
            Intermediate("Values that became zero", flushed(wanted, decoded).sum(), 0),
            Intermediate(
                "The number of values clipped", clipped(wanted / scale, block.element).sum(), 0
            ),
        )
    )


def batch_order(terms: Array, fixed: bool) -> Reproduction:
    """One kernel adds in sequence and the other in pairs. The fix is to use one for both."""
    sums = [add_up(terms, "fp32", "pairwise" if fixed else "sequential")]
    sums.append(add_up(terms, "fp32", "pairwise"))
    alone, batched = quantize(sums, "bf16")
    same = np.array_equal(alone, batched, equal_nan=True)
    return Reproduction(
        (
            Intermediate("The FP32 sum alone, then in a batch", sums),
            Intermediate("Each rounded to BF16", [alone, batched]),
            Intermediate("The difference between the two", 0 if same else batched - alone, 0),
        )
    )


def masked_softmax(scores: Array, mask: Any, fixed: bool) -> Reproduction:
    def softmax(fmt: str) -> tuple[Any, ...]:
        masked = rounded_add(quantize(scores, fmt), quantize(mask, fmt), fmt)
        shifted = rounded_add(masked, -masked.max(), fmt)
        return masked, shifted, quantize(np.exp(shifted) / np.exp(shifted).sum(), fmt)

    labels = "Scores plus the mask", "Less the row's largest", "The row after softmax"
    got = softmax("fp32" if fixed else "fp16")
    # FP32 rounds a score beside the mask, and FP16 may round the score itself. Past a twentieth,
    # the scores have been lost, whatever the format.
    wanted, size = softmax("fp64"), np.abs(_real(scores)).max()
    drift = min(0.05, 2 * _FP32_ROUNDING * (abs(_real(mask)) + size) + 2 * _FP16_ROUNDING * size)
    slack = drift, 2 * drift, (4 * drift + _FP16_ROUNDING) * wanted[-1]
    return Reproduction(tuple(map(Intermediate, labels, got, wanted, slack)))


def stuck_sum(term: Any, count: int, fixed: bool) -> Reproduction:
    stored = _real(quantize(term, "bf16"))
    totals = trajectory(0, float(stored), "fp32" if fixed else "bf16", count)
    at = _some_steps(count)
    return Reproduction(
        (
            Intermediate("Each term, in BF16", stored),
            Intermediate(
                "Terms that counted", np.count_nonzero(np.diff(totals)), count * (stored != 0)
            ),
            Intermediate("The sum", totals[-1], count * stored, _sum_slack(0, stored, count)),
        ),
        Curve("Terms added", "Running total", at, totals[at], at * stored),
    )


def _product_stages(
    seen: Any, product: Any, a: Any, b: Any, multiply: Callable[[Array, Array], Array]
) -> Reproduction:
    a, b = _real(a), _real(b)
    # Both inputs, the products that six passes skip, and the sums: a few roundings to FP32 in all.
    slack = 8 * _FP32_ROUNDING * multiply(np.abs(a), np.abs(b))
    return Reproduction(
        (
            Intermediate("A, as the multiplier gets it", seen[0], a, _FP32_ROUNDING * np.abs(a)),
            Intermediate("B, as the multiplier gets it", seen[1], b, _FP32_ROUNDING * np.abs(b)),
            Intermediate("The product", product, multiply(a, b), slack),
        )
    )


def _sum_slack(start: float, term: Any, count: int) -> float:
    """One FP32 rounding a term, but never so much that a total which stands still would pass."""
    largest = max(abs(start), abs(start + count * term))
    return float(min((count + 1) * _FP32_ROUNDING * largest, abs(count * term) / 100))


def _real(x: Any) -> Array:
    return np.asarray(quantize(x, "fp64"))


def _some_steps(last: int) -> Array:
    return np.unique(np.linspace(0, last, _CURVE_POINTS + 1).astype(int))
