"""Rounding one slab of a tensor in every scheme, and counting the harm. The counts add up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from numerics.core import measures
from numerics.core.arrays import Array
from numerics.core.codes import decode, encode
from numerics.core.updates import lost_updates
from numerics.report.census import as_carried, count, distinct, finite
from numerics.report.rows import PIECE, Slab
from numerics.scaling.blocks import to_blocks
from numerics.scaling.schemes import MX, Groups, Scheme

WEIGHT_FORMATS = ("bf16", "fp16")


@dataclass(frozen=True)
class SlabTrial:
    """What a slab has to know of the whole tensor, and what to try on it.

    Sums of squares are kept by level: first the ordinary values, then each binade of outliers. Each
    is in units of its own upper edge, so that one huge value drowns none of the others.
    """

    slab: Slab
    schemes: Sequence[Scheme]
    learning_rates: Sequence[float]
    is_finite: bool
    largest: float
    row_largest: float | None  # if the slab is part of one long row
    ordinary: int  # the first level's edge, as an exponent
    levels: int


@dataclass
class Harm:
    noise: Array  # by level
    flushed: int = 0
    subnormal: int = 0
    clipped: int = 0
    worst_noise: float = -1.0  # of one MX block, in units of the top level
    worst: tuple[int, Array] | None = None  # that block's position along the rows, and its values

    def add(self, other: Harm) -> None:
        self.noise += other.noise
        self.flushed += other.flushed
        self.subnormal += other.subnormal
        self.clipped += other.clipped
        if other.worst_noise > self.worst_noise:
            self.worst_noise, self.worst = other.worst_noise, other.worst


@dataclass
class SlabTally:
    signal: Array  # by level
    harms: list[Harm]  # by scheme
    lost_updates: Array  # counts, as [weight format, learning rate]

    def add(self, other: SlabTally) -> None:
        self.signal += other.signal
        self.lost_updates += other.lost_updates
        for harm, more in zip(self.harms, other.harms, strict=True):
            harm.add(more)


def run_trial(trial: SlabTrial) -> SlabTally:
    stored = trial.slab.read()
    signal, harms = np.zeros(trial.levels), [Harm(np.zeros(trial.levels)) for _ in trial.schemes]
    tried = list(zip(trial.schemes, harms, strict=True))

    # Where a value's neighbours do not matter, each different value is rounded only once.
    values, counts = distinct(stored) or (stored, None)
    with np.errstate(all="ignore"):
        if counts is not None:
            piece = _Piece(trial, values[None], 0, counts)
            signal += piece.signal()
            for scheme, harm in tried:
                if scheme.group == "tensor":
                    harm.add(piece.harm(scheme))
            tried = [(scheme, harm) for scheme, harm in tried if scheme.group != "tensor"]
        length = stored.shape[1]
        step = max(1, PIECE // length)
        for row in range(0, len(stored), step):
            piece = _Piece(trial, stored[row : row + step], trial.slab.position + row * length)
            if counts is None:
                signal += piece.signal()
            for scheme, harm in tried:
                harm.add(piece.harm(scheme))
        lost = [_updates_lost(values, counts, fmt, trial) for fmt in WEIGHT_FORMATS]
    return SlabTally(signal, harms, np.array(lost))


class _Piece:
    """A few rows, cut into groups once for all the schemes."""

    def __init__(self, trial: SlabTrial, stored: Array, position: int, counts: Array | None = None):
        self.trial, self.position, self.counts = trial, position, counts
        self.values = as_carried(stored) if trial.is_finite else finite(as_carried(stored))
        self.zeros = count(self.values == 0, counts)
        self._groups: dict[int | str, Groups] = {
            "tensor": Groups(self.values.reshape(1, -1, 1), trial.largest, trial.largest),
            "row": Groups(self.values[..., None], trial.largest, trial.row_largest),
        }
        edge = np.ldexp(self.values.dtype.type(1), trial.ordinary)
        self.outliers = np.divmod(np.flatnonzero(np.abs(self.values) > edge), stored.shape[1])
        fraction, exponent = np.frexp(np.abs(self.values[self.outliers]))
        self.edges = exponent - (fraction == 0.5)

    def signal(self) -> Array:
        return self._squares(self.values.reshape(1, -1).copy())[0]

    def harm(self, scheme: Scheme) -> Harm:
        element, groups, counts = scheme.element, self._grouped(scheme.group), self.counts
        decoded, scales = scheme.round(groups)
        padding = decoded.size - self.values.size
        zeros = count(decoded == 0, counts)
        subnormal = clipped = 0
        if scheme.is_float:
            subnormal = count(np.abs(decoded) < element.min_normal * scales, counts) - zeros
            if measures.clipped(groups.maxima / scales, element).any():
                clipped = count(measures.clipped(groups.values / scales, element), counts)
        errors = decoded - groups.values
        noise, by_group = self._squares(errors[..., 0] if errors.shape[2] == 1 else errors[0].T)
        harm = Harm(noise, max(0, zeros - padding - self.zeros), subnormal, clipped)
        if isinstance(scheme, MX):
            length, padded_row = decoded.shape[1], decoded.size // len(self.values)
            row, start = divmod(int(by_group.argmax()) * length, padded_row)
            block = self.values[row, start : start + length].copy()
            harm.worst_noise = float(by_group.max())
            harm.worst = self.position + row * self.values.shape[1] + start, block
        return harm

    def _grouped(self, group: int | str) -> Groups:
        if isinstance(group, int) and group not in self._groups:
            # Short blocks lie side by side, so that NumPy's inner loops are long.
            side_by_side = np.ascontiguousarray(to_blocks(self.values, group).T)
            self._groups[group] = Groups(side_by_side, self.trial.largest)
        return self._groups[group]

    def _squares(self, groups: Array) -> tuple[Array, Array]:
        """Sums of squares by level, and by group in the top level's units. It spoils `groups`."""
        trial, (rows, columns) = self.trial, self.outliers
        places = np.divmod(rows * (groups.size // len(self.values)) + columns, groups.shape[1])
        outlying = np.square(np.ldexp(groups[places], -self.edges, dtype=np.float64))
        groups[places] = 0
        if self.counts is not None:
            outlying *= self.counts[columns]

        # The square of a float32 always fits a float64, so it can change units afterwards.
        early = trial.ordinary if groups.itemsize == 8 else 0
        wide = np.ldexp(groups, -early) if early else groups.astype(np.float64)
        by_group = np.einsum("ij,ij->i", wide, wide if self.counts is None else wide * self.counts)
        if not early:
            by_group *= 4.0**-trial.ordinary
        levels = self.edges - trial.ordinary
        by_level = np.bincount(levels, outlying, trial.levels).astype(np.float64)
        by_level[0] = by_group.sum()

        top = trial.levels - 1
        by_group *= 0.25**top
        np.add.at(by_group, places[0], np.ldexp(outlying, 2 * (levels - top)))
        return by_level, by_group


def _updates_lost(values: Array, counts: Array | None, fmt: str, trial: SlabTrial) -> Array:
    """How many of the finite weights `w -= rate` leaves as they were."""
    values = as_carried(values).reshape(-1)
    if not trial.is_finite:
        kept = np.isfinite(values)
        values, counts = values[kept], None if counts is None else counts[kept]
    by_code = np.bincount(encode(values, fmt), counts)
    codes = np.flatnonzero(by_code)
    lost = lost_updates(decode(codes, fmt), -np.array(trial.learning_rates)[:, None], fmt)
    return np.asarray(lost @ by_code[codes], np.int64)
