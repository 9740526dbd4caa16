"""How a sum's error depends on its length, its method and its order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from numerics.core.arrays import Array
from numerics.core.exact import Number, as_exact
from numerics.core.formats import Format
from numerics.core.rounding import quantize
from numerics.core.summation import METHODS, add_up, running_sums

LONGEST = 4096
SERIES = {
    "ones": np.ones(LONGEST),
    "tenths": np.full(LONGEST, 0.1),
    "harmonic": 1 / np.arange(1, LONGEST + 1),
}


@dataclass(frozen=True)
class Growth:
    """One series, by each method. Exact means the exact sum of the terms as they are stored."""

    lengths: Array
    errors: dict[str, Array]  # the worst relative error since the length before
    totals: dict[str, float]
    exact: float
    exact_up_to: int  # the length up to which no method makes an error
    stuck_after: int | None  # the last term that moves the sequential sum, if it stops


@dataclass(frozen=True)
class Ordered:
    terms: Array
    running: Array


@dataclass(frozen=True)
class Orders:
    orders: dict[str, Ordered]
    by_method: dict[str, float]  # in the order given
    exact: Number

    @property
    def different_answers(self) -> int:
        return len(np.unique([order.running[-1] for order in self.orders.values()]))


def error_growth(series: str, fmt: Format, count: int = LONGEST) -> Growth:
    terms = quantize(SERIES[series][:count], fmt)
    exact = terms.cumsum()  # float64 has room for every bit of these sums
    sums = {method: running_sums(terms, fmt, method) for method in METHODS}
    lengths = np.unique(np.geomspace(1, count, 37).round().astype(int))
    worst = {
        method: np.maximum.reduceat(np.abs(found / exact - 1), [0, *lengths[:-1]])
        for method, found in sums.items()
    }
    flawless = np.all([found == exact for found in sums.values()], axis=0).cumprod().sum()
    reached = int((sums["sequential"] == sums["sequential"][-1]).argmax()) + 1
    return Growth(
        lengths,
        worst,
        {method: float(found[-1]) for method, found in sums.items()},
        float(exact[-1]),
        int(flawless),
        reached if reached < count else None,
    )


def in_several_orders(numbers: Sequence[Number], fmt: Format) -> Orders:
    terms = quantize(np.array(numbers, dtype=object), fmt)
    orders = {
        "As typed": terms,
        "Backwards": terms[::-1],
        "Smallest first": terms[np.argsort(np.abs(terms), kind="stable")],
        "Largest first": terms[np.argsort(-np.abs(terms), kind="stable")],
    }
    running = running_sums(np.array(list(orders.values())), fmt)
    finite = all(map(math.isfinite, terms))
    return Orders(
        {name: Ordered(orders[name], sums) for name, sums in zip(orders, running, strict=True)},
        {method: float(add_up(terms, fmt, method)) for method in METHODS[1:]},
        sum(as_exact(term) for term in terms if term) if finite else sum(terms.tolist()),
    )
