"""What a training run is asked for, and what it reports."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from numerics.core.arrays import Array

STEPS = 600
STEPS_PER_FRAME = 30
BATCH = 512  # pixels that really pass through the network in a step
GROWTH_INTERVAL = 20  # GradScaler waits 2,000 steps, which is longer than the whole run
CLOSE = 1.1  # losses within this factor of each other count as the same


@dataclass(frozen=True)
class Setup:
    """What all the recipes of a comparison have in common.

    The loss is averaged as over `micro_batches` batches, as gradient accumulation does it. That
    makes each pixel's gradient so many times smaller. One batch is run, and stands for them all.
    """

    learning_rate: float = 3e-3
    micro_batches: int = 1
    seed: int = 0
    steps: int = STEPS

    def __post_init__(self) -> None:
        if not 0 < self.learning_rate < math.inf:
            raise ValueError(f"A learning rate is a positive number, not {self.learning_rate}.")
        for name, least in (("micro_batches", 1), ("seed", 0), ("steps", 1)):
            value = getattr(self, name)
            if not (value >= least and value % 1 == 0):
                raise ValueError(f"{name} is a whole number, at least {least}, not {value}.")
            object.__setattr__(self, name, int(value))

    def learning_rate_at(self, step: int) -> float:
        """Half a cosine, from the full rate at step 0 down to a tenth of it."""
        return self.learning_rate * (0.55 + 0.45 * math.cos(math.pi * step / self.steps))


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One recipe's network after a step.

    The two shares cover the steps since the last snapshot, and are NaN with nothing to count.
    """

    picture: Array  # [row, column, colour], uint8
    loss: float  # mean squared error over the whole picture, with colours from 0 to 1
    flushed: float  # of the non-zero gradients that reached a layer, those rounded to zero
    lost: float  # of the weights that had a gradient, those whose update left no trace
    loss_scale: float
    skipped: int  # steps so far


@dataclass(frozen=True, eq=False)
class TrainingFrame:
    step: int
    progress: float
    snapshots: dict[str, Snapshot]  # by the recipe's name

    def ranking(self) -> list[str]:
        """The recipes from the lowest loss to the highest. NaN comes last."""
        names = list(self.snapshots)
        losses = [self.snapshots[name].loss for name in names]
        return [names[index] for index in np.argsort(losses, kind="stable")]

    def yardstick(self) -> str:
        """The recipe to compare with: the first, unless another is clearly better."""
        first, best = next(iter(self.snapshots)), self.ranking()[0]
        ratio = loss_ratio(self.snapshots[first].loss, self.snapshots[best].loss)
        return first if ratio < CLOSE else best


def loss_ratio(loss: float, yardstick: float) -> float:
    """Two perfect fits count as equal."""
    if yardstick == 0:
        return math.inf if loss else 1.0
    return loss / yardstick


def history(frames: Sequence[TrainingFrame], name: str, measure: str) -> Array:
    """One field of a recipe's snapshots, over time."""
    return np.array([getattr(frame.snapshots[name], measure) for frame in frames])


def colour_error(picture: Array, target: Array) -> Array:
    """How far each pixel is off: the root mean square over its colours, from 0 to 1."""
    return np.asarray(np.sqrt(np.square((picture.astype(float) - target) / 255).mean(axis=-1)))
