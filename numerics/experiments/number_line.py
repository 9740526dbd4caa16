"""A stretch of a format's values, and which numbers round to each."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby

import numpy as np

from numerics.core.arrays import Array
from numerics.core.codes import decode, encode
from numerics.core.exact import Exact, Number, is_finite
from numerics.core.formats import Format
from numerics.core.rounding import quantize
from numerics.experiments.anatomy import spacing_at


@dataclass(frozen=True)
class Basin:
    """The numbers between `start` and `end` round to `value`."""

    start: float
    end: float
    value: float


@dataclass(frozen=True)
class NumberLine:
    values: Array
    basins: list[Basin]


def number_line(
    centre: Number, fmt: Format, reach: int, rounding: str = "nearest_even"
) -> NumberLine:
    """`reach` values on each side of the one nearest `centre`, for a signed format up to FP32."""
    code = int(encode(centre, fmt, saturate=True))
    place = code % fmt.sign_mask * (-1 if code >= fmt.sign_mask else 1)
    places = np.arange(max(place - reach, -fmt.max_code), min(place + reach, fmt.max_code) + 1)
    values = np.copysign(decode(np.abs(places), fmt), places)

    # At an end of the range, go one step further to show where overflow starts.
    beyond = fmt.max + spacing_at(fmt.max, fmt)
    posts = np.array([*[-beyond] * (values[0] == -fmt.max).item(), *values,
                      *[beyond] * (values[-1] == fmt.max).item()])  # fmt: skip
    # No mode changes its mind except at a value or halfway between two, so ask once in each half.
    edges = np.sort(np.concatenate([posts, (posts[1:] + posts[:-1]) / 2]))
    owners = (quantize((edges[1:] + edges[:-1]) / 2, fmt, rounding) + 0.0).tolist()
    basins = []
    for owner, group in groupby(range(len(owners)), owners.__getitem__):
        halves = list(group)
        basins.append(Basin(edges[halves[0]].item(), edges[halves[-1] + 1].item(), owner))
    return NumberLine(values, basins)


def nudged(x: Number, fmt: Format, steps: float) -> Number:
    """`x` moved by a share of the spacing where it lies."""
    if not steps or not is_finite(x):
        return x
    spacing = spacing_at(float(quantize(x, fmt, "toward_zero")), fmt)
    return Exact(Fraction(x) + Fraction(steps) * Fraction(spacing))


def is_tie(x: Number, fmt: Format) -> bool:
    low, high = (float(quantize(x, fmt, mode)) for mode in ("down", "up"))
    return (
        low < high and is_finite(high - low) and 2 * Fraction(x) == Fraction(low) + Fraction(high)
    )
