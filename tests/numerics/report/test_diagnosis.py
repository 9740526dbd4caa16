import math

import ml_dtypes
import numpy as np
import pytest

import numerics as nm
from numerics.core.measures import signal_to_noise
from numerics.report.diagnosis import CANDIDATES, LEARNING_RATES, diagnose, diagnose_all
from numerics.report.rows import RowView
from numerics.scaling.loss_scaling import scale_gradients, sweep_scales
from numerics.scaling.mx import mx_encode
from numerics.scaling.schemes import Scheme


def wide(shape, dtype=np.float32):
    rng = np.random.default_rng(5)
    values = rng.normal(size=shape) * 10 ** rng.normal(-2, 1.2, shape)
    return np.where(rng.random(shape) < 0.1, 0, values).astype(dtype)


def in_pieces(x, most, summed=None):
    rows = RowView(x, summed or (x.ndim - 1,))
    *_, found = diagnose_all({"x": rows}, LEARNING_RATES, most=most)
    return found


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((700,), np.float32),
        ((3, 300), np.float64),
        ((2, 9, 40), ml_dtypes.bfloat16),
        ((99, 3), np.float16),
        ((150, 200), ml_dtypes.bfloat16),
        ((150, 200), ml_dtypes.float8_e5m2),
    ],
)
def test_pieces_agree_with_each_scheme_on_the_whole_tensor(shape, dtype):
    x = wide(shape, dtype)
    found, whole = in_pieces(x, 128 if x.size < 999 else 8192), diagnose(x, axis=-1)
    exact = x.astype(np.float64)
    for name, scheme in CANDIDATES.items():
        outcome, decoded = found.outcomes[name], scheme.quantize(x)
        expected = signal_to_noise(exact, decoded) if np.isfinite(decoded).all() else -math.inf
        assert outcome.signal_to_noise == pytest.approx(expected, rel=1e-9), name
        assert outcome.flushed == np.mean(decoded[exact != 0] == 0), name
        assert outcome.bytes == math.ceil(scheme.bits(shape) / 8)
        assert outcome.quality == pytest.approx(whole.outcomes[name].quality)
        assert outcome.signal_to_noise == pytest.approx(whole.outcomes[name].signal_to_noise)
        assert outcome.flushed == whole.outcomes[name].flushed
        assert outcome.subnormal == whole.outcomes[name].subnormal
        assert outcome.clipped == whole.outcomes[name].clipped
        if type(scheme) is Scheme:
            fates = scale_gradients(exact, scheme.element, 0).fates
            assert (outcome.subnormal, outcome.clipped) == (fates.subnormal, fates.overflowed)
    for fmt, window in found.loss_scales.items():
        assert window == sweep_scales(exact, fmt, range(-126, 128)).safe_window
    sizes = np.abs(exact[exact != 0])
    for binade, count in enumerate(found.histogram, found.first_binade):
        assert count == np.sum((2.0**binade < sizes) & (sizes <= 2.0 ** (binade + 1)))
    assert found.histogram.sum() + found.zeros == x.size
    assert np.array_equal(found.histogram, whole.histogram)
    assert found.lost_updates == whole.lost_updates


def test_mx_shares_and_the_worst_block_match_the_encoded_tensor():
    x = wide((6, 80))
    encoded, outcome = mx_encode(x, "e2m1"), in_pieces(x, 256).outcomes["MXFP4"]
    scales = np.repeat(2.0 ** (encoded.scales - 127.0), 32, axis=1)[:, :80]
    assert outcome.subnormal == np.mean(np.abs(encoded.elements()[x != 0]) == 0.5)
    assert outcome.clipped == np.mean(np.abs(x / scales)[x != 0] >= 7) > 0
    errors = (encoded.decode() - x) ** 2
    noise = {(row, at): errors[row, at : at + 32].sum() for row in range(6) for at in (0, 32, 64)}
    row, at = max(noise, key=noise.get)
    assert outcome.worst_block.start == (row, at)
    np.testing.assert_array_equal(outcome.worst_block.values, x[row, at : at + 32])
    assert outcome.worst_block.share_of_noise == pytest.approx(noise[row, at] / errors.sum())


@pytest.mark.parametrize(("fmt", "dtype"), [("bf16", ml_dtypes.bfloat16), ("fp16", np.float16)])
def test_lost_updates_match_real_narrow_arithmetic(fmt, dtype):
    weights = wide((900,)).astype(dtype)
    for rate, share in in_pieces(weights, 128).lost_updates[fmt].items():
        assert share == np.mean((weights.astype(np.float64) - rate).astype(dtype) == weights)


def test_nan_and_infinity_are_counted_and_leave_the_rest_alone():
    clean, broken = diagnose([1.1, 0, 0, 0, 3e-9]), diagnose([1.1, np.nan, np.inf, -np.inf, 3e-9])
    assert (broken.nans, broken.infinities, broken.zeros, broken.largest) == (1, 2, 0, 1.1)
    assert broken.lost_updates["bf16"][1e-4] == 0.5
    for name, outcome in broken.outcomes.items():
        assert outcome.signal_to_noise == clean.outcomes[name].signal_to_noise


@pytest.mark.parametrize(
    "x", [0.0, [np.nan, 0], [5e-324], [1e308, -1e-300], np.float32([3.4e38]), 7]
)
def test_extremes_give_numbers_and_no_warning(x):
    found = diagnose(x)
    assert not any(math.isnan(outcome.signal_to_noise) for outcome in found.outcomes.values())
    assert found.histogram.sum() + found.zeros + found.nans == found.size


def test_loss_scale_window_ends_exactly_at_the_ties():
    assert diagnose([2.0**-25, 65519.0 / 8]).loss_scales["fp16"] == (1, 3)
    assert diagnose([2.0**-25, 65520.0 / 8]).loss_scales["fp16"] == (1, 2)
    assert diagnose([1e-12, 1e3]).loss_scales["fp16"] is None


@pytest.mark.parametrize("summed", [(0,), (1,), (1, 2), (0, 1)])
def test_rows_run_along_the_summed_axes(summed):
    x = wide((5, 40, 7))
    others = [axis for axis in range(3) if axis not in summed]
    matrix = x.transpose(*others, *summed).reshape(-1, math.prod(x.shape[at] for at in summed))
    found, expected = in_pieces(x, 128, summed), diagnose(matrix)
    for name, outcome in found.outcomes.items():
        assert outcome.bytes == expected.outcomes[name].bytes
        assert outcome.signal_to_noise == pytest.approx(expected.outcomes[name].signal_to_noise)
    block = found.outcomes["MXFP4"].worst_block
    assert x[block.start] == block.values[0]
    np.testing.assert_array_equal(block.values, expected.outcomes["MXFP4"].worst_block.values)


def test_a_convolution_has_one_scale_for_each_filter():
    x = np.random.default_rng(0).normal(size=(128, 128, 3, 3)).astype(np.float32)
    by_filter, by_last = (diagnose(x, axis=axis).outcomes["FP8 per row"] for axis in (None, -1))
    assert (by_filter.bytes, by_filter.signal_to_noise) == (147_968, pytest.approx(31.6, abs=0.1))
    assert (by_last.bytes, round(by_last.signal_to_noise)) == (344_064, 37)


@pytest.mark.parametrize("huge", [48.0, 1e3, 6 * 2.0**10, 2.0**20, 1e30, 2.0**1000])
@pytest.mark.parametrize("shape", [(64,), (64, 64), (300, 512)])
@pytest.mark.parametrize("tails", [3, 1000])
def test_one_huge_value_improves_no_verdict(shape, tails, huge):
    x = np.random.default_rng(3).standard_t(tails, shape)
    spiked = x.copy()
    spiked.flat[5] = huge
    before, after = diagnose(x), diagnose(spiked)
    assert nm.smallest_format(after) is None or (
        after.outcomes["MXFP6"].bytes <= nm.smallest_format(after).bytes
    )
    for name in ("MXFP4", "NVFP4", "MXFP6", "MXFP8", "MXINT8") if x.size > 64 else ():
        assert after.outcomes[name].quality < before.outcomes[name].quality + 0.2, name


def test_quality_is_the_score_without_the_outlier():
    x = np.random.default_rng(4).uniform(-1, 1, (8, 256))
    x[0, 0] = 6 * 2.0**30
    outcome, decoded = diagnose(x).outcomes["MXFP4"], nm.mx_quantize(x, "e2m1")
    assert outcome.signal_to_noise > 100
    assert outcome.quality == pytest.approx(signal_to_noise(x.flat[1:], decoded.flat[1:]))


@pytest.mark.parametrize("x", [[np.nan] * 3, [np.inf, np.nan], np.full(20_000, np.nan, np.float16)])
def test_a_tensor_without_a_finite_value_gets_no_format_and_no_scale(x):
    found = diagnose(x)
    assert nm.smallest_format(found, nm.Goal(0.1, 1)) is None
    assert set(found.loss_scales.values()) == {None}
    assert (found.nans + found.infinities, found.zeros) == (found.size, 0)
