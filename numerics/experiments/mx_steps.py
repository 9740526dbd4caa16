"""One MX block, with every step of its conversion kept for drawing."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.core.arrays import Array, as_floats
from numerics.core.codes import decode, value_table
from numerics.core.exact import is_finite, round_to_odd
from numerics.core.formats import Format, FormatLike
from numerics.core.measures import clipped, flushed, signal_to_noise
from numerics.reading.parse_table import parse_numbers
from numerics.scaling.mx import BLOCK_SIZE, NAN_SCALE, SCALE, mx_encode

MAX_VALUES = 128


@dataclass(frozen=True)
class BlockSteps:
    element: Format
    values: Array
    largest: float
    scale_byte: int
    scale: float
    scaled: Array  # values / scale
    elements: Array  # those, rounded
    codes: Array
    packed: bytes
    decoded: Array
    errors: Array
    flushed: Array
    clipped: Array
    signal_to_noise: float
    bits: int

    @property
    def is_nan(self) -> bool:
        return self.scale_byte == NAN_SCALE

    @property
    def exponent(self) -> int:
        return self.scale_byte - SCALE.bias

    @property
    def bits_per_value(self) -> float:
        return self.bits / self.values.size

    @property
    def largest_exponent(self) -> int:
        return math.frexp(self.largest)[1] - 1

    @property
    def lost_up_to(self) -> float:
        """Half the smallest step. A tie goes to zero, which is even."""
        return self.scale * self.element.min_positive / 2


def block_steps(x: Any, element: FormatLike, scale_rule: str = "floor") -> BlockSteps:
    """Convert 1 to 128 values as a single block."""
    values = as_floats(x).astype(np.float64).ravel()
    if not 1 <= values.size <= MAX_VALUES:
        raise ValueError(f"A block has 1 to {MAX_VALUES} values here, not {values.size:,}.")
    block = mx_encode(values, element, scale_rule=scale_rule, block_size=values.size)
    scale, decoded = float(decode(block.scales[0], SCALE)), block.decode()
    scaled = values / scale
    return BlockSteps(
        element=block.element,
        values=values,
        largest=float(np.abs(values).max()),
        scale_byte=int(block.scales[0]),
        scale=scale,
        scaled=scaled,
        elements=block.elements(),
        codes=block.codes,
        packed=block.packed().tobytes(),
        decoded=decoded,
        errors=decoded - values,
        flushed=flushed(values, decoded),
        clipped=clipped(scaled, block.element),
        signal_to_noise=signal_to_noise(values, decoded),
        bits=block.bits,
    )


def element_grid(element: Format) -> Array:
    """The element's positive values, in ascending order."""
    return value_table(element)[1 : element.max_code + 1]


def read_block(text: str) -> Array:
    """Typed numbers as float64 values that round to the same elements as the exact ones."""
    values = []
    for place, number in enumerate(parse_numbers(text, MAX_VALUES), 1):
        nearest = float(number)
        if is_finite(number) and number != 0 and not 1e-100 <= abs(nearest) <= 1e100:
            raise ValueError(f"Number {place} is out of range: use sizes from 1e-100 to 1e100.")
        # The nearest float64 prints as it was typed, but must not land on a tie by accident.
        could_be_tie = (math.frexp(nearest)[0] * 2**24).is_integer()
        values.append(round_to_odd(number) if could_be_tie else nearest)
    return np.array(values)


def raise_outlier(values: Array, doublings: int) -> Array:
    """A copy in which the largest magnitude is 2^doublings times larger."""
    raised = values.copy()
    raised[np.abs(values).argmax()] *= 2.0**doublings
    return raised


def block_at(row: Array, place: int, block_size: int = BLOCK_SIZE) -> Array:
    """The block of a row that holds a given place. The last one may be short."""
    start = place - place % block_size
    return row[start : start + block_size]
