"""A pasted matrix, and which stored values could have been printed that way.

`1.0` from `tolist()` is exactly 1, but torch's `1.0000` is anything from 0.99995 to 1.00005. The
spelling says which: docs/explain.md has the table that `_steps` follows.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal

import numpy as np

from numerics.core.arrays import Array, as_real
from numerics.core.formats import FORMATS, Format, get_format
from numerics.core.rounding import quantize
from numerics.reading.parse_table import printed_cells, typed_cells
from numerics.reading.printed_arrays import find_arrays, is_printed
from numerics.reading.separators import find_decimal_mark, read_cell, with_decimal_point

MAX_ENTRIES = 65_536
MAX_TEXT_LENGTH = 32 * MAX_ENTRIES
COINCIDENCE = 1e-7  # what is less likely than this is taken not to be luck

# What the libraries print by default. MLX and ml_dtypes use C's %g.
_TORCH_DECIMALS, _NUMPY_DECIMALS, _PERCENT_G_DIGITS = 4, 8, 6
# NumPy stops at the shortest digits that single out a value of these types.
_SHORTENED = {"fp16": (np.float16, 5), "fp32": (np.float32, 9)}

_LITERAL = re.compile(r"[-+]?(?=\.?\d)(\d{0,400})(\.?)(\d{0,400})(?:e([-+]?\d{1,3}))?", re.ASCII)
_SCALAR = re.compile(r"(\s*(?:\w+ *= *)?[\w.]*(?:ensor|rray)\()([^\[\](),]+)([,)][^\[]*)")
_NUMPY_SCALAR = re.compile(r"\b(?:np|numpy)\.(float\d+)\(([^()\[\]]*)\)")
_LOWERED = str.maketrans("⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+-0123456789")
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


def read_matrix(text: str, most: int) -> Array:
    """Rows of equal length as a 2-D array of exact numbers. One line is one row."""
    rows, mark, _ = _cells(text, most)
    return np.array([[read_cell(cell, mark) for cell in row] for row in rows], dtype=object)


def read_printed(text: str) -> PrintedMatrix:
    """A matrix, with the doubt that its spelling leaves about each entry."""
    if len(text) > MAX_TEXT_LENGTH:
        raise ValueError(f"That is too much text: the limit is {MAX_TEXT_LENGTH:,} characters.")
    scalar_type = _NUMPY_SCALAR.search(text)
    text = _NUMPY_SCALAR.sub(r"\2", text)
    if scalar := _SCALAR.fullmatch(text):
        text = scalar.expand(r"\1[\2]\3")
    rows, mark, dtype = _cells(text, MAX_ENTRIES)
    cells = [_plain(cell, mark) for cell in chain(*rows)]
    values = [float(c if _LITERAL.fullmatch(c) else read_cell(c, mark)) for c in cells]

    printer = _printer(text, len(cells))
    with np.errstate(all="ignore"):
        matrix = _spelt(np.array(values), cells, printer).reshape(len(rows), -1)
        fmt = _format_named(scalar_type[1] if scalar_type else dtype)
        # Torch leaves out its default dtype, which is float32 unless the digits say otherwise.
        is_guess = not scalar_type and "dtype" not in text
        if fmt and is_guess and not (printer == "torch" and "." in text and matrix.could_be(fmt)):
            fmt = None
    return replace(matrix, dtype=fmt)


def read_values(x: Any) -> PrintedMatrix:
    """Text, a nested list, or an array of NumPy, JAX or PyTorch."""
    if isinstance(x, str):
        return read_printed(x)
    fmt = _format_named(str(getattr(x, "dtype", "")).rpartition(".")[2])
    # NumPy cannot view a tensor that is on a GPU, needs a gradient, or is of a narrow type.
    if hasattr(x, "detach"):
        x = x.detach().cpu().double()
    try:
        values = np.array(quantize(as_real(np.asarray(x)), "fp64"), ndmin=2)
    except ValueError as error:
        raise ValueError(f"That is not a matrix of numbers. {error}") from None
    _check_nesting(values.shape[:-1])
    if not values.size:
        raise ValueError("It is empty.")
    values = values.reshape(-1, values.shape[-1])
    if fmt not in (None, FORMATS["fp64"]) or values.size > MAX_ENTRIES:
        return PrintedMatrix(values, np.zeros_like(values), dtype=fmt)

    # Python's floats are also what digits become when they are copied into code.
    with np.errstate(all="ignore"):
        matrix = _spelt(values.ravel(), list(map(repr, values.ravel().tolist())), "")
    if fmt and matrix.hidden == "perhaps":
        matrix = replace(matrix, hidden="short")
    return matrix.reshape(*values.shape)


def read_together(
    a: PrintedMatrix, b: PrintedMatrix, result: PrintedMatrix
) -> tuple[PrintedMatrix, PrintedMatrix, PrintedMatrix]:
    """Short inputs were typed, unless their product has been cut down to their length."""
    fewest, most = sorted((a.decimals, b.decimals))
    # With a low precision set, NumPy writes "0." for whatever rounds to 0.000.
    if a.hidden == b.hidden == result.hidden == "short" and 1 < fewest <= most < _TORCH_DECIMALS:
        result = replace(result, step=result.step.clip(10.0**-most * (result.decimals == 0)))
    is_cut = result.step.any() and result.decimals <= min(most, fewest + most - 1)

    def settled(x: PrintedMatrix) -> PrintedMatrix:
        if x.dtype is None and _is_plainly_bf16(x):
            return replace(x, dtype=FORMATS["bf16"])
        return x.as_written() if x.hidden == "short" and not (is_cut and x.decimals > 1) else x

    return settled(a), settled(b), result


def _cells(text: str, most: int) -> tuple[list[list[str]], str, str]:
    """The rows, their decimal mark, and the name of the dtype."""
    dtype = ""
    if is_printed(text):
        arrays = find_arrays(text.replace("\ufeff", ""))
        for array in arrays:
            _check_nesting(array.outer_shape or ())
        if len(arrays) > 1 and any(len(array.rows) > 1 for array in arrays):
            raise ValueError(f"There are {len(arrays)} arrays here. Paste one.")
        rows = [row for array in arrays for row in printed_cells(array) if row]
        mark, dtype = find_decimal_mark(chain(*rows)), arrays[0].dtype if arrays else ""
    else:
        rows, mark = typed_cells(text)
    if not rows:
        raise ValueError("Type or paste a matrix, such as [[1, 2], [3, 4]].")
    if (count := sum(map(len, rows))) > most:
        raise ValueError(f"That is {count:,} cells, and the limit is {most:,} numbers.")
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"The rows differ in length: row 1 has {len(rows[0])} and row {number} has "
                f"{len(row)}."
            )
    return rows, mark, dtype


def _is_plainly_bf16(matrix: PrintedMatrix) -> bool:
    """`print` shows no dtype, but so many entries do not all lie on BF16's grid by luck."""
    fmt = FORMATS["bf16"]
    # Round numbers such as 0.5000 are common in any format.
    telling = matrix.take((matrix.step > 0) & (quantize(matrix.values, fmt) != matrix.values))
    sizes, distinct = np.unique(np.abs(telling.values), return_index=True)
    chance = np.fmin(2 * telling.step[distinct] / (sizes * fmt.eps), 1).prod()
    return bool(chance < COINCIDENCE) and matrix.could_be(fmt)


def _check_nesting(outer_shape: tuple[int, ...]) -> None:
    if any(length > 1 for length in outer_shape[:-1]):
        raise ValueError("That is a batch of matrices. Give one of them, such as x[0].")


def _plain(cell: str, decimal_mark: str) -> str:
    """The cell as Python would write it, with the digits that it has."""
    if decimal_mark != "," and _LITERAL.fullmatch(cell):
        return cell
    plain = cell.strip("'\"").replace("−", "-").replace("E", "e")
    plain = re.sub(r"^(?:tensor|array)\(([^()]+)\)$", r"\1", plain)
    plain = re.sub(r" ?%$", "e-2", plain)
    plain = re.sub(r" ?[×x*·] ?10(?:\^|(?=[⁺⁻⁰¹²³⁴-⁹]))", "e", plain).translate(_LOWERED)
    # Only 1,234 is in doubt without a mark, and reading it says so.
    plain = with_decimal_point(plain, decimal_mark or find_decimal_mark([plain]))
    return plain if _LITERAL.fullmatch(plain) else cell


def _format_named(name: str) -> Format | None:
    try:
        return get_format(name)
    except ValueError:
        return None


def _printer(text: str, count: int) -> Printer:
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


def _spelt(values: Array, cells: list[str], printer: Printer) -> PrintedMatrix:
    """Entries such as inf, 1/3 and 2^-8 are exact."""
    found = [_LITERAL.fullmatch(cell) for cell in cells]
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

    like_torch = is_even and decimals == _TORCH_DECIMALS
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
    is_long = digits >= _PERCENT_G_DIGITS or min(digits, decimals) >= _TORCH_DECIMALS
    return spelling.steps(), "perhaps" if is_long or like_torch else "short"
