"""Two runs of one model, module by module: how far apart they are, and how near FP16's limit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from numerics.report.comparison import RunComparison
from numerics.report.comparison_data import read_comparison
from numerics.report.comparison_walk import ComparedTensor
from ui import palette
from ui.common.verdict_text import about_two_runs, error_text, notes_text
from ui.markup import Html, rich, tag
from ui.number_text import power
from ui.paths import ASSETS
from ui.quick_plot import Axis, curve, plot, round_axis
from ui.scene import Scene

# By label: the recording, and what it is of. scripts/record_comparisons.py makes them.
EXAMPLES = {
    "An overflow in FP16": ("t5_overflow", "flan-t5-small (Google, Apache 2.0) in FP32 and FP16"),
    "A norm without its upcast": (
        "norm_without_upcast",
        "SmolLM2-135M (Hugging Face, Apache 2.0) in FP32, and in FP16 with its RMSNorm in FP16 too",
    ),
    "A healthy FP16 run": (
        "correct_fp16",
        "SmolLM2-135M (Hugging Face, Apache 2.0) in FP32 and FP16",
    ),
}
_MOST_BITS = 20


@cache
def example(recording: str) -> Scene:
    text = (ASSETS / "recordings" / f"{recording}.json").read_text("utf-8")
    what = next(what for name, what in EXAMPLES.values() if name == recording)
    return by_depth(read_comparison(text), f"**Recorded** on a CPU: {what}")


def by_depth(comparison: RunComparison, origin: str) -> Scene:
    tensors = comparison.tensors
    end = max(len(tensors) - 1, 5)
    depth = round_axis("Modules, in the order that they ran", 0, end)
    depth = replace(depth, high=end, ticks={at: n for at, n in depth.ticks.items() if at <= end})
    found = {"They part": comparison.first_divergence, "NaN or Inf": comparison.first_non_finite}
    marks = [
        tag(
            "b",
            tag("span", label),
            class_=f"yt-first {'yt-early' if place < end / 3 else 'yt-late'}",
            style=f"left:{depth.at(place)}%",
        )
        for label, first in found.items()
        for place, tensor in enumerate(tensors)
        if tensor is first
    ]
    plots = tag("div", _errors(tensors, depth, marks), _headroom(tensors, depth, marks))
    key = tag(
        "p",
        "Dashed lines are the limits: what rounding explains, and FP16's largest value.",
        class_="yt-key",
    )
    return Scene(
        tag("div", plots, key, class_="yt-runs"),
        " ".join(about_two_runs(comparison)),
        "The error between two runs, and the room left in FP16, at each module",
        partial(_rows, tensors),
        origin,
        tag("p", rich(notes_text(comparison.notes)), class_="pl-prose") if comparison.notes else "",
    )


def _errors(tensors: Sequence[ComparedTensor], depth: Axis, marks: Sequence[Html]) -> Html:
    errors = {at: tensor.error for at, tensor in enumerate(tensors) if tensor.error is not None}
    last = next((at for at, tensor in enumerate(tensors) if tensor.diverges), len(tensors))
    limits = {at: t.explained for at, t in enumerate(tensors[: last + 1]) if t.explained}
    least = min((error for error in errors.values() if error > 0), default=1e-8)
    lowest = max(min(math.floor(math.log10(least)), -3), -9)
    decades = range(0, lowest - 1, -1 if lowest > -6 else -2)
    ticks = {float(at): error_text(10.0**at) if at > -5 else power(10, at) for at in decades}
    axis = Axis(lowest, 0.3, "Difference between the runs", ticks)

    def line(values: dict[int, float], colour: str, dashed: bool) -> Html:
        heights = np.log10(np.fmax([*values.values()], 1e-99))
        return curve(depth, axis, np.array([*values]), heights, colour, dashed)

    lines = line(limits, palette.NEUTRAL, True), line(errors, palette.ACCENT, False)
    return plot(depth, axis, *lines, *marks)


def _headroom(tensors: Sequence[ComparedTensor], depth: Axis, marks: Sequence[Html]) -> Html:
    ticks = {float(bits): str(bits) for bits in range(0, _MOST_BITS + 1, 5)}
    axis = Axis(-3, _MOST_BITS, "Doublings left in FP16", ticks)
    room = np.array([tensor.headroom for tensor in tensors])
    limit = curve(depth, axis, np.array([0, depth.high]), np.zeros(2), palette.OVERFLOWED, True)
    return plot(
        depth, axis, limit, curve(depth, axis, np.arange(room.size), room, palette.KEPT), *marks
    )


def _rows(tensors: Sequence[ComparedTensor]) -> Iterator[Sequence[object]]:
    yield "tensor", "relative error", "explained by rounding", "FP16 headroom (bits)", "non-finite"
    for tensor in tensors:
        yield tensor.name, tensor.error, tensor.explained, tensor.headroom, tensor.is_broken
