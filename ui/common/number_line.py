"""A format's values on a line, the numbers that round to each, and one number landing."""

import math

from numerics.core.exact import Number
from numerics.experiments.number_line import NumberLine
from ui.markup import Html, tag
from ui.number_text import short
from ui.quick_plot import Axis
from ui.scene import SIMULATED

ORIGIN = f"{SIMULATED}. Each dot is a value, and owns the band around it."
# The room that one character of a label needs, in percent of the line.
_ON_A_DESKTOP, _ON_A_PHONE = 1.3, 2.2


def number_line(
    line: NumberLine, x: Number, rounded: float, digits: int, label: str = "", slim: bool = False
) -> Html:
    axis = Axis(line.basins[0].start, line.basins[-1].end)
    place, span = axis.at, axis.span

    def is_landing(value: float) -> bool:
        return value == rounded or (math.isnan(value) and math.isnan(rounded))

    parts = [
        tag(
            "u",
            class_="out"
            if not math.isfinite(basin.value)
            else "hit"
            if is_landing(basin.value)
            else None,
            style=span(basin.start, basin.end),
        )
        for basin in line.basins
    ]
    values = line.values.tolist()
    parts += [
        tag("i", class_="hit" if is_landing(value) else None, style=f"left:{place(value)}%")
        for value in values
    ]
    start = float(x)
    if math.isfinite(rounded) and place(rounded) != place(start):
        side = "right" if rounded > start else "left"
        parts.append(tag("s", class_=side, style=span(min(start, rounded), max(start, rounded))))
    flag = tag("span", label, style=f"translate:{_shift(place(start))}%")
    parts.append(tag("b", flag, style=f"left:{place(start)}%"))

    if not slim:
        # The landing value first, then the roundest: those with the fewest binary places.
        wanted = sorted(values, key=lambda v: (not is_landing(v), v.as_integer_ratio()[1]))
        labels = _that_fit([(place(v), short(v, digits)) for v in wanted], _ON_A_DESKTOP)
        on_a_phone = _that_fit(labels, _ON_A_PHONE)
        for at, text in labels:
            style = f"left:{at}%;translate:{_shift(at)}%"
            near = None if (at, text) in on_a_phone else "near"
            parts.append(tag("em", text, class_=near, style=style))
    dense = "dense" if len(values) > 40 else ""
    return tag("div", *parts, class_=f"pl-line {'slim' * slim} {dense}")


def basin_rows(line: NumberLine) -> list[tuple[object, ...]]:
    return [("from", "to", "rounds to"), *((b.start, b.end, b.value) for b in line.basins)]


def _that_fit(labels: list[tuple[float, str]], character: float) -> list[tuple[float, str]]:
    """Each label in turn, unless it would touch one that is already there."""
    kept: dict[tuple[float, str], tuple[float, float]] = {}
    for at, text in labels:
        left = at + len(text) * character * _shift(at) / 100
        right = left + (len(text) + 1) * character
        if all(right <= start or end <= left for start, end in kept.values()):
            kept[at, text] = left, right
    return list(kept)


def _shift(place: float) -> int:
    """A label is centred, except where that would push it off the line. In percent of its width."""
    return 0 if place < 8 else -100 if place > 92 else -50
