"""The style sheets and scripts of the app, the book and the printed notes."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ui import palette
from ui.markup import Html
from ui.paths import ASSETS

_UI = Path(__file__).parents[1]


@cache  # bounded by the number of pages
def page_styles(page: str, projected: bool) -> Html:
    last = ["presenter.css"] if projected else []
    return styles([page], "streamlit.css", *last)


def styles(pages: Iterable[str], setting: str, *last: str) -> Html:
    """`setting` is the sheet for what surrounds the pictures: Streamlit, or a plain page."""
    colours = "".join(f"--pl-{name}:{colour};" for name, colour in palette.CSS_COLOURS.items())
    shared = ASSETS / "styles"
    sheets = [shared / name for name in ("shell.css", setting, "article.css")]
    sheets += sorted(_UI.glob("common/*.css"))
    for page in pages:
        sheets += [*_UI.glob(f"{page}/style.css"), *_UI.glob(f"lessons/{page}/style.css")]
    sheets += [shared / name for name in last]
    rules = "".join(sheet.read_text("utf-8") for sheet in sheets)
    return Html(f"<style>:root{{{colours}}}{rules}</style>")


def scripts(*names: str) -> str:
    return "".join((ASSETS / name).read_text("utf-8") for name in names)
