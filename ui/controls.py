"""Controls whose state lives in the URL.

A key is its URL parameter, so it must be unique across all pages. Options are stored and linked
by the label that the reader sees.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from numerics.core.exact import Number
from numerics.core.formats import Format, get_format
from numerics.reading.parse import parse_number
from ui.markup import markdown_text
from ui.number_text import format_label
from ui.streamlit_internals import Container

T = TypeVar("T")
N = TypeVar("N", int, float)

# Each control's default, by key. Presets use it to reset what they do not set.
DEFAULTS: dict[str, object] = {}
_MOST_LETTERS_AS_BUTTONS = 24


def row(key: str) -> Container:
    """A row of controls that wraps on a phone."""
    return st.container(horizontal=True, key=f"controls_{key}", gap="medium")


def _bound(key: str, default: object) -> dict[str, Any]:
    DEFAULTS[key] = default
    return {"key": key, "bind": "query-params"}


def slider(
    label: str, key: str, low: N, high: N, default: N, step: N | None = None, **more: Any
) -> N:
    value: N = st.slider(label, low, high, default, step, **_bound(key, default), **more)
    return value if low <= value <= high else default  # a URL can say nan


def stops(label: str, key: str, options: Mapping[str, T], default: str, **more: Any) -> T:
    """A slider over named stops."""
    return options[st.select_slider(label, list(options), default, **_bound(key, default), **more)]


def choice(
    label: str, key: str, options: Mapping[str, T], default: str | None = None, **more: Any
) -> T:
    """Buttons for a few short options, otherwise a drop-down."""
    labels = list(options)
    default = default or labels[0]
    more |= _bound(key, default)
    if len(labels) <= 4 and sum(map(len, labels)) <= _MOST_LETTERS_AS_BUTTONS:
        picked = st.segmented_control(label, labels, default=default, required=True, **more)
    else:
        picked = st.selectbox(label, labels, labels.index(default), **more)
    return options.get(picked or default, options[default])


def format_choice(label: str, key: str, names: Sequence[str], default: str, **more: Any) -> Format:
    options = {format_label(fmt): fmt for fmt in map(get_format, names)}
    return choice(label, key, options, format_label(get_format(default)), **more)


def several(label: str, key: str, options: Mapping[str, T], default: Sequence[str]) -> list[T]:
    picked = st.pills(
        label, list(options), selection_mode="multi", default=default, **_bound(key, list(default))
    )
    return [option for name, option in options.items() if name in picked]


def switch(label: str, key: str, default: bool = False, **more: Any) -> bool:
    return st.toggle(label, default, **_bound(key, default), **more)


def seed(key: str) -> int:
    return int(st.number_input("Random seed", 0, 9999, 0, width=130, **_bound(key, 0)))


def text(
    label: str, key: str, default: str, read: Callable[[str], T], *, lines: int = 1, **more: Any
) -> T | None:
    """A box whose text goes through `read`. On a ValueError it says why and returns None."""
    more |= _bound(key, default)
    with st.container(key=f"field_{key}", gap="xsmall"):
        if lines == 1:
            typed = st.text_input(label, default, **more)
        else:
            typed = st.text_area(label, default, height=52 + 24 * lines, **more)
        try:
            return read(typed or "")
        except ValueError as error:
            problem(str(error))
            return None


def number(label: str, key: str, default: str, **more: Any) -> Number | None:
    return text(label, key, default, parse_number, **more)


def problem(message: str) -> None:
    st.error(markdown_text(message), icon=":material/error:")
