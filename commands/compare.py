"""`precision-lab compare A B`: where two captured runs of one model part."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

from commands.terminal import aligned, last_frame, printable, refuse, sentences
from numerics.report.comparison import RunComparison, comparison_frames
from numerics.report.comparison_data import comparison_json
from numerics.report.comparison_walk import ComparedTensor
from ui.common.verdict_text import about_two_runs, error_text
from ui.markup import plain

_MOST_ROWS = 40  # without --details
_DECADES, _MOST_BITS = 8, 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", type=Path, metavar="A", help="a file from numerics.live.capture")
    parser.add_argument("b", type=Path, metavar="B", help="the same model and input, run otherwise")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--details", action="store_true", help="a line for every tensor")
    output.add_argument("--json", action="store_true", help="print everything as JSON")


def run(options: argparse.Namespace) -> int:
    """Returns the exit status, which is 0 whatever was found."""
    try:
        comparison = last_frame(comparison_frames(options.a, options.b), "Comparing").result
    except ValueError as error:
        return refuse(str(error))
    assert comparison
    if options.json:
        print(comparison_json(comparison))
    else:
        print("\n".join(_lines(comparison, options.details)))
    return 0


def _lines(comparison: RunComparison, in_full: bool) -> Iterator[str]:
    yield from sentences(about_two_runs(comparison))
    yield from map(printable, comparison.notes)
    found = {"first NaN or Inf": comparison.first_non_finite, "parts": comparison.first_divergence}
    header = ["in the order that they ran", "error", f"1e-{_DECADES} to 1".ljust(2 * _DECADES)]
    rows = [[*header, "FP16 headroom, bits", f"0 to {_MOST_BITS}".ljust(_MOST_BITS), ""]]
    count = len(comparison.tensors)
    firsts = [comparison.tensors.index(tensor) for tensor in found.values() if tensor]
    step = 1 if in_full else math.ceil(count / _MOST_ROWS)
    for place, tensor in enumerate(comparison.tensors):
        if place % step == 0 or any(first - 3 <= place <= first + 1 for first in firsts):
            marks = [f"<- {label}" for label, first in found.items() if first is tensor]
            rows.append([tensor.name, *_chart_row(tensor), " ".join(marks)])
    yield from aligned(rows)
    if len(rows) <= count:
        yield f"That is {len(rows) - 1} of {count:,} tensors. --details lists them all."


def _chart_row(tensor: ComparedTensor) -> list[str]:
    error = "" if tensor.error is None else plain(error_text(tensor.error))
    length = 2 * (_DECADES + math.log10(tensor.error)) if tensor.error else 0
    headroom = f"{tensor.headroom:.1f}" if math.isfinite(tensor.headroom) else ""
    return [
        "NaN or Inf" if tensor.is_broken else error,
        _bar(length, 2 * _DECADES),
        headroom,
        _bar(tensor.headroom, _MOST_BITS),
    ]


def _bar(length: float, width: int) -> str:
    return ("#" * round(max(0, min(width, length)))).ljust(width, ".")
