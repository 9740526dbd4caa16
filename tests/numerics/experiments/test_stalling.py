import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

import numerics as nm
from numerics.core.updates import lost_updates
from numerics.experiments import stalling
from tests.helpers import assert_same
from tests.numerics.core.test_rounding import seeded


def add_slowly(start, update, name, steps):
    stored, change = nm.array_type(name).type, float(np.float32(update))
    path = [float(stored(start))]
    with np.errstate(over="ignore"):
        for _ in range(steps):
            path.append(float(stored(path[-1] + change)))
    return path


def test_the_classic_stalls():
    assert set(stalling.trajectory(1, 1e-3, "bf16")) == {1}
    assert nm.encode(stalling.trajectory(1, 1e-3, "fp32")[-1], "fp32") == 0x400000C4
    assert nm.encode(stalling.trajectory(1, 1e-2, "fp32")[-1], "fp32") == 0x413000A5
    path = stalling.trajectory(1, 1e-2, "bf16")
    assert (path[-1], stalling.last_move(path)) == (4, 256)


updates = some.integers(-48, 48).map(lambda n: n / 32) | some.floats(-40, 40)


@seeded
@given(some.floats(-20, 20), updates, some.sampled_from(["fp32", "bf16", "fp16", "e4m3"]))
def test_trajectory_equals_the_obvious_loop(start, update, name):
    expected = np.array(add_slowly(start, update, name, 300))
    assert_same(stalling.trajectory(start, update, name, 300) + 0.0, expected + 0.0)


@seeded
@given(some.floats(-7, 7), updates, some.sampled_from(["e5m2", "e4m3", "e3m2", "e2m1"]))
def test_stall_point_is_where_the_obvious_loop_ends(start, update, name):
    assert_same(
        stalling.stall_point(start, update, name) + 0.0,
        add_slowly(start, update, name, 300)[-1] + 0.0,
    )


def test_every_remedy_gets_near_the_true_sum():
    paths = stalling.remedies(1, [1e-2, 1e-3], nm.get_format("bf16"), np.random.default_rng(0))
    assert [path[0, -1] for path in paths.values()] == pytest.approx([4, 11, 11, 11], rel=0.1)
    ends = {name: path[1, -1] for name, path in paths.items()}
    assert ends.pop("no remedy") == 1
    assert ends.pop("stochastic") == pytest.approx(2, abs=0.25)
    assert list(ends.values()) == pytest.approx([2, 2], abs=0.02)


def test_an_update_of_zero_is_not_lost():
    assert lost_updates([1, 1, 1], [1e-9, 0, 0.5], "bf16").tolist() == [True, False, False]


def test_share_lost_agrees_with_a_real_bf16_type():
    weights, gradients = np.random.default_rng(0).normal(0, 0.1, (2, 5000))
    stored = weights.astype(ml_dtypes.bfloat16)
    moved = (stored.astype(float) - 1e-4 * np.sign(gradients)).astype(ml_dtypes.bfloat16)
    share = stalling.share_lost(weights, gradients, 1e-4, nm.get_format("bf16"), adam=True)
    assert 0.5 < share == np.mean(moved == stored) < 1
