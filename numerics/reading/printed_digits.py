"""Which stored values could have been printed with these digits.

`1.0` from `tolist()` is exactly 1, but torch's `1.0000` is anything from 0.99995 to 1.00005. The
spelling says which: docs/explain.md has the table that `_steps` follows.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import Format
from numerics.core.rounding import quantize

# What the libraries print by default. MLX and ml_dtypes use C's %g.
TORCH_DECIMALS, _NUMPY_DECIMALS, _PERCENT_G_DIGITS = 4, 8, 6
# NumPy stops at the shortest digits that single out a value of these types.
_SHORTENED = {"fp16": (np.float16, 5), "fp32": (np.float32, 9)}

LITERAL = re.compile(r"[-+]?(?=\.?\d)(\d{0,400})(\.?)(\d{0,400})(?:e([-+]?\d{1,3}))?", re.ASCII)
# `tensor(` is a printout, and `torch.tensor(` is code that somebody typed.
_WRAPPER = re.compile(r"(?<![\w.])(tensor|array|Array|DeviceArray|tf\.Tensor)[(:]")

# Whether more digits lie behind those shown. A "short" one is rounded only if its result is too.
Hidden = Literal["none", "short", "perhaps", "printed"]
# JAX, MLX and TensorFlow count as NumPy. "either" is a lone [[0.5]], from NumPy or from Python.
Printer = Literal["torch", "numpy", "either", ""]


@dataclass(frozen=True)
class PrintedMatrix:
    values: Array  # float64, as written
    step: Array  # each was rounded to a multiple of this; 0 if it is exact
    hidden: Hidden = "none"
    dtype: Format | None = None
    decimals: int = 0  # the most that any entry shows, before its exponent
    shortest_of: tuple[str, ...] = ()  # formats whose shortest spelling this may be

    def interval(self) -> tuple[Array, Array]:
        # The spacing covers an exact tie, whose decimal float64 may not hold.
        reach = np.where(self.step > 0, self.step / 2 + np.spacing(np.abs(self.values)), 0)
        return self.values - reach, self.values + reach

    def stored_in(self, fmt: Format) -> tuple[Array, Array]:
        """The least and greatest values of `fmt` that print this way. They cross if none does."""
        low, high = self.interval()
        for name in self.shortest_of:
            if name == fmt.name or (name == "fp32" and fmt.fits_float32):
                spelt = self.values.astype(_SHORTENED[name][0])
                is_shortest = spelt.astype(str).astype(float) == self.values
                # With exponents, every entry is as long as the longest of these.
                padded = np.char.mod(f"%.{self.decimals}e", spelt)
                is_shortest |= padded.astype(float) == self.values
                low = np.where(is_shortest, np.minimum(low, spelt), low)
                high = np.where(is_shortest, np.maximum(high, spelt), high)
        return quantize(low, fmt, "up"), quantize(high, fmt, "down")

    def could_be(self, fmt: Format) -> bool:
        low, high = self.stored_in(fmt)
        return bool(np.all((low <= high) | np.isnan(self.values)))

    def as_input(self) -> tuple[Array, Array]:
        """The range of each entry, narrowed to the values of its dtype."""
        low, high = self.interval()
        if self.dtype:
            nearest = quantize(self.values, self.dtype)
            low, high = self.stored_in(self.dtype)
            return np.fmin(low, nearest), np.fmax(high, nearest)
        return low, high

    def lacks_digits(self) -> bool:
        """Whether a longer printout would tell more."""
        with np.errstate(all="ignore"):
            low, high = self.as_input()
            largest = np.abs(self.values[np.isfinite(self.values)]).max(initial=0)
            return bool((high - low > 8 * np.spacing(largest)).any())

    def as_written(self) -> PrintedMatrix:
        return replace(self, step=np.zeros_like(self.step), hidden="none")

    def take(self, index: Any) -> PrintedMatrix:
        return replace(self, values=self.values[index], step=self.step[index])

    def reshape(self, *shape: int) -> PrintedMatrix:
        return replace(self, values=self.values.reshape(shape), step=self.step.reshape(shape))


def printer_of(text: str, count: int) -> Printer:
    if wrapper := _WRAPPER.search(text):
        return "torch" if wrapper[1] == "tensor" else "numpy"
    without_commas = "[" in text and "," not in text and ";" not in text
    if (without_commas and count > 1) or re.search(r"\d\.(?:e[-+]|[\s,]*\])", text):
        return "numpy"
    return "either" if without_commas and not re.search(r"\.0\b", text) else ""


@dataclass(frozen=True)
class _Spelling:
    """How the decimal literals of one matrix are written."""

    place: Array  # the power of ten of each one's last digit
    digits: Array  # significant ones
    decimals: Array  # after the point, whatever the exponent
    has_point: Array
    has_exponent: Array
    is_padded: Array  # it ends in a zero that neither Python nor NumPy would write

    @classmethod
    def of(cls, literals: list[re.Match[str]]) -> _Spelling:
        def facts(whole: str, point: str, fraction: str, power: str | None) -> tuple[int, ...]:
            padded = fraction.endswith("0") and (len(fraction) > 1 or bool(power))
            place, digits = int(power or 0) - len(fraction), len((whole + fraction).lstrip("0"))
            return place, digits, len(fraction), bool(point), bool(power), padded

        columns = np.array([facts(*literal.groups()) for literal in literals]).T
        return cls(*columns[:3], *columns[3:].astype(bool))

    def steps(self, decimals: int = 0, digits: int = 0) -> Array:
        """Printers keep either so many decimals or so many digits, and some drop final zeros.

        So the longest entry tells how far a short one was followed, unless more is known.
        """
        finest = min(self.place.min(), -decimals) if decimals else self.place.min()
        by_digits = self.place + self.digits - max(self.digits.max(), digits)
        by_decimals = np.where(self.has_exponent, by_digits, finest)
        power = np.where(self.digits > 0, np.maximum(by_decimals, by_digits), finest)
        return np.where(self.has_exponent & (self.digits == 0), 0, 10.0**power)


def as_spelt(values: Array, cells: list[str], printer: Printer) -> PrintedMatrix:
    """Entries such as inf, 1/3 and 2^-8 are exact."""
    found = [LITERAL.fullmatch(cell) for cell in cells]
    is_decimal = np.array([bool(literal) for literal in found]) & np.isfinite(values)
    step = np.zeros(len(cells))
    if not is_decimal.any():
        return PrintedMatrix(values, step)
    spelling = _Spelling.of([x for x, keep in zip(found, is_decimal, strict=True) if x and keep])
    step[is_decimal], hidden = _steps(values[is_decimal], spelling, printer)
    may_be_shortest = step.any() and printer != "torch" and not spelling.is_padded.any()
    shortest_of = tuple(
        name
        for name, (_, most) in _SHORTENED.items()
        if may_be_shortest and spelling.digits.max() <= most
    )
    return PrintedMatrix(values, step, hidden, None, int(spelling.decimals.max()), shortest_of)


def _steps(values: Array, spelling: _Spelling, printer: Printer) -> tuple[Array | float, Hidden]:
    decimals, digits = spelling.decimals.max(), spelling.digits.max()
    is_even = bool((spelling.decimals == decimals).all())
    if printer == "torch" and is_even:
        # Torch writes "3." only if every entry is a whole number.
        return (spelling.steps(), "printed") if decimals else (0, "none")

    like_torch = is_even and decimals == TORCH_DECIMALS
    # Rounded digits hardly ever spell a binary number. Large whole numbers all do.
    is_binary = (quantize(values, "fp32") == values) & ~(
        spelling.has_exponent & (spelling.place > -4)
    )
    if is_binary.all() and not (like_torch or spelling.is_padded.any()):
        if printer != "numpy" and not (printer == "either" and 0 < decimals <= _NUMPY_DECIMALS):
            return 0, "none"
        if spelling.has_point.all():
            return np.where(values == 0, 0, 10.0**-_NUMPY_DECIMALS), "short"
        return np.where(values == 0, 0, spelling.steps(_NUMPY_DECIMALS, _PERCENT_G_DIGITS)), "short"
    if printer == "numpy" and decimals <= 1 and not spelling.is_padded.any():
        return spelling.steps(_NUMPY_DECIMALS, _PERCENT_G_DIGITS), "perhaps"
    is_long = digits >= _PERCENT_G_DIGITS or min(digits, decimals) >= TORCH_DECIMALS
    return spelling.steps(), "perhaps" if is_long or like_torch else "short"
