"""A matrix from pasted text or from an array, with its dtype and the doubt about its digits."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from numerics.core.arrays import Array, as_real
from numerics.core.formats import FORMATS, Format, get_format
from numerics.core.rounding import quantize
from numerics.reading.parse_table import printed_cells, typed_cells
from numerics.reading.printed_arrays import find_arrays, is_printed
from numerics.reading.printed_digits import (
    LITERAL,
    TORCH_DECIMALS,
    PrintedMatrix,
    as_spelt,
    printer_of,
)
from numerics.reading.separators import find_decimal_mark, read_cell, with_decimal_point

MAX_ENTRIES = 65_536
MAX_TEXT_LENGTH = 32 * MAX_ENTRIES
COINCIDENCE = 1e-7  # what is less likely than this is taken not to be luck

_SCALAR = re.compile(r"(\s*(?:\w+ *= *)?[\w.]*(?:ensor|rray)\()([^\[\](),]+)([,)][^\[]*)")
_NUMPY_SCALAR = re.compile(r"\b(?:np|numpy)\.(float\d+)\(([^()\[\]]*)\)")
_LOWERED = str.maketrans("⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+-0123456789")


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
    values = [float(c if LITERAL.fullmatch(c) else read_cell(c, mark)) for c in cells]

    printer = printer_of(text, len(cells))
    with np.errstate(all="ignore"):
        matrix = as_spelt(np.array(values), cells, printer).reshape(len(rows), -1)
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
        matrix = as_spelt(values.ravel(), list(map(repr, values.ravel().tolist())), "")
    if fmt and matrix.hidden == "perhaps":
        matrix = replace(matrix, hidden="short")
    return matrix.reshape(*values.shape)


def read_together(
    a: PrintedMatrix, b: PrintedMatrix, result: PrintedMatrix
) -> tuple[PrintedMatrix, PrintedMatrix, PrintedMatrix]:
    """Short inputs were typed, unless their product has been cut down to their length."""
    fewest, most = sorted((a.decimals, b.decimals))
    # With a low precision set, NumPy writes "0." for whatever rounds to 0.000.
    if a.hidden == b.hidden == result.hidden == "short" and 1 < fewest <= most < TORCH_DECIMALS:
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
    if decimal_mark != "," and LITERAL.fullmatch(cell):
        return cell
    plain = cell.strip("'\"").replace("−", "-").replace("E", "e")
    plain = re.sub(r"^(?:tensor|array)\(([^()]+)\)$", r"\1", plain)
    plain = re.sub(r" ?%$", "e-2", plain)
    plain = re.sub(r" ?[×x*·] ?10(?:\^|(?=[⁺⁻⁰¹²³⁴-⁹]))", "e", plain).translate(_LOWERED)
    # Only 1,234 is in doubt without a mark, and reading it says so.
    plain = with_decimal_point(plain, decimal_mark or find_decimal_mark([plain]))
    return plain if LITERAL.fullmatch(plain) else cell


def _format_named(name: str) -> Format | None:
    try:
        return get_format(name)
    except ValueError:
        return None
