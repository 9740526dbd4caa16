"""All the Python that leans on what Streamlit does not document. Its tests fail if a part goes."""

from collections.abc import Callable
from functools import cache, partial
from io import BytesIO
from typing import Any

from plotly.basedatatypes import BaseFigure
from starlette import datastructures
from starlette.concurrency import run_in_threadpool
from streamlit import runtime
from streamlit.delta_generator import DeltaGenerator as Container
from streamlit.navigation.page import StreamlitPage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import ScriptRunContext, get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ui.scratch import ScratchFile

__all__ = ["Container", "StreamlitPage", "UploadedFile"]  # for annotations


class PrebuiltFigure(BaseFigure):  # type: ignore[misc]
    """Streamlit trusts a figure object, but would rebuild and check a dictionary."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self._spec = spec

    def to_dict(self) -> dict[str, Any]:
        return self._spec


def write_address(key: str, words: list[str]) -> None:
    """Set a control's URL parameter, which `st.query_params` refuses. No words remove it."""
    with _context().session_state.query_params() as address:
        if words:
            address.set_corrected_value(key, words, "string_array_value")
        else:
            address.remove_param(key)
        address.set_initial_query_params_from_current()  # what a control takes its value from


def keep_hidden_controls_in_address() -> None:
    """Streamlit drops the parameters of a closed tab, so a reload would lose what was typed."""
    with _context().session_state.query_params() as address:
        address.remove_stale_bindings = lambda *_, **__: None  # type: ignore[method-assign]


def connection() -> Callable[[], bool]:
    """A test, for any thread, of whether this visitor's browser is still connected."""
    return partial(runtime.get_instance().is_active_session, _context().session_id)


class _OnDisk(bytes):
    """Stands where Streamlit expects an upload's content."""

    file: ScratchFile


@cache
def keep_uploads_on_disk() -> None:
    """Streamlit reads each upload into memory, however many arrive at once."""

    async def read(upload: datastructures.UploadFile) -> bytes:
        content = _OnDisk()
        content.file = await run_in_threadpool(ScratchFile, upload.filename or "", upload.file)
        return content

    datastructures.UploadFile.read = read  # type: ignore[assignment]


def take_upload(upload: UploadedFile) -> ScratchFile:
    """Streamlit would keep the file until two minutes after its visitor leaves."""
    context = _context()
    files = context.uploaded_file_mgr
    assert isinstance(files, MemoryUploadedFileManager)
    [record] = files.get_files(context.session_id, [upload.file_id])
    files.remove_file(context.session_id, upload.file_id)
    if isinstance(record.data, _OnDisk):
        return record.data.file
    return ScratchFile(record.name, BytesIO(record.data))  # AppTest's do not come over HTTP


def _context() -> ScriptRunContext:
    context = get_script_run_ctx()
    assert context
    return context
