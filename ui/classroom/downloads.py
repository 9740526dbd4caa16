"""Buttons for files to take away."""

from collections.abc import Callable

import streamlit as st


def download(label: str, file_name: str, text: Callable[[], str]) -> None:
    """A button for a file that is made only when someone asks for it."""
    st.download_button(
        label,
        lambda: text().encode("utf-8-sig"),  # without the mark, Excel misreads − and ∞ in a CSV
        file_name,
        icon=":material/download:",
        on_click="ignore",
    )
