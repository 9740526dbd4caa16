"""Tensors from CSV, TSV or printed text, written out as binary a few rows at a time."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from numerics.core.arrays import CHUNK, Array
from numerics.core.formats import array_type
from numerics.core.rounding import quantize
from numerics.reading.file_arrays import Contents, FileArray, LazyArray, Limits
from numerics.reading.parse_table import MISSING, Row, Table, printed_cells, read_table
from numerics.reading.printed_arrays import find_arrays, is_printed, refuse_ellipsis
from numerics.reading.separators import find_decimal_mark, read_cell, with_decimal_point

MAX_UNSPLIT_LENGTH = 2_000_000  # characters in one line, or in bracketed text
_SUMMARY_LABELS = ("total", "totals", "grand total")
_ROWS_SAMPLED = 20
_FLOAT64 = np.dtype(np.float64)


def open_text(path: Path, limits: Limits, scratch: Path) -> Contents:
    """Columns with names of their own are one tensor each. Any other table is one tensor."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        printed = is_printed(file.read(2000))
        file.seek(0)
        if printed:
            text = _within_limit(file.read(MAX_UNSPLIT_LENGTH + 1), "Text in brackets")
            return _from_printed(text, path.stem, limits, scratch)
        return _from_table(read_table(_lines(file), saved=True), path.stem, limits, scratch)


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_UNSPLIT_LENGTH + 1):
        yield _within_limit(line, "A line")


def _within_limit(text: str, what: str) -> str:
    if len(text) > MAX_UNSPLIT_LENGTH:
        raise ValueError(
            f"{what} may have {MAX_UNSPLIT_LENGTH:,} characters at most. Save the tensor as .npy."
        )
    return text


def _from_printed(text: str, stem: str, limits: Limits, scratch: Path) -> Contents:
    contents, found = Contents({}, {}), find_arrays(text)
    limits.check(len(found))
    for index, printed in enumerate(found):
        name, rows = printed.name or stem, printed_cells(printed)
        name += f"#{index + 1}" if name in contents.arrays else ""
        if printed.outer_shape is None or len(set(map(len, rows))) > 1:
            raise ValueError(f"The rows of {name} differ in length, so it is not a tensor.")
        cells = list(chain(*rows))
        mark = find_decimal_mark(cells[:1000])
        values: Array = np.array([_number(cell, mark, f"In {name}") for cell in cells])
        if re.fullmatch(r"u?int(8|16|32|64)", printed.dtype) and np.isfinite(values).all():
            values = values.astype(printed.dtype)
        elif re.fullmatch(r"b?float(16|32|8_\w+)", printed.dtype):
            values = quantize(values, printed.dtype).astype(array_type(printed.dtype))
        outer = printed.outer_shape if len(rows) == len(printed.rows) else (len(rows),)
        (scratch / str(index)).write_bytes(values.tobytes())
        shape = (*outer, len(rows[0]))
        contents.arrays[name] = FileArray(scratch / str(index), 0, values.dtype, shape)
    return contents


def _from_table(table: Table, stem: str, limits: Limits, scratch: Path) -> Contents:
    kept = [at for at in range(len(table.names)) if at not in table.left_out]
    names = [table.names[at] for at in kept]
    is_matrix = len({re.sub(r"\d+", "", name) for name in names}) == 1
    limits.check(1 if is_matrix else len(kept))
    target, rows, blanks, summaries = scratch / "table", 0, 0, 0
    empty_rows_are_nan, body = _with_empty_rows(table)
    with target.open("wb") as file:
        batch: list[float] = []
        for line, cells in body:
            if cells[0].lower() in _SUMMARY_LABELS:
                summaries += 1
                continue
            _check_width(line, cells, table, kept)
            cells = [cells[at] for at in kept]
            try:
                batch += _plain_numbers(cells, table.decimal_mark)
            except ValueError:
                blanks += sum(cell.lower() in MISSING for cell in cells)
                batch += [_number(cell, table.decimal_mark, f"Line {line}") for cell in cells]
            rows += 1
            if len(batch) >= CHUNK:
                limits.check(values=rows * len(kept))
                np.array(batch).tofile(file)
                batch = []
        np.array(batch).tofile(file)
    if blanks and blanks == rows * len(kept) and not (empty_rows_are_nan and table.empty_lines):
        raise ValueError(f"There are no numbers under {', '.join(map(repr, names))[:80]}.")

    notes = []
    if table.numbered_line:
        notes.append(f"Line {table.numbered_line} counts the columns, so it was read as a heading.")
    if blanks:
        notes.append(f"Empty cells were read as NaN, as pandas writes it: {blanks:,}.")
    if table.empty_lines and not empty_rows_are_nan and not table.left_out:
        notes.append(
            f"Rows of empty cells were left out: {len(table.empty_lines):,}, from line "
            f"{table.empty_lines[0]}. If they stand for NaN, save with na_rep='nan'."
        )
    if summaries:
        notes.append(f"Rows of totals were left out: {summaries:,}.")
    skipped = {
        table.names[at] or f"column {at + 1}": what
        for at, what in table.left_out.items()
        if what != "empty"
    }
    arrays: dict[str, LazyArray] = {}
    if is_matrix:
        shape = (rows, len(kept)) if min(rows, len(kept)) > 1 else (rows * len(kept),)
        named = len(kept) == 1 and not re.fullmatch(r"\d*", names[0])
        arrays[names[0] if named else stem] = FileArray(target, 0, _FLOAT64, shape)
    else:
        for at, name in enumerate(names):
            name = name if name and name not in arrays else f"{name or 'column'}#{kept[at] + 1}"
            arrays[name] = FileArray(target, 8 * at, _FLOAT64, (rows,), (8 * len(kept),))
    return Contents(arrays, skipped, tuple(notes))


def _with_empty_rows(table: Table) -> tuple[bool, Iterator[Row]]:
    """Whether rows of only separators are data, and the rows with them if so.

    A spreadsheet writes a blank row just as pandas writes one of NaN. But pandas would fill a
    column of labels, puts no title above, and writes numbers in a way of its own.
    """
    first = list(islice(table.rows, _ROWS_SAMPLED))
    rows = chain(first, table.rows)
    top = first[0][0] if first else 1
    lines_above = top - 1 - sum(line < top for line in table.empty_lines)
    if table.left_out or lines_above > 1:
        return False, rows
    cells = [cell for _, row in first for cell in row]
    if first and not table.numbered_line and not _written_by_pandas(cells):
        return False, rows

    def filled() -> Iterator[Row]:
        done, nothing = 0, [""] * len(table.names)
        for row in rows:
            while done < len(table.empty_lines) and table.empty_lines[done] < row[0]:
                yield table.empty_lines[done], nothing
                done += 1
            yield row
        yield from ((line, nothing) for line in table.empty_lines[done:])

    return True, filled()


def _written_by_pandas(cells: list[str]) -> bool:
    """It writes 2.0 and 1e-07 where a spreadsheet has 2 and 1E-07, and every digit of a float."""
    plausible = all(re.fullmatch(r"|-?(inf|\d+\.\d+|[\d.]+e[-+]\d\d+)", cell) for cell in cells)
    return plausible and any(re.search(r"^$|\.0$|e|inf|\d{7}", cell) for cell in cells)


def _check_width(line: int, cells: list[str], table: Table, kept: list[int]) -> None:
    if len(cells) <= kept[-1] or any(cells[kept[-1] + 1 :]):
        extra = (at for at in range(kept[-1] + 1, len(cells)) if cells[at])
        if len(cells) <= kept[-1] or any(
            table.left_out.get(at, "empty") == "empty" for at in extra
        ):
            refuse_ellipsis(" ".join(cells))
            raise ValueError(
                f"Line {line} has {len(cells)} of the table's {len(table.names)} cells. Rows must "
                "be equally long: check for a cut or for unquoted commas, or put [ ] around a list."
            )


def _plain_numbers(cells: list[str], decimal_mark: str) -> list[float]:
    if decimal_mark == ",":
        cells = [with_decimal_point(cell, decimal_mark) for cell in cells]
    return list(map(float, cells))


def _number(cell: str, decimal_mark: str, place: str) -> float:
    if cell.lower() in MISSING:
        return math.nan
    try:
        return _plain_numbers([cell], decimal_mark)[0]
    except ValueError:
        refuse_ellipsis(cell)
    try:
        return float(read_cell(cell, decimal_mark))
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
