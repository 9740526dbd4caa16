"""Plain pictures that several articles use."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from ui.markup import Html, tag
from ui.number_text import short
from ui.quick_plot import Axis


class Bar(NamedTuple):
    label: str
    parts: Mapping[str, float]  # lengths, by the name of a colour in palette.CSS_COLOURS
    reading: str


def bars(
    rows: Sequence[Bar], longest: float = 0, chosen: str | None = None, limit: float | None = None
) -> Html:
    """With one `chosen`, the others fade. `limit` draws a line across them all."""
    longest = longest or max(sum(row.parts.values()) for row in rows) or 1
    cells = []
    for label, parts, reading in rows:
        style = "chosen" if label == chosen else "dim" if chosen else None
        fills = [
            tag("i", style=f"width:{min(length / longest, 1):.2%};--c:var(--pl-{colour})")
            for colour, length in parts.items()
            if length
        ]
        if limit:
            fills.append(tag("u", style=f"left:{limit / longest:.2%}"))
        cells += [tag("span", label, class_=style), tag("div", *fills, class_=style)]
        cells.append(tag("span", reading, class_=style))
    return tag("div", *cells, class_="pl-bars")


def place_values(units: int, whole_bits: int, fraction_bits: int, cut: int = 0) -> Html:
    """A number's binary digits, each over what it is worth.

    `units` counts its last place. The last `cut` digits are struck out.
    """
    cells = []
    for place in reversed(range(whole_bits + fraction_bits)):
        bit, exponent = units >> place & 1, place - fraction_bits
        if exponent == -1:
            cells.append(tag("i", "."))
        worth = 2**exponent if exponent >= 0 else f"1/{2**-exponent}"
        style = "cut" if place < cut else "on" if bit else None
        cells.append(tag("div", tag("b", bit), tag("span", worth), class_=style))
    return tag("div", *cells, class_="pl-places", style="--c:var(--pl-mantissa)")


def ruler(
    values: Sequence[float], labelled: Sequence[float], chosen: Container[float] = ()
) -> Html:
    """A dot for each of some ascending values, to scale."""
    axis = Axis(values[0], values[-1])
    dots = (
        tag("i", class_="on" if value in chosen else None, style=f"left:{axis.at(value)}%")
        for value in values
    )
    labels = (tag("em", short(value), style=f"left:{axis.at(value)}%") for value in labelled)
    return tag("div", *dots, *labels, class_="pl-ruler")
