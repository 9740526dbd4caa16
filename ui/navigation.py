"""The menu, and links between pages."""

import streamlit as st

from course import addresses
from course.catalog import PAGES, Link
from ui.paths import ICON, ROOT
from ui.streamlit_internals import StreamlitPage

_BUILT = "_navigation_built"


def build_navigation() -> StreamlitPage:
    menu = {"": [_page("home")]}
    for page in PAGES.values():
        menu.setdefault(page.part, []).append(_page(page.name))
    st.session_state[_BUILT] = True
    return st.navigation(menu, expanded=True)


def ensure_navigation() -> None:
    """Streamlit skips app.py when a process's first request is for a file in pages/."""
    if _BUILT not in st.session_state:
        st.set_page_config(page_icon=ICON)  # or the menu's icon is fetched from another host
        build_navigation()
        st.rerun()


def root() -> str:
    """The app's address as this visitor knows it, or nothing if no browser has told us."""
    return addresses.app_root(st.context.url or "")


def link(target: Link, label: str, icon: str = "arrow_forward") -> None:
    """A link with settings opens in a new tab, where no earlier setting can linger."""
    symbol = f":material/{icon}:"
    if target.settings:
        # A relative address would lead into Community Cloud's frame.
        address = addresses.address(root(), target).removeprefix("/")
        st.link_button(label, address, icon=symbol, wrap=True)
    else:
        st.page_link(_page(target.page), label=label, icon=symbol)


def _page(name: str) -> StreamlitPage:
    path = ROOT / "pages" / f"{name}.py"
    if name == "home":
        return st.Page(path, title="Precision Lab", icon=":material/home:", default=True)
    return st.Page(path, title=PAGES[name].title, icon=f":material/{PAGES[name].icon}:")
