import itertools
import json
import math
import re

import numpy as np
import pytest

from numerics.chips.stick_views import Loop, add_on_device, align, device_coordinates
from numerics.chips.sticks import stick_layout
from numerics.experiments.stick_round_trips import device_sum, round_trip, row_starts
from tests.helpers import vectors


def upstream(section):
    return json.loads(vectors("spyre_layouts.json").read_text())[section]


def as_python(expression):
    expression = re.sub(r"floor\((\w+)/(\d+)\)", r"\1 // \2", expression)
    expression = re.sub(r"(\d+)\*(\w+)", r"\2 * \1", expression)
    return re.sub(r"Mod\((\w+), (\d+)\)", r"\1 % \2", expression)


def test_matches_the_upstream_coordinates():
    for case in upstream("coordinates"):
        names = [f"p{n}" for n in range(len(case["var_ranges"]))]
        loops = list(map(Loop, names, case["var_ranges"], case["coefficients"]))
        found = device_coordinates(case["device_size"], case["stride_map"], loops, case["offset"])
        assert list(map(str, found)) == list(map(as_python, case["expressions"]))
        for sample in case["samples"]:
            variables = dict(zip(names, sample["vars"], strict=True))
            assert [coordinate.at(variables) for coordinate in found] == sample["device_coords"]


def test_matches_the_upstream_alignments():
    for case in upstream("alignment"):
        found = align(case["host_sizes"], case["viewed_as"])
        theirs = [name for parts in case["split_inner_to_outer"].values() for name in parts[::-1]]
        names = dict(zip((loop.name for loop in found.split_loops), theirs, strict=True))
        assert {names[loop.name]: loop.size for loop in found.split_loops} == case["new_ranges"]
        for access, tensor in zip(found.after, case["tensors"], strict=True):
            assert list(access.size) == tensor["size"]
            words = (str(coordinate).partition(" ") for coordinate in access.coordinates)
            renamed = [names[name] + space + rest for name, space, rest in words]
            assert renamed == list(map(as_python, tensor["coordinates"]))


def test_the_talks_example():
    found = align([(5, 10, 200), (50, 200)], (50, 200))
    assert list(map(str, found.before[0].coordinates)) == ["p % 10", "s // 64", "p // 10", "s % 64"]
    assert [(loop.name, loop.size) for loop in found.splits["p"]] == [("p1", 5), ("p0", 10)]
    assert [access.size for access in found.after] == [(10, 4, 5, 64), (4, 5, 10, 64)]
    assert device_sum(found).matches == 10_000
    assert [starts[:2] for starts in row_starts(found)] == [[0, 1280], [0, 64]]


def random_shape(rng, factors):
    """The factors in any order, gathered into up to four dimensions."""
    groups = np.array_split(rng.permutation(factors), np.sort(rng.integers(0, 5, rng.integers(4))))
    return [int(math.prod(group)) for group in groups]


def every_step(loops):
    grid = np.indices([loop.size for loop in loops]).reshape(len(loops), -1)
    offsets = np.array([loop.stride for loop in loops]) @ grid
    return {loop.name: steps for loop, steps in zip(loops, grid, strict=True)} | {"i": offsets}


@pytest.mark.parametrize("seed", range(30))
def test_coordinates_read_the_right_element_before_and_after_the_split(seed):
    rng, aligned = np.random.default_rng(seed), 0
    for _ in range(30):
        factors, row = rng.choice([2, 2, 3, 4], 3).tolist(), int(rng.choice([1, 7, 32, 64, 100]))
        shapes = [random_shape(rng, factors) for _ in range(3)]
        shapes = [[*s, row] if rng.random() < 0.8 else [*s[:-1], s[-1] * row] for s in shapes]
        found = align(shapes[:2], shapes[2])
        stages = [(found.loops, found.before)]
        if not found.obstacle:
            stages.append((found.split_loops, found.after))
            assert all(len(c.terms) <= 1 for side in found.after for c in side.coordinates)
            assert device_sum(found).matches == math.prod(shapes[0])
            aligned += 1
        for loops, accesses in stages:
            variables = every_step(loops)
            assert variables["i"].tolist() == list(range(math.prod(shapes[0])))
            for layout, access in zip(found.layouts, accesses, strict=True):
                buffer = layout.to_device(variables["i"].reshape(layout.shape) + 1)
                place = tuple(eval(str(c), {}, variables) for c in access.coordinates)
                assert (buffer.reshape(access.size)[place] == variables["i"] + 1).all(), shapes
    assert aligned


def test_a_split_exists_exactly_when_one_inner_size_divides_the_other():
    for first, second in itertools.product([2, 3, 4, 6, 8, 12], repeat=2):
        found = align([(24 // first, first, 100), (24 // second, second, 100)], (24, 100))
        assert (found.obstacle is None) == (math.gcd(first, second) == min(first, second))


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ([(2, 3, 128), (3, 2, 128)], "every 256 .* every 384"),
        ([(50, 200), (100, 100)], "100 and 200"),
    ],
)
def test_says_why_a_copy_is_needed(shapes, cause):
    found = align(shapes, shapes[1])
    with pytest.raises(ValueError, match=cause):
        add_on_device(found, np.zeros(1), np.zeros(1))


def test_a_view_keeps_the_number_of_elements():
    with pytest.raises(ValueError, match="number of elements"):
        align([(5, 10), (50,)], (7, 7))


def test_huge_tensors_align_but_are_not_run():
    found = align([(10**6, 10**6, 200), (10**12, 200)], (10**12, 200))
    assert [loop.size for loop in found.split_loops] == [10**6, 10**6, 200]
    assert device_sum(found) is None
    assert round_trip(found.layouts[0]) is None
    assert round_trip(stick_layout((3, 70))).matches == 210
