"""What the subcommands share: reading options, showing progress and printing tables."""

import argparse
import math
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from numerics.reading.parse import parse_number
from ui.markup import plain


class _Frame(Protocol):
    @property
    def progress(self) -> float: ...


F = TypeVar("F", bound=_Frame)


def last_frame(frames: Iterable[F], doing: str) -> F:
    """Progress goes to standard error: on one line in a terminal, else by tenths if slow."""
    on_terminal, tenths, start = sys.stderr.isatty(), 0, time.monotonic()
    try:
        for frame in frames:
            if on_terminal:
                print(f"\r{doing}: {frame.progress:.0%}", end="", file=sys.stderr, flush=True)
            elif tenths < int(10 * frame.progress) < 10 and time.monotonic() - start > 1:
                tenths = int(10 * frame.progress)
                print(f"{doing}: {frame.progress:.0%}", file=sys.stderr, flush=True)
    finally:
        if on_terminal:
            print(f"\r{'':{len(doing) + 6}}\r", end="", file=sys.stderr, flush=True)
    return frame


def refuse(message: str) -> int:
    """The exit status of a failure."""
    print(printable(message), file=sys.stderr)
    return 1


def sentences(marked: Iterable[str]) -> Iterator[str]:
    return (printable(plain(sentence)) for sentence in marked)


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """After an empty line. The first column is flush left, and the others flush right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield ""
    for first, *rest in rows:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        yield "  ".join([first.ljust(widths[0]), *cells]).rstrip()


def printable(text: str) -> str:
    """A name from a file must not move the cursor or recolour the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]


def number(text: str) -> float:
    try:
        return float(parse_number(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive(text: str) -> float:
    if not 0 < (value := number(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a finite number above zero.")
    return value
