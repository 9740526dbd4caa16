import math

import numpy as np
import pytest

from numerics.chips.stick_views import align
from numerics.chips.sticks import stick_layout
from tests.helpers import open_page, page_text, presets, rerun
from ui.lessons.tiled_layouts import loop_text

COMPILER = {"tile_tab": "A view, compiled"}


@pytest.mark.parametrize(
    ("preset", "said"),
    [
        ("64 loads against 1", "takes 64 loads from row-major memory and 1 from tiled"),
        ("One column too many", "Tile 3, of 64 × 1 elements"),
        ("Sticks down the columns", "No padding"),
        ("Three dimensions", "Padding wastes 5.6 kB"),
        ("A huge tensor", "16 of 1,000,000 tiles"),
    ],
)
def test_each_preset_makes_its_point(preset, said):
    app = open_page("tiled_layouts", tile_shape="3, 3", tile_element="1, 1")
    presets(app, "tiled_layouts")[preset].click()
    assert said in page_text(rerun(app))


@pytest.mark.parametrize(
    ("query", "said"),
    [
        (
            {"tile_shape": "5x10x200", "tile_element": "3, 7, 76"},
            "7,476 on the host. On the device it has coordinates (7, 1, 3, 12) and offset 9,484",
        ),
        ({"tile_element": "128, 0"}, "has no element"),
        (COMPILER | {"tile_shape": "?"}, "one offset"),
        ({"tile_shape": "64, 64", "tile": 9}, "Tile 1, of 64 × 64"),
        ({"dim_order": "0, 0"}, "must name each"),
        ({"tile_shape": "()", "tile_tab": "Sticks and padding"}, "1 of 1 element came back"),
        ({"tile_shape": "999999999999," * 6, "tile_tab": "Sticks and padding"}, "by formula"),
        ({"tile_shape": "999999999999," * 6, "tile_tab": "32 cores"}, "27 of 32 cores"),
        ({"tile_shape": "50, 200", "tile_tab": "32 cores"}, "25 of 32 cores busy, with 8 sticks"),
        ({"tile_tab": "Systolic array", "tick": 22}, "they equal NumPy's"),
        (COMPILER | {"view_step": "Device"}, "x[p % 10, s // 64, p // 10, s % 64]"),
        (COMPILER | {"view_step": "Split"}, "the loop of 50 becomes 5 × 10"),
        (COMPILER | {"view_step": "Run", "view_y": "10, 5, 200"}, "10,000 of 10,000 elements"),
        (COMPILER | {"view_step": "Run", "view_y": "2, 25, 200"}, "a copy is needed"),
        (COMPILER | {"view_y": "7"}, "keeps the number of elements"),
    ],
)
def test_the_page_says_what_happened(query, said):
    assert said in page_text(open_page("tiled_layouts", **query))


def test_a_smaller_shape_keeps_the_nearest_tile():
    app = open_page("tiled_layouts", tile=6)
    app.text_input(key="tile_shape").set_value("64, 192")
    assert "Tile 3, of" in page_text(rerun(app))


@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((2, 3, 70), None),
        ((64, 3), (1, 0)),
        ((5, 1), None),
        ((2, 1) * 3, (*range(6), -1)),
        ((), None),
    ],
)
def test_the_copy_loops_run_as_shown(shape, order):
    layout, host = stick_layout(shape, "fp16", order), np.arange(math.prod(shape)) + 1
    device = np.zeros(math.prod(layout.device_size), int)
    exec("\n".join(loop_text.copy_loops(layout)), {"host": host, "device": device})
    np.testing.assert_array_equal(device, layout.to_device(host.reshape(shape)).ravel())


@pytest.mark.parametrize(
    "shapes", [((5, 10, 200), (50, 200), (50, 200)), ((2, 3, 100), (4, 150), (3, 200))]
)
def test_the_compiled_loops_run_as_shown(shapes):
    found = align(shapes[:2], shapes[2])
    x, y = np.random.default_rng(0).random((2, math.prod(shapes[2])))
    stages = [(found.loops, found.before), (found.split_loops, found.after)]
    for loops, accesses in stages[: 1 if found.obstacle else 2]:
        buffers = {
            name: layout.to_device(values.reshape(layout.shape)).reshape(access.size)
            for name, values, layout, access in zip(
                "xy", (x, y), found.layouts, accesses, strict=True
            )
        }
        out = np.zeros_like(buffers["y"])
        exec("\n".join(loop_text.device_loops(loops, accesses)), buffers | {"out": out})
        np.testing.assert_array_equal(found.layouts[1].to_host(out.ravel()).ravel(), x + y)
