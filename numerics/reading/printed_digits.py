"""A pasted matrix, and how many digits of each entry were printed."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np

from numerics.core.arrays import Array
from numerics.core.exact import Number, is_finite
from numerics.core.rounding import quantize
from numerics.reading.parse_table import parse_rows

MAX_ENTRIES = 256

_LITERALS = [
    re.compile(rf"(?<![\d.])(?:\d+{mark}?\d*|{mark}\d+)(?:e[-+]?\d{{1,4}})?", re.IGNORECASE)
    for mark in (r"\.", ",")
]
_FLOAT64_DIGITS = Context(prec=17)


@dataclass(frozen=True)
class PrintedMatrix:
    values: Array  # float64
    digits: Array  # significant digits of each entry; zero, infinity and NaN count as one
    unit: Array  # the worth of each entry's last digit
    tolerance: Array  # how far from the entry the number that was printed can lie

    def digits_matched(self, result: Array) -> Array:
        """How many of each entry's leading digits `result` would print the same."""
        with np.errstate(all="ignore"):
            gap = np.abs(result - self.values)
            lost = np.ceil(np.log10(2 * gap / self.unit))
            partly = np.nan_to_num(self.digits - lost).clip(0, self.digits - 1)
        whole = (gap <= self.tolerance) | (result == self.values)
        whole |= np.isnan(result) & np.isnan(self.values)
        return np.where(whole, self.digits, partly).astype(int)


def read_matrix(text: str, most: int = MAX_ENTRIES) -> Array:
    """Rows of equal length as a 2-D array of exact numbers. One line is one row."""
    rows = parse_rows(text, most)
    if not rows:
        raise ValueError("Type or paste a matrix, such as [[1, 2], [3, 4]].")
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"The rows differ in length: row 1 has {len(rows[0])} and row {number} has "
                f"{len(row)}."
            )
    return np.array(rows, dtype=object)


def read_printed(text: str) -> PrintedMatrix:
    """As `read_matrix`, but 1.5000 says more than 1.5."""
    exact = read_matrix(text)
    values = quantize(exact, "fp64")
    written = _literals(text)
    digits, unit, tolerance = np.ones(exact.shape, int), *np.zeros((2, *exact.shape))
    for place in map(tuple, np.argwhere(np.isfinite(values))):
        literal = written.get(abs(exact[place])) or _spelt_out(exact[place])
        _, figures, exponent = Decimal(literal).as_tuple()
        digits[place], unit[place] = len(figures), float(f"1e{exponent}")
        tolerance[place] = _tolerance(literal, values[place], unit[place])
    return PrintedMatrix(values, digits, unit, tolerance)


def _literals(text: str) -> dict[Number, str]:
    """The longest spelling of each magnitude in the text, with a decimal point or comma."""
    found = {match.replace(",", ".") for pattern in _LITERALS for match in pattern.findall(text)}
    plausible = sorted((literal for literal in found if len(literal) < 400), key=len)
    return {Fraction(Decimal(literal)): literal for literal in plausible}


def _spelt_out(value: Number) -> str:
    """For entries that were typed some other way, such as 1/3 or 1 024.5."""
    return str(_FLOAT64_DIGITS.divide(*Fraction(value).as_integer_ratio()))


def _tolerance(literal: str, value: float, unit: float) -> float:
    # "1025." is how NumPy and torch say that the decimals are all zero. NumPy also prints FP16's
    # 10008 as "10010.", the shortest number that rounds to it.
    if re.search(r"(?i)\.(e|$)", literal):
        as_half = quantize(value, "fp16")
        shortened = is_finite(as_half) and float(str(np.float16(as_half))) == value
        return max(unit * 1e-4, abs(as_half - value) if shortened else 0)
    # The spacing covers an exact tie, whose decimal float64 may not hold.
    return unit / 2 + float(np.spacing(abs(value))) * (unit > 1e-14 * abs(value))
