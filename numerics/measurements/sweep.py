"""Matmul speed against size: the results, the plateau, and which sizes a budget allows."""

from __future__ import annotations

import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from numerics.measurements.peaks import MATMUL_FORMATS, Chip, require_format
from numerics.measurements.timings import matmul_tflops, require_size, require_times

SIZES = (64, 128, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12288, 16384)
DEFAULT_SECONDS = 10.0
MOST_SECONDS = 600.0
FEWEST_CALLS = 9  # for one point: one to warm up, three unsynchronised and five timed
BYTES_PER_ELEMENT = 24  # two float32 inputs, their narrow copies, two results and scratch space
PLATEAU_SHARE = 0.9
_CAUTION = 1.5  # a larger product falls out of the cache, so its time can grow faster than n³


@dataclass(frozen=True)
class Point:
    fmt: str
    size: int
    ms: float  # the median
    low_ms: float  # the quartiles
    high_ms: float
    unsynchronised_ms: float  # what a host clock reads if nothing waits for the device
    error: float  # relative to the float64 product of the unrounded inputs

    def __post_init__(self) -> None:
        require_format(self.fmt)
        require_size(self.size)
        require_times(self.ms, self.low_ms, self.high_ms, self.unsynchronised_ms)
        if not 0 <= self.error < math.inf:
            raise ValueError(f"An error must be finite and not negative, not {self.error:g}.")

    @property
    def tflops(self) -> float:
        return matmul_tflops(self.size, self.ms)


@dataclass(frozen=True)
class Cut:
    """Why a format has no points, or none beyond some size."""

    fmt: str
    reason: str

    def __post_init__(self) -> None:
        require_format(self.fmt)


class Plateau(NamedTuple):
    size: int
    tflops: float  # the median from that size on


@dataclass(frozen=True)
class Sweep:
    device: str
    seconds: float  # the budget
    copy_gb_per_s: float  # of a plain copy, counting bytes read and written
    points: tuple[Point, ...] = ()
    cuts: tuple[Cut, ...] = ()
    progress: float = 0.0
    fallback: str = ""  # why the CPU stood in for an accelerator

    def __post_init__(self) -> None:
        if not 0 < self.seconds <= MOST_SECONDS:
            raise ValueError(f"A sweep's budget must be above 0 and at most {MOST_SECONDS:g} s.")
        if not 1e-6 < self.copy_gb_per_s < 1e9:
            raise ValueError("A copy rate must lie between 10⁻⁶ and 10⁹ GB/s.")

    @property
    def curves(self) -> dict[str, list[Point]]:
        """Each measured format's points, by size."""
        ordered = sorted(self.points, key=lambda point: point.size)
        curves = {fmt: [point for point in ordered if point.fmt == fmt] for fmt in MATMUL_FORMATS}
        return {fmt: curve for fmt, curve in curves.items() if curve}

    def only(self, formats: Sequence[str]) -> Sweep:
        points = tuple(point for point in self.points if point.fmt in formats)
        return replace(self, points=points, cuts=tuple(c for c in self.cuts if c.fmt in formats))

    def unsynchronised(self) -> Sweep:
        """The same run as a careless benchmark would report it."""
        readings = ((point, point.unsynchronised_ms) for point in self.points)
        careless = (replace(point, ms=ms, low_ms=ms, high_ms=ms) for point, ms in readings)
        return replace(self, points=tuple(careless))

    def impossible_on(self, chip: Chip) -> list[Point]:
        return [point for point in self.points if chip.is_impossible(point.fmt, point.tflops)]

    def as_chip(self) -> Chip:
        """Limits for a device that has no published ones: the best that was measured."""
        best = {fmt: max(point.tflops for point in curve) for fmt, curve in self.curves.items()}
        return Chip(self.device, best, self.copy_gb_per_s)


def find_plateau(curve: Sequence[Point]) -> Plateau | None:
    """The first size within 10% of the best rate, if the curve went on to twice that size."""
    rates = [point.tflops for point in curve]
    for index, point in enumerate(curve):
        if point.tflops >= PLATEAU_SHARE * max(rates) and curve[-1].size >= 2 * point.size:
            return Plateau(point.size, statistics.median(rates[index:]))
    return None


def grow_sweep(
    sweep: Sweep,
    formats: Sequence[str],
    measure: Callable[[str, int, float], Point],
    memory: int,
    clock: Callable[[], float] = time.perf_counter,
) -> Iterator[Sweep]:
    """Add points from small to large, and yield the sweep after each step.

    `measure(fmt, size, seconds)` may spend that long on repeats beyond its fewest, and refuses with
    ValueError. A format ends when its next point would not fit in `memory` bytes or in an equal
    share of the time left, so a slow format stops early and the others get its time.
    """
    started, going = clock(), list(formats)
    spare_seconds = sweep.seconds / (2 * len(SIZES) * max(1, len(formats)))
    last: dict[str, tuple[Point, float]] = {}  # with the seconds that it took in all

    def require_room(fmt: str, size: int) -> None:
        if BYTES_PER_ELEMENT * size**2 > memory:
            raise ValueError(f"n = {size:,} needs more memory than can be spared.")
        share = (sweep.seconds - (clock() - started)) / len(going)
        if fmt in last and _predicted_seconds(*last[fmt], size, spare_seconds) > share:
            raise ValueError(f"n = {size:,} would not fit in the time budget.")

    for step, size in enumerate(SIZES):
        for fmt in list(going):
            try:
                require_room(fmt, size)
                before = clock()
                point = measure(fmt, size, spare_seconds)
                last[fmt] = point, clock() - before
                sweep = replace(sweep, points=(*sweep.points, point))
            except ValueError as refusal:
                going.remove(fmt)
                sweep = replace(sweep, cuts=(*sweep.cuts, Cut(fmt, str(refusal))))
            progress = max(step / len(SIZES), (clock() - started) / sweep.seconds)
            yield replace(sweep, progress=min(1.0, progress))
    yield replace(sweep, progress=1.0)


def _predicted_seconds(point: Point, took: float, size: int, spare_seconds: float) -> float:
    """The calls grow as n³, and making their inputs as n²."""
    growth, calls = size / point.size, FEWEST_CALLS * point.ms / 1000
    setting_up = max(0.0, took - calls - spare_seconds)
    return _CAUTION * calls * growth**3 + setting_up * growth**2 + spare_seconds
