"""The timing harness, with a switch for each of its rules."""

import streamlit as st

from numerics.measurements.peaks import find_chip
from numerics.measurements.timings import REPEATS, WARM_UPS, RuleTrial, Timing
from ui import controls, figures, live, markup, shell
from ui.common import device_recording
from ui.lessons.timing import sweep_pictures as pictures
from ui.lessons.timing.time_text import duration, impossible, judged, rate
from ui.number_text import counted


def show() -> None:
    shell.prose(
        f"**Warm up** with {WARM_UPS} untimed calls, because the first loads libraries and picks a "
        "kernel. **Synchronise**, or have the device stamp events with its own clock. **Repeat** "
        f"{REPEATS} times and take the median, because one sample can be unlucky."
    )
    with controls.row("three_rules"):
        warm_up = controls.switch("Warm up", "rule_warm_up", True)
        synchronise = controls.switch("Synchronise", "rule_sync", False)
        repeat = controls.switch("Repeat", "rule_repeat", True)

    def recorded() -> None:
        recording = device_recording.shipped()
        if trial := recording.trial(warm_up, synchronise):
            _draw(
                trial if repeat else trial.without_repeats(), device_recording.recorded(recording)
            )

    live.panel(
        "three_rules",
        "Measure it here",
        "numerics.live.harness:run_trial",
        {"warm_up": warm_up, "synchronise": synchronise, "repeat": repeat},
        lambda frames: _draw(frames[-1], device_recording.measured(frames[-1].device)),
        shared=True,
        repeatable=False,
        cold=not warm_up,
        idle=recorded,
    )


def _draw(trial: RuleTrial, origin: str) -> None:
    chosen, honest = trial.chosen, trial.honest
    work = f"one {trial.size:,} × {trial.size:,} {pictures.LABELS[trial.fmt]} matmul"
    alt = "Every timing sample, under your rules and under all three"
    figures.chart(pictures.samples(trial), "samples", alt, f"{origin}. Dotted lines are medians")
    shell.finding(
        f"Your rules give **{duration(chosen.median_ms)}** for {work}, and all three give "
        f"**{duration(honest.median_ms)}**, so yours is "
        f"{judged(trial)}."
        + impossible(find_chip(trial.device), trial.fmt, trial.tflops)
        + _remarks(trial)
    )
    st.html(
        markup.stats(
            _median("Your median", chosen, "accent"),
            markup.stat(
                "Your mean",
                duration(chosen.mean_ms),
                counted(len(chosen.samples_ms), "sample"),
                "accent",
            ),
            markup.stat("Your rate", rate(trial.tflops), "2n³ over the median", "accent"),
            _median("All three rules", honest, "neutral"),
        )
    )


def _remarks(trial: RuleTrial) -> str:
    chosen, honest = trial.chosen, trial.honest
    remarks = []
    if trial.waits_for_nothing:
        remarks.append("A CPU does the work inside the call, so it has nothing to wait for.")
    if len(chosen.samples_ms) == 1:
        low, high = duration(min(honest.samples_ms)), duration(max(honest.samples_ms))
        remarks.append(f"One sample hides the spread: even careful ones ran from {low} to {high}.")
    elif not chosen.warm_ups:
        first = duration(chosen.samples_ms[0])
        remarks.append(f"The cold first call took **{first}**. A median ignores it; a mean cannot.")
    return "".join(f" {remark}" for remark in remarks)


def _median(label: str, timing: Timing, colour: str) -> markup.Html:
    low, high = map(duration, timing.middle_half_ms)
    spread = f"middle half: {low} to {high}" if len(timing.samples_ms) > 1 else "spread unknown"
    return markup.stat(label, duration(timing.median_ms), spread, colour)
