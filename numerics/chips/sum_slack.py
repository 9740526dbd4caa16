"""How far a sum can move when its order, or the last digits of its terms, are unknown.

A short sum gets the worst case. For 4,096 terms the worst case is so wide that a whole missing
term would pass, and no real order comes near it. So a long sum gets what its errors reach when
they fall either way, plus the drift that shows when they do not.
"""

from __future__ import annotations

import numpy as np

from numerics.chips.product_modes import FP64, AnyOrder
from numerics.chips.tensor_core import in_blocks
from numerics.core.arrays import Array
from numerics.core.formats import Format
from numerics.core.rounding import binade_of

_LONGEST_SHORT_SUM = 32
# By Hoeffding's inequality, independent errors go beyond this many times their root sum of
# squares less than once in ten million.
_SPREAD = 6
_LANES = 1, 2, 4, 8, 16, 32, 64  # vector units keep this many running totals
_SMALLEST_BLOCK = 4  # products that a matrix unit adds before it truncates the total


def input_slack(radius: Array, repeats: Array) -> Array:
    """For terms known to within `radius`. Numbers that print alike may hide the same error."""
    return np.asarray(_SPREAD * np.sqrt(repeats * np.square(radius).sum(axis=1)))


def order_slack(terms: Array, radius: Array, summing: AnyOrder) -> Array:
    """How far each row's sum can be from the exact one, before it is rounded for the last time."""
    fmt, length = summing.accumulator, terms.shape[1]
    if length == 1:
        return np.zeros(len(terms))
    unit = fmt.eps if summing.may_truncate or fmt == FP64 else fmt.eps / 2
    sizes, doubt = np.abs(terms).sum(axis=1), radius.sum(axis=1)
    # No partial sum is larger than all the terms of one sign.
    one_sign = (sizes + np.abs(terms.sum(axis=1))) / 2 + doubt
    slack = unit * (length * one_sign + sizes) + length * fmt.min_positive
    if fmt == FP64:
        return np.asarray(slack)
    if length > _LONGEST_SHORT_SUM:
        slack = np.fmin(slack, _long_sum_slack(terms, doubt, summing))
    return np.where((doubt == 0) & _never_rounds(terms, sizes, fmt), 0, slack)


def _long_sum_slack(terms: Array, doubt: Array, summing: AnyOrder) -> Array:
    fmt, length = summing.accumulator, terms.shape[1]
    largest, drift = np.abs(terms).max(axis=1), np.zeros(len(terms))
    for lanes in _LANES:
        dealt = in_blocks(terms, lanes)
        totals = dealt.cumsum(axis=0)
        # Blocks of a lane start from zero again, so any stretch of it may be a partial sum.
        stretch = totals.max(axis=0, initial=0) - totals.min(axis=0, initial=0)
        largest = np.maximum(largest, stretch.max(axis=0))
        errors = np.abs(dealt.astype(np.float32).cumsum(axis=0) - totals)
        drift = np.fmax(drift, errors.max(axis=0).sum(axis=0))
    largest += doubt
    if summing.may_truncate:
        totals = np.abs(terms.cumsum(axis=1))
        step = fmt.eps * binade_of(np.maximum(totals, np.abs(terms)), fmt)
        cut = np.abs(np.fmod(terms, step).cumsum(axis=1)).max(axis=1)
        drift += cut + step.sum(axis=1) / _SMALLEST_BLOCK / 2
    # Equal terms all round the same way, and digits that were not printed decide which.
    same = (terms == np.median(terms, axis=1, keepdims=True)) & (terms != 0)
    alike = np.where(doubt > 0, same.sum(axis=1), 0)
    scatter = fmt.eps / 2 * largest * (_SPREAD / 2 * np.sqrt(length) + alike)
    return np.asarray(scatter + 2 * drift + length * fmt.min_positive)


def _never_rounds(terms: Array, sizes: Array, fmt: Format) -> Array:
    """Whether every partial sum fits the format, as with small whole numbers."""
    step = binade_of(sizes, fmt)[:, None] * fmt.eps * 2
    return np.asarray((np.fmod(terms, step) == 0).all(axis=1))
