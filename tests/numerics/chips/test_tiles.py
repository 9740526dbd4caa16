import json
import math

import numpy as np
import pytest

from numerics.chips import tiles
from numerics.chips.sticks import stick_layout
from numerics.chips.systolic import run_systolic
from numerics.chips.work_division import divide_work, loop_sizes
from numerics.reading.parse_shape import parse_integers
from tests.helpers import vectors

LAYOUTS = [
    stick_layout((64, 192)),
    stick_layout((130, 100), "fp32"),
    stick_layout((70, 130), "int8", (1, 0)),
    stick_layout((100, 64)),
    stick_layout((5, 10, 200)),
    stick_layout((3, 70, 4), "fp16", (2, 0, 1)),
    stick_layout((70, 2), "fp16", (0, 1, -1)),
    stick_layout(1000),
    stick_layout(()),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_memory_pictures_and_loads_agree_with_a_real_array(layout):
    tiling, painted = tiles.tile_up(layout), np.full(layout.shape, tiles.ELSEWHERE)
    for number, tile in enumerate(tiling.tiles):
        box = {tiling.down.dim: tile.rows, tiling.across.dim: tile.columns}
        painted[np.ix_(*(box.get(dim, [0]) for dim in range(painted.ndim)))] = number
    device = layout.to_device(painted - tiles.PADDING) + tiles.PADDING
    for number, tile in enumerate(tiling.tiles):
        for read, memory in ((tiles.host_memory, painted), (tiles.device_memory, device)):
            part = read(tiling, tile)
            shown = part.owners[part.owners != tiles.PAST_THE_END]
            np.testing.assert_array_equal(shown, memory.ravel()[part.start : part.stop])
        offsets = np.flatnonzero(painted == number)
        sticks = np.unique(np.flatnonzero(device == number) // layout.stick_elements)
        assert tile.host_loads == 1 + np.count_nonzero(np.diff(offsets) > 1)
        assert tile.device_loads == 1 + np.count_nonzero(np.diff(sticks) > 1)


def test_sixty_four_loads_against_one():
    found = tiles.tile_up(stick_layout((64, 192))).tiles
    assert [(tile.host_loads, tile.device_loads) for tile in found] == [(64, 1)] * 3


def test_a_huge_tensor_is_drawn_from_the_chosen_tile_on():
    tiling = tiles.tile_up(stick_layout((64 * 10**9,) * 6))
    assert tiling.count == 64**4 * 10**54
    for read in (tiles.host_memory, tiles.device_memory):
        assert 15 in read(tiling, tiling.tiles[15]).owners[0]


@pytest.mark.parametrize(("rows", "depth", "columns"), [(8, 8, 8), (3, 5, 2), (1, 1, 1)])
def test_each_systolic_cell_holds_a_partial_dot_product(rows, depth, columns):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-9, 9, (rows, depth)), rng.integers(-9, 9, (depth, columns))
    ticks = run_systolic(a, b)
    for clock, tick in enumerate(ticks):
        for i, j in np.ndindex(rows, columns):
            done = max(0, clock - i - j)
            assert tick.sums[i, j] == a[i, :done] @ b[:done, j]
    np.testing.assert_array_equal(ticks[-1].sums, a @ b)
    assert ticks[-1].finished.all() and not ticks[-2].finished.all()
    assert sum(tick.busy.sum() for tick in ticks) == rows * depth * columns


def test_mismatched_matrices_are_refused():
    with pytest.raises(ValueError, match="cannot be multiplied"):
        run_systolic(np.ones((2, 3)), np.ones((2, 3)))


def test_matches_the_upstream_work_divisions():
    for case in json.loads(vectors("spyre_layouts.json").read_text())["work_division"]:
        found = divide_work(case["sizes"], case["reduction_dims"], case["cores"], case["committed"])
        assert (found.splits, found.cores_used) == (case["splits"], case["cores_used"])


@pytest.mark.parametrize(
    ("shape", "reductions", "splits"),
    [
        ((50, 200), (), [25, 1]),
        ((37, 200), (), [1, 4]),
        ((5, 10, 200), (), [1, 10, 2]),
        ((4, 4096), (), [1, 32]),
        ((4, 4096), ["sticks"], [4, 8]),
    ],
)
def test_cores_share_all_the_work_equally(shape, reductions, splits):
    division = divide_work(loop_sizes(stick_layout(shape)), reductions)
    assert list(division.splits.values()) == splits
    done = np.zeros(list(division.sizes.values()))
    for share in division.shares():
        done[np.ix_(*share.values())] += 1
        assert math.prod(map(len, share.values())) == division.work_per_core
    assert (done == 1).all()


def test_work_needs_a_core():
    with pytest.raises(ValueError, match="a core"):
        divide_work({"rows": 4}, cores=0)


@pytest.mark.parametrize(
    "text", ["5,10,200", "(5, 10, 200,)", "5 × 10x200", " 5 10  200", "torch.Size([5, 10, 200])"]
)
def test_shapes_as_people_type_them(text):
    assert parse_integers(text) == (5, 10, 200)


@pytest.mark.parametrize("text", ["4,096", "16,384 x 64", "1 024", "2.5", "1,,2", "2¹⁰", "9" * 13])
def test_unclear_shapes_are_refused(text):
    with pytest.raises(ValueError, match=r"separators|whole|in full|at most"):
        parse_integers(text)


@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((70, 130), None),
        ((70, 130), (1, 0)),
        ((5, 3, 70), None),
        ((100,), None),
        ((3, 4), (0, 1, -1)),
    ],
)
def test_an_element_is_found_where_it_was_picked(shape, order):
    tiling = tiles.tile_up(stick_layout(shape, "fp16", order))
    found = {index: place for index in np.ndindex(shape) if (place := tiling.find(index))}
    assert len(found) == sum(len(tile.rows) * len(tile.columns) for tile in tiling.tiles)
    assert all(tiling.element_at(*place) == index for index, place in found.items())
    assert tiling.element_at(0, -0.1, 1.1) == tiling.element_at(0, 0, 0.999)
