"""The article's figures and numbers."""

import numpy as np

from numerics.chips.sticks import STICK_BYTES, stick_layout
from numerics.chips.tiles import TILE_STICKS
from numerics.core.arrays import Array
from ui import markup
from ui.article import Figure, counting, labelled
from ui.lessons.tiled_layouts import pictures
from ui.lessons.tiled_layouts.scene import BY_FORMULA
from ui.markup import Html, stat, tag
from ui.number_text import counted, percent
from ui.scene import EXACT, Scene

SMALL = np.arange(18).reshape(3, 6)
ROWS, ROW, COLUMN = 4, 1, 70
LAYOUT, RAGGED = stick_layout((ROWS, 192)), stick_layout((ROWS, 65))
PLACE, STICK = LAYOUT.locate((ROW, COLUMN)), STICK_BYTES
TILE_ROWS = TILE_STICKS
_TILED = np.concatenate([tile.ravel() for tile in np.hsplit(SMALL, 3)])


def _grid_and_line(order: Array, lit: Array) -> Html:
    def cells(elements: Array) -> list[Html]:
        return [tag("i", chr(ord("a") + n), class_="on" if n in lit else None) for n in elements]

    return tag(
        "div",
        tag("small", "The matrix"),
        tag("div", *cells(SMALL.ravel()), style=f"--n:{SMALL.shape[1]}"),
        tag("small", "Memory"),
        tag("div", *cells(order), style=f"--n:{SMALL.size}"),
        class_="pl-centred tile-letters",
    )


def _offset(element: int) -> Scene:
    row, column = divmod(element, SMALL.shape[1])
    sentence = f"Its offset is {row} × {SMALL.shape[1]} + {column} × 1 = **{element}**."
    picture = _grid_and_line(SMALL.ravel(), np.array([element]))
    return Scene(picture, sentence, "One element, in the matrix and in memory", origin=EXACT)


def _loads(tiled: bool) -> Scene:
    order, tile = _TILED if tiled else SMALL.ravel(), np.hsplit(SMALL, 3)[1]
    runs = 1 + np.count_nonzero(np.diff(np.flatnonzero(np.isin(order, tile))) > 1)
    sentence = f"Fetching the middle tile takes **{counted(int(runs), 'load')}**."
    alt = "One tile, in the matrix and in memory"
    return Scene(_grid_and_line(order, tile), sentence, alt, origin=EXACT)


def _padding(columns: int) -> Scene:
    layout = stick_layout((ROWS, columns))
    sentence = (
        f"{ROWS} rows of {counted(layout.device_size[0], 'stick')} take "
        f"**{layout.device_bytes:,} bytes**, and {percent(layout.wasted_share, 0)} is padding."
    )
    return Scene(pictures.row_of_sticks(layout), sentence, "One row's sticks", origin=BY_FORMULA)


def _two_offsets(column: int) -> Scene:
    place = LAYOUT.locate((ROW, column))

    def working(strides: tuple[int, ...]) -> str:
        pairs = zip(place.device_coordinates, strides, strict=True)
        return " + ".join(f"{coordinate} × {stride}" for coordinate, stride in pairs)

    picture = markup.stats(
        stat("Offset on the device", place.device_offset, working(LAYOUT.device_stride), "accent"),
        stat("Offset on the host", place.host_offset, working(LAYOUT.stride_map)),
    )
    sentence = "It is in stick **{}** of row **{}**, at place **{}**.".format(
        *place.device_coordinates
    )
    return Scene(picture, sentence, "One element's two offsets", origin=BY_FORMULA)


_ELEMENTS = {f"row {i}, column {j}": int(n) for (i, j), n in np.ndenumerate(SMALL)}
FIGURES = {
    "offset": Figure("Position", _ELEMENTS, _offset, "row 1, column 2"),
    "loads": Figure("Stored", {"row by row": False, "tile by tile": True}, _loads),
    "padding": Figure(
        "Values in a row", labelled((32, 63, 64, 65, 100, 128, 129, 192)), _padding, "64"
    ),
    "map": Figure(f"In row {ROW}, column", counting(0, 190, 10), _two_offsets, str(COLUMN)),
}
