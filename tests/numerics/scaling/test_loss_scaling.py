import ml_dtypes
import numpy as np
import pytest
import torch

import numerics as nm
from numerics.core.fates import OVERFLOWED, fate_of, first_overflow
from numerics.scaling import loss_scaling


@pytest.mark.parametrize(
    ("centre", "log2_scale", "lost", "overflowed"),
    [(-7, 0, 0.2995, 0), (-7, 16, 0, 0), (-3, 24, 0, 0.2770)],
)
def test_the_formula_gives_the_known_shares_and_a_large_sample_agrees(
    centre, log2_scale, lost, overflowed
):
    expected = loss_scaling.expected_fates(centre, 1, "fp16", log2_scale)
    assert (expected.lost, expected.overflowed) == pytest.approx((lost, overflowed), abs=5e-5)
    gradients = loss_scaling.sample_gradients(centre, 1, np.random.default_rng(0), 400_000)
    sampled = loss_scaling.scale_gradients(gradients, "fp16", log2_scale).fates
    assert vars(sampled) == pytest.approx(vars(expected), abs=0.003)


@pytest.mark.parametrize("name", ["fp16", "bf16", "e5m2", "e4m3"])
def test_counts_and_sweep_agree_with_a_real_cast(name):
    fmt, rng = nm.get_format(name), np.random.default_rng(1)
    edges = [fmt.min_positive / 2, 464, 61440, 65520]
    gradients = np.append(loss_scaling.sample_gradients(-4, 3, rng), edges)
    sweep = loss_scaling.sweep_scales(gradients, fmt, range(0, 41, 5))
    for power, lost, overflowed in zip(
        sweep.log2_scales, sweep.lost, sweep.overflowed, strict=True
    ):
        with np.errstate(over="ignore"):
            stored = (gradients * 2.0**power).astype(nm.array_type(fmt)).astype(float)
        subnormal = (stored > 0) & (stored < float(ml_dtypes.finfo(nm.array_type(fmt)).tiny))
        cast = pytest.approx((np.mean(stored == 0), np.mean(~np.isfinite(stored))))
        fates = loss_scaling.scale_gradients(gradients, fmt, int(power)).fates
        assert (lost, overflowed) == cast
        assert (fates.lost, fates.overflowed) == cast
        assert fates.subnormal == pytest.approx(subnormal.mean())


def test_overflow_starts_where_rounding_leaves_the_range():
    for fmt in (fmt for fmt in nm.FORMATS.values() if fmt.has_nan and fmt.bits < 64):
        edge = first_overflow(fmt)
        assert nm.quantize(np.nextafter(edge, 0), fmt) == fmt.max
        assert not np.isfinite(nm.quantize(edge, fmt))
        assert fate_of(edge, fmt) == OVERFLOWED


def test_safe_window():
    assert loss_scaling.sweep_scales(np.array([2.0**-30, 1]), "fp16", range(41)).safe_window == (
        6,
        15,
    )
    assert loss_scaling.sweep_scales(np.array([2.0**-30, 1]), "e4m3", range(41)).safe_window is None


def scales_from_torch(overflows, first_scale, interval):
    weight = torch.nn.Parameter(torch.ones(1))
    optimizer = torch.optim.SGD([weight], lr=0)
    scaler = torch.amp.GradScaler("cpu", init_scale=first_scale, growth_interval=interval)
    for overflowed in overflows:
        yield scaler.get_scale()
        scaler.scale(torch.ones(1))
        weight.grad = torch.tensor([np.inf if overflowed else 0.0])
        scaler.step(optimizer)
        scaler.update()


@pytest.mark.parametrize(("first_scale", "chance"), [(2.0**16, 0.2), (2.0**120, 0), (2.0**-140, 1)])
def test_dynamic_scale_follows_torch_s_grad_scaler(first_scale, chance):
    overflows = np.random.default_rng(0).random(100) < chance
    state = loss_scaling.DynamicScale(first_scale, 3)
    for overflowed, scale in zip(
        overflows, scales_from_torch(overflows, first_scale, 3), strict=True
    ):
        assert state.scale == scale
        state = state.after(overflowed)


def test_a_dynamic_run_skips_exactly_the_steps_that_overflow():
    start = loss_scaling.DynamicScale(2.0**24, 10)
    run = loss_scaling.run_dynamic_scale(0.1, "fp16", start, 300, np.random.default_rng(0))
    assert 0 < run.skipped.sum() < 100
    np.testing.assert_array_equal(run.skipped, run.log2_scale >= run.log2_ceiling)
    assert (2**run.log2_scale).tolist() == list(scales_from_torch(run.skipped, 2.0**24, 10))


@pytest.mark.parametrize("counts", [(3500, 3, 2700), (1999, 0, 1), (0, 2, 0), (4000, 1, 1999)])
def test_whole_stretches_agree_with_single_steps(counts):
    states = [loss_scaling.DynamicScale()]
    for count, overflowed in zip(counts, (False, True, False), strict=True):
        state = states[-1]
        for _ in range(count):
            state = state.after(overflowed)
        states.append(state)
    assert loss_scaling.through_overflows(*counts) == states
