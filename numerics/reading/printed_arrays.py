"""Finding the arrays in what Python, NumPy, PyTorch, JAX or TensorFlow printed."""

from __future__ import annotations

import re
from dataclasses import dataclass

MAX_DIMENSIONS = 32

# An index such as x[0] or Out[3] follows a word, and a unit such as [mV] holds no number.
_START = re.compile(
    r"(?<![\w\[\]\x1b])\[[\[\s]{0,200}+(?:[-−+.(\d∞…\]]|['\"][-+.\d]|(?:nan|inf|np\.|tensor\(|array\())",
    re.IGNORECASE,
)
_NOT_DATA = re.compile(
    r"^(?:>>>|In \[\d*\]:).*|\[\d+ rows x \d+ columns\]|Size\(\[[\d, ]*\]\)|\[(?=\(['\"])", re.M
)
_NAME = re.compile(r"([\w./-]+)['\"]?(?:\s*[=:]|(?<=['\"]),)\s*(?:[\w.]+\(\s*)?$")
_DTYPE = re.compile(r"[^\[\n]*?\s*dtype=(?:dtype\()?['\"]?(?:\w+\.)*(\w+)")
KEYWORDS = re.compile(r",\s*\w+=(?:[^(),]|\([^()]*\))*")


@dataclass(frozen=True)
class PrintedArray:
    name: str  # empty if none was printed
    dtype: str  # likewise
    rows: list[str]  # the text inside each innermost pair of brackets
    outer_shape: tuple[int, ...] | None  # how the rows nest; None if unevenly


def is_printed(text: str) -> bool:
    return bool(_START.search(_NOT_DATA.sub("", text)))


def find_arrays(text: str) -> list[PrintedArray]:
    text = _NOT_DATA.sub("", text)
    arrays, end = [], 0
    while start := _START.search(text, end):
        before = text[end : start.start()]
        _refuse_loose_numbers(before)
        rows, outer_shape, end = _nested_rows(text, start.start())
        name = _NAME.search(before[-200:])
        dtype = _DTYPE.match(text[end : end + 200])
        default = "float32" if before.endswith("tensor(") else ""
        arrays.append(
            PrintedArray(
                name[1] if name and name[1] not in ("containing", "numpy") else "",
                dtype[1] if dtype else default,
                rows,
                outer_shape,
            )
        )
    _refuse_loose_numbers(text[end:])
    return arrays


def _nested_rows(text: str, start: int) -> tuple[list[str], tuple[int, ...] | None, int]:
    """The rows of the array that opens at `start`, how they nest, and where it ends."""
    rows: list[str] = []
    open_lists: list[list[tuple[int, ...] | None]] = []  # the shapes of each one's children
    previous = start
    for bracket in re.compile(r"[\[\]]").finditer(text, start):
        between, previous = text[previous : bracket.start()], bracket.end()
        if bracket[0] == "[" or open_lists[-1]:
            refuse_ellipsis(between)
            _refuse_loose_numbers(KEYWORDS.sub("", between))
        if bracket[0] == "[":
            open_lists.append([])
            if len(open_lists) > MAX_DIMENSIONS:
                raise ValueError(f"The brackets nest more than {MAX_DIMENSIONS} deep.")
            continue
        children = open_lists.pop()
        shape: tuple[int, ...] | None
        if not children:
            refuse_ellipsis(between)
            rows.append(KEYWORDS.sub("", between))
            shape = ()
        elif children[0] is not None and len(set(children)) == 1:
            shape = (len(children), *children[0])
        else:
            shape = None
        if not open_lists:
            return rows, shape, bracket.end()
        open_lists[-1].append(shape)
    raise ValueError("A [ is never closed, so the text seems to be cut short.")


def refuse_ellipsis(text: str) -> None:
    if "..." in text or "…" in text:
        raise ValueError(
            "The '...' stands for numbers that were not printed. Print them all, as with "
            "print(x.tolist())."
        )


def _refuse_loose_numbers(text: str) -> None:
    if loose := re.search(r"^[ \t,;]*+([-−+]?\.?\d[\d.e+-]*+)(?![:\w])", text, re.MULTILINE):
        raise ValueError(f"{loose[1][:30]} is outside the brackets. Put every number inside them.")
