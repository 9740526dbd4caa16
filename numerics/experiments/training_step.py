"""One step of mixed-precision training, on a model with one weight: prediction = weight × input."""

from __future__ import annotations

import math
from dataclasses import dataclass

from numerics.core.formats import FORMATS, Format
from numerics.core.rounding import quantize
from numerics.experiments.stalling import stall_point

FP32 = FORMATS["fp32"]
BATCH = 2**20  # examples, all alike. Large language models learn from about as many tokens a step
LOSS_SCALE = 2.0**16  # where torch's GradScaler starts


@dataclass(frozen=True)
class Problem:
    weight: float = 1.5
    input: float = 2.0
    target: float = 3.005
    learning_rate: float = 0.01


@dataclass(frozen=True)
class Safeguards:
    master_copy: bool = True
    loss_scale: bool = True
    wide_sum: bool = True


@dataclass(frozen=True)
class StepValues:
    """In the order that they are worked out."""

    kept_weight: float
    working_weight: float
    prediction: float
    loss: float
    scale: float
    one_gradient: float  # of the scaled loss, for one example's prediction
    summed_gradient: float  # of the scaled loss, for the weight
    gradient: float
    update: float
    new_weight: float

    @property
    def skipped(self) -> bool:
        """A step whose gradient overflowed is thrown away."""
        return not math.isfinite(self.gradient)


def training_step(problem: Problem, narrow: Format, guards: Safeguards) -> StepValues:
    """As torch's autocast and GradScaler do it, with a mean squared error and plain SGD."""

    def stored(value: float, fmt: Format) -> float:
        return float(quantize(value, fmt))

    home = FP32 if guards.master_copy else narrow
    kept = stored(stored(problem.weight, FP32), home)
    weight, x = stored(kept, narrow), stored(stored(problem.input, FP32), narrow)
    prediction = stored(weight * x, narrow)
    error = stored(prediction - stored(problem.target, FP32), FP32)
    scale = LOSS_SCALE if guards.loss_scale else 1.0
    one_gradient = stored(scale * 2 * error / BATCH, narrow)
    # Equal terms, so a wide sum is their product, and a narrow one ends where it stalls.
    total = BATCH * one_gradient * x if guards.wide_sum else _narrow_sum(one_gradient * x, narrow)
    summed = stored(total, narrow)
    gradient = stored(summed / scale, FP32)
    # Adding -0.0 leaves every weight as it is, even -0.0.
    update = -stored(problem.learning_rate, FP32) * gradient if math.isfinite(gradient) else -0.0
    loss, new_weight = stored(error * error, FP32), stored(kept + update, home)
    return StepValues(
        kept, weight, prediction, loss, scale, one_gradient, summed, gradient, update, new_weight
    )


def exact_gradient(problem: Problem) -> float:
    return 2 * (problem.weight * problem.input - problem.target) * problem.input


def descend(problem: Problem, steps: int) -> list[float]:
    """The weight before and after each step, with nothing rounded."""
    weights = [problem.weight]
    for _ in range(steps):
        now = Problem(weights[-1], problem.input, problem.target)
        weights.append(weights[-1] - problem.learning_rate * exact_gradient(now))
    return weights


def _narrow_sum(term: float, narrow: Format) -> float:
    """A 16-bit total stalls within a few thousand terms, long before the batch ends."""
    return stall_point(0, term, narrow) if term and math.isfinite(term) else term
