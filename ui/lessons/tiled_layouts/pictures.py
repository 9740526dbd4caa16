"""A tensor's tiles beside the two ways to store them, and one row of sticks."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from numerics.chips import tiles
from numerics.chips.sticks import NO_HOST_DIMENSION, Place, StickLayout
from numerics.chips.tiles import Side, Stretch, Tiling
from numerics.core.colours import rgb
from ui import palette
from ui.common.images import indexed_png
from ui.markup import Html, scrolling, tag
from ui.number_text import counted

_TILE_COLOURS = palette.SERIES[:7]  # seven, so that no two neighbours match in up to four columns
_CHOSEN, _FADED, _FAINT = 255, 80, 40
_PIXELS = 128  # in a line of memory
_MOST_STICKS_DRAWN = 8


def tile_colour(number: int) -> str:
    return _TILE_COLOURS[number % len(_TILE_COLOURS)]


@lru_cache(64)  # a class steps through the same few tiles
def three_views(tiling: Tiling, chosen: int) -> Html:
    tile = tiling.tiles[chosen]
    host, device = tiles.host_memory(tiling, tile), tiles.device_memory(tiling, tile)
    lines = max(len(host.owners), len(device.owners))
    tiled = _memory(device, chosen, lines, _tile_labels(tiling, device, lines))
    return tag(
        "div",
        _panel(
            "The tensor", _slice_name(tiling), _tensor(tiling, "tile", chosen), _tile_note(tiling)
        ),
        _panel(
            "Row-major memory",
            tag("b", counted(tile.host_loads, "load"), class_="tile-loads"),
            _memory(host, chosen, lines, []),
            _extent(host),
        ),
        _panel(
            "Tiled memory",
            tag("b", counted(tile.device_loads, "load"), class_="tile-loads"),
            tiled,
            _extent(device) + ". Striped: padding" * bool((device.owners == tiles.PADDING).any()),
        ),
        class_="tile-views",
        style=f"--chosen:{tile_colour(chosen)}",
    )


def _panel(title: str, aside: object, body: Html, note: str) -> Html:
    head = tag("div", tag("b", title), tag("span", aside), class_="tile-head")
    return tag("div", head, body, tag("small", note), class_="tile-panel")


def _slice_name(tiling: Tiling) -> str:
    spanned = (tiling.down.dim, tiling.across.dim)
    rank = len(tiling.layout.shape)
    if all(dim in spanned for dim in range(rank)):
        return " × ".join(f"{size:,}" for size in tiling.layout.shape) or "one number"
    return f"x[{', '.join(':' if dim in spanned else '0' for dim in range(rank))}]"


def _tile_note(tiling: Tiling) -> str:
    if tiling.count == len(tiling.tiles):
        return counted(tiling.count, "tile") + ". Click one" * (tiling.count > 1)
    return f"{len(tiling.tiles)} of {tiling.count:,} tiles. In memory the rest are grey"


def element_in_tensor(tiling: Tiling, place: Place) -> Html:
    """`tiling` is the group of tiles around the element."""
    found = tiling.find(place.host_index)
    assert found
    number, down, across = found
    dot = tag("i", class_="tile-dot", style=f"top:{down:.1%};left:{across:.1%}")
    corner, note = list(tiling.tiles[0].first.host_index), "Click to pick another element"
    if any(corner):
        note = f"These tiles lie further on, from element {corner}. {note}"
    body = _tensor(tiling, "element", number, dot, numbered=not any(corner))
    return tag("div", body, tag("small", note), class_="tile-picker")


def _tensor(
    tiling: Tiling, pick: str, chosen: int | None, dot: Html | None = None, numbered: bool = True
) -> Html:
    """`pick` names what a click chooses. The chosen tile holds `dot`, or else stands out."""

    def tracks(side: Side) -> str:
        return " ".join(f"minmax(1.5rem,{len(part)}fr)" for part in side.shown)

    cells = (
        tag(
            "div",
            tag("span", number + 1 if numbered else ""),
            dot if dot and number == chosen else "",
            class_="tile-chosen" if number == chosen and not dot else None,
            data_pick=pick,
            data_value=number,
            style=f"--c:{tile_colour(number)}",
        )
        for number in range(len(tiling.tiles))
    )
    height, width = (
        side.shown[-1].stop - side.shown[0].start for side in (tiling.down, tiling.across)
    )
    shape = f"aspect-ratio:{min(3, max(0.5, width / height)):.3f}"
    grid = f"grid-template:{tracks(tiling.down)}/{tracks(tiling.across)}"
    return tag("div", tag("div", *cells, class_="tile-tensor", style=f"{grid};{shape}"))


def _memory(stretch: Stretch, chosen: int, lines: int, labels: Sequence[Html]) -> Html:
    """An image, as there can be far too many runs to draw as boxes."""
    # Where slots share a pixel the chosen tile wins, so that even a run of one stays in sight.
    slots = stretch.owners.repeat(max(1, _PIXELS // stretch.owners.shape[1]), axis=1)
    slots = slots.reshape(len(slots), _PIXELS, -1)
    owners = np.where((slots == chosen).any(axis=2), chosen, slots[..., 0])
    stripe = np.arange(_PIXELS) % 2 == 1
    marks = np.where((owners == tiles.PADDING) & stripe, tiles.PAST_THE_END, owners)
    numbers = range(tiles.MOST_TILES_A_SIDE**2)
    colours = [palette.NEUTRAL] * 3 + [tile_colour(number) for number in numbers]
    opacity = [0, _FAINT, _FADED] + [_CHOSEN if number == chosen else _FADED for number in numbers]

    pixels = (marks - tiles.PAST_THE_END).astype(np.uint8)
    picture = tag(
        "img",
        src=indexed_png(pixels, np.array([*map(rgb, colours)]), opacity),
        alt=f"Memory as {counted(len(owners), 'line')}, coloured by tile",
        style=f"--lines:{len(owners)};height:{len(owners) / lines:.2%}",
    )
    return tag("div", picture, *labels, class_="tile-memory", style=f"max-height:{lines * 2}rem")


def _tile_labels(tiling: Tiling, stretch: Stretch, lines: int) -> list[Html]:
    """Each tile's number, in the middle of the lines that it fills."""
    labels = []
    for number in range(len(tiling.tiles)):
        filled = np.flatnonzero((stretch.owners == number).any(axis=1))
        if filled.size > 2:
            labels.append(tag("span", number + 1, style=f"top:{(filled.mean() + 0.5) / lines:.1%}"))
    return labels


def _extent(stretch: Stretch) -> str:
    if stretch.stop - stretch.start == stretch.size:
        return f"{counted(stretch.size, 'slot')}, {stretch.owners.shape[1]:,} to a line"
    return f"Slots {stretch.start:,} to {stretch.stop - 1:,} of {stretch.size:,}"


def tile_rows(tiling: Tiling) -> Iterator[Sequence[object]]:
    yield "tile", "first element", "host offset", "row-major loads", "device offset", "tiled loads"
    for number, tile in enumerate(tiling.tiles, 1):
        first = tile.first
        on_host = first.host_offset, tile.host_loads
        yield number, list(first.host_index), *on_host, first.device_offset, tile.device_loads


def code(lines: Sequence[str]) -> Html:
    """Lines that scroll sideways, since wrapping would hide how they line up."""
    return scrolling(tag("div", "\n".join(lines), class_="pl-formula tile-code"))


def dimension_names(layout: StickLayout) -> list[str]:
    """What each device dimension counts."""
    names = [f"dim {dim}" for dim in layout.host_dims]
    of = "" if layout.host_dims[-1] == NO_HOST_DIMENSION else f" of {names[-1]}"
    names[layout.stick_axis], names[-1] = f"stick{of}", "place in stick"
    return names


def row_of_sticks(layout: StickLayout) -> Html:
    count = layout.device_size[layout.stick_axis]
    last = _stick(count - 1, layout.last_stick_elements, layout.stick_elements)
    full = [
        _stick(number, layout.stick_elements, layout.stick_elements)
        for number in range(min(count, _MOST_STICKS_DRAWN) - 1)
    ]
    gap = [tag("div", "…", class_="tile-gap")] * (count > _MOST_STICKS_DRAWN)
    return tag("div", *full, *gap, last, class_="tile-sticks")


def _stick(number: int, values: int, room: int) -> Html:
    bar = tag("div", tag("i", style=f"width:{values / room:.1%}"))
    return tag("div", tag("small", f"stick {number:,}"), bar, tag("small", f"{values} of {room}"))
