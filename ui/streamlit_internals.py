"""All the Python that leans on what Streamlit does not document. Its tests fail if a part goes."""

import threading
from collections.abc import Callable, Mapping
from functools import cache, partial
from io import BytesIO
from typing import Any

from plotly.basedatatypes import BaseFigure
from starlette import datastructures
from starlette.concurrency import run_in_threadpool
from streamlit import runtime
from streamlit.delta_generator import DeltaGenerator as Container
from streamlit.navigation.page import StreamlitPage
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import ScriptRunContext, get_script_run_ctx
from streamlit.runtime.state import SessionState
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ui.scratch import ScratchFile

__all__ = ["ClientState", "Container", "StreamlitPage", "UploadedFile"]  # for annotations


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


def session_id() -> str:
    return _context().session_id


def rerun_trigger() -> Callable[[], None]:
    """A call, for any thread, that runs this visitor's page again if they are still on it."""
    server, context = runtime.get_instance(), _context()
    visitor, page = context.session_id, context.page_script_hash
    loop = server._get_async_objs().eventloop

    def rerun() -> None:
        session = server.get_app_session(visitor)
        if session and session._scriptrunner:
            loop.call_later(0.05, rerun)  # or it would cut short what they have just asked for
        elif session and session._client_state.page_script_hash == page:
            session.request_rerun(session._client_state)

    def trigger() -> None:
        loop.call_soon_threadsafe(rerun)

    return trigger


def present_request() -> ClientState:
    """What this run was asked for, without the controls' values. The address holds those."""
    context = _context()
    return ClientState(
        query_string=context.query_string,
        page_script_hash=context.pages_manager.intended_page_script_hash or "",
        page_name=context.pages_manager.intended_page_name or "",
        context_info=context.context_info,
    )


def script_threads() -> set[threading.Thread]:
    return {one for one in threading.enumerate() if one.name == "ScriptRunner.scriptThread"}


def between_runs(action: Callable[[], None]) -> None:
    """Do this soon, on the server's own thread, so that no run can start meanwhile."""
    runtime.get_instance()._get_async_objs().eventloop.call_soon_threadsafe(action)


def start_sessions_afresh(requests: Mapping[str, ClientState]) -> None:
    """Forget the compiled pages and all that sessions hold, and draw every page again.

    Call it `between_runs`. `requests` has those of the sessions whose run is still going.
    """
    server = runtime.get_instance()
    server._script_cache.clear()
    for known in server._session_mgr.list_sessions():
        session = known.session
        session._session_state = SessionState()
        session._fragment_storage.clear()
        if server.is_active_session(session.id):
            session.request_rerun(requests.get(session.id, session._client_state))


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
