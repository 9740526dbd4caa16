import ml_dtypes
import numpy as np
import pytest

from numerics.scaling.schemes import SCHEMES, Scheme
from tests.helpers import assert_same

every_scheme = pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
X = np.random.default_rng(0).standard_t(2, (3, 300)).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [("FP8 per tensor", 3, 300), ("FP8 per row", 1, 300), ("FP8 per 128", 1, 128)],
)
def test_float32_scales_match_a_loop_over_their_groups(name, rows, columns):
    expected = np.empty_like(X)
    for top in range(0, 3, rows):
        for left in range(0, 300, columns):
            group = np.s_[top : top + rows, left : left + columns]
            scale = np.abs(X[group]).max() / np.float32(448)
            expected[group] = (X[group] / scale).astype(ml_dtypes.float8_e4m3fn).astype(
                "f4"
            ) * scale
    assert_same(SCHEMES[name].quantize(X), expected)


@every_scheme
def test_any_input(scheme):
    assert_same(scheme.quantize(X.T, axis=0).T, scheme.quantize(X))
    narrow = X.astype(ml_dtypes.bfloat16)
    assert_same(scheme.quantize(narrow), scheme.quantize(narrow.astype(np.float32)))
    assert scheme.quantize([3, -6, 0]).tolist() == pytest.approx(
        [3, -6, 0], rel=0.05 if scheme.is_float else 0.12
    )
    assert scheme.quantize(3).shape == ()
    assert_same(scheme.quantize(np.zeros((2, 3), np.float32)), np.zeros((2, 3)))
    for shape in [(0,), (0, 4), (4, 0)]:
        assert scheme.quantize(np.zeros(shape)).shape == shape
    for bad in (np.nan, np.inf):
        assert not np.isfinite(scheme.quantize(np.float32([bad, 1]))[0])
        assert not np.isfinite(scheme.quantize([bad, 1.0])[0])


@pytest.mark.parametrize("name", [name for name in SCHEMES if type(SCHEMES[name]) is not Scheme])
def test_the_largest_float32_stays_finite(name):
    assert np.isfinite(SCHEMES[name].quantize(np.float32([np.finfo("f4").max, 1]))).all()


def test_bits_count_elements_and_scales():
    expected = {
        "BF16": 900 * 16,
        "FP8 per tensor": 900 * 8 + 32,
        "FP8 per row": 900 * 8 + 3 * 32,
        "FP8 per 128": 900 * 8 + 3 * 3 * 32,
        "MXFP6": 900 * 6 + 3 * 10 * 8,
        "NVFP4": 900 * 4 + 3 * 19 * 8 + 32,
    }
    assert {name: SCHEMES[name].bits(X.shape) for name in expected} == expected
