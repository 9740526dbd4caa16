"""The training lab's sentence, and its deeper sections."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from course import training_stories as stories
from numerics.training.recipes import Recipe
from numerics.training.runs import (
    BATCH,
    GROWTH_INTERVAL,
    STEPS_PER_FRAME,
    Setup,
    loss_ratio,
)
from ui import figures, shell
from ui.common.saved_training import saved_runs
from ui.lessons.training_lab import pictures
from ui.lessons.training_lab.scene import Shown
from ui.lessons.training_lab.settings import UPDATES
from ui.number_text import counted, rounded


def tabs(recipes: Sequence[Recipe], shown: Shown | None) -> dict[str, Callable[[], None]]:
    of_a_run = {
        "Loss curves": loss_curves,
        "Where it is wrong": where_it_is_wrong,
        "Flushed and lost": flushed_and_lost,
        "Loss scale": loss_scale,
    }
    untrained = partial(shell.prose, "This fills in after a run. Press **Train live** above.")
    return {
        "The recipes": partial(the_recipes, recipes),
        **{label: partial(draw, shown) if shown else untrained for label, draw in of_a_run.items()},
        "Is it rigged?": is_it_rigged,
    }


def the_recipes(recipes: Sequence[Recipe]) -> None:
    shell.prose(
        "The network is told where a pixel is and answers with its colour. It has three layers, 64 "
        f"wide. At each step Adam learns from {BATCH} random pixels, and the learning rate falls "
        "to a tenth over the run. Every recipe gets the same first weights and the same pixels.",
        "Each matrix product rounds its inputs to the formats below and sums in FP32. Products of "
        "8 bits or fewer hand on their result in BF16. The last column counts what is kept between "
        "steps: the weight, Adam's two averages, and Kahan's carry.",
    )
    adding = {update: label.lower() for label, update in UPDATES.items()}
    rows = [
        (
            recipe.name,
            recipe.weights,
            recipe.activations,
            recipe.gradients + ", stochastic" * recipe.stochastic_gradients,
            "dynamic" if recipe.dynamic else pictures.scale_text(recipe.loss_scale),
            f"{recipe.master.upper()}, {adding[recipe.update]}",
            recipe.state.upper(),
            recipe.bytes_per_weight,
        )
        for recipe in recipes
    ]
    header = ["Recipe", "Weights", "Activations", "Gradients", "Loss scale", "Weights kept in"]
    header += ["Adam's state", "Bytes a weight"]
    origin = "**Simulated**: each rounding is exact, but hardware sums in an order of its own."
    figures.table(header, rows, "recipes", "What each chosen recipe keeps in which format", origin)


def loss_curves(shown: Shown) -> None:
    shell.prose(
        "The loss is the squared error of a colour, from 0 to 1, averaged over the whole picture. "
        "Recipes that do no harm lie on top of each other. A curve ends where its loss is NaN."
    )
    chart = pictures.loss_curves(shown.frames, shown.now.step)
    figures.chart(chart, "training_loss", "Each recipe's loss at every step", shown.origin)


def where_it_is_wrong(shown: Shown) -> None:
    shell.prose(
        "The brighter a pixel, the further it is from the picture. Sharp edges are hard for any "
        "small network. Blotches are what it has not learnt. Grain is rounding on the way forward. "
        "Recorded pictures are kept as JPEG, which adds a faint grain of its own."
    )
    figures.drawing(
        pictures.error_maps(shown.target, shown.now),
        "training_errors",
        f"Each recipe's error at each pixel, at step {shown.now.step}",
        partial(pictures.error_rows, shown.target, shown.now),
        shown.origin,
    )


def flushed_and_lost(shown: Shown) -> None:
    explanations = {
        ("flushed", "Gradients flushed"): "A gradient is **flushed** when it reaches a layer and "
        "is rounded to zero. The smallest go first, and they matter least, so a network can lose "
        "half of them and hardly notice.",
        ("lost", "Updates lost"): "An update is **lost** when it leaves the weight as it was, and "
        "Kahan's carry too. Stochastic rounding loses most of them as well, but now and then it "
        "takes a whole step, which makes up for the rest.",
    }
    for (measure, title), explanation in explanations.items():
        shell.prose(explanation)
        chart = pictures.share_curves(shown.frames, shown.now.step, measure, title)
        figures.chart(chart, f"training_{measure}", f"{title} over the run", shown.origin)


def loss_scale(shown: Shown) -> None:
    shell.prose(
        "A dynamic loss scale halves when a gradient overflows, and that step is skipped. Here it "
        f"doubles after {GROWTH_INTERVAL} good steps; PyTorch waits 2,000, longer than this run. A "
        f"cross marks {STEPS_PER_FRAME} steps of which at least one was skipped."
    )
    chart = pictures.scale_curves(shown.frames, shown.now.step)
    figures.chart(chart, "training_scale", "Each recipe's loss scale over the run", shown.origin)
    skips = [
        f"{name} has skipped **{counted(seen.skipped, 'step')}**"
        for name, seen in shown.now.snapshots.items()
        if seen.skipped
    ]
    shell.finding(f"By step {shown.now.step}, {' and '.join(skips) or 'no step was skipped'}.")


def is_it_rigged() -> None:
    shell.prose(
        "The failures are real, but the settings were chosen to bring them out. The tables give "
        "the last loss as a multiple of a yardstick's, so 1 means no harm.",
        f"**The batch.** A large batch is run in parts, and each part's loss is divided by their "
        f"number. The lab runs one part of {BATCH} pixels and lets it stand for them all. That "
        "shrinks the gradients as a large batch does, though it does not smooth them.",
    )
    by_batch = {stories.batch_label(setup): setup for setup in stories.BATCH_SWEEP}
    _sweep("Pixels in a batch", by_batch, stories.HARMED_BY_BATCH, "harm_by_batch")
    shell.prose(
        "**The learning rate.** Adam moves a weight by about the learning rate, or less. The "
        "smaller it is, the more updates fall between two BF16 values. At the smallest rate, "
        "FP32 has not learnt much either."
    )
    by_rate = {stories.rate_label(setup): setup for setup in stories.RATE_SWEEP}
    _sweep("Learning rate", by_rate, stories.HARMED_BY_RATE, "harm_by_rate")
    shell.prose(
        "**Luck.** Here is every preset again, with other seeds and other pictures. The yardstick "
        "is the preset's first recipe."
    )
    header = [f"Seed {seed}" if name == "Balloon" else name for name, seed in stories.REPEATS]
    rows = [
        (
            name,
            story.label,
            *(
                _harm(name, story.recipes[0], picture, replace(story.setup, seed=seed))
                for picture, seed in stories.REPEATS
            ),
        )
        for story in stories.STORIES
        for name in story.recipes[1:]
    ]
    alt = "The last loss of each preset's recipes, for other seeds and pictures"
    figures.table(["Recipe", "Preset", *header], rows, "repeats", alt, saved_runs().origin)


def _sweep(title: str, setups: dict[str, Setup], names: Sequence[str], key: str) -> None:
    rows = [
        (f"{name} over FP32", *(_harm(name, "FP32", "Balloon", setup) for setup in setups.values()))
        for name in names
    ]
    alt = f"The last loss over FP32's, by {title.lower()}"
    figures.table([title, *setups], rows, key, alt, saved_runs().origin)


def _harm(name: str, yardstick: str, picture: str, setup: Setup) -> str:
    losses = saved_runs().final_losses
    ratio = loss_ratio(losses[name, picture, setup], losses[yardstick, picture, setup])
    return f"{ratio:.1f}" if math.isfinite(ratio) else rounded(ratio)
