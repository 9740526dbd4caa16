from fractions import Fraction
from statistics import NormalDist

import bitsandbytes.functional as bnb
import numpy as np
import pytest
import torch

import numerics as nm
from numerics.scaling import nf4
from numerics.scaling.schemes import SCHEMES, get_scheme
from tests.helpers import assert_same

X = (np.random.default_rng(0).standard_t(4, (24, 256)) + 0.3).astype(np.float32)


@pytest.mark.parametrize("bits", [2, 3, 4, 8])
@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize(("group", "length"), [(32, 32), ("row", 256), ("tensor", X.size)])
def test_torch_s_observer_and_fake_quantiser_agree(bits, symmetric, group, length):
    found, rows = nm.int_encode(X, bits, group, symmetric), torch.from_numpy(X).reshape(-1, length)
    top = 2 ** (bits - 1) - 1
    low, high = (-top, top) if symmetric else (0, 2**bits - 1)
    observer = torch.ao.quantization.PerChannelMinMaxObserver(
        dtype=torch.qint8 if symmetric else torch.quint8,
        qscheme=torch.per_channel_symmetric if symmetric else torch.per_channel_affine,
        quant_min=low,
        quant_max=high,
    )
    observer(rows)
    scales, zero_points = observer.calculate_qparams()
    np.testing.assert_allclose(found.scales.ravel(), scales, rtol=2e-7)
    assert_same(found.zero_points.ravel(), zero_points.numpy())
    ours = torch.from_numpy(found.scales.ravel())
    expected = torch.fake_quantize_per_channel_affine(rows, ours, zero_points.int(), 0, low, high)
    np.testing.assert_array_equal(found.decode(), expected.reshape(X.shape))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_any_axis_and_a_short_last_group_match_exact_fractions(axis):
    x = np.random.default_rng(1).integers(-40, 90, (7, 5, 9)).astype(float)
    found = nm.int_encode(x, 3, 4, axis=axis)
    lines = (
        np.moveaxis(a, axis, -1).reshape(-1, a.shape[axis])
        for a in (x, found.codes, found.scales, found.zero_points)
    )
    for values, codes, scales, zero_points in zip(*lines, strict=True):
        for at, (scale, zero_point) in enumerate(zip(scales, zero_points, strict=True)):
            group = values[4 * at : 4 * at + 4]
            low, high = min(0, *group), max(0, *group)
            assert scale == ((high - low) / 7 or np.finfo(float).tiny)
            assert abs(Fraction(-low) / Fraction(scale) - int(zero_point)) <= 0.5 + 1e-15
            for value, code in zip(group, codes[4 * at :], strict=False):
                wanted = min(max(Fraction(value) / Fraction(scale) + int(zero_point), 0), 7)
                assert abs(wanted - int(code)) <= 0.5 + 1e-15


def test_ties_go_to_even_and_clipping_stops_at_the_ends():
    x = [-21, -7.5, -1.5, 0, 1.5, 4.5, 7.5, 21]
    assert nm.int_encode(x, 4, "row", True).codes.tolist() == [-7, -2, 0, 0, 0, 2, 2, 7]
    clipped = nm.int_encode(x, 4, "row", True, clip=1 / 3)
    assert clipped.decode().tolist() == [-7, -7, -2, 0, 2, 4, 7, 7]


@pytest.mark.parametrize("encode", [nm.int_encode, nm.nf4_encode])
def test_zeros_extremes_and_broken_groups(encode):
    x = np.float32([[0, 0], [np.nan, 1], [np.inf, 1], [3.4e38, -3.4e38], [1e-45, 0], [5, 5]])
    decoded = encode(x, group=2).decode()
    assert decoded.dtype == np.float32
    assert np.isnan(decoded).all(axis=1).tolist() == [False, True, True, False, False, False]
    np.testing.assert_allclose(decoded[[0, 3, 4, 5]], x[[0, 3, 4, 5]], rtol=0.07, atol=1e-44)
    assert encode(np.zeros((0, 3))).decode().shape == (0, 3)
    assert encode(2.5).decode().tolist() == [2.5]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bits": 1}, "2 to 16"),
        ({"group": 0}, "at least 1"),
        ({"group": "col"}, "row"),
        ({"clip": 0}, "share"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        nm.int_encode(X, **options)


@pytest.mark.parametrize("group", [64, 128])
def test_nf4_is_bitsandbytes_s(group):
    packed, state = bnb.quantize_4bit(torch.from_numpy(X), blocksize=group, quant_type="nf4")
    found, pairs = nm.nf4_encode(X, group), packed.numpy().ravel()
    assert_same(nf4.LEVELS, state.code.numpy())
    assert_same(found.scales.ravel(), state.absmax.numpy())
    assert_same(found.codes.ravel(), np.stack([pairs >> 4, pairs & 15], axis=1).ravel())
    assert_same(found.decode(), bnb.dequantize_4bit(packed, state).numpy())


def test_nf4_s_levels_are_quantiles_of_a_bell():
    end = 1 - (1 / 30 + 1 / 32) / 2
    shares = [*np.linspace(1 - end, 0.5, 8), *np.linspace(0.5, end, 9)[1:]]
    quantiles = np.array([NormalDist().inv_cdf(share) for share in shares])
    np.testing.assert_allclose(nf4.LEVELS, quantiles / quantiles[-1], atol=1e-6)


def test_the_schemes_are_the_encoders():
    assert_same(SCHEMES["INT8"].quantize(X, 0), nm.int_encode(X, 8, "row", True, 0).decode())
    assert_same(SCHEMES["INT4"].quantize(X), nm.int_encode(X).decode())
    assert_same(SCHEMES["NF4"].quantize(X), nm.nf4_encode(X).decode())
    bits = [SCHEMES[name].bits(X.shape) / X.size for name in ("INT8", "INT4", "NF4")]
    assert bits == [8 + 32 / 256, 4 + 36 / 64, 4.5]


@pytest.mark.parametrize("name", ["INT8", "INT4", "NF4"])
def test_stochastic_rounding_is_unbiased(name):
    row = np.linspace(-1, 1, 64) * np.r_[1, [0.8] * 62, 1]
    mean = SCHEMES[name].quantize(np.tile(row, (4000, 1)), -1, "stochastic", 0).mean(axis=0)
    np.testing.assert_allclose(mean[1:-1], row[1:-1], atol=0.01)


def test_schemes_are_found_by_any_spelling():
    names = ["fp8-per-tensor", "FP8_128", "fp8", "int3", "Nf4"]
    found = [get_scheme(name).name for name in names]
    assert found == ["FP8 per tensor", "FP8 per 128", "FP8 per row", "INT3", "NF4"]
    with pytest.raises(ValueError, match="Choose from BF16"):
        get_scheme("int1")
