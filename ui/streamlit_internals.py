"""All the Python that leans on what Streamlit does not document. Its tests fail if a part goes."""

from typing import Any

from plotly.basedatatypes import BaseFigure
from streamlit.delta_generator import DeltaGenerator as Container
from streamlit.navigation.page import StreamlitPage
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

__all__ = ["Container", "PrebuiltFigure", "StreamlitPage", "UploadedFile", "release"]


class PrebuiltFigure(BaseFigure):  # type: ignore[misc]
    """Streamlit trusts a figure object, but would rebuild and check a dictionary."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self._spec = spec

    def to_dict(self) -> dict[str, Any]:
        return self._spec


def release(upload: UploadedFile) -> None:
    """Streamlit would keep every upload in memory until two minutes after its visitor leaves."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_file(context.session_id, upload.file_id)
    upload.close()
