"""Controls whose state lives in the URL.

A key is its URL parameter, so it must be unique across all pages. Options are stored and linked
by the label that the reader sees.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, TypeVar

import streamlit as st

from course.catalog import Link
from numerics.core.exact import Number
from numerics.core.formats import Format, get_format
from numerics.reading.parse import parse_number
from numerics.reading.parse_shape import parse_count
from ui import links
from ui.markup import markdown_text
from ui.number_text import format_label
from ui.streamlit_internals import Container, write_address

T = TypeVar("T")
N = TypeVar("N", int, float)

# Each control's default, by key. Presets use it to reset what they do not set.
DEFAULTS: dict[str, object] = {}
_MOST_LETTERS_AS_BUTTONS = 26
_LAST_SEED = 9999


def row(key: str) -> Container:
    """A row of controls that wraps on a phone."""
    return st.container(horizontal=True, key=f"controls_{key}", gap="medium")


def _bound(key: str, label: str, default: object, read: links.Reader = str) -> dict[str, Any]:
    DEFAULTS[key] = default
    links.mend(key, label.replace("*", ""), read)
    return {"key": key, "bind": "query-params"}


def value(key: str) -> object:
    """A control's value, for code that runs before the control is drawn."""
    return st.session_state.get(key, st.query_params.get(key, DEFAULTS.get(key)))


def change(values: Mapping[str, Any]) -> None:
    """Set controls from a callback. The address follows even for those that are not drawn."""
    st.session_state.update(values)
    for key, word in Link("", values).query.items():
        words = (word or [""]) if isinstance(word, list) else [word]
        write_address(key, [] if values[key] == DEFAULTS.get(key, "") else words)


def slider(
    label: str, key: str, low: N, high: N, default: N, step: N | None = None, **more: Any
) -> N:
    more |= _bound(key, label, default, links.between(low, high))
    picked: N = st.slider(label, low, high, default, step, **more)
    step = step or 1
    _note_stops(key, _evenly(low, high, step), round((picked - low) / step))
    return picked


def stops(label: str, key: str, options: Mapping[str, T], default: str, **more: Any) -> T:
    """A slider over named stops."""
    labels = list(options)
    more |= _bound(key, label, default, links.one_of(labels))
    picked = st.select_slider(label, labels, default, **more)
    _note_stops(key, tuple(options.values()), labels.index(picked))
    return options[picked]


def stops_of(key: str) -> tuple[Sequence[object], int]:
    """All the values of a slider that has been drawn, and the place of its present one."""
    stops: tuple[Sequence[object], int] = st.session_state[f"_stops_{key}"]
    return stops


def _note_stops(key: str, values: Sequence[object], place: int) -> None:
    st.session_state[f"_stops_{key}"] = values, place


@lru_cache(256, typed=True)
def _evenly(low: N, high: N, step: N) -> Sequence[N]:
    return tuple(low + count * step for count in range(round((high - low) / step) + 1))


def choice(
    label: str, key: str, options: Mapping[str, T], default: str | None = None, **more: Any
) -> T:
    """Buttons for a few short options, otherwise a drop-down."""
    labels = list(options)
    default = default or labels[0]
    more |= _bound(key, label, default, links.one_of(labels))
    if len(labels) <= 4 and sum(map(len, labels)) <= _MOST_LETTERS_AS_BUTTONS:
        picked = st.segmented_control(label, labels, default=default, required=True, **more)
    else:
        picked = st.selectbox(label, labels, labels.index(default), **more)
    return options.get(picked or default, options[default])


def format_choice(label: str, key: str, names: Sequence[str], default: str, **more: Any) -> Format:
    options = {format_label(fmt): fmt for fmt in map(get_format, names)}
    return choice(label, key, options, format_label(get_format(default)), **more)


def pill(label: str, key: str, options: Mapping[str, T], **more: Any) -> T:
    """One of many options, all in sight."""
    labels = list(options)
    more |= _bound(key, label, labels[0], links.one_of(labels))
    return options[st.pills(label, labels, default=labels[0], required=True, wrap=True, **more)]


def guess(label: str, key: str, labels: Sequence[str]) -> str | None:
    """None until the reader has chosen."""
    picked: str | None = st.radio(
        label, labels, None, **_bound(key, label, None, links.one_of(labels))
    )
    return picked


def several(label: str, key: str, options: Mapping[str, T], default: Sequence[str]) -> list[T]:
    bound = _bound(key, label, list(default), links.one_of(list(options)))
    picked = st.pills(label, list(options), selection_mode="multi", default=default, **bound)
    return [option for name, option in options.items() if name in picked]


def ordered(
    label: str, key: str, options: Mapping[str, T], default: Sequence[str], most: int
) -> list[T]:
    """Up to `most` options, in the order that they were picked."""
    bound = _bound(key, label, list(default), links.one_of(list(options)))
    picked = st.multiselect(label, list(options), default, max_selections=most, wrap=True, **bound)
    return [options[name] for name in picked]


def tabs(key: str, sections: Mapping[str, Callable[[], None]]) -> None:
    """Only the open one runs."""
    labels = list(sections)
    bar = st.tabs(labels, **_bound(key, "Tab", labels[0], links.one_of(labels)))
    for tab, draw in zip(bar, sections.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def switch(label: str, key: str, default: bool = False, **more: Any) -> bool:
    return st.toggle(label, default, **_bound(key, label, default, links.on_or_off), **more)


def seed(key: str) -> int:
    bound = _bound(key, "Random seed", 0, links.between(0, _LAST_SEED))
    return int(st.number_input("Random seed", 0, _LAST_SEED, 0, width=130, **bound))


def text(
    label: str, key: str, default: str, read: Callable[[str], T], *, lines: int = 1, **more: Any
) -> T | None:
    """A box whose text goes through `read`. On a ValueError it says why and returns None."""
    more |= _bound(key, label, default)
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


def count(label: str, key: str, default: int, least: int, most: int, **more: Any) -> int | None:
    return text(label, key, str(default), partial(parse_count, least=least, most=most), **more)


def problem(message: str) -> None:
    st.error(markdown_text(message), icon=":material/error:")
