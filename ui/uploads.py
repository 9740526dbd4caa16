"""A box for files, which hands each over at once and is then empty again."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from ui import controls
from ui.scratch import ScratchFile
from ui.streamlit_internals import UploadedFile, take_upload


def box(label: str, key: str, take: Callable[..., None], **more: Any) -> None:
    """`take` gets the files as its arguments, and keeps what it needs in the session.

    Its ValueError is shown under the box until the next file comes. Any kind of file is let
    through, because its reader can say what is wrong with it and the box cannot.
    """
    state, count, refusal = st.session_state, f"_{key}_count", f"_{key}_refusal"
    widget = f"{key}_{state.get(count, 0)}"

    def hand_over() -> None:
        given = state.pop(widget, None)
        arrived = given if isinstance(given, list) else [given]
        files: list[ScratchFile] = [
            take_upload(upload) for upload in arrived if isinstance(upload, UploadedFile)
        ]
        if not files:
            return
        state[count], state[refusal] = state.get(count, 0) + 1, ""
        try:
            take(*files)
        except ValueError as error:
            state[refusal] = f"{files[0].name}: {error}" if len(files) == 1 else str(error)

    st.file_uploader(label, key=widget, on_change=hand_over, **more)
    if state.get(refusal):
        controls.problem(state[refusal])
