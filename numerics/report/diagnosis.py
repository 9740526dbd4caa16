"""What each format would do to one tensor, worked out a piece at a time."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.core import measures
from numerics.core.arrays import CHUNK, Array, as_floats
from numerics.core.codes import decode, encode
from numerics.core.fates import first_overflow, zone_edges
from numerics.core.formats import FORMATS
from numerics.core.updates import lost_updates
from numerics.reading.file_arrays import FileArray, tiles
from numerics.scaling.blocks import to_blocks
from numerics.scaling.loss_scaling import ScaleSweep
from numerics.scaling.schemes import MX, SCHEMES, Groups, Scheme

_PLAIN = {name.upper(): Scheme(name.upper(), FORMATS[name]) for name in ("fp32", "e5m2", "e4m3")}
_ORDER = (
    *("FP32", "FP16", "BF16", "MXINT8", "MXFP8", "FP8 per 128", "FP8 per row", "FP8 per tensor"),
    *("E4M3", "E5M2", "MXFP6", "NVFP4", "MXFP4"),
)
CANDIDATES = {name: (SCHEMES | _PLAIN)[name] for name in _ORDER}
LEARNING_RATES = (1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2)
WEIGHT_FORMATS = ("bf16", "fp16")
GRADIENT_FORMATS = ("fp16", "e5m2", "e4m3")

_LOWEST_BINADE, _BINADES = -1075, 2099  # all of float64
_LOG2_SCALES = np.arange(-126, 128)  # a loss scale is a float32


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
    signal_to_noise: float  # in dB: infinite if exact, and minus that if it overflows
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


def diagnose(
    x: Any, name: str = "tensor", learning_rates: Sequence[float] = LEARNING_RATES
) -> Diagnosis:
    """Try every candidate on `x`, with rows and blocks along its last axis."""
    values = np.asarray(x)
    is_float = "float" in values.dtype.name
    steps = diagnose_in_pieces(values if is_float else as_floats(x), name, learning_rates)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            diagnosis: Diagnosis = end.value
            return diagnosis


def diagnose_in_pieces(
    tensor: Array | FileArray, name: str, learning_rates: Sequence[float], most: int = CHUNK
) -> Generator[int, None, Diagnosis]:
    """Yield the size of each piece as it is done. `most` is a multiple of every block size."""
    if not tensor.size:
        raise ValueError("The tensor is empty.")
    shape = tensor.shape or (1,)

    # Scales for a whole tensor or a long row need its largest value before anything is rounded.
    largest_of_row: dict[int, float] = {}
    nans = infinities = position = 0
    for tile in tiles(shape, most):
        values, piece_nans, piece_infinities = _finite_rows(tensor[tile])
        row = position // shape[-1] if shape[-1] > most else 0
        largest_of_row[row] = max(largest_of_row.get(row, 0.0), float(np.abs(values).max()))
        nans, infinities = nans + piece_nans, infinities + piece_infinities
        position += values.size
    largest = max(largest_of_row.values())

    tallies = [_Tally(scheme) for scheme in CANDIDATES.values()]
    histogram = np.zeros(_BINADES, np.int64)
    stored = {fmt: np.zeros(1 << 16, np.int64) for fmt in WEIGHT_FORMATS}  # counts of each code
    signal, position = 0.0, 0
    for tile in tiles(shape, most):
        values = _finite_rows(tensor[tile])[0]
        row_largest = largest_of_row[position // shape[-1]] if shape[-1] > most else None
        piece = _Piece(values, position, largest, row_largest)
        with np.errstate(all="ignore"):
            signal += piece.squares(values).sum()
            for tally in tallies:
                tally.add(piece)
        fraction, exponent = np.frexp(np.abs(values[values != 0]))
        histogram += np.bincount(exponent - (fraction == 0.5) - 1 - _LOWEST_BINADE, None, _BINADES)
        for fmt, counts in stored.items():
            np.add.at(counts, encode(values, fmt).ravel(), 1)
        position += values.size
        yield values.size

    for counts in stored.values():
        counts[0] -= nans + infinities
    count, used = int(histogram.sum()), np.flatnonzero(histogram)
    first = int(used[0]) + _LOWEST_BINADE if count else 0
    histogram = np.trim_zeros(histogram).copy()
    return Diagnosis(
        name,
        tensor.dtype.name,
        tensor.shape,
        tensor.size * tensor.dtype.itemsize,
        nans,
        infinities,
        tensor.size - count - nans - infinities,
        largest,
        first,
        histogram,
        {tally.scheme.name: tally.outcome(shape, signal, count) for tally in tallies},
        {fmt: _safe_scales(first, histogram, largest, fmt) for fmt in GRADIENT_FORMATS},
        {fmt: _lost_shares(counts, fmt, learning_rates) for fmt, counts in stored.items()},
    )


def _finite_rows(tile: Array) -> tuple[Array, int, int]:
    """A matrix with zero in place of NaN and infinity, and how many of each there were."""
    with np.errstate(all="ignore"):
        values = np.ascontiguousarray(tile, np.float32 if tile.itemsize <= 4 else np.float64)
    values = values.reshape(-1, values.shape[-1])
    finite = np.isfinite(values)
    if finite.all():
        return values, 0, 0
    return np.where(finite, values, 0), _count(np.isnan(values)), _count(np.isinf(values))


def _count(mask: Array) -> int:
    return int(np.count_nonzero(mask))


class _Piece:
    """Whole rows, or part of one long row, cut into groups once for all the schemes."""

    def __init__(self, values: Array, position: int, largest: float, row_largest: float | None):
        self.values, self.position, self.largest = values, position, largest
        self._groups: dict[int | str, Groups] = {
            "tensor": Groups(values.reshape(1, -1, 1), largest, largest),
            "row": Groups(values[..., None], largest, row_largest),
        }

    def groups(self, group: int | str) -> Groups:
        if isinstance(group, int) and group not in self._groups:
            self._groups[group] = Groups(to_blocks(self.values, group), self.largest)
        return self._groups[group]

    def squares(self, rows: Array) -> Array:
        """Each row's sum of squares, in a unit that keeps it within float64's range."""
        if self.values.itemsize == 8:
            rows = np.ldexp(rows, -math.frexp(self.largest)[1])
        rows = rows.astype(np.float64, copy=False)
        return np.asarray(np.einsum("ij,ij->i", rows, rows))


@dataclass
class _Tally:
    scheme: Scheme
    noise: float = 0.0
    flushed: int = 0
    subnormal: int = 0
    clipped: int = 0
    worst_noise: float = -1.0
    worst: tuple[int, Array] | None = None  # an MX block's flat position and its values

    def add(self, piece: _Piece) -> None:
        element, groups = self.scheme.element, piece.groups(self.scheme.group)
        decoded, scales = self.scheme.round(groups)
        self.flushed += _count(measures.flushed(groups.values, decoded))
        tiny = np.abs(decoded) < element.min_normal * scales
        self.subnormal += _count(tiny) - _count(decoded == 0)
        if measures.clipped(groups.maxima / scales, element).any():
            self.clipped += _count(measures.clipped(groups.values / scales, element))
        noise = piece.squares((decoded - groups.values)[..., 0])
        self.noise += noise.sum()
        if isinstance(self.scheme, MX) and noise.max() > self.worst_noise:
            length = groups.values.shape[1]
            row, block = divmod(int(noise.argmax()), math.ceil(piece.values.shape[1] / length))
            position = piece.position + row * piece.values.shape[1] + block * length
            values = piece.values[row, block * length : (block + 1) * length].copy()
            self.worst_noise, self.worst = noise.max(), (position, values)

    def outcome(self, shape: tuple[int, ...], signal: float, nonzero: int) -> Outcome:
        block = None
        if self.worst:
            start = tuple(map(int, np.unravel_index(self.worst[0], shape)))
            share = float(self.worst_noise / self.noise) if self.noise else 0.0
            block = WorstBlock(start, self.worst[1], share)
        return Outcome(
            self.scheme.name,
            math.ceil(self.scheme.bits(shape) / 8),
            measures.decibels(signal, self.noise),
            measures.share(self.flushed, nonzero),
            measures.share(self.subnormal, nonzero),
            measures.share(self.clipped, nonzero),
            block,
        )


def _safe_scales(first: int, histogram: Array, largest: float, name: str) -> tuple[int, int] | None:
    """A format loses all up to a power of two, so whole bins count the loss exactly."""
    fmt, up_to = FORMATS[name], np.concatenate([[0], histogram.cumsum()])
    bins_lost = round(math.log2(zone_edges(fmt)[0])) - _LOG2_SCALES - first
    lost = up_to[bins_lost.clip(0, histogram.size)] / max(up_to[-1], 1)
    overflows = largest >= np.ldexp(first_overflow(fmt), -_LOG2_SCALES)
    return ScaleSweep(_LOG2_SCALES, lost, overflows).safe_window


def _lost_shares(counts: Array, fmt: str, learning_rates: Sequence[float]) -> dict[float, float]:
    """The share of finite weights that `w -= rate` leaves as they were."""
    codes = np.flatnonzero(counts)
    if not codes.size:
        return dict.fromkeys(learning_rates, 0.0)
    lost = lost_updates(decode(codes, fmt), -np.array(learning_rates)[:, None], fmt)
    shares = lost @ counts[codes] / counts.sum()
    return dict(zip(learning_rates, shares.tolist(), strict=True))
