"""Every format tried on the reader's own tensors, and the smallest that is good enough."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from numerics.report.file_report import Report
from numerics.report.report_data import report_csv, report_json
from numerics.report.verdict import DEFAULT_GOAL, Goal
from ui import controls, figures, shell, stage
from ui.common import samples
from ui.common.verdict_text import LIMITS_OF_A_SCORE, notes_text
from ui.lessons.your_tensors import estimates, scene, snippets, sources, tabs, two_runs
from ui.markup import quoted
from ui.number_text import counted
from ui.scene import SIMULATED, Named
from ui.shell import Preset
from ui.streamlit_internals import Container

Source = Callable[[], Named[Report] | None]
SOURCES: dict[str, Source | None] = {
    "Samples": sources.samples,
    "Upload": sources.from_upload,
    "Paste": sources.from_paste,
    "Two runs": None,
}
SHARES = {f"{share:.0%}": share for share in (0, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1)}
PRESETS = (
    Preset(
        "Get to four bits",
        "At 20 dB the error is a tenth of the signal. NF4 and NVFP4 manage that on these "
        "weights, and MXFP4, with its coarser scales, does not.",
        {"tensors_from": "Samples", "quality": 20, "tensor": "weights"},
    ),
    Preset(
        "Ask for 35 dB",
        "Three mantissa bits stop near 32 dB on these weights. INT8 spends its bits on precision "
        "and leaves range to the scale.",
        {"tensors_from": "Samples", "quality": 35, "tensor": "weights"},
    ),
    Preset(
        "Be fooled by a good score",
        "With no limit on flushing, FP8 with one scale passes. The larger values carry nearly all "
        "the power, so it scores well while most of the tensor becomes zero.",
        {"tensors_from": "Samples", "flush_limit": "100%", "tensor": "logit_gradients"},
    ),
    Preset(
        "Ask for 60 dB",
        "FP16's three extra mantissa bits are worth 18 dB over BF16, but only while the values "
        "stay within its range.",
        {"tensors_from": "Samples", "quality": 60, "tensor": "logit_gradients"},
    ),
)


@st.fragment
def lesson() -> None:
    top = controls.row("your_tensors")
    with top:
        source = controls.choice("Tensors", "tensors_from", SOURCES)
    if source:
        diagnose(top, source)
    else:
        compare(top)


def compare(top: Container) -> None:
    with top:
        recordings = {label: name for label, (name, _) in two_runs.EXAMPLES.items()}
        recording = controls.choice("Runs", "two_runs", recordings | {"Your own captures": ""})
    with shell.main_picture():
        if recording:
            figures.still(two_runs.example(recording), "two_runs")
        elif own := sources.two_runs():
            figures.still(two_runs.by_depth(own.value, "**Measured** on your captures"), "two_runs")
    shell.try_this("your_tensors", PRESETS)
    shell.article()
    snippets.for_two_runs()


def diagnose(top: Container, source: Source) -> None:
    with top:
        quality = controls.slider(
            "Signal-to-noise wanted", "quality", 10, 80, int(DEFAULT_GOAL.quality), format="%d dB"
        )
        most_flushed = controls.stops(
            "Most flushed to zero", "flush_limit", SHARES, f"{DEFAULT_GOAL.most_flushed:.0%}"
        )
    picture = shell.main_picture()
    named, is_sample = source(), source is sources.samples
    if named is None:
        shell.try_this("your_tensors", PRESETS)
        shell.article()
        return

    if not is_sample and len(named.value.tensors) > scene.ROWS_SHOWN:
        named = narrowed(named)
    report, origin = named.value, samples.ORIGIN if is_sample else f"{SIMULATED} on your tensors"
    with top:
        chosen = choose_tensor(report, is_sample)
    with picture:
        follow = {"quality": "quality", "flush_limit": "most_flushed"}
        settings = {"quality": quality, "most_flushed": most_flushed, "chosen": chosen}
        shown = stage.show(
            "scoreboard", scene.scoreboard, follow, report=named, **settings, origin=origin
        )
        if not is_sample:
            what_was_read(report)
    verdict, place = shown.facts
    (tensor, best), goal = verdict.ranked[place], verdict.goal
    shell.try_this("your_tensors", PRESETS)
    offer_downloads(report, goal)
    shell.article()
    shell.deeper(
        "tensor_tab",
        {
            "Exponents": partial(tabs.exponents, tensor, origin),
            "Formats": partial(tabs.formats, tensor, best, origin),
            "Loss scale": partial(tabs.loss_scale, tensor, verdict.step, origin),
            "Updates": partial(tabs.updates, tensor, origin),
            "Worst block": partial(tabs.worst_block, tensor, origin),
            "All tensors": partial(tabs.all_tensors, verdict, report.skipped, origin),
            "Estimates": estimates.show,
        },
    )
    files = sources.uploaded_names() if source is sources.from_upload else ()
    pasted = st.session_state["pasted_tensor"] if source is sources.from_paste else ""
    snippets.for_a_report(tensor, best, goal, files, pasted)


def narrowed(whole: Named[Report]) -> Named[Report]:
    pattern = st.text_input(
        "Only names that contain",
        key="own_names",
        placeholder="mlp, or layers.3.*.weight",
        max_chars=200,
        width=320,
        persist_state="session",
    )
    try:
        return Named(f"{whole.name} {pattern}", whole.value.only(pattern))
    except ValueError as error:
        controls.problem(str(error))
        return whole


def choose_tensor(report: Report, is_sample: bool) -> str | None:
    """The names in a visitor's file stay out of the URL."""
    names = sorted(tensor.name for tensor in report.tensors)
    if is_sample:
        return controls.choice("Look at", "tensor", {name: name for name in names}, "weights")
    return st.selectbox(
        "Look at",
        names,
        None,
        placeholder="The worst tensor",
        key="own_tensor",
        persist_state="session",
    )


def what_was_read(report: Report) -> None:
    skipped = f", and {len(report.skipped):,} skipped (see All tensors)" if report.skipped else ""
    read = f"{quoted(report.file)}: {counted(len(report.tensors), 'tensor')}{skipped}."
    limits = LIMITS_OF_A_SCORE if report.kind == "checkpoint" else ""
    shell.prose(f"{read} {notes_text(report.notes)} {limits}")


def offer_downloads(report: Report, goal: Goal) -> None:
    if shell.presenting():
        return
    with st.container(horizontal=True):
        for kind, write, mime in (
            ("csv", report_csv, "text/csv"),
            ("json", report_json, "application/json"),
        ):
            st.download_button(
                f"Whole report as {kind.upper()}",
                partial(write, report, goal),
                f"tensor_report.{kind}",
                mime,
                key=f"report_{kind}",
                on_click="ignore",
                icon=":material/download:",
            )


shell.open_page("your_tensors", "Every format is tried on every value, here or in your own file.")
lesson()
shell.close_lesson(
    "your_tensors",
    takeaways=(
        "Each mantissa bit is worth about 6 dB, as long as the values fit the format's range.",
        "A scale for each block lets a narrow format follow the values wherever they lie.",
        "Signal-to-noise listens to the largest values. Limit the share that is flushed as well.",
        "A tensor's noise is not a model's accuracy. Use it to choose what to try, and then test.",
    ),
    sources={
        "Rouhani et al., Microscaling Data Formats for Deep Learning": "https://arxiv.org/abs/2310.10537",
        "Micikevicius et al., Mixed Precision Training": "https://arxiv.org/abs/1710.03740",
    },
)
