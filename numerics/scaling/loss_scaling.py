"""Gradients in a narrow format, and the loss scale that moves them into its range."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from numerics.core.arrays import Array
from numerics.core.fates import FATES, Fates, fate_of, first_overflow, zone_edges
from numerics.core.formats import FORMATS, FormatLike, get_format

TOLERATED_LOSS = 0.001  # the share of gradients that a safe scale may lose


def sample_gradients(
    centre: float, spread: float, rng: np.random.Generator, count: int = 4000
) -> Array:
    """Magnitudes whose log10 is normal, with this mean and standard deviation."""
    return 10 ** rng.normal(centre, spread, count)


def expected_fates(centre: float, spread: float, fmt: FormatLike, log2_scale: int) -> Fates:
    """The shares that endless samples would give."""
    log10_scaled = NormalDist(centre + log2_scale * math.log10(2), spread)
    zero, normal, overflow = (log10_scaled.cdf(math.log10(x)) for x in zone_edges(get_format(fmt)))
    return Fates(zero, normal - zero, overflow - normal, 1 - overflow)


@dataclass(frozen=True)
class ScaledGradients:
    fates: Fates
    bin_centres: Array  # log10 of the scaled magnitude
    bin_width: float
    counts: Array  # [fate, bin]


def scale_gradients(gradients: Array, fmt: FormatLike, log2_scale: int) -> ScaledGradients:
    """Scale and round the non-zero gradients, and count each fate in bins of half a binade."""
    scaled = np.abs(gradients[gradients != 0], dtype=np.float64) * 2.0**log2_scale
    bins = np.floor(2 * np.log2(scaled)).astype(np.intp)
    first, length = bins.min(), np.ptp(bins) + 1
    counts = np.bincount(
        fate_of(scaled, fmt) * length + bins - first, minlength=len(FATES) * length
    )
    counts = counts.reshape(len(FATES), length)
    width = math.log10(2) / 2
    fates = Fates(*(counts.sum(axis=1) / scaled.size).tolist())
    return ScaledGradients(fates, (first + np.arange(length) + 0.5) * width, width, counts)


@dataclass(frozen=True)
class ScaleSweep:
    log2_scales: Array
    lost: Array
    overflowed: Array

    @property
    def safe_window(self) -> tuple[int, int] | None:
        """The lowest and highest scale at which nothing overflows and hardly anything is lost."""
        safe = self.log2_scales[(self.lost <= TOLERATED_LOSS) & (self.overflowed == 0)]
        return (int(safe[0]), int(safe[-1])) if safe.size else None


def sweep_scales(gradients: Array, fmt: FormatLike, log2_scales: range) -> ScaleSweep:
    """A power-of-two scale only moves the format's edges, so one sort serves every scale."""
    fmt, powers = get_format(fmt), np.array(log2_scales)
    ordered = np.sort(np.abs(gradients[gradients != 0], dtype=np.float64))
    lost = ordered.searchsorted(np.ldexp(zone_edges(fmt)[0], -powers), side="right")
    in_range = ordered.searchsorted(np.ldexp(first_overflow(fmt), -powers))
    return ScaleSweep(powers, lost / ordered.size, 1 - in_range / ordered.size)


@dataclass(frozen=True)
class DynamicScale:
    """The rule of torch's GradScaler: halve after an overflow, double after a run of good steps."""

    scale: float = 2.0**16
    growth_interval: int = 2000
    good_steps: int = 0

    def after(self, overflowed: bool) -> DynamicScale:
        if overflowed:
            return DynamicScale(float(np.float32(self.scale / 2)), self.growth_interval)
        if self.good_steps + 1 < self.growth_interval:
            return DynamicScale(self.scale, self.growth_interval, self.good_steps + 1)
        can_grow = self.scale * 2 <= FORMATS["fp32"].max
        return DynamicScale(self.scale * (2 if can_grow else 1), self.growth_interval)


def through_overflows(before: int, overflows: int, after: int) -> list[DynamicScale]:
    """GradScaler at its start, and after some good steps, some overflows and more good steps."""
    states = [DynamicScale()]
    for count, overflowed in ((before, False), (overflows, True), (after, False)):
        state = states[-1]
        periods, rest = divmod(state.good_steps + count, state.growth_interval)
        if overflowed and count:
            periods, rest = count, 0
        for _ in range(periods):  # straight to the step on which the scale changes
            state = replace(state, good_steps=state.growth_interval - 1).after(overflowed)
        states.append(replace(state, good_steps=rest))
    return states


@dataclass(frozen=True)
class DynamicRun:
    log2_scale: Array  # in use at each step
    log2_ceiling: Array  # the scale at which that step's largest gradient overflows
    skipped: Array


def run_dynamic_scale(
    largest: float, fmt: FormatLike, start: DynamicScale, steps: int, rng: np.random.Generator
) -> DynamicRun:
    """Follow a made-up run whose largest gradient shrinks 100-fold, with noise and rare spikes."""
    spikes = 1.5 * (rng.random(steps) < 0.005)
    peaks = largest * 10 ** (np.linspace(0, -2, steps) + rng.normal(0, 0.12, steps) + spikes)
    overflow = first_overflow(get_format(fmt))
    scales, state = np.empty(steps), start
    for step, peak in enumerate(peaks.tolist()):
        scales[step] = state.scale
        state = state.after(peak * state.scale >= overflow)
    return DynamicRun(np.log2(scales), np.log2(overflow / peaks), peaks * scales >= overflow)
