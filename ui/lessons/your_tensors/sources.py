"""A visitor's own tensors: taken in, diagnosed in the worker, and forgotten but for the report."""

import secrets
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO

import streamlit as st

from numerics.live.jobs import QUEUE, Job
from numerics.reading.file_arrays import upload_limits
from numerics.reading.parse_table import MAX_TYPED_LENGTH
from numerics.reading.tensor_files import BINARY_SUFFIXES, TEXT_SUFFIXES
from numerics.report.file_report import Report
from ui import controls, live, shell, uploads
from ui.lessons.your_tensors.scene import sample_report
from ui.scene import Named
from ui.scratch import ScratchFile
from ui.streamlit_internals import connection

_UPLOAD, _PASTE = "_upload_reading", "_paste_reading"


@dataclass(frozen=True)
class _Reading:
    name: str
    job: Job
    before: Named[Report] | None  # the last good file's, which stays if this one fails
    secret: str = field(default_factory=secrets.token_hex)  # so that no one shares its frames


def samples() -> Named[Report]:
    return Named("samples", sample_report())


def from_upload() -> Named[Report] | None:
    uploads.box(
        "A file of tensors", "upload", partial(_start, _UPLOAD), label_visibility="collapsed"
    )
    report = _follow(_UPLOAD)
    if report is None:
        _state_limits()
    return report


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
            _start(_PASTE, ScratchFile("pasted", BytesIO(text.encode(errors="replace"))))
        except ValueError as error:
            controls.problem(str(error))
            return None
        st.session_state["_pasted"] = text
    return _follow(_PASTE)


def _state_limits() -> None:
    try:
        limits = upload_limits()
    except ValueError as error:
        controls.problem(str(error))
        return
    shell.prose(
        f"It reads {', '.join(f'`{kind}`' for kind in (*BINARY_SUFFIXES, *TEXT_SUFFIXES))}. "
        f"Up to {st.get_option('server.maxUploadSize')} MB, {limits.values:,} values after "
        f"decompression and {limits.tensors:,} tensors. Only weights are loaded, so no code in a "
        "file runs. The file is deleted once it has been read, and only you see the result.",
        "On your own computer, `precision-lab report FILE` takes any size. To raise the limits of "
        "this page there, set `STREAMLIT_SERVER_MAX_UPLOAD_SIZE`, `PRECISION_LAB_MAX_VALUES` and "
        "`PRECISION_LAB_MAX_TENSORS`.",
    )


def _start(slot: str, file: ScratchFile) -> None:
    arguments = {"path": file, "limits": upload_limits(), "scratch_in": file.path.parent}
    job = QUEUE.submit(slot, "numerics.report.file_report:report_frames", arguments)
    job.watch(slot, connection())
    earlier: _Reading | None = st.session_state.get(slot)
    if earlier:
        earlier.job.leave(slot)
    # An old report beside new text would pass for that text's.
    before = (_report(earlier) or earlier.before) if earlier and slot == _UPLOAD else None
    st.session_state[slot] = _Reading(file.name, job, before)


def _report(reading: _Reading) -> Named[Report] | None:
    report = reading.job.frames[-1].report if reading.job.frames else None
    return report and Named(reading.secret, report)


def _follow(slot: str) -> Named[Report] | None:
    reading: _Reading | None = st.session_state.get(slot)
    if reading is None:
        return None
    if reading.job.active:
        live.follow(reading.job, f"Reading {reading.name}")
        return None
    if report := _report(reading):
        return report
    stopped = "Reading stopped when the connection was lost. Please give it again."
    controls.problem(f"{reading.name}: {reading.job.message or stopped}")
    return reading.before
