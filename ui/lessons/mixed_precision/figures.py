"""The article's figures and numbers."""

from dataclasses import replace
from functools import partial

import numpy as np

from numerics.core.formats import FORMATS
from numerics.experiments.training_step import (
    BATCH,
    Problem,
    Safeguards,
    descend,
    exact_gradient,
    training_step,
)
from ui import palette, quick_plot
from ui.article import Figure, counting, labelled
from ui.lessons.mixed_precision import scene
from ui.markup import Html
from ui.number_text import rounded, short
from ui.scene import EXACT, Scene

FP16 = FORMATS["fp16"]
EARLY, LATE, EXAMPLES = Problem(1, 2, 3, 0.05), Problem(), BATCH
PATH = descend(EARLY, 10)
SEEN = training_step(LATE, FP16, Safeguards())
_ALT = "The loss for every weight: a valley"


def loss(weight: float) -> float:
    return (weight * EARLY.input - EARLY.target) ** 2


def _valley(*marked: float) -> Html:
    weights = np.linspace(0.5, 2.5, 41)
    x, y = quick_plot.round_axis("Weight", 0.5, 2.5), quick_plot.round_axis("Loss", 0, loss(0.5))
    curve = quick_plot.curve(x, y, weights, np.vectorize(loss)(weights), palette.ACCENT)
    return quick_plot.plot(x, y, curve, *(quick_plot.dot(x, y, at, loss(at)) for at in marked))


def _by_hand(weight: float) -> Scene:
    gradient = exact_gradient(replace(EARLY, weight=weight))
    sentence = (
        f"It predicts {short(weight * EARLY.input)}, so the loss is **{short(loss(weight))}**. "
        f"The slope here is **{short(gradient)}**."
    )
    return Scene(_valley(weight), sentence, _ALT, origin=EXACT)


def _downhill(steps: int) -> Scene:
    sentence = f"The weight is **{short(PATH[steps], 4, 0)}**"
    if steps:
        sentence += f", after an update of about **{rounded(PATH[steps] - PATH[steps - 1], 2)}**"
    return Scene(_valley(*PATH[: steps + 1]), f"{sentence}.", _ALT, origin=EXACT)


_WITHOUT = {
    "nothing": Safeguards(),
    "the loss scale": Safeguards(loss_scale=False),
    "the wide accumulator": Safeguards(wide_sum=False),
    "the master copy": Safeguards(master_copy=False),
}
FIGURES = {
    "valley": Figure("Weight", labelled(n / 8 for n in range(4, 21)), _by_hand, "1"),
    "downhill": Figure("Steps taken", counting(0, len(PATH) - 1), _downhill, "1"),
    "step": Figure(
        "Go as far as", counting(1, scene.STAGES), partial(scene.step, LATE, FP16, Safeguards())
    ),
    "without": Figure("Take away", _WITHOUT, partial(scene.step, LATE, FP16)),
}
