import json
import math

import ml_dtypes
import numpy as np
import pytest

import numerics as nm
from numerics.chips.sticks import stick_layout
from tests.helpers import vectors

DTYPES = {32: "fp32", 64: "fp16", 128: "int8"}


def random_layout(seed):
    rng = np.random.default_rng(seed)
    rank = seed % 7
    shape, order = rng.integers(1, 4, rank), rng.permutation(rank).tolist()
    if seed % 5 == 0:
        order.append(-1)
    elif rank:
        shape[order[-1]] = rng.choice([1, 5, 32, 64, 65, 128, 200])
    return stick_layout(shape, DTYPES[rng.choice(list(DTYPES))], order)


def test_matches_the_upstream_layouts():
    cases = json.loads(vectors("spyre_layouts.json").read_text())
    for case in cases["layouts"]:
        layout = stick_layout(
            case["host_size"],
            DTYPES[case["elems_per_stick"]],
            case["dim_order"],
            host_stride=case["host_stride"],
        )
        for field in ("device_size", "stride_map", "device_stride"):
            assert list(getattr(layout, field)) == case[field], case
        assert layout.device_bytes == case["device_bytes"]
        assert layout.padding_elements == case["padding_elements"]
        for probe in case["probes"]:
            place = layout.locate(probe["host_index"])
            assert list(place.device_coordinates) == probe["device_coords"]
            assert place.host_offset == probe["host_offset"]
            assert place.device_offset == probe["device_offset"]
    for case in cases["dma"]:
        layout = stick_layout(case["host_size"])
        assert list(layout.device_size) == case["loop_ranges"]
        assert list(layout.device_stride) == case["device_strides"]
        assert list(layout.stride_map) == case["host_strides"]


def test_the_talks_tensor():
    layout = nm.stick_layout((5, 10, 200), dtype="fp16", dim_order=None)
    assert (layout.device_size, layout.stride_map) == ((10, 4, 5, 64), (200, 64, 2000, 1))
    assert (layout.device_bytes, layout.wasted_bytes) == (25_600, 5_600)
    place = layout.locate((3, -3, 76))
    assert (place.host_offset, place.device_offset) == (7476, 9484)
    assert place.device_coordinates == (7, 1, 3, 12)


@pytest.mark.parametrize("seed", range(140))
def test_round_trips_and_the_stride_map_finds_every_element(seed):
    layout = random_layout(seed)
    x = np.arange(1, math.prod(layout.shape) + 1).reshape(layout.shape)
    device = layout.to_device(x)
    np.testing.assert_array_equal(layout.to_host(device), x, strict=True)
    np.testing.assert_array_equal(layout.to_host(device.ravel()), x, strict=True)
    assert np.count_nonzero(device == 0) == layout.padding_elements
    np.testing.assert_array_equal(np.argwhere(device) @ layout.stride_map, device[device > 0] - 1)
    index = tuple(np.random.default_rng(seed).integers(0, size) for size in layout.shape)
    assert device.ravel()[layout.locate(index).device_offset] == x[index]


def test_every_bit_survives_from_any_stride():
    bits = np.random.default_rng(0).integers(0, 2**16, (300, 14), np.uint16)
    x = bits.view(ml_dtypes.bfloat16)[::-2].T
    layout = stick_layout(x.shape, x.dtype)
    assert layout.to_host(layout.to_device(x)).tobytes() == x.tobytes()


def test_a_huge_shape_is_only_a_formula():
    layout = stick_layout(np.full(6, 10**6))
    assert layout.device_bytes == 2 * 10**36
    assert layout.locate([-1] * 6).device_offset == 10**36 - 1


@pytest.mark.parametrize(
    ("dtype", "elements"),
    [
        ("FP32", 32),
        (np.float16, 64),
        ("torch.bfloat16", 64),
        (bool, 64),
        ("int64", 32),
        ("fp8", 128),
    ],
)
def test_types_by_any_name(dtype, elements):
    assert stick_layout(7, dtype).device_size == (1, elements)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: stick_layout((1,) * 7), "up to 6"),
        (lambda: stick_layout((3, 0)), "at least 1"),
        (lambda: stick_layout((2.5, 3)), "whole numbers"),
        (lambda: stick_layout((2, 3), dim_order=(0, 0)), "once"),
        (lambda: stick_layout((2, 3), dim_order=(0, -1)), "once"),
        (lambda: stick_layout((2, 3), "fp64"), "no type"),
        (lambda: stick_layout((2, 3), host_stride=(1,)), "2 strides"),
        (lambda: stick_layout((2, 3)).locate((2, 0)), "no element"),
        (lambda: stick_layout((2, 3)).to_device(np.ones((3, 2))), "is for shape"),
        (lambda: stick_layout((2, 3)).to_host(np.ones(6)), "device buffer"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
