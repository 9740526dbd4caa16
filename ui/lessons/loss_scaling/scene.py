"""Gradients sliding over the zones of a format as the loss scale grows."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from numerics.core.arrays import Array
from numerics.core.fates import Fates
from numerics.core.formats import Format
from numerics.scaling import loss_scaling
from ui.common import samples
from ui.lessons.loss_scaling import pictures
from ui.number_text import format_label, harmed
from ui.scene import SIMULATED, Scene


@dataclass(frozen=True)
class Workshop:
    gradients: Array
    fmt: Format
    log2_scale: int
    bell: tuple[float, float] | None  # the centre and spread of made-up gradients

    @property
    def origin(self) -> str:
        return SIMULATED if self.bell else samples.ORIGIN

    @property
    def expected(self) -> Fates | None:
        return self.bell and loss_scaling.expected_fates(*self.bell, self.fmt, self.log2_scale)


def gradients(
    fmt: Format, log2_scale: int, centre: float, spread: float, seed: int, layer: str | None = None
) -> Scene:
    """Made-up gradients, or the sample tensor `layer`. Its facts are the workshop and fates."""
    if layer:
        workshop = Workshop(samples.sample(layer), fmt, log2_scale, None)
    else:
        workshop = Workshop(_bell(centre, spread, seed), fmt, log2_scale, (centre, spread))
    scaled = loss_scaling.scale_gradients(workshop.gradients, fmt, log2_scale)
    fates, name = scaled.fates, format_label(fmt)
    harms = [
        f"**{harmed(share)}** {what}"
        for share, what in (
            (fates.lost, "become exactly zero"),
            (fates.overflowed, f"overflow to {'infinity' if fmt.has_inf else 'NaN'}"),
        )
        if share
    ]
    outcome = " and ".join(harms) or "**none** is lost and **none** overflows"
    return Scene(
        pictures.histogram(scaled, fmt),
        f"Of these {scaled.counts.sum():,} gradients in {name}, {outcome}.",
        f"Histogram of gradient sizes over the zones of {name}",
        partial(pictures.histogram_rows, scaled),
        workshop.origin,
        pictures.shares(fates, workshop.expected),
        (workshop, fates),
    )


@lru_cache(8)
def _bell(centre: float, spread: float, seed: int) -> Array:
    return loss_scaling.sample_gradients(centre, spread, np.random.default_rng(seed))
