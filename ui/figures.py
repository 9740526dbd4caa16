"""Showing a figure, with where its numbers come from and its two downloads."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import unescape
from itertools import repeat
from typing import Any

import streamlit as st

from numerics.report.csv_text import csv_text
from ui import markup, scene
from ui.charts import Chart
from ui.scene import SIMULATED, Rows
from ui.streamlit_internals import PrebuiltFigure


def chart(
    figure: Chart,
    key: str,
    alt: str,
    origin: str = SIMULATED,
    rows: Callable[[], Rows] | None = None,
    **options: Any,
) -> Any:
    """`origin` starts with **Simulated**, **Measured** or **Recorded**.

    The CSV holds the plotted points, unless `rows` gives something better.
    """
    with st.container(key=f"figure_{key}", gap=None):
        event = st.plotly_chart(
            PrebuiltFigure(figure.spec()),
            key=key,
            alt=alt,
            config={"displayModeBar": False},
            **options,
        )
        st.html(scene.origin_line(key, origin))
        _offer_csv(key, rows or (lambda: _plotted_points(figure)))
    return event


def drawing(
    body: markup.Html, key: str, alt: str, rows: Callable[[], Rows], origin: str = SIMULATED
) -> None:
    """A figure made of HTML. `rows` gives its data, header first."""
    html(markup.Html(scene.drawing(body, alt) + scene.origin_line(key, origin)), key, rows)


def still(shown: scene.Scene, key: str) -> None:
    """A scene that follows no slider."""
    html(markup.tag("div", scene.frame(shown, key), class_="pl-still"), key, shown.rows)


def html(body: markup.Html, key: str, rows: Callable[[], Rows]) -> None:
    """`body` ends with its line of origin, and the CSV button is laid over that line."""
    with st.container(key=f"figure_{key}", gap=None):
        st.html(body)
        _offer_csv(key, rows)


def table(
    header: Sequence[str],
    rows: Sequence[Sequence[object]],
    key: str,
    alt: str,
    origin: str = SIMULATED,
    highlight: int | None = None,
    shown: slice = slice(None),
) -> None:
    """The CSV has all the rows, even if only some are `shown`."""
    body = markup.table(header, rows[shown], highlight)
    drawing(
        body, key, alt, lambda: ([_plain(cell) for cell in row] for row in [header, *rows]), origin
    )


def _offer_csv(key: str, rows: Callable[[], Rows]) -> None:
    st.download_button(
        "CSV",
        lambda: csv_text(rows()),
        file_name=f"{key}.csv",
        mime="text/csv",
        key=f"csv_{key}",
        on_click="ignore",
        type="tertiary",
    )


def _plotted_points(figure: Chart) -> Iterator[Sequence[object]]:
    titles = [side.get("title", {}).get("text", "") for side in (figure.x, figure.y)]
    named = any("text" in trace for trace in figure.traces)
    yield "series", *titles, *(["label"] if named else [])
    for trace in figure.traces:
        name, labels = unescape(trace.get("name", "")), trace.get("text", repeat(""))
        for x, y, label in zip(trace["x"], trace["y"], labels, strict=False):
            yield name, x, y, *([label] if named else [])


def _plain(cell: object) -> object:
    return unescape(re.sub("<[^>]*>", "", cell)) if isinstance(cell, markup.Html) else cell
