"""A visitor's own tensors: taken in, read in the worker, and forgotten but for the result."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from io import BytesIO
from typing import Any

import streamlit as st

from numerics.live.jobs import QUEUE, Job
from numerics.reading.file_arrays import upload_limits
from numerics.reading.parse_table import MAX_TYPED_LENGTH
from numerics.reading.tensor_files import BINARY_SUFFIXES, TEXT_SUFFIXES
from numerics.report.comparison import RunComparison
from numerics.report.file_report import Report
from ui import controls, live, shell, uploads
from ui.lessons.your_tensors.scene import sample_report
from ui.markup import quoted
from ui.scene import Named
from ui.scratch import ScratchFile
from ui.streamlit_internals import connection

_UPLOAD, _PASTE, _TWO_RUNS = "_upload_reading", "_paste_reading", "_two_runs_reading"


@dataclass(frozen=True)
class _Reading:
    files: tuple[str, ...]
    job: Job
    before: "_Reading | None"  # the last good one, which stays if this one fails
    secret: str = field(default_factory=secrets.token_hex)  # so that no one shares its frames

    @property
    def name(self) -> str:
        first, *others = self.files
        return f"{first} and {len(others)} more" if len(others) > 1 else " and ".join(self.files)

    @property
    def result(self) -> Named[Any] | None:
        result = self.job.frames[-1].result if self.job.frames else None
        return result and Named(self.secret, result)

    @property
    def last_good(self) -> "_Reading | None":
        return self if self.result else self.before


def samples() -> Named[Report]:
    return Named("samples", sample_report())


def from_upload() -> Named[Report] | None:
    uploads.box(
        "A file of tensors, or a model's shards",
        "upload",
        partial(_start_report, _UPLOAD),
        accept_multiple_files=True,
        label_visibility="collapsed",
    )
    report = _follow(_UPLOAD)
    if report is None:
        _state_limits()
    return report


def uploaded_names() -> tuple[str, ...]:
    """Those of the files whose report is shown."""
    names: tuple[str, ...] = st.session_state[_UPLOAD].last_good.files
    return names


def from_paste() -> Named[Report] | None:
    text = st.text_area(
        f"Numbers, spreadsheet cells or a printed tensor, up to {MAX_TYPED_LENGTH:,} characters",
        key="pasted_tensor",
        placeholder="tensor([[ 0.0213, -1.4e-06,  0.5000], [-3.2500,  0.0007,  6.1e-05]])",
        height=68,
        persist_state="session",
    )
    if len(text) > MAX_TYPED_LENGTH:
        controls.problem(f"That is over {MAX_TYPED_LENGTH:,} characters. Upload it as a file.")
        return None
    if not text.strip():
        return None
    if text != st.session_state.get("_pasted") or st.session_state[_PASTE].job.state == "stopped":
        try:
            _start_report(_PASTE, ScratchFile("pasted", BytesIO(text.encode(errors="replace"))))
        except ValueError as error:
            controls.problem(str(error))
            return None
        st.session_state["_pasted"] = text
    return _follow(_PASTE)


def two_runs() -> Named[RunComparison] | None:
    """The captures may come together, or one after the other."""
    waiting: list[ScratchFile] = st.session_state.setdefault("_first_run", [])

    def take(*files: ScratchFile) -> None:
        if len(files) > 2:
            raise ValueError(f"That is {len(files)} files. Give two captures.")
        waiting[:] = [*waiting, *files][-2:]
        if len(waiting) == 2:
            a, b = waiting
            waiting.clear()
            target = "numerics.report.comparison:comparison_frames"
            _start(_TWO_RUNS, target, (a, b), a=a, b=b)

    label = "Two captures of one model and input"
    uploads.box(label, "captures", take, accept_multiple_files=True, label_visibility="collapsed")
    if waiting:
        shell.prose(f"{quoted(waiting[0].name)} is in. Now add the run to compare it with.")
        return None
    if _TWO_RUNS not in st.session_state:
        shell.prose(
            "Give two captures of one model on one input: in FP32 and FP16, say, or on two "
            "devices, or alone and in a batch. The code below makes them. The files are deleted "
            "once they have been read, and only you see the result."
        )
    return _follow(_TWO_RUNS)


def _state_limits() -> None:
    try:
        limits = upload_limits()
    except ValueError as error:
        controls.problem(str(error))
        return
    shell.prose(
        f"It reads {', '.join(f'`{kind}`' for kind in (*BINARY_SUFFIXES, *TEXT_SUFFIXES))}. Up to "
        f"{st.get_option('server.maxUploadSize')} MB, {limits.values:,} values after "
        f"decompression and {limits.tensors:,} tensors, in one file or several. Only weights are "
        "loaded, so no code in a file runs. The file is deleted once it has been read, and only "
        "you see the result.",
        "On your own computer, `precision-lab report FILE` takes any size. To raise the limits of "
        "this page there, set `STREAMLIT_SERVER_MAX_UPLOAD_SIZE`, `PRECISION_LAB_MAX_VALUES` and "
        "`PRECISION_LAB_MAX_TENSORS`.",
    )


def _start_report(slot: str, *files: ScratchFile) -> None:
    _start(slot, "numerics.report.file_report:report_frames", files, path=files)


def _start(slot: str, target: str, files: Sequence[ScratchFile], **paths: object) -> None:
    arguments = {**paths, "limits": upload_limits(), "scratch_in": files[0].path.parent}
    job = QUEUE.submit(slot, target, arguments)
    job.watch(slot, connection())
    earlier: _Reading | None = st.session_state.get(slot)
    if earlier:
        earlier.job.leave(slot)
    # An old report beside new text would pass for that text's.
    before = earlier.last_good if earlier and slot != _PASTE else None
    before = before and replace(before, before=None)
    st.session_state[slot] = _Reading(tuple(file.name for file in files), job, before)


def _follow(slot: str) -> Named[Any] | None:
    reading: _Reading | None = st.session_state.get(slot)
    if reading is None:
        return None
    if reading.job.active:
        live.follow(reading.job, f"Reading {reading.name}")
        return None
    if reading.result:
        return reading.result
    stopped = "Reading stopped when the connection was lost. Please give it again."
    controls.problem(f"{reading.name}: {reading.job.message or stopped}")
    return reading.before.result if reading.before else None
