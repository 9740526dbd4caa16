import json

import ml_dtypes
import numpy as np
import pytest

import numerics as nm
from tests.helpers import assert_same, floats_from_hex, vectors

F32 = np.float32


def slow_nvfp4(row):
    """torchao's recipe, one value at a time, with ml_dtypes' casts."""
    tensor_scale = np.abs(row).max() / F32(2688)
    for start in range(0, row.size, 16):
        block = row[start : start + 16]
        wanted = np.clip(np.abs(block).max() / F32(6) / tensor_scale, 2.0**-6, 448)
        scale = F32(ml_dtypes.float8_e4m3fn(wanted))
        for value in block:
            element = ml_dtypes.float4_e2m1fn(value * (F32(1) / tensor_scale / scale))
            yield F32(element) * (tensor_scale * scale)


def test_matches_the_outside_vectors():
    cases = json.loads(vectors("nvfp4_vectors.json").read_text())["agreed"]
    assert cases
    for case in cases:
        encoded = nm.nvfp4_encode(floats_from_hex(case["input"]).reshape(case["shape"]))
        assert encoded.tensor_scale == floats_from_hex([case["tensor_scale"]])[0]
        assert encoded.scales.ravel().tolist() == case["block_scale_bytes"]
        assert encoded.codes.ravel().tolist() == case["codes"]
        assert encoded.packed().tobytes().hex() == case["packed"]
        assert_same(encoded.decode().ravel(), floats_from_hex(case["decoded"]))


@pytest.mark.parametrize("dtype", [F32, np.float64, ml_dtypes.bfloat16])
@pytest.mark.parametrize("size", [1e-25, 1, 1e30])
def test_matches_the_recipe_on_any_axis_with_a_ragged_end(dtype, size):
    rng = np.random.default_rng(0)
    row = (size * rng.normal(size=200) * 10 ** rng.uniform(-7, 0, 13).repeat(16)[:200]).astype(
        dtype
    )
    expected = list(slow_nvfp4(row.astype(F32)))
    assert_same(nm.nvfp4_encode(row).decode(), expected)
    columns = np.stack([row, -row]).T
    assert_same(nm.nvfp4_encode(columns, axis=0).decode()[:, 0], expected)


def test_zeros_scalars_and_empty_input():
    assert_same(nm.nvfp4_encode(np.zeros((2, 20))).decode(), np.zeros((2, 20)))
    assert nm.nvfp4_encode(2688).decode().tolist() == [2688]
    for shape in [(0,), (0, 16), (3, 0)]:
        assert nm.nvfp4_encode(np.zeros(shape)).decode().shape == shape


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_value_spoils_only_its_block(bad):
    x = np.linspace(1, 2, 32, dtype=F32)
    clean, x[3] = nm.nvfp4_encode(x).decode(), bad
    assert_same(nm.nvfp4_encode(x).decode(), [*[np.nan] * 16, *clean[16:]])


@pytest.mark.parametrize("largest", [np.finfo(F32).max, 1e-33, 1e-36, 1e-37])
def test_the_ends_of_float32_stay_close(largest):
    x = F32([1, -0.5, 0]) * F32(largest)
    np.testing.assert_allclose(nm.nvfp4_encode(x).decode(), x, rtol=0.2)
