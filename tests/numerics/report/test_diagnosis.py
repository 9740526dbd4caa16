import math

import ml_dtypes
import numpy as np
import pytest

from numerics.core.measures import signal_to_noise
from numerics.report.diagnosis import CANDIDATES, LEARNING_RATES, diagnose, diagnose_in_pieces
from numerics.scaling.loss_scaling import scale_gradients, sweep_scales
from numerics.scaling.mx import mx_encode
from numerics.scaling.schemes import Scheme


def wide(shape, dtype=np.float32):
    rng = np.random.default_rng(5)
    values = rng.normal(size=shape) * 10 ** rng.normal(-2, 1.2, shape)
    return np.where(rng.random(shape) < 0.1, 0, values).astype(dtype)


def in_pieces(x, most):
    steps = diagnose_in_pieces(x, "x", LEARNING_RATES, most)
    try:
        while True:
            assert next(steps) <= most
    except StopIteration as end:
        return end.value


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((700,), np.float32),
        ((3, 300), np.float64),
        ((2, 9, 40), ml_dtypes.bfloat16),
        ((99, 3), np.float16),
    ],
)
def test_pieces_agree_with_each_scheme_on_the_whole_tensor(shape, dtype):
    x = wide(shape, dtype)
    found, whole, exact = in_pieces(x, 128), diagnose(x), x.astype(np.float64)
    for name, scheme in CANDIDATES.items():
        outcome, decoded = found.outcomes[name], scheme.quantize(x)
        expected = signal_to_noise(exact, decoded) if np.isfinite(decoded).all() else -math.inf
        assert outcome.signal_to_noise == pytest.approx(expected, rel=1e-9), name
        assert outcome.flushed == np.mean(decoded[exact != 0] == 0), name
        assert outcome.bytes == math.ceil(scheme.bits(shape) / 8)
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


@pytest.mark.parametrize("x", [0.0, [np.nan], [5e-324], [1e308, -1e-300], np.float32([3.4e38]), 7])
def test_extremes_give_numbers_and_no_warning(x):
    found = diagnose(x)
    assert not any(math.isnan(outcome.signal_to_noise) for outcome in found.outcomes.values())
    assert found.histogram.sum() + found.zeros + found.nans == found.size


def test_loss_scale_window_ends_exactly_at_the_ties():
    assert diagnose([2.0**-25, 65519.0 / 8]).loss_scales["fp16"] == (1, 3)
    assert diagnose([2.0**-25, 65520.0 / 8]).loss_scales["fp16"] == (1, 2)
    assert diagnose([1e-12, 1e3]).loss_scales["fp16"] is None
