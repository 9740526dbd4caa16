"""The range of results that a mode can give, when inputs and order are only partly known.

Rounding never swaps two numbers. So a range is carried through a mode by rounding both its ends.
Every array here has a row for each entry of the product, and a column for each term of its sum.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from numerics.chips.product_modes import FP32, FP64, AnyOrder, InOrder, Mode, flushing
from numerics.chips.split import PIECES, Split, as_float32, pieces_of
from numerics.chips.sum_slack import input_slack, order_slack
from numerics.chips.tensor_core import in_blocks
from numerics.chips.tensor_core_units import FP8
from numerics.core.arrays import Array
from numerics.core.formats import Format, get_format
from numerics.core.rounding import quantize
from numerics.core.scan import scan
from numerics.core.updates import rounded_add

Range = tuple[Array, Array]  # the least and the greatest

_LONGEST_BLOCK = 32  # products that a tensor core aligns together


@dataclass(frozen=True)
class Bounds:
    low: Array
    high: Array
    # What an overflow on the way, in some order, can leave instead.
    plus_inf: Array | bool = False
    minus_inf: Array | bool = False
    nan: Array | bool = False

    def admits(self, least: Array, greatest: Array) -> Array:
        """Whether each entry can lie between these two. NaN stands for itself."""
        overlaps = np.maximum(self.low, least) <= np.minimum(self.high, greatest)
        overlaps |= np.isposinf(least) & np.isposinf(greatest) & self.plus_inf
        overlaps |= np.isneginf(least) & np.isneginf(greatest) & self.minus_inf
        may_be_nan = np.isnan(self.low) | np.isnan(self.high) | self.nan
        return np.asarray(overlaps | (np.isnan(least) & np.isnan(greatest) & may_be_nan))


@dataclass(frozen=True)
class _Terms:
    fmt: Format
    a: Range  # as the multiplier gets them
    b: Range
    low: Array
    high: Array
    nan: Array  # for each entry: whether one of its terms may be NaN
    slacks: dict[AnyOrder, Array] = field(default_factory=dict)

    @cached_property
    def known(self) -> Array:
        """For each entry, whether the digits leave just one value for all its inputs."""
        ends = [(low == high) | (np.isnan(low) & np.isnan(high)) for low, high in (self.a, self.b)]
        return np.asarray((ends[0] & ends[1]).all(axis=1))

    @cached_property
    def middle(self) -> Array:
        return np.nan_to_num(self.low / 2 + self.high / 2, posinf=0, neginf=0)

    @cached_property
    def radius(self) -> Array:
        return np.nan_to_num(self.high / 2 - self.low / 2, posinf=0)

    @cached_property
    def lifted(self) -> Array:
        """A tensor core aligns a subnormal factor as if it were the smallest normal number, and so
        cuts more from its neighbours. These are the sizes that such terms seem to have."""
        a, b = (_finite(np.maximum(np.abs(low), np.abs(high))) for low, high in (self.a, self.b))
        least = self.fmt.min_normal
        is_lifted = (a * b > 0) & (np.minimum(a, b) < least)
        return np.where(is_lifted, np.maximum(a, least) * np.maximum(b, least), 0)

    def slack(self, summing: AnyOrder) -> Array:
        if summing not in self.slacks:
            slack = order_slack(self.middle, self.radius, summing)
            if summing.may_truncate:
                neighbours = min(self.low.shape[1] - 1, _LONGEST_BLOCK)
                slack = slack + neighbours * summing.accumulator.eps * self.lifted.sum(axis=1)
            self.slacks[summing] = slack
        return self.slacks[summing]


class Products:
    """Dot products of rows whose entries lie in ranges. Modes share the work that they can."""

    def __init__(self, a: Range, b: Range) -> None:
        self._a, self._b = a, b
        self._terms: dict[tuple[object, ...], _Terms] = {}

    def bounds(self, mode: Mode) -> Bounds:
        """Without the mode's own order of addition, unless that is a running sum's."""
        terms = self._terms_of(mode)
        if isinstance(mode.summing, InOrder):
            return _running_sum(terms, mode.summing)
        return self._any_order(terms, mode, mode.summing)

    def sharpened(self, mode: Mode, bounds: Bounds) -> Bounds:
        """One value for each entry whose inputs and order of addition are both known."""
        terms = self._terms_of(mode)
        if mode.dot is None or not (known := terms.known).any():
            return bounds
        low, high = bounds.low.copy(), bounds.high.copy()
        low[known] = high[known] = mode.dot(terms.a[0][known], terms.b[0][known])
        return Bounds(
            low, high, *(x & ~known for x in (bounds.plus_inf, bounds.minus_inf, bounds.nan))
        )

    def flushing_twins(self, mode: Mode) -> Iterator[Mode]:
        """The mode with subnormals flushed, in each way that these numbers would show."""
        if mode.dot or isinstance(mode.summing, InOrder) or mode.inputs.fmt in FP8:
            return
        terms, bounds = self._terms_of(mode), self.bounds(mode)
        in_inputs = _has_subnormal(terms.fmt, *terms.a, *terms.b)
        in_results = _has_subnormal(mode.summing.accumulator, terms.middle)
        in_results |= _has_subnormal(mode.output, bounds.low, bounds.high)
        both, inputs, results = flushing(mode)
        if in_inputs or in_results:
            yield both
        if in_inputs and in_results:
            yield from (inputs, results)

    @cached_property
    def _repeats(self) -> Array:
        return np.maximum(*(_most_repeats(*side) for side in (self._a, self._b)))

    def _terms_of(self, mode: Mode) -> _Terms:
        split = mode.inputs
        key = split.fmt, split.roundings, split.terms, mode.flushes_inputs
        if key not in self._terms:
            sides = [_pieces(side, split, mode.flushes_inputs) for side in (self._a, self._b)]
            (a, a_pieces), (b, b_pieces) = sides
            low, high, nan = _times(a, b)
            # The passes give the whole product, less the pairs of pieces that they skip.
            for left, right in product(a_pieces, b_pieces):
                if left + right not in split.terms:
                    least, most, _ = _times(a_pieces[left], b_pieces[right])
                    low, high = low - _finite(most), high - _finite(least)
            self._terms[key] = _Terms(
                get_format(split.fmt), a, b, low, high, np.asarray(nan.any(axis=1))
            )
        return self._terms[key]

    def _any_order(self, terms: _Terms, mode: Mode, summing: AnyOrder) -> Bounds:
        slack, wide = terms.slack(summing), summing.accumulator
        if (passes := mode.inputs.passes) > 1:  # the small passes have sums of their own
            small = terms.fmt.eps * np.abs(terms.middle).sum(axis=1)
            slack = slack + passes * (wide.eps * small + wide.min_positive)
        low, high = terms.low.sum(axis=1), terms.high.sum(axis=1)
        if not terms.known.all():
            centre, reach = terms.middle.sum(axis=1), input_slack(terms.radius, self._repeats)
            is_closer = np.isfinite(high - low) & (reach < terms.radius.sum(axis=1))
            low, high = np.where(is_closer, [centre - reach, centre + reach], [low, high])
        if mode.flushes_results and (length := terms.low.shape[1]) > 1:
            slack = slack + 2 * length * wide.min_normal

        ends = np.array([low - slack, high + slack])
        if wide != FP64:
            ends = quantize(ends, FP32)
        ends = quantize(ends, mode.output)
        if mode.flushes_results:
            ends = _flushed(ends, mode.output)
        rises = np.maximum(terms.high, 0).sum(axis=1) > wide.max
        falls = np.minimum(terms.low, 0).sum(axis=1) < -wide.max
        return Bounds(ends[0], ends[1], rises, falls, terms.nan | (rises & falls))


def _pieces(x: Range, split: Split, flushes: bool) -> tuple[Range, dict[str, Range]]:
    """The range of what the pieces of each number add up to, and of each piece."""
    fmt = get_format(split.fmt)
    if split.passes == 1:
        # Libraries narrow a float64 either directly or by way of float32.
        ends = np.array(x)
        ways = [ends] if fmt == FP64 else [ends, quantize(ends, FP32)]
        rounded = np.array([quantize(way, fmt, split.roundings[0]) for way in ways])
        rounded = _flushed(rounded, fmt) if flushes else rounded
        return (rounded[:, 0].min(axis=0), rounded[:, 1].max(axis=0)), {}

    ends = as_float32(np.array(x))
    ends = _flushed(ends, FP32) if flushes else ends
    cut = {letter: piece.astype(float) for letter, piece in pieces_of(ends, split).items()}
    ranges, settled = {}, np.ones(ends.shape[1:], bool)
    for letter, (low, high) in cut.items():
        # Where an earlier piece changes within the range, this one starts again from zero.
        limit = np.abs(ends).max(axis=0) * fmt.eps ** PIECES.index(letter) + fmt.min_positive
        ranges[letter] = np.where(settled, low, -limit), np.where(settled, high, limit)
        settled &= low == high
    whole = np.where(np.isfinite(ends), sum(cut.values()), ends)
    return (whole[0], whole[1]), ranges


def _times(a: Range, b: Range) -> tuple[Array, Array, Array]:
    """The least and the greatest product, and where it may be NaN."""
    corners = np.array([x * y for x in a for y in b])
    return np.fmin.reduce(corners), np.fmax.reduce(corners), np.isnan(corners).any(axis=0)


def _running_sum(terms: _Terms, summing: InOrder) -> Bounds:
    fmt, ends = summing.accumulator, np.array([terms.low, terms.high])
    blocks = in_blocks(quantize(ends, fmt) if summing.rounds_products else ends, summing.block)
    sums, largest = blocks.sum(axis=1), np.abs(blocks).max(axis=1)
    largest += in_blocks(terms.lifted, summing.block).max(axis=1)[:, None]
    # A tensor core cuts each term of a block to a window at least as wide as FP32.
    cut = (summing.block > 1) * (summing.block + 1) * FP32.eps * np.array([[-1], [1]])

    def step(totals: Array, which: slice) -> Array:
        addend = sums[which]
        if summing.block > 1:
            addend = addend + cut * _finite(np.abs(totals) + largest[which] + fmt.min_normal)
        return np.asarray(rounded_add(totals, addend, fmt))

    low, high = scan(step, np.zeros(ends.shape[:2]), len(sums), fmt)[-1]
    # Where only one end has met NaN, nothing is known of that end.
    is_half_lost = np.isnan(low) != np.isnan(high)
    low, high = np.where(is_half_lost, [np.fmin(low, -np.inf), np.fmax(high, np.inf)], [low, high])
    return Bounds(
        low, high, nan=terms.nan | is_half_lost | (np.isinf(high - low) & (low < 0) & (high > 0))
    )


def _most_repeats(low: Array, high: Array) -> Array:
    """For each row, how often its commonest uncertain number occurs."""
    rows = (row[is_open] for row, is_open in zip(np.abs(low + high), low < high, strict=True))
    return np.array([np.unique(row, return_counts=True)[1].max(initial=1) for row in rows])


def _has_subnormal(fmt: Format, *arrays: Array) -> bool:
    return any(((x != 0) & (np.abs(x) < fmt.min_normal)).any() for x in arrays)


def _flushed(x: Array, fmt: Format) -> Array:
    return np.where(np.abs(x) < fmt.min_normal, 0, x)


def _finite(x: Array) -> Array:
    return np.where(np.isfinite(x), x, 0)
