"""Small pieces of HTML. Plain strings are always escaped; only `Html` passes through."""

import base64
import re
from collections.abc import Iterable, Sequence
from functools import cache
from html import escape

from course.glossary import EVERYDAY, GLOSSARY
from numerics.core.formats import Format


class Html(str):
    """Markup that is already safe."""

    def _repr_html_(self) -> str:
        """With this, `st.html` does not first look for a file of that name."""
        return self


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """`tag("td", 3, class_="x", aria_label="y")`. An attribute that is None is left out."""
    # Plain loops, because a slider's frames call this thousands of times.
    markup = "<" + name
    for key, value in attributes.items():
        if value is not None:
            markup += f'{_attribute(key)}{escape(str(value))}"'
    markup += ">"
    for child in children:
        markup += child if isinstance(child, Html) else escape(str(child))
    return Html(markup if name in ("img", "input", "link", "source") else f"{markup}</{name}>")


@cache  # bounded by the names in the source
def _attribute(key: str) -> str:
    return f' {key.rstrip("_").replace("_", "-")}="'


def table(
    header: Sequence[object], rows: Iterable[Sequence[object]], highlight: int | None = None
) -> Html:
    """A table whose first column names each row. It scrolls sideways where it does not fit."""
    head = tag("tr", *(tag("th", name, scope="col") for name in header))
    body = (
        tag(
            "tr",
            tag("th", first, scope="row"),
            *(tag("td", cell) for cell in rest),
            class_="pl-chosen" if index == highlight else None,
        )
        for index, (first, *rest) in enumerate(rows)
    )
    return scrolling(tag("table", tag("thead", head), tag("tbody", *body), class_="pl-table"))


def data_uri(image: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def scrolling(*children: object) -> Html:
    return tag("div", *children, class_="pl-scroll", tabindex=0)


def stat(label: str, value: object, note: object = "", colour: str = "neutral") -> Html:
    """One labelled figure, for `stats`. `colour` is a name in palette.CSS_COLOURS."""
    parts = tag("span", label), tag("b", value), tag("small", note)
    return tag("div", *parts, class_="pl-stat", style=f"--c:var(--pl-{colour})")


def stats(*items: Html) -> Html:
    return tag("div", *items, class_="pl-stats")


def bit_row(code: int, fmt: Format, wrong: int = 0) -> Html:
    """A code's bits, coloured by field. Bits that are set in `wrong` are marked."""
    fields = ["s"] * fmt.signed + ["e"] * fmt.exponent_bits + ["m"] * fmt.mantissa_bits
    cells = "".join(
        f'<i class="{field}{" wrong" * (wrong >> place & 1)}">{code >> place & 1}</i>'
        for place, field in zip(reversed(range(fmt.bits)), fields, strict=True)
    )
    return tag("span", Html(cells), class_="pl-bits", role="img", aria_label=f"{code:0{fmt.bits}b}")


_TERMS = {term.lower(): meaning for term, meaning in GLOSSARY.items() if term not in EVERYDAY}
_TERM = rf"\b(?P<term>{'|'.join(sorted(map(re.escape, _TERMS), key=len, reverse=True))})s?\b"
# The stars of 2**3 are a power.
_MARKS = re.compile(
    rf"`(?P<code>[^`]+)`|(?!(?<=\d)\*\*[-\d(])\*\*(?P<bold>.+?)\*\*|{_TERM}", re.IGNORECASE
)
_HIDE_MARKS = str.maketrans("*`", "\ue000\ue001")
_SHOW_MARKS = str.maketrans("\ue000\ue001", "*`")


def rich(text: str, tooltips: bool = True) -> Html:
    """Text with **bold**, `code`, and a tooltip on each glossary term's first use."""
    return _marked(text, set() if tooltips else set(_TERMS))


def with_tooltips(text: str, explained: set[str]) -> Html:
    """Plain text, with a tooltip on each term that is not yet in `explained`, and then is."""
    return _marked(verbatim(text), explained)


def _marked(text: str, explained: set[str]) -> Html:
    def mark(found: re.Match[str]) -> str:
        if found["code"]:
            return f"<code>{found['code']}</code>"
        if found["bold"]:
            return f"<b>{found['bold']}</b>"
        term = found["term"].lower()
        if term in explained:
            return found[0]
        explained.add(term)
        return tag("span", found[0], class_="pl-term", tabindex=0, data_tip=_TERMS[term])

    return Html(_MARKS.sub(mark, escape(text, quote=False)).translate(_SHOW_MARKS))


def verbatim(text: str) -> str:
    """Protect a visitor's text that goes inside `rich`."""
    return text.translate(_HIDE_MARKS)


def quoted(name: str) -> str:
    """A name from a visitor's file, as code inside `rich`."""
    return f"`{verbatim(name[:200]) or ' '}`"


def plain(text: str) -> str:
    """What `rich` would show, for a terminal. Raised digits and the like become ASCII."""
    bare = re.sub(r"\*\*|`", "", text).translate(_SHOW_MARKS)
    raised = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
    lowered = str.maketrans(f"{raised}−×≈", "-0123456789-x~")
    bare = bare.replace("±", "+-")
    return re.sub(f"(?=[{raised}])(?<![{raised}])", "^", bare).translate(lowered)


def markdown_text(text: str) -> str:
    """Protect a visitor's text in anything that Streamlit reads as Markdown."""
    # Addresses, arrows and :shortcodes: are found after escapes are removed, so break them up.
    text = re.sub(r"(?i)(:(?=\S)|@|www|[-<>~](?=[-=>]))", "\\1\u2060", " ".join(text.split()))
    return re.sub(r"([\\`*_{}\[\]<>#|~$&!])", r"\\\1", text)
