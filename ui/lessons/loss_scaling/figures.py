"""The article's figures and numbers."""

import math
from dataclasses import replace
from functools import partial

from numerics.core.formats import FORMATS, Format
from numerics.core.rounding import quantize
from numerics.scaling.loss_scaling import DynamicScale, expected_fates
from ui import markup
from ui.article import Figure, counting
from ui.common.small_pictures import Bar, bars
from ui.lessons.loss_scaling import scene
from ui.markup import stat
from ui.number_text import percent, power, rounded, short
from ui.scene import Scene

FP16, BF16 = FORMATS["fp16"], FORMATS["bf16"]
ALONE, BATCH = 0.01, 1_000_000
GRADIENT = ALONE / BATCH
CENTRE, SPREAD = -7, 1
UNSCALED = expected_fates(CENTRE, SPREAD, FP16, 0)
EDGE = math.log10(FP16.min_positive / 2)
SCALER = DynamicScale()
LARGEST = 5  # the largest gradient of the run that searches for a scale


def _outcome(result: float, true: float) -> str:
    if not result or math.isinf(result):
        return "It **overflows**." if result else "It is **lost**."
    return f"It is off by **{percent(abs(result / true - 1), 2)}**."


def _averaged(batch: int) -> Scene:
    share = ALONE / batch
    stored = float(quantize(share, FP16))
    picture = markup.stats(
        stat("One example's share", rounded(share), f"{ALONE} ÷ {batch:,}"),
        stat("In FP16", short(stored, 3, 0), "the nearest value", "kept" if stored else "lost"),
    )
    return Scene(picture, _outcome(stored, share), "A share of a gradient, and its FP16 value")


def _there_and_back(log2_scale: int) -> Scene:
    scale, name = 2.0**log2_scale, power(2, log2_scale)
    stored = float(quantize(GRADIENT * scale, FP16))
    back = float(quantize(stored / scale, "fp32"))
    picture = markup.stats(
        stat("1. Scale it", short(GRADIENT * scale, 4, 0), f"{rounded(GRADIENT)} × {name}"),
        stat("2. Store it", short(stored, 4, 0), "in FP16", "mantissa"),
        stat("3. Unscale it", short(back, 4, 0), f"÷ {name}, in FP32", "kept"),
    )
    return Scene(picture, _outcome(back, GRADIENT), "A gradient scaled, stored and unscaled")


def _crowd(fmt: Format, log2_scale: int) -> Scene:
    return scene.gradients(fmt, log2_scale, CENTRE, SPREAD, 0)


def _by_trial(steps: int) -> Scene:
    scaler, rows, fits = replace(SCALER, growth_interval=3), [], False
    for step in range(1, steps + 1):
        scale, fits = scaler.scale, math.isfinite(quantize(LARGEST * scaler.scale, FP16))
        name, length = power(2, int(math.log2(scale))), LARGEST * scale
        colour, reading = ("kept", "taken") if fits else ("overflowed", "skipped")
        rows.append(Bar(f"Step {step}: {LARGEST} × {name}", {colour: length}, reading))
        scaler = scaler.after(not fits)
    change = {0.5: "is **halved**", 1: "**stays**", 2: "is **doubled**"}[scaler.scale / scale]
    return Scene(
        bars(rows, LARGEST * SCALER.scale, limit=FP16.max),
        f"The largest gradient becomes {length:,.0f}, which {'fits' if fits else 'overflows'}. "
        f"The scale {change}.",
        "The largest scaled gradient of each step, against FP16's largest value",
    )


def _powers(last: int, step: int) -> dict[str, int]:
    return {power(2, n): n for n in range(0, last + 1, step)}


FIGURES = {
    "batch": Figure("Examples in the batch", {f"{10**n:,}": 10**n for n in range(8)}, _averaged),
    "trip": Figure("Multiply by", _powers(46, 2), _there_and_back),
    "crowd": Figure("Multiply by", _powers(40, 4), partial(_crowd, FP16)),
    "trial": Figure("Steps so far", counting(1, 9), _by_trial, "4"),
    "formats": Figure("Stored in", {"FP16": FP16, "BF16": BF16}, partial(_crowd, log2_scale=0)),
}
