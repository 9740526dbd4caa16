"""Reading several typed, pasted or saved numbers: a list, a table, or a printed tensor."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from numerics.core.exact import Number
from numerics.reading.printed_arrays import (
    KEYWORDS,
    PrintedArray,
    find_arrays,
    is_printed,
    refuse_ellipsis,
)
from numerics.reading.separators import (
    SPACES,
    find_decimal_mark,
    find_separator,
    is_number,
    read_cell,
    split_cells,
)

MAX_TYPED_LENGTH = 100_000
MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "null", "none"})

# A table's layout is judged from its start, so that the rest can stream.
_SAMPLE_LINES, _SAMPLE_LENGTH = 200, 200_000
_NOT_A_ROW = re.compile(
    r"""(?!""\s*$)[\s,;"|]*$                # nothing but separators; "" is pandas's lone NaN
      | \s*(?:```|//|\#(?![A-Z/0]+[!?]|N/A))  # a code fence or a comment, but not #DIV/0!
      | [\s|:]*--[-\s|:]*$                  # the rule under a Markdown table's header
      | (?:Name:.*)?dtype:\ \w+\s*$         # the last line of a printed pandas Series
      | \[\d+\ rows\ x
    """,
    re.VERBOSE,
)
_ONLY_SEPARATORS = re.compile(r'(?:"")?(?:[,;\t](?:"")?)+\s*')
_QUOTED_CELL = re.compile(r'(?:^|[,;\t|]) ?"')  # unlike the mark in 5" or in a"b
_MOST_LINES_IN_A_CELL = 20

Row = tuple[int, list[str]]  # a line's number and its cells


@dataclass(frozen=True)
class Table:
    names: list[str]  # of every column, or "" where there is no header
    left_out: dict[int, str]  # the columns that hold no data, and what each holds
    rows: Iterator[Row]  # below the header
    decimal_mark: str
    numbered_line: int | None  # a heading that only counts the columns, and so looks like data
    empty_lines: list[int]  # below the top, with only separators; filled as the rows are read


def parse_numbers(text: str, most: int) -> list[Number]:
    """From one to `most` numbers, in reading order."""
    rows, decimal_mark = typed_cells(text)
    cells = list(chain(*rows))
    numbers = [read_cell(cell, decimal_mark) for cell in cells[: most + 1]]
    if not 1 <= len(cells) <= most:
        raise ValueError(f"Type 1 to {most} numbers; this has {len(cells)}.")
    return numbers


def typed_cells(text: str) -> tuple[list[list[str]], str]:
    """The cells of each line or inner bracket, and their decimal mark.

    Titles, headers, row labels and empty rows are passed over. Rows may differ in length.
    """
    if len(text) > MAX_TYPED_LENGTH:
        raise ValueError(f"That is too much text: the limit is {MAX_TYPED_LENGTH:,} characters.")
    text = text.replace("\ufeff", "")
    if is_printed(text):
        rows = [row for array in find_arrays(text) for row in printed_cells(array)]
        return [row for row in rows if row], find_decimal_mark(chain(*rows))

    refuse_ellipsis(text)
    text = re.sub(r"^\s*\w+ *= *(?=[-−+.({\d])", "", KEYWORDS.sub("", text))
    if listed := re.fullmatch(r"\s*[({]([^(){},]*,[^(){}]*)[)}];?\s*", text):
        text = listed[1]
    table = read_table(_semicolons_as_line_ends(text).splitlines(), saved=False)
    rows = []
    for line, cells in table.rows:
        kept = [cell for column, cell in enumerate(cells) if column not in table.left_out]
        while kept and not kept[-1]:
            kept.pop()
        if "" in kept:
            raise ValueError(f"Line {line} has an empty cell. Type a number there, or close it up.")
        rows.append(kept)
    return [row for row in rows if row], table.decimal_mark


def printed_cells(array: PrintedArray) -> list[list[str]]:
    """The cells of each row. Inside brackets, a line break is only a space."""
    rows = []
    for inside in array.rows:
        for row in _semicolons_as_line_ends(" ".join(inside.split())).split("\n"):
            separator = next((mark for mark in ";," if mark in row), SPACES)
            if separator == "," and " " in row.strip() and ", " not in row:
                separator = find_separator([row])
            cells = split_cells(row.strip(" ,;"), separator)
            rows.append(cells if cells != [""] else [])
    return rows


def _semicolons_as_line_ends(text: str) -> str:
    """`1, 2; 3, 4` and `1 2; 3 4` are matrices, but `1,5; 2,5` is a row."""
    number = r"[-−+]?[\d.]+(?:e[-+]?\d+)?"
    is_matrix = re.match(rf"\s*{number}(?:(?:, +| +(?!\d{{3}}\b)){number})++ *;", text)
    return text.replace(";", "\n") if is_matrix else text


def read_table(lines: Iterable[str], *, saved: bool) -> Table:
    """Find a table's separator, header and index. Its rows are read only as they are asked for.

    In a `saved` file, a bare 0, 1, 2 or 1, 2, 3 along the top or side of floats is a header or an
    index. Someone who types that means the numbers.
    """
    empty_lines: list[int] = []
    numbered = _filled_rows(lines, empty_lines)
    sample, length = [], 0
    for at, line in numbered:
        sample.append((at, line.rstrip("\r\n")))
        length += len(line)
        if len(sample) == _SAMPLE_LINES or (length > _SAMPLE_LENGTH and len(sample) > 3):
            break
    if sample and (declared := re.fullmatch(r'"?sep=(.)"?', sample[0][1])):
        separator, sample = declared[1], sample[1:]
    elif saved and empty_lines and [line for _, line in sample] == ["0,1"]:
        separator = ","  # the rows of "," below show that this is no decimal comma
    else:
        separator = find_separator([line for _, line in sample])
    rows = [(at, split_cells(line, separator)) for at, line in sample]

    if saved and len(rows) == 1 and empty_lines and empty_lines[0] > rows[0][0]:
        at, cells = rows[0]
        if _has_words_only(cells) or _counts_columns(cells):  # a heading over nothing but NaN
            numbered_line = at if _counts_columns(cells) else None
            return Table(cells, {}, iter(()), "", numbered_line, empty_lines)
    if saved and all(_has_words_only(cells) for _, cells in rows):
        raise ValueError("There are no numbers in the text.")
    start = _first_data_row(rows, saved)
    body = [cells for _, cells in rows[start:]]
    names = _column_names(rows[:start], body, separator)
    rest = ((at, split_cells(line, separator)) for at, line in numbered)
    return Table(
        names,
        _columns_without_data(names, body, saved),
        chain(rows[start:], rest),
        find_decimal_mark(chain(*body)),
        rows[start - 1][0] if start and _counts_columns(rows[start - 1][1]) else None,
        empty_lines,
    )


def _filled_rows(lines: Iterable[str], empty_lines: list[int]) -> Iterator[tuple[int, str]]:
    for at, line in _whole_rows(lines):
        if not _NOT_A_ROW.match(line):
            yield at, line
        elif _ONLY_SEPARATORS.fullmatch(line):
            empty_lines.append(at)


def _whole_rows(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each row after the number of its first line. A quoted cell may hold line breaks."""
    numbered = enumerate(lines, 1)
    for at, line in numbered:
        if line.count('"') % 2 and _QUOTED_CELL.search(line) and line[0] != "#":
            parts = [line.rstrip("\r\n")]
            for _, more in islice(numbered, _MOST_LINES_IN_A_CELL):
                parts.append(more.rstrip("\r\n"))
                if more.count('"') % 2:
                    break
            else:
                raise ValueError(f"Line {at} opens a quotation mark that is not closed.")
            line = " ".join(parts)
        yield at, line


def _first_data_row(rows: list[Row], saved: bool) -> int:
    """Titles and headers end where a row has numbers in the columns that the last rows do."""
    if len(rows) < 2:
        return 0
    later = [cells for _, cells in rows[max(len(rows) // 2, len(rows) - 5) :]]
    numeric = {at for cells in later for at, cell in enumerate(cells) if is_number(cell)}
    for index, (_, cells) in enumerate(rows[:-1]):
        filled = [cell for cell in cells if cell]
        if _is_numbered_header(cells, [below for _, below in rows[index + 1 :]], saved):
            return index + 1
        if index and _is_gap_below_header(cells, rows[index - 1][1], numeric):
            return index
        # A mistyped number still makes a row of data, so that it is reported and not passed over.
        numbers = [cell for at, cell in enumerate(cells) if at in numeric and _starts_number(cell)]
        if numbers and (len(numbers) == len(filled) or 2 * len(numbers) > len(numeric)):
            return index
        if numbers and not _has_words_only(rows[index + 1][1]) and len(cells) >= len(later[-1]):
            return index
    return len(rows) - 1 if numeric else 0


def _is_gap_below_header(cells: list[str], above: list[str], numeric: set[int]) -> bool:
    """A first row of data whose numbers are all missing or spoiled is no second header."""
    if not numeric or max(numeric) >= min(len(cells), len(above)):
        return False
    return all(
        above[at] and (cells[at].lower() in MISSING or re.search(r"^#|\d[.,]\d+$", cells[at]))
        for at in numeric
    )


def _starts_number(cell: str) -> bool:
    return is_number(cell) or bool(re.fullmatch(r"[-−+.(]*\d[\d.,e+-]*\S?", cell) and "." in cell)


def _has_words_only(cells: list[str]) -> bool:
    return not any(map(_starts_number, cells))


def _counts_columns(cells: list[str]) -> bool:
    """From 0 as pandas does, or from 1 as R and spreadsheets do, perhaps after a corner's name."""
    labels = [cell for cell in cells[not is_number(cells[0]) :] if cell]
    firsts = (0, 1) if len(labels) > 1 else (0,)
    counted = ([str(first + column) for column in range(len(labels))] for first in firsts)
    return bool(labels) and labels in counted


def _is_numbered_header(cells: list[str], below: list[list[str]], saved: bool) -> bool:
    if not _counts_columns(cells):
        return False
    labels, has_corner = [cell for cell in cells if cell], not is_number(cells[0])
    beside_index = not cells[0] or all(len(row) == len(cells) + 1 for row in below)
    if beside_index and below[0][0] == labels[0] == "0":
        return True
    whole = [_is_whole(cell) for row in below for cell in row[has_corner:] if cell]
    return saved and not (all(whole) if len(labels) > 3 or has_corner else any(whole))


def _is_whole(cell: str) -> bool:
    return cell.removeprefix("-").isdecimal()


def _column_names(above: list[Row], body: list[list[str]], separator: str) -> list[str]:
    """Header rows that touch each other, such as names over units, are joined."""
    width = max((len(cells) for cells in body[:5]), default=0)
    names = [""] * width
    for index, (line, cells) in enumerate(reversed(above)):
        if len(cells) == width - 1 and any(cells[-1] for cells in body):
            cells = ["", *cells]  # R and printed pandas give the index no heading
        if separator == SPACES and width == 1:
            cells = [" ".join(cells)]
        if len(cells) < width or any(cells[width:]) or line != above[-1][0] - index:
            break
        is_title = width > 1 and not any(cells[1:]) and all(body[0][:2])
        if is_title or (separator == SPACES and index):
            break
        pairs = zip(cells, names, strict=False)
        names = [f"{upper.strip('-')} {lower}".strip() for upper, lower in pairs]
    return names


def _columns_without_data(names: list[str], body: list[list[str]], saved: bool) -> dict[int, str]:
    columns = [[cells[at] for cells in body if at < len(cells)] for at in range(len(names))]
    used = [at for at, column in enumerate(columns) if names[at] or any(column)]
    left_out = {at: "empty" for at in range(len(names)) if used and not used[0] <= at <= used[-1]}
    if len(used) < 2:
        return left_out
    for at in used if any(names) else used[:1]:
        filled = [cell for cell in columns[at] if cell.lower() not in MISSING]
        if filled and _has_words_only(filled) and (any(names) or len(filled) > 1):
            left_out[at] = "text"
        elif any(names):
            unnamed = at == used[0] and names[at].lower() in ("", "unnamed: 0", "index")
            if (unnamed and all(map(_is_whole, filled))) or (saved and _counts_rows(filled)):
                left_out[at] = "row numbers"
        elif saved and _counts_rows(filled):
            beside = (cell for other in used[1:] for cell in columns[other])
            if not any(map(_is_whole, beside)):
                left_out[at] = "row numbers"
    return left_out if len(left_out) < len(names) else {}


def _counts_rows(column: list[str]) -> bool:
    counted = [re.sub(r"[.,]0$", "", cell) for cell in column]
    return len(column) > 2 and any(
        counted == [str(row) for row in range(first, first + len(column))] for first in (0, 1)
    )
