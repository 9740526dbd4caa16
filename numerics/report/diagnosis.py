"""What each format would do to one tensor, worked out a slab at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from numerics.core import measures
from numerics.core.arrays import Array, as_floats
from numerics.reading.file_arrays import LazyArray
from numerics.report.census import LOWEST_BINADE, Census, scale_sweep, take_census
from numerics.report.roles import summed_axes
from numerics.report.rows import SLAB, RowView, Slab
from numerics.report.trials import WEIGHT_FORMATS, Harm, SlabTally, SlabTrial, run_trial
from numerics.scaling.schemes import EVERY_SCHEME, Scheme

_ORDER = (
    *("FP32", "FP16", "BF16", "MXINT8", "INT8", "MXFP8", "FP8 per 128", "FP8 per row"),
    *("FP8 per tensor", "E4M3", "E5M2", "MXFP6", "INT4", "NF4", "NVFP4", "MXFP4"),
)
CANDIDATES = {name: EVERY_SCHEME[name] for name in _ORDER}
LEARNING_RATES = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
GRADIENT_FORMATS = ("fp16", "e5m2", "e4m3")

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]  # `map`, or a pool's


@dataclass(frozen=True, slots=True)
class WorstBlock:
    start: tuple[int, ...]  # the index of its first value
    values: Array
    share_of_noise: float


@dataclass(frozen=True, slots=True)
class Outcome:
    """One scheme on one tensor. Shares are of the values that are finite and not zero."""

    scheme: str
    bytes: int
    # In dB: infinite if exact, minus that if it overflows, and NaN if no value is finite.
    signal_to_noise: float
    quality: float  # the lowest signal-to-noise with some or none of the outliers left out
    flushed: float
    subnormal: float
    clipped: float  # would round past the largest element
    worst_block: WorstBlock | None  # the MX block that adds the most noise


@dataclass(frozen=True)
class Diagnosis:
    """NaN and infinity are counted, and then treated as zero so that the rest can be judged."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    summed_axes: tuple[int, ...]  # rows and blocks run along these
    bytes: int
    nans: int
    infinities: int
    zeros: int
    largest: float
    first_binade: int
    histogram: Array  # entry i counts the magnitudes above 2^(first_binade + i), up to twice that
    outcomes: dict[str, Outcome]
    loss_scales: dict[str, tuple[int, int] | None]  # by format, the safe powers of two
    lost_updates: dict[str, dict[float, float]]  # by format, then by the size of the update

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_broken(self) -> bool:
        return self.nans + self.infinities > 0

    @property
    def is_void(self) -> bool:
        """It has no finite value to judge."""
        return self.nans + self.infinities == self.size


def diagnose(
    x: Any,
    name: str = "tensor",
    learning_rates: Sequence[float] = LEARNING_RATES,
    *,
    axis: int | None = None,
) -> Diagnosis:
    """Try every candidate on `x`.

    Rows and blocks run along `axis`. By default that is the last, or all of a convolution's filter.
    """
    values = np.asarray(x)
    values = values if "float" in values.dtype.name else as_floats(x)
    if not values.size:
        raise ValueError("The tensor is empty.")
    rows = RowView(values, summed_axes({name: values.shape}, axis)[name])
    *_, diagnosis = diagnose_all({name: rows}, learning_rates)
    assert isinstance(diagnosis, Diagnosis)
    return diagnosis


def diagnose_all(
    tensors: Mapping[str, RowView],
    learning_rates: Sequence[float],
    mapper: Mapper = map,
    most: int = SLAB,
) -> Iterator[float | Diagnosis]:
    """Yield the share that is done after each slab, and each tensor's diagnosis after its last."""
    slabs = {name: list(rows.slabs(most)) for name, rows in tensors.items()}
    total = sum(rows.tensor.size for rows in tensors.values())

    # A scale for a whole tensor or a long row needs its largest value before anything is rounded.
    censuses: dict[str, Census] = {}
    trials: list[SlabTrial] = []
    counted = mapper(take_census, (slab for own in slabs.values() for slab in own))
    for name, own in slabs.items():
        row_largest: dict[int | None, float] = {}
        for slab, census in zip(own, counted, strict=False):
            censuses[name] = censuses[name] + census if name in censuses else census
            row_largest[slab.part_of_row] = max(
                row_largest.get(slab.part_of_row, 0), census.largest
            )
            yield 0.0
        row_largest.pop(None, None)
        trials += _trials(own, censuses[name], row_largest, learning_rates)

    done, tallies = 0, mapper(run_trial, trials)
    for name, own in slabs.items():
        tally = None
        for slab, more in zip(own, tallies, strict=False):
            if tally:
                tally.add(more)
            tally, done = tally or more, done + slab.size
            yield done / total
        assert tally
        yield _diagnosis(name, tensors[name], censuses.pop(name), tally, learning_rates)


def _trials(
    slabs: list[Slab],
    census: Census,
    row_largest: Mapping[int | None, float],
    learning_rates: Sequence[float],
) -> Iterator[SlabTrial]:
    schemes, (ordinary, top) = list(CANDIDATES.values()), census.ordinary_and_top()
    for slab in slabs:
        yield SlabTrial(
            slab,
            schemes,
            learning_rates,
            is_finite=not census.nans + census.infinities,
            largest=census.largest,
            row_largest=row_largest.get(slab.part_of_row),
            ordinary=ordinary,
            levels=top - ordinary + 1,
        )


def _diagnosis(
    name: str, rows: RowView, census: Census, tally: SlabTally, learning_rates: Sequence[float]
) -> Diagnosis:
    tensor, used = rows.tensor, np.flatnonzero(census.histogram)
    first = int(used[0]) + LOWEST_BINADE if used.size else 0
    histogram, nonzero = np.trim_zeros(census.histogram).copy(), int(census.histogram.sum())
    finite = tensor.size - census.nans - census.infinities
    signal = _running_sums(tally.signal) if finite else None
    outcomes = {
        scheme.name: _outcome(scheme, harm, rows, signal, nonzero)
        for scheme, harm in zip(CANDIDATES.values(), tally.harms, strict=True)
    }
    # What has overflowed already had no known size, so no scale can be called safe for it.
    loss_scales = {
        fmt: scale_sweep(first, histogram, census.largest, fmt).safe_window
        if finite == tensor.size
        else None
        for fmt in GRADIENT_FORMATS
    }
    lost = zip(WEIGHT_FORMATS, (tally.lost_updates / max(finite, 1)).tolist(), strict=True)
    return Diagnosis(
        name,
        tensor.stored_as if isinstance(tensor, LazyArray) else tensor.dtype.name,
        tensor.shape,
        rows.summed,
        tensor.nbytes,
        census.nans,
        census.infinities,
        finite - nonzero,
        census.largest,
        first,
        histogram,
        outcomes,
        loss_scales,
        {fmt: dict(zip(learning_rates, shares, strict=True)) for fmt, shares in lost},
    )


def _running_sums(by_level: Array) -> list[float]:
    """Of each level and all below it. The unit doubles from one to the next."""
    return list(accumulate(by_level.tolist(), lambda below, own: below / 4 + own))


def _outcome(
    scheme: Scheme, harm: Harm, rows: RowView, signal: list[float] | None, nonzero: int
) -> Outcome:
    noise, block = _running_sums(harm.noise), None
    scores = list(map(measures.decibels, signal, noise)) if signal else [math.nan]
    if harm.worst:
        share = harm.worst_noise / noise[-1] if noise[-1] else 0.0
        block = WorstBlock(rows.index_of(harm.worst[0]), harm.worst[1], share)
    return Outcome(
        scheme.name,
        math.ceil(scheme.bits(rows.shape) / 8),
        scores[-1],
        min(scores),
        measures.share(harm.flushed, nonzero),
        measures.share(harm.subnormal, nonzero),
        measures.share(harm.clipped, nonzero),
        block,
    )
