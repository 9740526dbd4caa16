"""Ascend's memory orders: each matrix with the path that memory takes through it."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from numerics.chips.ascend_layouts import StoredMatrix
from numerics.core.arrays import Array
from ui import palette
from ui.markup import Html, data_uri, tag

_WIDTH, _LEAST_HEIGHT = 300, 100
_PIXELS_PER_ROW = 1.75
_MOST_SWEEPS = 3


def journeys(stages: Mapping[str, Sequence[StoredMatrix]]) -> Html:
    rows = []
    for matrix, levels in stages.items():
        height, width = levels[0].offsets.shape
        heading = tag("p", tag("b", matrix), f" [{height}, {width}]")
        rows.append(tag("div", heading, *map(_panel, levels), class_="mm-journey"))
    return tag("div", *rows)


def _panel(stage: StoredMatrix) -> Html:
    rows, columns = stage.tile
    tiles = "" if stage.order == "ND" else f", tiles of {rows} × {columns}"
    if stage.order == "ND" and stage.tile != stage.offsets.shape:
        tiles = ", in pairs along K"
    # st.html drops inline SVG, but shows it as an image.
    svg = tag(
        "svg",
        *_tiles(stage),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {_WIDTH} {_height(stage)}",
    )
    image = tag(
        "img",
        src=data_uri(svg.encode(), "svg+xml"),
        alt=f"The path through memory in {stage.order} order",
    )
    return tag(
        "div",
        tag("span", f"{stage.memory}: ", tag("b", stage.order), tiles),
        tag("div", image, *_numbers(stage), class_="mm-order"),
    )


def _height(stage: StoredMatrix) -> float:
    return max(_LEAST_HEIGHT, len(stage.offsets) * _PIXELS_PER_ROW)


def _corners(stage: StoredMatrix) -> list[tuple[int, int]]:
    """Each tile's first element, in memory order."""
    (height, width), (rows, columns) = stage.offsets.shape, stage.tile
    corners = [(top, left) for top in range(0, height, rows) for left in range(0, width, columns)]
    return sorted(corners, key=lambda corner: int(stage.offsets[corner]))


def _tiles(stage: StoredMatrix) -> Iterator[Html]:
    (height, width), (rows, columns) = stage.offsets.shape, stage.tile
    tall, wide = rows * _height(stage) / height, columns * _WIDTH / width
    for number, (top, left) in enumerate(_corners(stage)):
        x, y = left * _WIDTH / width, top * _height(stage) / height
        colour = palette.SERIES[number % len(palette.SERIES)]
        yield tag(
            "rect",
            x=x + 1,
            y=y + 1,
            width=wide - 2,
            height=tall - 2,
            rx=3,
            fill=colour,
            opacity=0.2,
        )
        path = _path(stage.offsets[top : top + rows, left : left + columns])
        points = [
            (round(x + 24 + u * (wide - 33), 1), round(y + 7 + v * (tall - 14), 1)) for u, v in path
        ]
        line = " ".join(f"{across},{down}" for across, down in points)
        yield tag(
            "polyline",
            points=line,
            fill="none",
            stroke=colour,
            stroke_width=1.6,
            stroke_linejoin="round",
        )
        yield tag("circle", cx=points[0][0], cy=points[0][1], r=3, fill=colour)


def _path(offsets: Array) -> list[tuple[float, float]]:
    """A few evenly spaced rows and columns of a tile, visited in memory order, from 0 to 1."""
    rows, columns = (
        np.linspace(0, size - 1, min(size, _MOST_SWEEPS)).astype(int) for size in offsets.shape
    )
    down, across = np.divmod(offsets[np.ix_(rows, columns)].argsort(axis=None), columns.size)
    return list(
        zip((across / (columns.size - 1)).tolist(), (down / (rows.size - 1)).tolist(), strict=True)
    )


def _numbers(stage: StoredMatrix) -> Iterator[Html]:
    height, width = stage.offsets.shape
    for number, (top, left) in enumerate(_corners(stage), 1):
        yield tag("b", number, style=f"top:{top / height:.1%};left:{left / width:.1%}")


def nibbles(elements: Sequence[str], codes: Sequence[int], packed: bytes) -> Html:
    """Pairs of FP4 codes and the byte that holds them, written high half first."""
    boxes = []
    for number, byte in enumerate(packed):
        halves = (
            tag(
                "div",
                tag("small", f"element {place}: {elements[place]}"),
                tag("code", f"{codes[place]:04b}"),
            )
            for place in (2 * number + 1, 2 * number)
        )
        boxes.append(tag("div", tag("p", f"byte {number} = ", tag("b", f"0x{byte:02X}")), *halves))
    return tag("div", *boxes, class_="mm-nibbles")
