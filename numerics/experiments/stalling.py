"""A weight that takes the same small update again and again."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from numerics.core.arrays import Array
from numerics.core.exact import Number, floor_log2
from numerics.core.formats import FORMATS, Format, FormatLike, get_format
from numerics.core.rounding import Seed, quantize
from numerics.core.scan import scan
from numerics.core.updates import kahan_add, lost_updates, rounded_add

FP32 = FORMATS["fp32"]


def trajectory(start: Number, update: Number, fmt: FormatLike, steps: int = 1000) -> Array:
    """The stored weight before and after each update. The update itself is an FP32 number."""
    change, first = float(quantize(update, FP32)), np.array(quantize(start, fmt), np.float64)
    return scan(
        lambda weights, _: rounded_add(weights, change, fmt),
        first,
        steps,
        get_format(fmt),
        steady=True,
    )


def last_move(path: Array) -> int | None:
    """The last step that changed the weight: 0 if none did, None if it is still moving."""
    moves = np.flatnonzero(path[1:] != path[:-1])
    last = int(moves[-1]) + 1 if moves.size else 0
    return None if last == path.size - 1 else last


def stall_point(start: Number, update: Number, fmt: FormatLike) -> float:
    """Where the weight ends after endless updates, found without taking them.

    It stops at the first power of two whose half spacing is at least the update, unless it is
    stuck already. If that power is out of range, the result is whatever overflow gives.
    """
    fmt, change = get_format(fmt), float(quantize(update, FP32))
    after_one = float(rounded_add(quantize(start, fmt), change, fmt))
    if not math.isfinite(after_one) or rounded_add(after_one, change, fmt) == after_one:
        return after_one
    ceil_log2 = -floor_log2(1 / Fraction(change))
    return math.copysign(quantize(Fraction(2) ** (ceil_log2 + 1 + fmt.mantissa_bits), fmt), change)


def remedies(
    start: Number,
    updates: Sequence[float],
    fmt: Format,
    rng: Seed,
    steps: int = 1000,
) -> dict[str, Array]:
    """The stored weight with each remedy, as [size of update, step].

    The steps must be taken one by one, so many sizes cost hardly more than one.
    """
    changes, rng = quantize(updates, FP32), np.random.default_rng(rng)
    first = np.full(len(updates), quantize(start, fmt))
    kahan, stochastic, carry = [first], [first], 0.0
    for _ in range(steps):
        total, carry = kahan_add(kahan[-1], carry, changes, fmt)
        kahan.append(total)
        stochastic.append(rounded_add(stochastic[-1], changes, fmt, "stochastic", rng))
    masters = np.stack([trajectory(start, update, FP32, steps) for update in updates])
    return {
        "no remedy": np.stack([trajectory(start, update, fmt, steps) for update in updates]),
        "master copy": quantize(masters, fmt),
        "Kahan": np.stack(kahan, axis=1),
        "stochastic": np.stack(stochastic, axis=1),
    }


def stuck_carry(weight: float, update: float, fmt: Format) -> float | None:
    """Where Kahan's carry itself stalls, if that is too soon for it to move this weight."""
    carry = stall_point(0, update, fmt)
    return carry if lost_updates(weight, carry, fmt) else None


def share_lost(weights: Array, gradients: Array, rate: float, fmt: Format, adam: bool) -> float:
    """Adam's first step moves every weight by the learning rate; SGD's is rate times gradient."""
    return float(
        lost_updates(weights, -rate * (np.sign(gradients) if adam else gradients), fmt).mean()
    )


@dataclass(frozen=True)
class MemoryRecipe:
    """Bytes per parameter."""

    name: str
    weight: int
    gradient: int
    remedy: int  # a master copy, or Kahan's carry
    adam: int

    @property
    def total(self) -> int:
        return self.weight + self.gradient + self.remedy + self.adam


def _recipe(name: str, working: str, remedy: str | None, adam: str) -> MemoryRecipe:
    def size(fmt: str | None) -> int:
        return FORMATS[fmt].bits // 8 if fmt else 0

    return MemoryRecipe(name, size(working), size(working), size(remedy), 2 * size(adam))


MEMORY_RECIPES = (
    _recipe("All FP32", "fp32", None, "fp32"),
    _recipe("Master copy", "bf16", "fp32", "fp32"),
    _recipe("Kahan", "bf16", "bf16", "bf16"),
    _recipe("Stochastic", "bf16", None, "bf16"),
)
