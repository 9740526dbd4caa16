"""SmoothQuant, AWQ and GPTQ, against slow loops that share no arithmetic with them."""

import numpy as np
import pytest

from numerics.experiments.integer_steps import Coding
from numerics.scaling.awq import STRENGTHS, awq, best_strength
from numerics.scaling.gptq import gptq_steps
from numerics.scaling.smoothquant import smoothing_factors


def layer(seed, tokens=40):
    """Correlated inputs, with one loud channel."""
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(tokens, 12)) @ rng.normal(size=(12, 12))
    inputs[:, 3] *= 20
    return rng.normal(size=(5, 12)), inputs


def nearest_level(value, members, bits):
    low, high = min(*members, 0), max(*members, 0)
    scale = (high - low) / (2**bits - 1)
    levels = [(code - round(-low / scale)) * scale for code in range(2**bits)]
    return min(levels, key=lambda level: abs(level - value))


@pytest.mark.parametrize(("bits", "group"), [(2, 12), (3, 4), (4, 5)])
@pytest.mark.parametrize(("tokens", "damping"), [(40, 0), (40, 0.01), (6, 0.01), (6, 1)])
def test_gptq_is_least_squares_solved_again_after_every_column(bits, group, tokens, damping):
    weights, inputs = layer(bits, tokens)
    price = np.sqrt(damping * np.square(inputs).sum() / 12)
    rows = np.vstack([inputs, price * np.eye(12)])
    slow, steps = weights.copy(), gptq_steps(weights, inputs, bits, group, damping)
    for column, fast in zip(range(12), steps, strict=True):
        if column % group == 0:
            members = slow[:, column : column + group].copy()
        for output in range(5):
            slow[output, column] = nearest_level(slow[output, column], members[output], bits)
        done = column + 1
        missing = rows @ weights.T - rows[:, :done] @ slow[:, :done].T
        slow[:, done:] = np.linalg.lstsq(rows[:, done:], missing)[0].T
        np.testing.assert_allclose(fast, slow, atol=1e-8)


def test_gptq_is_plain_rounding_when_no_input_can_stand_in_for_another():
    weights, _ = layer(0)
    *_, result = gptq_steps(weights, np.diag(np.arange(12.0)), 3, 4)
    np.testing.assert_array_equal(result, Coding(3, 4, False).scheme.quantize(weights))


def slow_awq(weights, inputs, strength):
    factors = [(sum(map(abs, channel)) / len(channel)) ** strength for channel in inputs.T]
    enlarged = weights * factors
    return np.array(
        [[nearest_level(row[c], row, 3) / factors[c] for c in range(12)] for row in enlarged]
    )


@pytest.mark.parametrize("seed", range(3))
def test_awq_finds_the_strength_that_a_slow_search_finds(seed):
    (weights, inputs), scheme = layer(seed), Coding(3, "row", False).scheme
    misses = {}
    for strength in STRENGTHS:
        slow = slow_awq(weights, inputs, strength)
        np.testing.assert_allclose(awq(weights, inputs, scheme, strength), slow, atol=1e-12)
        misses[strength] = np.square(inputs @ (slow - weights).T).sum()
    assert best_strength(weights, inputs, scheme) == min(misses, key=misses.get) > 0


def test_smoothing_by_hand():
    weights, inputs = np.array([[1.0, -4], [0.5, 2]]), np.array([[-16.0, 1], [2, 0.5]])
    factors = [smoothing_factors(weights, inputs, strength).tolist() for strength in (0, 0.5, 1)]
    assert factors == [[1, 0.25], [4, 0.5], [16, 1]]


def test_a_silent_channel_breaks_no_remedy():
    weights, inputs = layer(0)
    inputs[:, 2], weights[:, 7] = 0, 0
    factors = smoothing_factors(weights, inputs, 0.5)
    np.testing.assert_allclose((inputs / factors) @ (weights * factors).T, inputs @ weights.T)
    assert np.isfinite(awq(weights, inputs, Coding(4, 4, False).scheme, 0.5)).all()
    assert np.isfinite(list(gptq_steps(weights, inputs, 4, 4))[-1]).all()
