"""Reading the values in a link as people write them, and saying so when one cannot be used."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import streamlit as st

from numerics.core.formats import get_format
from numerics.reading.parse import parse_number
from ui.markup import markdown_text
from ui.number_text import format_label
from ui.streamlit_internals import write_address

# From a word in a link to the word that its control knows. ValueError says what the control takes.
Reader = Callable[[str], str]


def mend(key: str, label: str, read: Reader) -> None:
    """Call this before the control is drawn. Streamlit would drop an odd value in silence."""
    given, mended = st.query_params.get_all(key), []
    for word in filter(None, given):
        try:
            mended.append(read(word))
        except ValueError as error:
            if key not in st.session_state:  # otherwise its options have just changed
                message = f"This link has {key}={word[:40]}, but “{label}” {error}. It was ignored."
                st.toast(markdown_text(message), icon=":material/link_off:", duration="infinite")
    if mended != [word for word in given if word]:
        write_address(key, mended)


def one_of(labels: Sequence[str]) -> Reader:
    def read(word: str) -> str:
        if word in labels:
            return word
        meaning = _meaning(word)
        for label in labels:
            if _meaning(label) == meaning:
                return label
        raise ValueError(f"takes {', '.join(labels[:12])}{', …' if labels[12:] else ''}")

    return read


def between(low: float, high: float) -> Reader:
    """Whole numbers only, if the ends are."""
    whole = isinstance(low, int)

    def read(word: str) -> str:
        with suppress(ValueError):
            value = float(word)
            if low <= value <= high and (value.is_integer() or not whole):
                return word if word.isascii() and not whole else str(int(value) if whole else value)
        raise ValueError(
            f"takes {'whole numbers' if whole else 'numbers'} from {low:g} to {high:g}"
        )

    return read


def on_or_off(word: str) -> str:
    for state, words in {"true": ("1", "yes", "on"), "false": ("0", "no", "off")}.items():
        if word.lower() in (state, *words):
            return state
    raise ValueError("takes true or false")


def _meaning(word: str) -> object:
    """The same for bfloat16 and BF16, for 0.001 and 1e-3, and for any case or spacing."""
    with suppress(ValueError):
        word = format_label(get_format(word))
    if "," not in word:
        with suppress(ValueError):
            return parse_number(word)
    return "".join(word.casefold().replace("_", " ").split())
