"""Matmul speed against size and format: live, recorded, or from a visitor's file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from numerics.measurements.peaks import MATMUL_FORMATS, Chip, find_chip
from numerics.measurements.sweep import Point, Sweep, find_plateau
from ui import controls, figures, live, shell
from ui.common import device_recording
from ui.lessons.timing import sweep_pictures as pictures
from ui.lessons.timing.sweep_pictures import FORMAT_OPTIONS, LABELS
from ui.lessons.timing.time_text import duration, impossible, rate
from ui.markup import verbatim
from ui.number_text import counted, percent, rounded

_VIEWS = ("Rate", "Time", "Error", "Roofline")
_BUDGETS = {"3 s": 3.0, "10 s": 10.0, "30 s": 30.0}


@dataclass(frozen=True)
class View:
    name: str
    synchronised: bool


def show() -> None:
    shell.prose(
        "Small products leave a chip mostly idle. At what size do you expect the rate to level off?"
    )
    with controls.row("size_sweep"):
        view = view_controls("sweep")
        formats = controls.several("Formats", "sweep_formats", FORMAT_OPTIONS, [*FORMAT_OPTIONS])
        seconds = controls.choice("Time budget", "sweep_budget", _BUDGETS, "10 s")
    formats = formats or list(MATMUL_FORMATS)
    recording = device_recording.shipped()
    recorded = recording.sweep.only(formats)

    def measured(frames: list[Sweep]) -> None:
        draw(frames[-1], view, "sweep", device_recording.measured(frames[-1].device), recorded)

    live.panel(
        "size_sweep",
        "Run the sweep here",
        "numerics.live.sweep:run_sweep",
        {"seconds": seconds, "formats": tuple(formats)},
        measured,
        shared=True,
        repeatable=False,
        idle=partial(draw, recorded, view, "sweep", device_recording.recorded(recording)),
    )


def view_controls(key: str) -> View:
    name = controls.choice("Show", f"{key}_view", {view: view for view in _VIEWS})
    return View(name, controls.choice("Synchronise", f"{key}_sync", {"Yes": True, "No": False}))


def draw(sweep: Sweep, view: View, key: str, origin: str, other: Sweep | None = None) -> None:
    """`other` is the shipped recording, drawn faintly for comparison."""
    if not view.synchronised:
        origin += ", without synchronising"
        sweep, other = sweep.unsynchronised(), other and other.unsynchronised()
    chip = find_chip(sweep.device)
    if sweep.points:
        figure, sentence = {
            "Rate": (partial(pictures.rates, chip=chip), _about_rates),
            "Time": (pictures.times, _about_times),
            "Error": (pictures.errors, _about_errors),
            "Roofline": (partial(pictures.roofline, chip=chip), _about_roofline),
        }[view.name]
        faint = f". Faint lines were **recorded** on {verbatim(other.device)}" if other else ""
        alt = f"{view.name} of square matmuls of growing size, for each format"
        figures.chart(figure(sweep, other=other), key, alt, origin + faint, partial(_rows, sweep))  # type: ignore[operator]
        too_fast = chip and view.name != "Error" and _about_impossible(sweep, chip)
        shell.finding(too_fast or sentence(sweep))
    header = "Format", "Levels off at", "Best rate", "Of its peak", "Error", "Note"
    alt = "Each format's plateau, best rate and error"
    figures.table(header, list(_summaries(sweep, chip)), f"{key}_summary", alt, origin)


def _fastest(points: Sequence[Point]) -> Point:
    return max(points, key=lambda point: point.tflops)


def _about_impossible(sweep: Sweep, chip: Chip) -> str:
    if not (points := sweep.impossible_on(chip)):
        return ""
    worst = _fastest(points)
    return (
        f"**{counted(len(points), 'result')}** of {len(sweep.points)} beat the chip's peak, among "
        f"them {LABELS[worst.fmt]} at n = {worst.size:,}."
        + impossible(chip, worst.fmt, worst.tflops)
    )


def _about_rates(sweep: Sweep) -> str:
    best = _fastest(sweep.points)
    curve, name = sweep.curves[best.fmt], LABELS[best.fmt]
    start = f"{name} does {rate(curve[0].tflops)} at n = {curve[0].size:,}"
    plateau = find_plateau(curve)
    if plateau and plateau.tflops < 0.75 * best.tflops:
        return (
            f"{name} stops climbing at **n = {plateau.size:,}**, with **{rate(best.tflops)}** at "
            "best, and then falls. The matrices may have outgrown a cache, or the machine was busy."
        )
    if plateau:
        return (
            f"{start}, and levels off at **n = {plateau.size:,}**, near **{rate(plateau.tflops)}**."
        )
    return f"{start} and **{rate(best.tflops)}** at n = {best.size:,}. No plateau is in sight yet."


def _about_times(sweep: Sweep) -> str:
    first, last = (sweep.curves[_fastest(sweep.points).fmt][end] for end in (0, -1))
    return (
        f"{LABELS[first.fmt]} takes **{duration(first.ms)}** at n = {first.size:,} and "
        f"**{duration(last.ms)}** at n = {last.size:,}. Where a curve is flat, you are timing the "
        "launch. Where arithmetic rules, twice the size takes eight times as long."
    )


def _about_errors(sweep: Sweep) -> str:
    errors = (
        f"**{rounded(curve[-1].error, 2)}** in {LABELS[fmt]}" for fmt, curve in sweep.curves.items()
    )
    return (
        f"At the largest sizes the error is {', '.join(errors)}. That includes rounding the inputs "
        "and the result, which FP8 returns in BF16."
    )


def _about_roofline(sweep: Sweep) -> str:
    published, best = find_chip(sweep.device), _fastest(sweep.points)
    chip = published or sweep.as_chip()
    source = (
        f"The roofs are the {chip.name}'s published limits"
        if published
        else f"No peak is on file for {verbatim(sweep.device)}, so each ceiling is the best "
        f"rate measured, and the slope is a copy at {rounded(chip.gb_per_s)} GB/s, which data in "
        "a cache can beat"
    )
    return (
        f"{source}. In {LABELS[best.fmt]}, memory is the limit below "
        f"**{rounded(chip.ridge(best.fmt))} operations a byte**, and arithmetic above. A point "
        "far under both is held back by something else, such as the launch."
    )


def _summaries(sweep: Sweep, chip: Chip | None) -> Iterator[Sequence[object]]:
    reasons = {cut.fmt: cut.reason for cut in sweep.cuts}
    for fmt, curve in sweep.curves.items():
        best, plateau = _fastest(curve), find_plateau(curve)
        share = "no peak on file"
        if chip and chip.is_impossible(fmt, best.tflops):
            share = "impossible"
        elif chip and fmt in chip.tflops:
            share = f"{percent(chip.share_of_peak(fmt, best.tflops), 0)} of {chip.peak(fmt):,g}"
        yield (
            LABELS[fmt],
            f"n = {plateau.size:,}" if plateau else "not reached",
            rate(best.tflops),
            share,
            rounded(curve[-1].error, 2),
            reasons.pop(fmt, f"Measured up to n = {curve[-1].size:,}."),
        )
    yield from ((LABELS[fmt], *"––––", reason) for fmt, reason in reasons.items())


def _rows(sweep: Sweep) -> Iterator[Sequence[object]]:
    yield (
        "device",
        "format",
        "n",
        "median ms",
        "lower quartile",
        "upper quartile",
        "TFLOP/s",
        "error",
    )
    for p in sweep.points:
        yield sweep.device, p.fmt, p.size, p.ms, p.low_ms, p.high_ms, p.tflops, p.error
