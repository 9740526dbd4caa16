"""Gradients over a format's zones, against every scale, and over time."""

import math
from dataclasses import asdict
from itertools import pairwise

import numpy as np

from numerics.core.fates import FATES, Fates, zone_edges
from numerics.core.formats import Format
from numerics.scaling.loss_scaling import DynamicRun, ScaledGradients, ScaleSweep
from ui import charts, markup, palette
from ui.markup import Html, tag
from ui.number_text import percent, power
from ui.quick_plot import Axis, plot, round_axis

_LABELS = dict(zip(FATES, ("lost", "subnormal", "normal", "overflow"), strict=True))


def histogram(scaled: ScaledGradients, fmt: Format) -> Html:
    # The axis stays put for most settings, so that the gradients are seen to slide.
    low = min(-13, math.floor(scaled.bin_centres[0] - scaled.bin_width))
    high = max(9, math.ceil(scaled.bin_centres[-1] + scaled.bin_width))
    ticks = {float(decade): power(10, decade) for decade in range(low, high + 1) if decade % 4 == 0}
    x = Axis(low, high, "Size of the gradient after scaling", ticks)
    tops = scaled.counts.cumsum(axis=0)
    y = round_axis("Gradients", 0, tops.max().item())

    edges = [low, *np.log10(zone_edges(fmt)).clip(low, high).tolist(), high]
    marks = [
        tag(
            "i",
            tag("span", label),
            class_=f"zone ls-{fate}",
            style=f"{x.span(*zone)}--c:var(--pl-{fate})",
        )
        for (fate, label), zone in zip(_LABELS.items(), pairwise(edges), strict=True)
        if zone[1] > zone[0]
    ]
    half = 0.45 * scaled.bin_width
    for fate, place in np.argwhere(scaled.counts).tolist():
        centre, count = scaled.bin_centres.item(place), scaled.counts.item(fate, place)
        height = f"bottom:{y.at(tops.item(fate, place) - count)}%;height:max(1px,{y.at(count)}%)"
        style = f"{x.span(centre - half, centre + half)}{height};--c:var(--pl-{FATES[fate]})"
        marks.append(tag("i", style=style, title=f"{count} {_LABELS[FATES[fate]]}"))
    return plot(x, y, *marks)


def histogram_rows(scaled: ScaledGradients) -> list[tuple[object, ...]]:
    bins = zip(scaled.bin_centres.tolist(), *scaled.counts.tolist(), strict=True)
    return [("log10 of the scaled size", *FATES), *bins]


def shares(sampled: Fates, expected: Fates | None) -> Html:
    notes = (
        {fate: f"in theory: {percent(share, 2)}" for fate, share in asdict(expected).items()}
        if expected
        else {}
    )
    return markup.stats(
        *(
            markup.stat(_LABELS[fate].capitalize(), percent(share, 2), notes.get(fate, ""), fate)
            for fate, share in asdict(sampled).items()
        )
    )


def every_scale(sweep: ScaleSweep, chosen: int) -> charts.Chart:
    shapes, notes = [charts.rule(x=chosen, colour=palette.ACCENT)], []
    if window := sweep.safe_window:
        shapes.append(charts.band(window[0] - 0.5, window[1] + 0.5, palette.KEPT, 0.15))
        notes.append(charts.note("safe", sum(window) / 2, 50))
    marked = sweep.log2_scales[::8].tolist()
    return charts.Chart(
        [
            charts.line(sweep.log2_scales, 100 * sweep.lost, "lost", palette.LOST),
            charts.line(
                sweep.log2_scales, 100 * sweep.overflowed, "overflowed", palette.OVERFLOWED, "dash"
            ),
        ],
        charts.axis("Loss scale", **charts.ticks(marked, [power(2, place) for place in marked])),
        charts.axis("Share of gradients (%)", range=[-3, 103]),
        shapes=shapes,
        notes=notes,
    )


def over_time(run: DynamicRun) -> charts.Chart:
    steps = np.arange(run.skipped.size)
    ceiling = run.log2_ceiling.round(2)
    return charts.Chart(
        [
            charts.line(steps, ceiling, "would overflow", palette.NEUTRAL, line={"width": 1}),
            charts.line(steps, run.log2_scale, "scale", palette.ACCENT, line={"shape": "hv"}),
            charts.dots(
                steps[run.skipped], run.log2_scale[run.skipped], "skipped", palette.OVERFLOWED, "x"
            ),
        ],
        charts.axis("Training step"),
        charts.axis("Loss scale (power of two)"),
        height=255,
    )
