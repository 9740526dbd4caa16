"""Small experiments that show how rounding behaves."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from numerics.core.arrays import Array
from numerics.core.exact import Number
from numerics.core.formats import Format
from numerics.core.rounding import quantize


def quarter_steps(fmt: Format, count: int = 9) -> Array:
    """1 + k·eps/4. At k = 2 and k = 6 it is a tie."""
    return 1 + np.arange(count) * fmt.eps / 4


def worst_relative_errors(fmt: Format) -> tuple[Array, Array]:
    """The first tie of each binade, where the relative error is worst, and that error."""
    powers = 2.0 ** np.arange(fmt.min_exponent - fmt.mantissa_bits - 3, fmt.max_exponent + 1)
    half_steps = np.maximum(powers, fmt.min_normal) * fmt.eps / 2
    x = np.where(powers < fmt.min_positive, powers, powers + half_steps)
    return x, np.abs(quantize(x, fmt) - x) / x


def sampled_relative_errors(fmt: Format, rng: np.random.Generator) -> tuple[Array, Array]:
    x = 2 ** rng.uniform(np.log2(fmt.min_positive) - 3, np.log2(fmt.max), 400)
    return x, np.abs(quantize(x, fmt) - x) / x


@dataclass(frozen=True)
class TwoRoundings:
    x: Fraction
    once: float
    halfway: float
    twice: float


def round_twice(fmt: Format, via: Format, excess_power: int) -> TwoRoundings:
    """Round a number just above the first tie after 1, directly and through a wider format."""
    x = 1 + Fraction(fmt.eps) / 2 + Fraction(2) ** excess_power
    halfway = float(quantize(x, via))
    return TwoRoundings(x, float(quantize(x, fmt)), halfway, float(quantize(halfway, fmt)))


@dataclass(frozen=True)
class StochasticDraws:
    low: float
    high: float
    chance_of_high: float
    running_mean: Array


def draw_stochastically(
    x: Number, fmt: Format, count: int, rng: np.random.Generator
) -> StochasticDraws:
    value = min(max(float(x), -fmt.max), fmt.max)
    low, high = (float(quantize(value, fmt, mode)) for mode in ("down", "up"))
    draws = quantize(np.full(count, value), fmt, "stochastic", rng=rng)
    chance = (value - low) / (high - low) if high > low else 0.0
    return StochasticDraws(low, high, chance, draws.cumsum() / np.arange(1, count + 1))
