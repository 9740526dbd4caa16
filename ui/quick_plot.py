"""Two axes in plain HTML, for a main picture.

Streamlit rebuilds a Plotly chart whenever its data change, which blanks it and takes longer than
all the rest of a move. It also spares a phone 4.7 MB of script on a lesson's first screen.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from numerics.core.arrays import Array
from ui.markup import Html, data_uri, tag
from ui.number_text import rounded


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    title: str = ""
    ticks: Mapping[float, str] = field(default_factory=dict)

    def at(self, value: float) -> float:
        """How far along the axis a value lies, in percent. One that is off it stops at its end."""
        share = (value - self.low) / (self.high - self.low)
        return 0.0 if share < 0 else 100.0 if share > 1 else (10_000 * share + 0.5) // 1 / 100

    def span(self, start: float, end: float) -> str:
        left = self.at(start)
        return f"left:{left}%;width:{self.at(end) - left:.2f}%;"


def round_axis(title: str, low: float, high: float) -> Axis:
    """An axis that covers the range in a few round steps."""
    width = max(high - low, abs(high) / 10_000) or 1
    decade = 10 ** math.floor(math.log10(width / 6))
    step = next(decade * times for times in (1, 2, 5, 10) if decade * times >= width / 6)
    first, last = math.floor(low / step), math.ceil((low + width) / step)
    ticks = {count * step: rounded(float(count * step), 7) for count in range(first, last + 1)}
    return Axis(first * step, last * step, title, ticks)


def plot(x: Axis, y: Axis, *marks: Html) -> Html:
    """`marks` are placed inside the axes, in percent from the bottom left."""
    levels = (
        tag("u", tag("span", text), style=f"bottom:{y.at(v)}%") for v, text in y.ticks.items()
    )
    places = (tag("em", text, style=f"left:{x.at(value)}%") for value, text in x.ticks.items())
    gutter = f"--gutter:{max(map(len, y.ticks.values())) + 1}ch"
    area = tag("div", *levels, *places, *marks)
    return tag(
        "div", tag("small", y.title), area, tag("small", x.title), class_="pl-plot", style=gutter
    )


def curve(x: Axis, y: Axis, xs: Array, ys: Array, colour: str, dashed: bool = False) -> Html:
    points = " ".join(
        f"{x.at(a)},{100 - y.at(b):.2f}" for a, b in zip(xs.tolist(), ys.tolist(), strict=True)
    )
    stroke = {"stroke_width": 2.5, "stroke_dasharray": "8 6"} if dashed else {"stroke_width": 4}
    line = tag(
        "polyline",
        points=points,
        fill="none",
        stroke=colour,
        vector_effect="non-scaling-stroke",
        **stroke,
    )
    # st.html strips SVG, so it goes in as an image, with a margin for the line's own width.
    frame = {"viewBox": "0 -2 100 104", "preserveAspectRatio": "none"}
    svg = tag("svg", line, xmlns="http://www.w3.org/2000/svg", **frame)
    return tag("img", src=data_uri(svg.encode(), "svg+xml"), alt="", decoding="sync")


def dot(x: Axis, y: Axis, across: float, up: float) -> Html:
    return tag("span", class_="pl-dot", style=f"left:{x.at(across)}%;bottom:{y.at(up)}%")
