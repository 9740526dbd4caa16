"""What each recipe's network draws at one step of its training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from numerics.core.arrays import Array
from numerics.training.recipes import Recipe
from numerics.training.runs import (
    CLOSE,
    Setup,
    TrainingFrame,
    loss_ratio,
)
from numerics.training.targets import built_in
from ui.common.saved_training import saved_runs
from ui.lessons.training_lab import pictures
from ui.number_text import counted, percent, rounded
from ui.scene import Named, Scene

MEASURED = "**Measured** with PyTorch on this machine's CPU. The narrow formats are simulated."
_WORTH_A_MENTION = 0.25  # a share of gradients or updates


@dataclass(frozen=True)
class Shown:
    """A run so far, and the frame of it that the reader has chosen."""

    target: Array
    frames: Sequence[TrainingFrame]
    now: TrainingFrame
    origin: str


def verdict(now: TrainingFrame) -> str:
    yardstick, worst = now.yardstick(), now.ranking()[-1]
    seen, when = now.snapshots[worst], f"After {now.step} steps"
    ratio = loss_ratio(seen.loss, now.snapshots[yardstick].loss)
    if now.step == 0:
        return "Before the first step, every recipe has the same random weights."
    if not math.isfinite(seen.loss):
        outcome = f"**{worst}** has blown up: its loss is **{rounded(seen.loss)}**."
    elif len(now.snapshots) == 1:
        outcome = f"**{worst}** has a loss of **{rounded(seen.loss, 2)}**. Add a recipe to compare."
    elif ratio < CLOSE:
        return f"{when}, all the losses are **within {CLOSE - 1:.0%}** of {yardstick}'s."
    else:
        outcome = f"**{worst}** has **{rounded(ratio, 2)} times** the loss of {yardstick}."
    if seen.skipped > _WORTH_A_MENTION * now.step:
        outcome += f" It skipped **{counted(seen.skipped, 'step')}** that overflowed."
    elif seen.flushed > _WORTH_A_MENTION:
        outcome += f" **{percent(seen.flushed, 0)}** of its gradients round to zero."
    elif seen.lost > _WORTH_A_MENTION:
        outcome += f" **{percent(seen.lost, 0)}** of its updates change nothing."
    return f"{when}, {outcome}"


def training(
    recipes: Sequence[Recipe],
    picture: str | Named[Array],
    rate: float,
    micro_batches: int,
    seed: int,
    step: int,
    live: Named[tuple[Setup, Sequence[TrainingFrame]]] | None = None,
) -> Scene:
    """The `live` run if it has this setup, otherwise the recording if there is one."""
    setup, frames, origin = Setup(rate, micro_batches, seed), [], saved_runs().origin
    target = built_in(picture) if isinstance(picture, str) else picture.value
    if live and live.value[0] == setup:
        frames, origin = list(live.value[1]), MEASURED
    elif isinstance(picture, str):
        frames = saved_runs().frames(recipes, picture, setup)
    alt = "The picture to learn, and what each recipe's network draws"
    if not frames:
        blank = pictures.empty_gallery(target, [recipe.name for recipe in recipes])
        advice = "These settings were not recorded. Press **Train live** to run them."
        return Scene(blank, advice, alt, origin="Nothing has been **measured** yet")
    now = next(frame for frame in reversed(frames) if frame.step <= step)
    return Scene(
        pictures.gallery(target, frames, now, setup.steps),
        verdict(now),
        alt,
        partial(pictures.measure_rows, frames),
        origin,
        facts=Shown(target, frames, now, origin),
    )
