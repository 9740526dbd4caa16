"""`precision-lab report FILE`: the diagnosis of a whole checkpoint, in a terminal."""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from numerics.reading.parse import parse_number
from numerics.report.diagnosis import CANDIDATES, Diagnosis, Outcome
from numerics.report.file_report import (
    DEFAULT_GOAL,
    Goal,
    Report,
    judge,
    report_csv,
    report_frames,
    report_json,
)
from ui.number_text import decibels, harmed, percent


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help=".safetensors, .npy, .npz, .pt, CSV, TSV or text")
    parser.add_argument(
        "--quality",
        type=_positive,
        default=DEFAULT_GOAL.quality,
        metavar="DB",
        help="the signal-to-noise to keep (default: %(default)s dB)",
    )
    parser.add_argument(
        "--most-flushed",
        type=_share,
        default=DEFAULT_GOAL.most_flushed,
        metavar="SHARE",
        help="the share of a tensor that may become zero, as 5%% or 0.05 (default: %(default)s)",
    )
    parser.add_argument(
        "--learning-rate",
        type=_positive,
        default=1e-4,
        metavar="RATE",
        help="the size of an update (default: %(default)s)",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--details", action="store_true", help="every format for every tensor")
    output.add_argument("--json", action="store_true", help="print everything as JSON")
    output.add_argument("--csv", action="store_true", help="print a row a tensor and format")


def run(options: argparse.Namespace) -> int:
    """Returns the exit status. Progress and problems go to standard error."""
    try:
        report = _report_with_progress(options.file, options.learning_rate)
    except ValueError as error:
        print(f"{options.file}: {_printable(str(error))}", file=sys.stderr)
        return 1
    goal = Goal(options.quality, options.most_flushed)
    if options.json:
        print(report_json(report, goal))
    elif options.csv:
        print(report_csv(report, goal).replace("\r\n", "\n"), end="")
    else:
        lines = _lines(report, goal, options.learning_rate, options.details)
        print("\n".join(lines))
    return 0


def _number(text: str) -> float:
    try:
        return float(parse_number(text))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _share(text: str) -> float:
    if not 0 <= (value := _number(text)) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1. Write 5% or 0.05.")
    return value


def _positive(text: str) -> float:
    if not 0 < (value := _number(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a finite number above zero.")
    return value


def _report_with_progress(path: Path, learning_rate: float) -> Report:
    on_terminal, tenths = sys.stderr.isatty(), 0
    for frame in report_frames(path, [learning_rate]):
        if on_terminal:
            status = "" if frame.report else f"Reading: {frame.progress:.0%}"
            print(f"\r{status:14}\r", end="", file=sys.stderr, flush=True)
        elif tenths < int(10 * frame.progress) < 10:
            tenths = int(10 * frame.progress)
            print(f"Reading: {frame.progress:.0%}", file=sys.stderr, flush=True)
    assert frame.report
    return frame.report


def _lines(report: Report, goal: Goal, rate: float, details: bool) -> Iterator[str]:
    verdict = judge(report, goal)
    yield f"{_printable(report.file)}, worst tensor first. Simulated; blocks along the last axis."
    yield f"A format passes if it {goal} of the non-zero values."
    yield from report.notes
    header = ["tensor", "type", "shape", "NaN", "Inf", "largest", "smallest that passes"]
    header += ["dB", "flushed", "FP16 loss scale", f"BF16 updates lost at {rate:g}"]
    yield from _aligned([header, *(_summary(*pair, rate) for pair in verdict.ranked)])
    for tensor, _ in verdict.ranked if details else ():
        yield from _details(tensor, rate)

    totals = [["format", "bytes in all", "lowest dB", "most flushed", "most clipped", "passing"]]
    for name in CANDIDATES:
        outcomes = [tensor.outcomes[name] for tensor in report.tensors]
        passing = sum(map(goal.met_by, outcomes))
        totals.append(
            [
                name,
                f"{sum(outcome.bytes for outcome in outcomes):,}",
                decibels(min(outcome.signal_to_noise for outcome in outcomes)),
                harmed(max(outcome.flushed for outcome in outcomes)),
                harmed(max(outcome.clipped for outcome in outcomes)),
                f"{passing} of {len(outcomes)}",
            ]
        )
    yield from _aligned(totals)
    yield ""
    yield from (f"Skipped {_printable(name)}: {why}." for name, why in report.skipped.items())
    if verdict.broken:
        yield f"Tensors that already hold NaN or infinity: {verdict.broken}. Fix those first."
    if verdict.common:
        yield (
            f"The smallest format that {goal} in every tensor is {verdict.common}: "
            f"{verdict.common_bytes:,} bytes, against {verdict.stored_bytes:,} as stored."
        )
    else:
        yield f"No one format {goal} in every tensor."
    yield f"Choosing for each tensor takes {verdict.mixed_bytes:,} bytes."
    yield "A tensor's noise is not a model's accuracy: use this to choose what to test."


def _summary(tensor: Diagnosis, best: Outcome | None, rate: float) -> list[str]:
    return [
        _printable(tensor.name),
        tensor.dtype,
        "x".join(map(str, tensor.shape)) or "scalar",
        str(tensor.nans),
        str(tensor.infinities),
        f"{tensor.largest:.3g}",
        best.scheme if best else "none",
        decibels(best.signal_to_noise) if best else "",
        harmed(best.flushed) if best else "",
        _window(tensor.loss_scales["fp16"]),
        percent(tensor.lost_updates["bf16"][rate]),
    ]


def _details(tensor: Diagnosis, rate: float) -> Iterator[str]:
    yield f"\n{_printable(tensor.name)}"
    counts = " ".join(map(str, tensor.histogram)) or "none"
    yield f"Values in each binade, from 2^{tensor.first_binade} up: {counts}"
    for fmt, window in tensor.loss_scales.items():
        yield f"Safe loss scale in {fmt.upper()}: {_window(window)}"
    for fmt, shares in tensor.lost_updates.items():
        yield f"Updates of {rate:g} lost in {fmt.upper()}: {percent(shares[rate])}"
    rows = [["format", "bytes", "dB", "flushed", "subnormal", "clipped", "worst block at"]]
    for name, outcome in tensor.outcomes.items():
        shares_text = (harmed(x) for x in (outcome.flushed, outcome.subnormal, outcome.clipped))
        start = str(list(outcome.worst_block.start)) if outcome.worst_block else ""
        rows.append(
            [name, f"{outcome.bytes:,}", decibels(outcome.signal_to_noise), *shares_text, start]
        )
    yield from _aligned(rows)


def _window(window: tuple[int, int] | None) -> str:
    return f"2^{window[0]} to 2^{window[1]}" if window else "none is safe"


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield ""
    for first, *rest in rows:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        yield "  ".join([first.ljust(widths[0]), *cells]).rstrip()


def _printable(text: str) -> str:
    """A name from a file must not move the cursor or recolour the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]
