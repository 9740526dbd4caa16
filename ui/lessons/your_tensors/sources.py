"""A visitor's own tensors: taken in, diagnosed in the worker, and forgotten but for the report."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from numerics.live.jobs import QUEUE, Job
from numerics.reading.file_arrays import upload_limits
from numerics.reading.parse_table import MAX_TYPED_LENGTH
from numerics.reading.tensor_files import BINARY_SUFFIXES, TEXT_SUFFIXES
from numerics.report.file_report import Report
from ui import controls, live, shell
from ui.streamlit_internals import release


class _ScratchFolder:
    """Deleted when the queue lets go of it, however the job ends. The worker gets a plain path."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="precision-lab-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def __reduce__(self) -> tuple[Callable[[str], Path], tuple[str]]:
        return Path, (str(self.path),)


@dataclass(frozen=True)
class _Reading:
    name: str
    job: Job | None
    refusal: str = ""


def from_upload() -> Report | None:
    state = st.session_state
    key = f"upload_{state.get('_uploads', 0)}"
    st.file_uploader(
        "A file of tensors",
        [*BINARY_SUFFIXES, *TEXT_SUFFIXES],
        key=key,
        on_change=_take_upload,
        args=(key,),
        label_visibility="collapsed",
    )
    report = _follow("_upload_reading")
    if report is None:
        _state_limits()
    return report


def from_paste() -> Report | None:
    st.text_area(
        f"Numbers, spreadsheet cells or a printed tensor, up to {MAX_TYPED_LENGTH:,} characters",
        key="pasted_tensor",
        placeholder="tensor([[ 0.0213, -1.4e-06,  0.5000], [-3.2500,  0.0007,  6.1e-05]])",
        height=68,
        on_change=_take_paste,
        persist_state="session",
    )
    return _follow("_paste_reading")


def _state_limits() -> None:
    try:
        limits = upload_limits()
    except ValueError as error:
        controls.problem(str(error))
        return
    shell.prose(
        f"Up to {st.get_option('server.maxUploadSize')} MB, {limits.values:,} values after "
        f"decompression and {limits.tensors:,} tensors. Only weights are loaded, so no code in a "
        "file runs. The file is deleted once it has been read, and only you see the result.",
        "On your own computer, `precision-lab report FILE` takes any size. To raise the limits of "
        "this page there, set `STREAMLIT_SERVER_MAX_UPLOAD_SIZE`, `PRECISION_LAB_MAX_VALUES` and "
        "`PRECISION_LAB_MAX_TENSORS`.",
    )


def _take_upload(key: str) -> None:
    state = st.session_state
    if (upload := state.get(key)) is None:  # a late rerun can report the same file again
        return
    _start("_upload_reading", upload.name, upload.getvalue())
    release(upload)
    del state[key]
    state["_uploads"] = state.get("_uploads", 0) + 1


def _take_paste() -> None:
    text = st.session_state["pasted_tensor"]
    if len(text) > MAX_TYPED_LENGTH:
        _forget("_paste_reading")
        refusal = f"That is over {MAX_TYPED_LENGTH:,} characters. Upload it as a file."
        st.session_state["_paste_reading"] = _Reading("pasted", None, refusal)
    elif text.strip():
        _start("_paste_reading", "pasted", text.encode(errors="replace"))
    else:
        _forget("_paste_reading")


def _start(slot: str, name: str, content: bytes) -> None:
    _forget(slot)
    try:
        folder = _ScratchFolder()
        path = folder.path / re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name[-60:])
        path.write_bytes(content)
        arguments = {"path": path, "limits": upload_limits(), "scratch_in": folder}
        reading = _Reading(
            name, QUEUE.submit(slot, "numerics.report.file_report:report_frames", arguments)
        )
    except (ValueError, OSError) as error:
        reading = _Reading(name, None, str(error))
    st.session_state[slot] = reading


def _forget(slot: str) -> None:
    if (reading := st.session_state.pop(slot, None)) and reading.job:
        reading.job.leave(slot)


def _follow(slot: str) -> Report | None:
    reading: _Reading | None = st.session_state.get(slot)
    if reading is None:
        return None
    job = reading.job
    if job and job.active:
        live.follow(job, slot, f"Reading {reading.name}")
    elif job and job.frames and (report := job.frames[-1].report):
        assert isinstance(report, Report)
        return report
    else:
        stopped = "Reading stopped while you were away. Please give it again."
        controls.problem(f"{reading.name}: {reading.refusal or (job and job.message) or stopped}")
    return None
