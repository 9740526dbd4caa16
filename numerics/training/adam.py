"""Adam with PyTorch's defaults, whose weights and averages are kept in a recipe's formats."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from numerics.core.arrays import Array
from numerics.core.rounding import quantize
from numerics.core.updates import kahan_add, rounded_add
from numerics.training.recipes import Recipe

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


@dataclass(frozen=True)
class AdamState:
    """Flat float32 arrays that hold only values of the recipe's formats."""

    weights: Array
    mean: Array
    mean_square: Array
    carry: Array  # what Kahan's addition still owes each weight
    steps: int = 0


def start_adam(weights: Array, recipe: Recipe) -> AdamState:
    zeros = np.zeros(weights.shape, np.float32)
    return AdamState(quantize(weights.astype(np.float32), recipe.master), zeros, zeros, zeros)


def adam_step(
    old: AdamState, gradient: Array, learning_rate: float, recipe: Recipe, rng: np.random.Generator
) -> AdamState:
    """The arithmetic is float32. Each result is rounded once, as it is stored."""
    steps = old.steps + 1
    with np.errstate(all="ignore"):
        mean = BETA1 * old.mean + (1 - BETA1) * gradient
        mean_square = BETA2 * old.mean_square + (1 - BETA2) * gradient**2
        if recipe.state != "fp32":
            mean, mean_square = quantize(mean, recipe.state), quantize(mean_square, recipe.state)
        typical_size = np.sqrt(mean_square / (1 - BETA2**steps)) + EPSILON
        update = -learning_rate / (1 - BETA1**steps) * mean / typical_size

    if recipe.update == "kahan":
        weights, carry = kahan_add(old.weights, old.carry, update, recipe.master)
    else:
        weights = rounded_add(old.weights, update, recipe.master, recipe.update, rng)
        carry = old.carry
    return AdamState(weights.astype(np.float32), mean, mean_square, carry.astype(np.float32), steps)
