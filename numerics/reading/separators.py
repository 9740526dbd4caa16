"""Telling the commas that separate numbers from the commas inside them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence

from numerics.core.exact import Number
from numerics.reading.parse import parse_number

SPACES = " "

_OPERATOR = "[-−+*/×x·^]"
# The spaces in `1 + 2^-8` and `5 %` are inside one number.
_GAP = re.compile(rf"(?<! )(?<! {_OPERATOR})(?<! \*\*) ++(?!{_OPERATOR} |\*\* |%)")
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_COMMA_DECIMAL = rf"[-−+]?\d+(?:,\d+)?{_EXPONENT}"
_COMMA_GROUPED = r"[-−+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"
_DATE_OR_BRACKETED = re.compile(r"\d{4}-\d\d?-\d\d?|\d\d?[-/]\d\d?[-/]\d{4}|\([\d.,eE+-]+\)")


def find_separator(lines: Sequence[str]) -> str:
    """What stands between the cells of these lines. ValueError if a comma could go either way."""
    if separator := _before_an_empty_last_column(lines):
        return separator
    bare = [re.sub(r'"[^"]*"', ".0", line).strip(" \t,;") for line in lines]
    body = [line for line in bare if re.search(r"(?i)\d|nan|inf", line)]
    body = body[len(body) // 2 :] if len(body) > 8 else body  # titles are at the top
    for separator in "\t;|":
        if body and 2 * sum(separator in line for line in body) >= len(body):
            return separator
    numeric = [line for line in bare if re.match(r"[-−+.]*\d", line)]
    with_commas = [line for line in numeric or body if "," in line]
    if not with_commas:
        if grouped := re.search(r"(?<![\d.])\d{1,3} 0\d\d\b", "\n".join(numeric)):
            raise ValueError(f"'{grouped[0]}' is ambiguous. Write one number without spaces.")
        return "," if any("," in line for line in body[-1:]) else SPACES
    in_numbers = rf"(?>{_COMMA_GROUPED}(?![\deE])|[-−+]?\d*\.\d+{_EXPONENT}|{_COMMA_DECIMAL})"
    if all(re.fullmatch(rf"{in_numbers}(?: +{in_numbers})+", line) for line in with_commas):
        return SPACES
    headings = bare[: bare.index(with_commas[0])]
    if all(re.fullmatch(in_numbers, line) for line in with_commas):
        named = [line for line in headings if line not in numeric]
        if named:
            return "," if "," in named[-1] else SPACES
        if any(re.search(r",0\d(?!\d\b)", line) for line in with_commas):
            return SPACES  # no whole number is written 05
        raise _ambiguous_comma(with_commas[0])
    for line in with_commas:
        if re.fullmatch(rf"{in_numbers}(?:, +{in_numbers})+", line) and (
            tight := re.search(r"(?<![\d.])\d+,\d+", line)
        ):
            raise _ambiguous_comma(tight[0])
    return ","


def _before_an_empty_last_column(lines: Sequence[str]) -> str:
    """A separator that ends every row is padding, unless the heading has a name after it."""
    if len(lines) < 2 or not (named := re.search(r'([\t;,]) *"?[^\W\d][^\t;,]*$', lines[0])):
        return ""
    mark, count = named[1], lines[0].count(named[1])
    is_empty = all(line.endswith(mark) and line.count(mark) == count for line in lines[1:])
    return mark if is_empty else ""


def _ambiguous_comma(text: str) -> ValueError:
    return ValueError(
        f"'{text[:30]}' is ambiguous: it could be one number or several. Put a space after each "
        "comma between numbers, or separate the numbers with semicolons."
    )


def split_cells(line: str, separator: str) -> list[str]:
    line = line.strip(" \r\n")
    if separator == SPACES:
        line = line.strip("\t,;").replace("\t", " ")
    if '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(f"A quoted cell cannot be read: {error}.") from None
    else:
        cells = _GAP.split(line) if separator == SPACES else line.split(separator)
    return [cell.strip() for cell in cells]


def find_decimal_mark(cells: Iterable[str]) -> str:
    """The mark that the cells which leave no doubt agree on, or "" if they show none or both."""
    certain = re.compile(
        rf"[-−+]?(?:(?:0|\d{{4,}})?([.,])\d+|\d[\d.,\s]*([.,])(?:\d\d?|\d{{4,}})){_EXPONENT}"
    )
    marks = {found[1] or found[2] for found in map(certain.fullmatch, cells) if found}
    return marks.pop() if len(marks) == 1 else ""


def with_decimal_point(cell: str, decimal_mark: str) -> str:
    """Settle a cell such as 1,234 by how its neighbours are written."""
    if decimal_mark == ",":
        if re.fullmatch(r"[-−+]?[1-9]\d{0,2}\.\d{3}", cell):
            raise ValueError(f"'{cell}' is ambiguous among numbers that have decimal commas.")
        return cell.replace(",", ".") if cell.count(",") == 1 and "." not in cell else cell
    if decimal_mark == "." and re.fullmatch(_COMMA_GROUPED, cell):
        return cell.replace(",", "")
    return cell


def read_cell(cell: str, decimal_mark: str = "") -> Number:
    if _DATE_OR_BRACKETED.fullmatch(cell):
        hint = "Write a negative number with a minus sign." if "(" in cell else "It is a date."
        raise ValueError(f"'{cell[:30]}' is not a plain number. {hint}")
    try:
        return parse_number(with_decimal_point(cell, decimal_mark))
    except ValueError as error:
        culprit = "" if str(error).startswith("'") or not cell else f"{cell[:30]!r}: "
        raise ValueError(f"{culprit}{error}") from None


def is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        try:
            read_cell(cell)
        except ValueError:
            return False
    return True
