"""A small network learns a picture, pixel position in and colour out, under several recipes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.nn.functional import mse_loss
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from numerics.core.arrays import Array
from numerics.live.rounded_linear import RoundedLinear, Tally
from numerics.scaling.loss_scaling import DynamicScale
from numerics.training.adam import adam_step, start_adam
from numerics.training.recipes import Recipe, get_recipe
from numerics.training.runs import (
    BATCH,
    GROWTH_INTERVAL,
    STEPS_PER_FRAME,
    Setup,
    Snapshot,
    TrainingFrame,
)
from numerics.training.targets import as_target

WIDTHS = (64, 64, 64, 3)
WAVES_ACROSS = 4.0  # the typical frequency of the inputs, in waves across the picture


def train(
    recipes: Sequence[Recipe | str] = ("FP32", "FP16 dynamic", "BF16 master"),
    picture: Any = "Balloon",
    setup: Setup = Setup(),  # noqa: B008  # frozen
) -> Iterator[TrainingFrame]:
    """Yield a frame before the first step, every 30 steps, and after the last.

    `picture` is a built-in picture's name or a uint8 array of [row, column, colour]. All recipes
    start from the same weights and see the same pixels. The work is done on one CPU core.
    """
    target = as_target(picture)
    rows, columns, _ = target.shape
    rng = np.random.default_rng(setup.seed)
    inputs = torch.from_numpy(position_waves(rows, columns, rng))  # [pixel, wave]
    colours = torch.from_numpy(target.reshape(-1, 3) / np.float32(255) - 0.5)  # [pixel, colour]
    weights = first_weights(rng)
    learners = {recipe.name: Learner(recipe, weights, setup) for recipe in map(get_recipe, recipes)}
    if not recipes or len(learners) < len(recipes):
        raise ValueError("Give at least one recipe, and a different name to each.")

    with _one_thread():
        for step in range(setup.steps + 1):
            if step % STEPS_PER_FRAME == 0 or step == setup.steps:
                snapshots = {
                    name: learner.snapshot(inputs, colours, target.shape)
                    for name, learner in learners.items()
                }
                yield TrainingFrame(step, step / setup.steps, snapshots)
            if step < setup.steps:
                batch = torch.from_numpy(rng.integers(len(inputs), size=BATCH))
                x, y = inputs.index_select(0, batch), colours.index_select(0, batch)
                for learner in learners.values():
                    learner.step(x, y, setup.learning_rate_at(step))


class Learner:
    """One recipe's network, optimiser and loss scale."""

    def __init__(self, recipe: Recipe, weights: Array, setup: Setup) -> None:
        self.recipe, self.micro_batches = recipe, setup.micro_batches
        self.rng = np.random.default_rng([setup.seed, 1])  # for stochastic rounding alone
        self.flushed, self.lost, self.skipped = Tally(), Tally(), 0
        self.scaler = DynamicScale(recipe.loss_scale, GROWTH_INTERVAL)
        self.adam = start_adam(weights, recipe)

        layers: list[torch.nn.Module] = []
        for inputs, outputs in pairwise(WIDTHS):
            layers += (
                RoundedLinear(inputs, outputs, recipe, self.flushed, self.rng, bool(layers)),
                torch.nn.ReLU(),
            )
        self.network = torch.nn.Sequential(*layers[:-1])
        self.parameters = list(self.network.parameters())
        self.weights = torch.tensor(self.adam.weights)
        vector_to_parameters(self.weights, self.parameters)  # they become views of self.weights

    def gradient(self, x: torch.Tensor, y: torch.Tensor) -> Array:
        """Scale the loss, go backward, and unscale in float32."""
        factor = self.scaler.scale / self.micro_batches
        loss = mse_loss(self.network(x), y)
        scaled = parameters_to_vector(torch.autograd.grad(loss * factor, self.parameters))
        return (scaled / factor).numpy()

    def step(self, x: torch.Tensor, y: torch.Tensor, learning_rate: float) -> None:
        gradient = self.gradient(x, y)
        overflowed = self.recipe.scales_loss and not np.isfinite(gradient).all()
        if self.recipe.dynamic:
            self.scaler = self.scaler.after(overflowed)
        if overflowed:
            self.skipped += 1
            return
        old, new = self.adam, adam_step(self.adam, gradient, learning_rate, self.recipe, self.rng)
        self.lost.add(gradient != 0, (new.weights == old.weights) & (new.carry == old.carry))
        self.weights.copy_(torch.from_numpy(new.weights))
        self.adam = new

    @torch.no_grad()
    def snapshot(
        self, inputs: torch.Tensor, colours: torch.Tensor, shape: tuple[int, ...]
    ) -> Snapshot:
        """Draw the whole picture, with the recipe's own forward pass."""
        drawn = self.network(inputs)
        levels = ((drawn + 0.5).nan_to_num(0).clamp(0, 1) * 255).round()
        return Snapshot(
            levels.to(torch.uint8).reshape(shape).numpy(),
            mse_loss(drawn, colours).item(),
            self.flushed.take_share(),
            self.lost.take_share(),
            self.scaler.scale,
            self.skipped,
        )


def position_waves(rows: int, columns: int, rng: np.random.Generator) -> Array:
    """Sines and cosines of each position. From bare coordinates, a small network learns a blur."""
    positions = np.indices((rows, columns)).reshape(2, -1).T / max(rows, columns)
    phases = 2 * math.pi * positions @ rng.normal(0, WAVES_ACROSS, (2, WIDTHS[0] // 2))
    return np.hstack([np.sin(phases), np.cos(phases)], dtype=np.float32)


def first_weights(rng: np.random.Generator) -> Array:
    """Each layer's weights and then its biases, drawn as torch.nn.Linear draws them."""
    layers = [
        rng.uniform(-1, 1, (inputs + 1) * outputs) / math.sqrt(inputs)
        for inputs, outputs in pairwise(WIDTHS)
    ]
    return np.concatenate(layers, dtype=np.float32)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Matrices this small gain nothing from more, and sums then keep one order."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
