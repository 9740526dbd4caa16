"""The article's figures and numbers."""

from numerics.core.formats import FORMATS, Format
from numerics.core.measures import DECIBELS_A_BIT, signal_to_noise
from numerics.core.rounding import quantize
from numerics.report.verdict import DEFAULT_GOAL
from ui.article import Figure, counting
from ui.common import samples
from ui.common.small_pictures import Bar, bars
from ui.number_text import decibels
from ui.scene import Scene

FP16, BF16 = FORMATS["fp16"], FORMATS["bf16"]
GOAL, A_BIT = DEFAULT_GOAL, DECIBELS_A_BIT


def _quality(mantissa_bits: int) -> Scene:
    weights = samples.sample("weights")
    score = signal_to_noise(weights, quantize(weights, Format("trial", 8, mantissa_bits)))
    passes = score >= GOAL.quality
    row = Bar("Weights", {"kept" if passes else "lost": score}, f"{decibels(score)} dB")
    return Scene(
        bars([row], 80, limit=GOAL.quality),
        f"That **{'passes' if passes else 'misses'}** a goal of {GOAL.quality:g} dB.",
        "The signal-to-noise of real weights, against the goal",
        origin=samples.ORIGIN,
    )


FIGURES = {"quality": Figure("Mantissa length", counting(1, 10), _quality, "3")}
