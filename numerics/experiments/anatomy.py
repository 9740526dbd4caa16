"""One stored number taken apart: its fields, its class and its neighbours."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from numerics.core.codes import decode, encode
from numerics.core.exact import Number, exact_decimal, is_finite
from numerics.core.formats import Format
from numerics.core.rounding import binade_of
from numerics.reading.parse import parse_number


@dataclass(frozen=True)
class Anatomy:
    fmt: Format
    code: int
    value: float

    @property
    def sign(self) -> int:
        return int(self.code >= self.fmt.sign_mask)

    @property
    def exponent_field(self) -> int:
        return self.code % self.fmt.sign_mask >> self.fmt.mantissa_bits

    @property
    def mantissa(self) -> int:
        return self.code % (1 << self.fmt.mantissa_bits)

    @property
    def exponent(self) -> int:
        return max(self.exponent_field - self.fmt.bias, self.fmt.min_exponent)

    @property
    def kind(self) -> str:
        if not math.isfinite(self.value):
            return "NaN" if math.isnan(self.value) else "infinity"
        if self.value == 0:
            return "zero"
        return "subnormal" if abs(self.value) < self.fmt.min_normal else "normal"

    def neighbour(self, direction: int) -> Anatomy | None:
        """The next value up (+1) or down (-1). Magnitudes count up exactly as their codes do."""
        if self.kind == "NaN":
            return None
        place = self.code % self.fmt.sign_mask * (-1 if self.sign else 1) + direction
        if abs(place) > self.fmt.max_code + self.fmt.has_inf or (place < 0 and not self.fmt.signed):
            return None
        return dissect(abs(place) + self.fmt.sign_mask * (place < 0), self.fmt)

    def error_from(self, typed: Number | None) -> Fraction | None:
        """Stored minus typed, exactly. None if either is not a finite number."""
        if typed is None or not is_finite(typed) or not is_finite(self.value):
            return None
        return Fraction(self.value) - Fraction(typed)


def dissect(code: int, fmt: Format) -> Anatomy:
    return Anatomy(fmt, code, float(decode(code, fmt)))


def store(value: Number, fmt: Format) -> Anatomy:
    return dissect(int(encode(value, fmt)), fmt)


def spacing_at(value: float, fmt: Format) -> float:
    """The gap from a finite value to its neighbour further from zero."""
    if value == 0:
        return fmt.min_positive
    return float(binade_of(np.array([value], np.float64), fmt)[0]) * fmt.eps


def read_value_or_code(text: str, fmt: Format) -> tuple[Anatomy, Number | None]:
    """What is stored, and the value asked for. A code, such as 0x3F80 or 0b0110, asks for none."""
    squeezed = re.sub(r"[\s_']", "", text).lower()
    if not re.fullmatch("0x[0-9a-f]+|0b[01]+", squeezed):
        value = parse_number(text)
        return store(value, fmt), value
    code = int(squeezed, 0)
    if code.bit_length() > fmt.bits:
        raise ValueError(f"That code has {code.bit_length()} bits, and this format has {fmt.bits}.")
    return dissect(code, fmt), None


def typed_form(value: float) -> str:
    """Short text that `parse_number` reads back as exactly this value."""
    decimal = exact_decimal(value)
    if len(decimal) <= 30:
        return decimal
    numerator, denominator = value.as_integer_ratio()
    zeros = (numerator & -numerator).bit_length() - 1
    return f"{numerator >> zeros} * 2^{zeros - denominator.bit_length() + 1}"
