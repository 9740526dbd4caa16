"""The deeper sections of the tiled layouts lesson, apart from the compiler's."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import streamlit as st

from numerics.chips import work_division
from numerics.chips.sticks import STICK_BYTES, Place, StickLayout, dot
from numerics.chips.systolic import Tick, run_systolic
from numerics.chips.tiles import Tiling, tile_up
from numerics.core.arrays import Array
from numerics.experiments import stick_round_trips
from numerics.reading.parse_shape import parse_integers
from ui import controls, figures, markup, shell
from ui.lessons.tiled_layouts import dataflow_pictures, loop_text, pictures
from ui.lessons.tiled_layouts.scene import BY_FORMULA
from ui.number_text import byte_size, counted, percent

_ARRAY_SIDE = 8


def one_element(tiling: Tiling | None, chosen: int) -> None:
    shell.prose(
        "An index times the strides gives an offset in memory. The device cuts each row into "
        "sticks of 128 bytes, so it has its own coordinates and strides. One more list, the "
        "**stride map**, leads from its coordinates back to the host's offset."
    )
    suggested = tiling.tiles[chosen].middle if tiling else None

    def read(text: str) -> Place | None:
        return tiling.layout.locate(parse_integers(text)) if tiling and text.strip() else suggested

    with controls.row("one_element"):
        place = controls.text(
            "Host index",
            "tile_element",
            "",
            read,
            placeholder=suggested and f"{list(suggested.host_index)}, the middle of the tile",
        )
    if tiling is None or place is None:
        return
    layout, coordinates = tiling.layout, place.device_coordinates
    is_drawn = tiling.find(place.host_index)
    nearby = st.session_state["_nearby"] = tiling if is_drawn else tile_up(layout, place.host_index)
    header = ("Device dimension", "Size", "Coordinate", "Device stride", "Stride map")
    columns = (layout.device_size, coordinates, layout.device_stride, layout.stride_map)
    rows = list(zip(pictures.dimension_names(layout), *columns, strict=True))
    table = markup.table(
        header,
        ((name, *(f"{n:,}".replace("-", "−") for n in numbers)) for name, *numbers in rows),
    )
    figures.drawing(
        markup.tag("div", pictures.element_in_tensor(nearby, place), table, class_="tile-element"),
        "one_element",
        "The element's place in the tensor, its device coordinates, the strides and the stride map",
        lambda: [header, *rows],
        BY_FORMULA,
    )
    sums = (
        *_dot_product("index · host strides", place.host_index, layout.host_stride),
        *_dot_product("coordinates · stride map", coordinates, layout.stride_map),
        *_dot_product("coordinates · device strides", coordinates, layout.device_stride),
    )
    parts = (markup.tag("span", part) for part in sums)
    st.html(markup.tag("div", *parts, class_="pl-formula tile-sums"))
    shell.finding(
        f"Element {list(place.host_index)} is at offset **{place.host_offset:,}** on the host. On "
        f"the device it has coordinates {coordinates} and offset **{place.device_offset:,}**."
    )


def _dot_product(name: str, places: Sequence[int], strides: Sequence[int]) -> tuple[str, str]:
    terms = " + ".join(f"{p}×{stride}" for p, stride in zip(places, strides, strict=True))
    return name, f"= {terms.replace('-', '−') or 0} = {dot(places, strides):,}"


def sticks_and_padding(layout: StickLayout | None) -> None:
    if layout is None:
        return
    shell.prose(
        f"Spyre moves memory in sticks of {STICK_BYTES} bytes, here {layout.stick_elements} "
        "elements each. The last dimension in the order is cut into sticks, and its last stick is "
        "filled up with padding. Sticks follow each other along the first dimension in the order."
    )
    figures.drawing(
        pictures.row_of_sticks(layout),
        "row_of_sticks",
        "One row of the tensor, cut into sticks",
        lambda: [
            ("device dimension", "size", "stride map"),
            *zip(
                pictures.dimension_names(layout), layout.device_size, layout.stride_map, strict=True
            ),
        ],
        f"{BY_FORMULA}. Striped: padding",
    )
    st.html(
        markup.stats(
            markup.stat("device_size", list(layout.device_size), colour="accent"),
            markup.stat("stride_map", list(layout.stride_map), colour="accent"),
            markup.stat(
                "On the device", byte_size(layout.device_bytes), f"{layout.device_bytes:,} bytes"
            ),
            markup.stat(
                "Wasted",
                byte_size(layout.wasted_bytes),
                f"{counted(layout.padding_elements, 'slot')}, {percent(layout.wasted_share)}",
            ),
        )
    )
    shell.prose("The copy to the device has one loop for each device dimension:")
    st.html(pictures.code(loop_text.copy_loops(layout)))
    if trial := stick_round_trips.round_trip(layout):
        shell.finding(
            f"A real array of this shape went to device order and back, and **{trial.matches:,} of "
            f"{counted(trial.expected.size, 'element')}** came back unchanged."
        )
    else:
        shell.finding(
            f"This tensor takes more than {stick_round_trips.MOST_SLOTS:,} slots, so all of this "
            "is **computed by formula**. Choose a smaller shape to send a real array there and "
            "back."
        )


@lru_cache(32)
def _systolic_run(seed: int) -> tuple[Array, Array, list[Tick]]:
    a, b = np.random.default_rng(seed).integers(-4, 6, (2, _ARRAY_SIDE, _ARRAY_SIDE))
    return a, b, run_systolic(a, b)


def systolic_array() -> None:
    shell.prose(
        "This is what the tiles feed. In a systolic array each cell multiplies the two numbers "
        "that reach it, adds the product to its sum, and passes them on. Each row and column "
        "starts one tick after the last, so that the right pairs meet."
    )
    with controls.row("systolic"):
        clock = controls.slider("Tick", "tick", 0, 3 * _ARRAY_SIDE - 2, 11)
        a, b, ticks = _systolic_run(controls.seed("systolic_seed"))
    tick = ticks[clock]
    figures.drawing(
        dataflow_pictures.systolic(a, b, tick),
        "systolic_array",
        f"An 8 by 8 systolic array after {counted(clock, 'tick')}",
        lambda: dataflow_pictures.systolic_rows(tick),
        "**Simulated**: a textbook array of Spyre's size. Spyre's cells take 16 bytes at once.",
    )
    busy, finished = int(tick.busy.sum()), int(tick.finished.sum())
    if tick.finished.all():
        shell.finding(
            f"After **{clock} ticks** all {finished} sums are complete, and they "
            f"{'equal' if np.array_equal(tick.sums, a @ b) else 'differ from'} NumPy's `A @ B`. "
            "Each number was read from memory once, and used eight times."
        )
    else:
        shell.finding(
            f"Tick {clock} keeps **{busy} of {tick.busy.size}** cells busy. Sums complete so far: "
            f"**{finished}**."
        )


def cores(layout: StickLayout | None) -> None:
    shell.prose(
        "Spyre has 32 cores, and every busy core gets the same amount of your tensor. The compiler "
        "takes the loops from longest to shortest, counting whole sticks, and cuts each by its "
        "largest divisor that fits the cores still free. A loop that is summed over goes last."
    )
    with controls.row("cores"):
        summed = controls.choice(
            "Operation", "core_work", {"Elementwise": (), "Sum each row": ("sticks",)}
        )
        allowed = controls.slider("Cores allowed", "cores", 1, work_division.CORES, 32)
    if layout is None:
        return
    division = work_division.divide_work(work_division.loop_sizes(layout), summed, allowed)
    figures.drawing(
        dataflow_pictures.cores(division),
        "cores",
        "The part of each loop that each core gets",
        lambda: dataflow_pictures.core_rows(division),
        "**Simulated** with the compiler's general rule. It has others for matrix products and "
        "for spans near 256 MiB.",
    )
    cuts = [
        f"{name} ({division.sizes[name]:,}) into {parts}"
        for name, parts in division.splits.items()
        if parts > 1
    ]
    how = f"Cutting {' and '.join(cuts)}" if cuts else "No loop can be cut evenly, which"
    shell.finding(
        f"{how} keeps **{division.cores_used} of {counted(allowed, 'core')}** busy, with "
        f"{counted(division.work_per_core, 'stick')} each."
    )
