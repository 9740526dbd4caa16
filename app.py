"""Precision Lab. Start it with `streamlit run app.py`."""

# ruff: noqa: E402
import streamlit as st

from ui.process.updates import follow_updates

follow_updates()

from ui.navigation import build_navigation
from ui.paths import ICON
from ui.process.settings import prepare
from ui.shell import presenter_switch
from ui.streamlit_internals import keep_hidden_controls_in_address

prepare()
st.set_page_config(
    page_icon=ICON,
    layout="wide",
    initial_sidebar_state="collapsed" if st.query_params.get("present") == "true" else "auto",
)
keep_hidden_controls_in_address()
page = build_navigation()
presenter_switch()
page.run()
