"""The networks' pictures side by side, and their measures over time."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from numerics.core.arrays import Array
from numerics.core.colours import blend
from numerics.training.runs import Snapshot, TrainingFrame, colour_error, history
from ui import charts, palette
from ui.common.images import jpeg
from ui.markup import Html, tag
from ui.number_text import percent, power, rounded

WORST_ERROR = 0.25  # the brightest colour of an error map
_ERROR_COLOURS = ("#0a0828", "#6e1e82", "#e0571a", "#fff096")
_HIGHEST_LOSS = 0.15  # the top of the small curves: a little above an untrained network's loss


def gallery(
    target: Array, frames: Sequence[TrainingFrame], now: TrainingFrame, last_step: int
) -> Html:
    yardstick = now.yardstick()
    losses = {name: history(frames, name, "loss") for name in now.snapshots}
    lowest = np.nanmin([_HIGHEST_LOSS / 10, *np.concatenate(list(losses.values()))])
    places = [frame.step / last_step for frame in frames]
    areas = {name: _area(places, curve, max(lowest, 1e-8) / 2) for name, curve in losses.items()}
    cards = []
    for index, (name, snapshot) in enumerate(now.snapshots.items()):
        curve = tag(
            "div",
            tag("i", style=areas[name]),
            tag("i", style=areas[yardstick]),
            class_="pl-train-curve",
            style=f"--at:{now.step / last_step:.0%}",
        )
        drawn = _image(snapshot.picture, f"What {name} draws at step {now.step}")
        cards.append(_card(name, palette.SERIES[index], drawn, curve, _measures(snapshot)))
    key = tag(
        "p",
        tag("b", f"Step {now.step}. "),
        f"Under each picture is its loss from step 0 to {last_step}, on a log scale. "
        f"Grey is {yardstick}. Colour above it is extra loss.",
    )
    return _row(_target_card(target, key), *cards)


def empty_gallery(target: Array, names: Sequence[str]) -> Html:
    blank = tag("div", "Not trained yet", class_="pl-train-blank")
    cards = (
        _card(name, colour, blank) for name, colour in zip(names, palette.SERIES, strict=False)
    )
    return _row(_target_card(target), *cards)


def error_maps(target: Array, now: TrainingFrame) -> Html:
    cards = []
    for index, (name, snapshot) in enumerate(now.snapshots.items()):
        error = colour_error(snapshot.picture, target)
        heat = blend(error / WORST_ERROR, *_ERROR_COLOURS)
        drawn = _image(heat.astype(np.uint8), f"How far off each pixel of {name} is")
        cards.append(_card(name, palette.SERIES[index], drawn))
    ramp = ",".join(_ERROR_COLOURS)
    key = tag(
        "div",
        tag("span", "right"),
        tag("span", f"{WORST_ERROR:.0%} off or more"),
        class_="pl-train-ramp",
        style=f"--ramp:linear-gradient(90deg,{ramp})",
    )
    return _row(_target_card(target), *cards, below=key)


def measure_rows(frames: Sequence[TrainingFrame]) -> Iterator[Sequence[object]]:
    yield "recipe", "step", "loss", "flushed", "updates lost", "loss scale", "skipped steps"
    for frame in frames:
        for name, seen in frame.snapshots.items():
            yield (
                name,
                frame.step,
                seen.loss,
                seen.flushed,
                seen.lost,
                seen.loss_scale,
                seen.skipped,
            )


def error_rows(target: Array, now: TrainingFrame) -> Iterator[Sequence[object]]:
    yield "recipe", "row", "column", "error"
    for name, snapshot in now.snapshots.items():
        for place, error in np.ndenumerate(colour_error(snapshot.picture, target)):
            yield name, *place, float(error)


def loss_curves(frames: Sequence[TrainingFrame], step: int) -> charts.Chart:
    axis = charts.axis("Loss (mean squared error)", log=True, tickformat="~g")
    return _over_time(frames, step, "loss", axis)


def share_curves(
    frames: Sequence[TrainingFrame], step: int, measure: str, title: str
) -> charts.Chart:
    axis = charts.axis(title, range=[-0.04, 1.04], tickformat=".0%")
    return _over_time(frames, step, measure, axis, height=240)


def scale_curves(frames: Sequence[TrainingFrame], step: int) -> charts.Chart:
    steps, traces = np.array([frame.step for frame in frames]), []
    for index, name in enumerate(frames[0].snapshots):
        with np.errstate(divide="ignore"):
            scale, colour = np.log2(history(frames, name, "loss_scale")), palette.SERIES[index]
        skipping = np.diff(history(frames, name, "skipped"), prepend=0) > 0
        traces.append(charts.line(steps, scale, name, colour, palette.DASHES[index]))
        if skipping.any():
            traces.append(
                charts.dots(steps[skipping], scale[skipping], f"{name} skipped", colour, "x")
            )
    return charts.Chart(
        traces,
        charts.axis("Training step"),
        charts.axis("Loss scale (power of two)"),
        shapes=[charts.rule(x=step)],
    )


def _over_time(
    frames: Sequence[TrainingFrame], step: int, measure: str, axis: charts.Spec, height: int = 320
) -> charts.Chart:
    steps = [frame.step for frame in frames]
    traces = [
        charts.line(steps, history(frames, name, measure), name, colour, dash)
        for name, colour, dash in zip(
            frames[0].snapshots, palette.SERIES, palette.DASHES, strict=False
        )
    ]
    return charts.Chart(traces, charts.axis("Training step"), axis, height, [charts.rule(x=step)])


def _row(*cards: Html, below: object = "") -> Html:
    return tag("div", tag("div", *cards, class_="pl-train-row"), below)


def _card(title: str, colour: str, *parts: Html) -> Html:
    return tag("div", tag("b", title), *parts, class_="pl-train-card", style=f"--c:{colour}")


def _target_card(target: Array, *notes: Html) -> Html:
    return _card("The target", palette.NEUTRAL, _image(target, "The picture to learn"), *notes)


def _image(picture: Array, alt: str) -> Html:
    return tag("img", src=jpeg(picture), alt=alt, decoding="sync")


def _area(places: Sequence[float], losses: Array, floor: float) -> str:
    """The area under a loss curve. A loss that is off the top, or NaN, fills the whole height."""
    bounded = np.nan_to_num(losses, nan=_HIGHEST_LOSS).clip(floor, _HIGHEST_LOSS)
    depths = np.log(bounded / _HIGHEST_LOSS) / math.log(floor / _HIGHEST_LOSS)
    points = ",".join(f"{x:.0%} {y:.0%}" for x, y in zip(places, np.abs(depths), strict=True))
    return f"clip-path:polygon(0 100%,{points},{places[-1]:.0%} 100%)"


def scale_text(scale: float) -> str:
    """A dynamic scale that nothing satisfies is halved until it is zero."""
    return {0.0: "0", 1.0: "none"}.get(scale) or power(2, round(math.log2(scale)))


def _measures(snapshot: Snapshot) -> Html:
    return tag(
        "div",
        _measure("Loss", rounded(snapshot.loss, 2)),
        _share("Gradients flushed", snapshot.flushed),
        _share("Updates lost", snapshot.lost),
        _measure("Loss scale", scale_text(snapshot.loss_scale)),
        _measure("Steps skipped", str(snapshot.skipped)),
        class_="pl-train-measures",
    )


def _share(label: str, share: float) -> Html:
    if math.isnan(share):
        return _measure(label, "–")
    return _measure(label, percent(share, 0), f"--share:{share:.0%}")


def _measure(label: str, value: str, style: str | None = None) -> Html:
    return tag("div", tag("span", label), tag("b", value), style=style)
