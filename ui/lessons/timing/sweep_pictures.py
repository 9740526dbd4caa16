"""Timing samples, a sweep's curves, and rooflines."""

import html
import math
from collections.abc import Callable, Sequence

from numerics.measurements.peaks import CHIPS, MATMUL_FORMATS, Chip, Sizes, matmul_intensity
from numerics.measurements.sweep import Point, Sweep, find_plateau
from numerics.measurements.timings import RuleTrial, Timing
from ui import charts, palette
from ui.charts import Chart, Spec
from ui.lessons.timing.time_text import duration

LABELS = {fmt: "FP8" if fmt == "e4m3" else fmt.upper() for fmt in MATMUL_FORMATS}
FORMAT_OPTIONS = {label: fmt for fmt, label in LABELS.items()}
_COLOURS = dict(zip(MATMUL_FORMATS, (*palette.SERIES[:4], palette.LOST), strict=True))
_SYMBOLS = dict(
    zip(MATMUL_FORMATS, ("circle", "square", "diamond", "triangle-up", "star"), strict=True)
)
_HEIGHT = 400
_INTENSITIES = (4.0, 20_000.0)  # the ends of a roof

Reading = Callable[[Point], float]


def samples(trial: RuleTrial) -> Chart:
    def dots(timing: Timing, name: str, colour: str, symbol: str) -> Spec:
        numbers = list(range(1, len(timing.samples_ms) + 1))
        return charts.dots(numbers, timing.samples_ms, name, colour, symbol)

    medians = ((trial.honest.median_ms, palette.NEUTRAL), (trial.chosen.median_ms, palette.ACCENT))
    every = trial.honest.samples_ms + trial.chosen.samples_ms
    # A whole decade at the least, so that a little noise looks little.
    ends = [math.log10(min(every)) - 0.5, math.log10(max(every)) + 0.5]
    decades = [10.0**decade for decade in range(math.floor(ends[0]), math.ceil(ends[1]) + 1)]
    marked = [step * decade for decade in decades for step in (1, 3)[: 1 + (len(decades) < 6)]]
    labels = charts.ticks(marked, [duration(ms) for ms in marked])
    return Chart(
        [
            dots(trial.honest, "all three rules", palette.NEUTRAL, "circle-open"),
            dots(trial.chosen, "your rules", palette.ACCENT, "diamond"),
        ],
        charts.axis("Sample, in the order taken"),
        charts.axis("Time of one call", log=True, range=ends, **labels),
        shapes=[charts.rule(y=ms, colour=colour) for ms, colour in medians],
    )


def rates(sweep: Sweep, chip: Chip | None, other: Sweep | None) -> Chart:
    traces = _curves(sweep, other, _size, _tflops)
    plateaus = [
        point
        for curve in sweep.curves.values()
        if (plateau := find_plateau(curve))
        for point in curve
        if point.size == plateau.size
    ]
    ring = {"size": 20, "line": {"width": 2}}
    traces += _marks(plateaus, _size, "plateau begins", palette.NEUTRAL, "circle-open", ring)
    if chip:
        sizes = [point.size for point in sweep.points]
        for index, fmt in enumerate(fmt for fmt in sweep.curves if fmt in chip.tflops):
            traces.append(_limit([min(sizes), max(sizes)], [chip.peak(fmt)] * 2, fmt, index == 0))
        traces += _impossible(sweep.impossible_on(chip), _size)
    # A plateau is plainest on a linear axis, as long as no curve is pressed flat against zero.
    tops = [max(trace["y"]) for trace in traces]
    linear = charts.axis("TFLOP/s")
    return Chart(
        traces, _size_axis(), linear if max(tops) < 50 * min(tops) else _rate_axis(), _HEIGHT
    )


def times(sweep: Sweep, other: Sweep | None) -> Chart:
    traces = _curves(sweep, other, _size, lambda point: point.ms)
    for trace, curve in zip(traces, sweep.curves.values(), strict=False):
        above, below = ([p.high_ms - p.ms for p in curve], [p.ms - p.low_ms for p in curve])
        trace["error_y"] = {"array": above, "arrayminus": below, "thickness": 1}
    y = charts.axis("Median time (ms), with quartiles", log=True, dtick=1)
    return Chart(traces, _size_axis(), y, _HEIGHT)


def errors(sweep: Sweep, other: Sweep | None) -> Chart:
    y = charts.axis("Relative error against float64", log=True, dtick=1)
    return Chart(_curves(sweep, other, _size, lambda point: point.error), _size_axis(), y, _HEIGHT)


def roofline(sweep: Sweep, chip: Chip | None, other: Sweep | None) -> Chart:
    traces, limits = _curves(sweep, other, _intensity, _tflops), chip or sweep.as_chip()
    name = "published roof" if chip else "measured roof"
    for index, fmt in enumerate(fmt for fmt in sweep.curves if fmt in limits.tflops):
        traces.append(_limit(*_roof(limits, fmt), fmt, index == 0, name))
    if chip:
        traces += _impossible(sweep.impossible_on(chip), _intensity)
    return Chart(traces, _intensity_axis(), _rate_axis(), _HEIGHT)


def claim(chip: Chip, fmt: str, size: Sizes, tflops: float) -> Chart:
    """One result under its chip's roof, with the other chips' roofs behind it."""
    others = [other for other in CHIPS.values() if other is not chip and fmt in other.tflops]
    traces = [
        charts.line(
            *_roof(other, fmt),
            other.name,
            palette.tint(palette.NEUTRAL, 0.5),
            line={"width": 1},
            showlegend=False,
        )
        for other in others
    ]
    traces.append(
        charts.line(
            *_roof(chip, fmt, matmul_intensity(size, fmt)),
            f"roof of the {chip.name}",
            palette.ACCENT,
        )
    )
    colour, symbol = (
        (palette.OVERFLOWED, "x") if chip.is_impossible(fmt, tflops) else (palette.KEPT, "circle")
    )
    place = [matmul_intensity(size, fmt)], [tflops]
    traces.append(charts.dots(*place, "your result", colour, symbol, marker={"size": 15}))
    return Chart(traces, _intensity_axis(), _rate_axis())


def _size(point: Point) -> float:
    return point.size


def _tflops(point: Point) -> float:
    return point.tflops


def _intensity(point: Point) -> float:
    return matmul_intensity(point.size, point.fmt)


def _curves(sweep: Sweep, other: Sweep | None, x: Reading, y: Reading) -> list[Spec]:
    def trace(fmt: str, curve: Sequence[Point], name: str, **more: object) -> Spec:
        places = [x(point) for point in curve], [y(point) for point in curve]
        hover = {
            "text": [point.size for point in curve],
            "hovertemplate": "%{y:.3g} at n = %{text}",
        }
        return charts.line(*places, name, _COLOURS[fmt]) | hover | more

    traces = [
        trace(
            fmt,
            curve,
            LABELS[fmt],
            mode="lines+markers",
            marker={"symbol": _SYMBOLS[fmt], "size": 8},
        )
        for fmt, curve in sweep.curves.items()
    ]
    if other:
        traces += [
            trace(
                fmt,
                curve,
                f"{LABELS[fmt]} on {html.escape(other.device)}",
                mode="lines+markers",
                marker={"symbol": f"{_SYMBOLS[fmt]}-open", "size": 6},
                opacity=0.45,
                showlegend=False,
            )
            for fmt, curve in other.curves.items()
            if fmt in sweep.curves
        ]
    return traces


def _marks(
    points: Sequence[Point], x: Reading, name: str, colour: str, symbol: str, marker: Spec
) -> list[Spec]:
    places = [x(point) for point in points], [point.tflops for point in points]
    marks = charts.dots(*places, name, colour, symbol, marker=marker, hoverinfo="skip")
    return [marks] if points else []


def _impossible(points: Sequence[Point], x: Reading) -> list[Spec]:
    cross = {"size": 14, "line": {"width": 2.5}}
    return _marks(points, x, "impossible", palette.OVERFLOWED, "x-thin-open", cross)


def _limit(
    x: Sequence[float], y: Sequence[float], fmt: str, listed: bool, name: str = "published peak"
) -> Spec:
    name = name if listed else f"{name}, {LABELS[fmt]}"
    return charts.line(x, y, name, _COLOURS[fmt], "dot", line={"width": 1.5}, showlegend=listed)


def _roof(chip: Chip, fmt: str, *reaching: float) -> tuple[list[float], list[float]]:
    corners = sorted([*_INTENSITIES, chip.ridge(fmt), *reaching])
    return corners, [chip.roof(fmt, intensity) for intensity in corners]


def _size_axis() -> Spec:
    marked = [4**exponent for exponent in range(3, 8)]
    labels = charts.ticks(marked, [f"{size:,}" for size in marked])
    return charts.axis("Matrix size, n", log=True, **labels)


def _rate_axis() -> Spec:
    return charts.axis("TFLOP/s", log=True, dtick=1)


def _intensity_axis() -> Spec:
    return charts.axis("Operations for each byte moved", log=True, dtick=1)
