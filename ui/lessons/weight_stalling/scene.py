"""A weight that takes the same update a thousand times."""

from dataclasses import dataclass
from functools import partial

from numerics.core.arrays import Array
from numerics.core.exact import Number
from numerics.core.formats import Format
from numerics.core.rounding import quantize
from numerics.core.updates import rounded_add
from numerics.experiments import stalling
from numerics.experiments.number_line import number_line
from ui.common import number_line as line_picture
from ui.lessons.weight_stalling import pictures
from ui.lessons.weight_stalling.pictures import STEPS
from ui.number_text import format_label, short, telling_digits
from ui.scene import Scene


@dataclass(frozen=True)
class Run:
    start: Number
    update: float
    fmt: Format
    path: Array


def weight_path(start: Number, update: float, fmt: Format) -> Scene:
    run = Run(start, update, fmt, stalling.trajectory(start, update, fmt, STEPS))
    wide, name = stalling.trajectory(start, update, "fp32", STEPS), format_label(fmt)
    end, stop = f"**{short(run.path[-1])}**", stalling.last_move(run.path)
    outcome = {0: f"**never moves** from {end}", None: f"reaches {end}"}.get(
        stop, f"stalls at {end} after {stop} of them"
    )
    return Scene(
        pictures.paths(run.path, wide, name),
        f"Given {STEPS:,} updates, the {name} weight {outcome}. In FP32 it ends at "
        f"**{short(wide[-1])}**.",
        f"The weight over {STEPS:,} updates, in {name} and in FP32",
        partial(pictures.path_rows, run.path, wide, name),
        facts=run,
    )


def addition(before: float, update: float, fmt: Format, around: float | None = None) -> Scene:
    """One update under a magnifier, which follows the result unless held `around` a value."""
    after, digits = (
        float(rounded_add(before, quantize(update, "fp32"), fmt)),
        telling_digits(fmt) + 2,
    )
    line, label = (
        number_line(after if around is None else around, fmt, 2),
        f"{short(before, digits)} + {short(update)}",
    )
    sentence = (
        f"The weight was asked to move {short(update)}, and moves **{short(after - before)}**."
    )
    if after == before:
        sentence = (
            f"The sum stays in the band of {short(before, digits)}, so the "
            "**whole update is lost**."
        )
    return Scene(
        line_picture.number_line(line, before + update, after, digits, label),
        sentence,
        "The exact sum on the number line, and the value that it rounds to",
        partial(line_picture.basin_rows, line),
        line_picture.ORIGIN,
    )
