"""The tensor core model against a real GPU: a recorded check, and the same check run live."""

from collections.abc import Iterator, Sequence

import streamlit as st

from numerics.measurements.tensor_core_cases import SIDE, Agreement, TensorCoreCheck
from ui import figures, live, shell
from ui.common import device_recording
from ui.markup import markdown_text, verbatim
from ui.number_text import counted, percent


def show() -> None:
    shell.prose(
        f"Each test takes {SIDE} × {SIDE} results of a matrix product from PyTorch on a GPU, and "
        "compares their bits with the model's. PyTorch cannot hand a tensor core its accumulator, "
        "so longer sums test that: each block starts from the result of the one before."
    )
    live.panel(
        "tensor_core_check",
        "Check the GPU here",
        "numerics.live.tensor_core_check:run_tensor_core_check",
        {},
        _measured,
        shared=True,
        idle=_recorded,
    )


def draw(check: TensorCoreCheck, origin: str) -> None:
    if not check.results:
        st.info(markdown_text(check.message or "PyTorch ran none of the tests on this GPU."))
        return
    caveat = " A library may split a sum or avoid the tensor cores, which the model does not know."
    shell.finding(
        f"The {verbatim(check.model or '')} model gives the very bits of **{check.matched:,} of "
        f"{check.results:,}** results from the {verbatim(check.device)}. The exact sum, rounded "
        f"once, gives {percent(check.matched_by_exact / check.results)} of them."
        + caveat
        * (check.matched < check.results)
    )
    columns: dict[str, list[Agreement]] = {}
    for outcome in check.outcomes:
        fmt, accumulator = outcome.case.fmt.upper(), outcome.case.accumulator.upper()
        name = fmt if accumulator == "FP32" else f"{fmt} into {accumulator}"
        columns.setdefault(name, []).append(outcome)
    alt = "The share of a GPU's results that the model matches, for each format and kind of input"
    legend = f"{origin}. Shares that the model matches, and in brackets the exact sum"
    figures.table(["Inputs", *columns], list(_rows(columns)), "gpu_check", alt, legend)


def _recorded() -> None:
    recording = device_recording.shipped()
    if recording.tensor_core_check:
        draw(recording.tensor_core_check, device_recording.recorded(recording))


def _measured(frames: list[TensorCoreCheck]) -> None:
    draw(frames[-1], device_recording.measured(frames[-1].device))
    if not frames[-1].results:
        _recorded()


def _rows(columns: dict[str, list[Agreement]]) -> Iterator[Sequence[str]]:
    cells = [
        {(outcome.case.inputs, outcome.case.blocks): _cell(outcome) for outcome in column}
        for column in columns.values()
    ]
    for inputs, blocks in dict.fromkeys(test for column in cells for test in column):
        row = (column.get((inputs, blocks), "–") for column in cells)
        yield f"{inputs}, {counted(blocks, 'block')}", *row


def _cell(outcome: Agreement) -> str:
    if not outcome.results:
        return f"Not run: {outcome.refusal}"
    model, exact = (
        count / outcome.results for count in (outcome.matched, outcome.matched_by_exact)
    )
    return f"{'✓' if model == 1 else '✗'} {percent(model)} ({percent(exact, 0)})"
