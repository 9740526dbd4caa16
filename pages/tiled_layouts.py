"""A chip that works on tiles stores each tile in one piece, so that one load fetches it."""

from functools import partial

import streamlit as st

from numerics.chips import tiles
from numerics.chips.sticks import StickLayout, stick_layout
from numerics.reading.parse_shape import parse_integers
from ui import clicks, controls, shell, stage
from ui.lessons.tiled_layouts import scene, tabs, view_compiler
from ui.shell import Preset

TYPES = {"FP32": "fp32", "FP16": "fp16", "BF16": "bf16", "INT8": "int8"}
PRESETS = (
    Preset(
        "64 loads against 1",
        "Row-major order scatters a tile among its neighbours' rows. Tiled order keeps it whole.",
        {},
    ),
    Preset(
        "One column too many",
        "129 columns need a third stick in every row, and it holds a single value.",
        {"tile_shape": "128, 129", "tile": 3},
    ),
    Preset(
        "Sticks down the columns",
        "With the order reversed the sticks run down dimension 0, and the padding is gone.",
        {"tile_shape": "128, 129", "dim_order": "1, 0"},
    ),
    Preset(
        "Three dimensions",
        "A tile spans the first and last dimensions. Here its five rows lie 2,000 elements apart.",
        {"tile_shape": "5, 10, 200"},
    ),
    Preset(
        "A huge tensor",
        "Layouts are formulas, so nothing is allocated. Only a corner is drawn.",
        {"tile_shape": "1000000, 4096"},
    ),
)


@st.fragment
def lesson() -> None:
    main_controls, picture = controls.row("tiled_layouts"), shell.main_picture()
    presets = st.container()
    with main_controls:
        shape = controls.text("Shape", "tile_shape", "128, 192", read_shape)
        dtype = controls.choice("Type", "tile_type", TYPES, "FP16")
    with shell.more_settings("tiled_layouts"):
        layout = controls.text(
            "Order of dimensions",
            "dim_order",
            "",
            partial(read_order, shape, dtype),
            placeholder=", ".join(map(str, range(len(shape or ())))),
            help="The last one is cut into sticks. An extra -1 puts one value in each stick.",
        )
    tiling = st.session_state["_tiling"] = scene.tiling_of(layout) if layout else None
    with main_controls:
        chosen = pick_tile(len(tiling.tiles) if tiling else tiles.MOST_TILES_A_SIDE**2)
    with picture:
        if layout:
            stage.show(
                "tiles", scene.one_tile, {"tile": "number"}, layout=layout, number=chosen + 1
            )
        elif shape:
            shell.finding(
                "The order of dimensions, under **More settings**, does not suit this shape."
            )
    with presets:
        shell.try_this("tiled_layouts", PRESETS, also_reset=("tile_type", "tile_element"))
    shell.article()
    # The tabs stay while a shape is being corrected, so that their settings are not lost.
    shell.deeper(
        "tile_tab",
        {
            "One element": partial(tabs.one_element, tiling, chosen),
            "Sticks and padding": partial(tabs.sticks_and_padding, layout),
            "A view, compiled": view_compiler.show,
            "Systolic array": tabs.systolic_array,
            "32 cores": partial(tabs.cores, layout),
        },
    )
    if tiling:
        show_code(tiling.layout, dtype, tiling.tiles[chosen])


def show_code(layout: StickLayout, dtype: str, tile: tiles.Tile) -> None:
    shell.in_your_code(
        f"""
        import numerics as nm

        layout = nm.stick_layout({layout.shape}, dtype="{dtype}", dim_order={layout.dim_order})
        print(layout.device_size)  # {layout.device_size}
        print(layout.stride_map)  # {layout.stride_map}
        print(layout.wasted_bytes)  # {layout.wasted_bytes}
        print(layout.locate({tile.first.host_index}).device_offset)  # {tile.first.device_offset}
        # layout.to_device(x) and layout.to_host(buffer) reorder a real array.
        """,
        "With Torch-Spyre, moving a tensor to the device lays it out in sticks.",
        """
        y = x.to("spyre")
        print(y.device_tensor_layout())  # device_size and stride_map
        """,
    )


def read_shape(text: str) -> tuple[int, ...]:
    if not text.strip():
        raise ValueError("Type a shape, such as 128, 192.")
    return stick_layout(parse_integers(text)).shape


def read_order(shape: tuple[int, ...] | None, dtype: str, text: str) -> StickLayout | None:
    return None if shape is None else stick_layout(shape, dtype, parse_integers(text) or None)


def pick_tile(count: int) -> int:
    last = max(2, count)  # a slider needs two stops
    if st.session_state.get("tile", 0) > last:  # the shape has just lost tiles
        controls.change({"tile": last})
    return min(count, controls.slider("Tile", "tile", 1, last, 2, disabled=count == 1)) - 1


def on_click(click: clicks.Click) -> None:
    state, number = st.session_state, int(click.value)
    tiling: tiles.Tiling | None = state.get("_nearby" if click.pick == "element" else "_tiling")
    if tiling is None or number >= len(tiling.tiles):  # the picture was out of date
        return
    if tiling == state["_tiling"]:
        controls.change({"tile": number + 1})
    if click.pick == "element":
        index = tiling.element_at(number, click.down, click.across)
        controls.change({"tile_element": ", ".join(map(str, index))})


shell.open_page(
    "tiled_layouts",
    "A chip multiplies square tiles of a matrix, and memory is fastest in long unbroken runs.",
)
lesson()
clicks.listen(on_click)
shell.close_lesson(
    "tiled_layouts",
    takeaways=(
        "In row-major order a 64 × 64 tile of a wider matrix is 64 runs. Tiled, it is one.",
        "Rows are padded to whole sticks: in FP16, 65 columns cost as much as 128.",
        "The stride map turns device coordinates into a host offset with one dot product.",
        "A view is free on the host. On tiled memory it costs a split loop or, at worst, a copy.",
    ),
    sources={
        "Grove and Tardieu, Torch-Spyre: Compiling to a Multi-core Dataflow Accelerator (talk)": "",
        "Torch-Spyre, its guide to tensors and layouts": "https://github.com/torch-spyre/torch-spyre",
        "Torch-Spyre RFC 0047, Tiled Tensors": "https://github.com/torch-spyre/RFCs",
    },
)
