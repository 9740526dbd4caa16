"""`precision-lab report FILE`: the diagnosis of a whole checkpoint, in a terminal."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from commands.terminal import aligned, last_frame, number, positive, printable, refuse, sentences
from numerics.live.host import usable_cores
from numerics.report.diagnosis import CANDIDATES, Diagnosis
from numerics.report.file_report import Report, report_frames
from numerics.report.report_data import report_csv, report_json
from numerics.report.roles import captured_as
from numerics.report.verdict import DEFAULT_GOAL, Goal, Judged, Verdict, judge
from ui.common.verdict_text import LIMITS_OF_A_SCORE, about_the_file, scale_window
from ui.markup import plain
from ui.number_text import counted, decibels, harmed, percent

_MOST_ROWS = 20  # without --details
_MOST_CORES = 8  # each takes about 80 MB


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="a model's folder, an index of shards, or .safetensors, .gguf, .pt, .ckpt, .npy, "
        ".npz, CSV and text files",
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="PATTERN",
        help="only the tensors whose names contain this; * stands for anything (may be repeated)",
    )
    parser.add_argument(
        "--axis",
        type=int,
        help="the axis that scales and blocks run along (default: those that a product sums over)",
    )
    parser.add_argument(
        "--quality",
        type=positive,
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
        type=positive,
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
    frames = report_frames(
        options.files,
        [options.learning_rate],
        axis=options.axis,
        only=options.only,
        cores=min(usable_cores(), _MOST_CORES),
    )
    try:
        report = last_frame(frames, "Reading").result
    except ValueError as error:
        return refuse(f"{options.files[0]}: {error}" if len(options.files) == 1 else str(error))
    assert report
    goal = Goal(options.quality, options.most_flushed)
    if options.json:
        print(report_json(report, goal))
    elif options.csv:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # names are data
        print(report_csv(report, goal).replace("\r\n", "\n"), end="")
    else:
        print("\n".join(_lines(report, goal, options.learning_rate, options.details)))
    return 0


def _share(text: str) -> float:
    if not 0 <= (value := number(text)) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1. Write 5% or 0.05.")
    return value


def _lines(report: Report, goal: Goal, rate: float, details: bool) -> Iterator[str]:
    verdict = judge(report, goal)
    yield printable(f"{report.file}: {counted(len(report.tensors), 'tensor')}. Simulated.")
    yield from map(printable, report.notes)
    yield ""
    yield from sentences([*about_the_file(verdict), LIMITS_OF_A_SCORE])
    yield from _formats(verdict)

    covered = {tensor.name for tensor, _ in verdict.covered}
    apart = [pair for pair in verdict.ranked if pair[0].name not in covered]
    title = "large matrices" if apart else "tensors"
    yield from _tensors(f"{title}, worst first", verdict.covered, report, rate, details)
    if apart:
        size = sum(tensor.bytes for tensor, _ in apart)
        yield f"\nNorms, biases and the like: {counted(len(apart), 'tensor')}, {size:,} bytes."
        if shown := [pair for pair in apart if details or pair[0].is_broken]:
            yield from _tensors("set apart", shown, report, rate, details)
    yield from _skipped(report.skipped, details)
    for tensor, _ in verdict.ranked if details else ():
        yield from _details(tensor, report, rate)


def _formats(verdict: Verdict) -> Iterator[str]:
    rows = [["format", "bytes", "lowest dB", "most flushed", "most clipped", "passing"]]
    tensors = [tensor for tensor, _ in verdict.covered if not tensor.is_void]
    for name in CANDIDATES if tensors else ():
        outcomes = [tensor.outcomes[name] for tensor in tensors]
        rows.append(
            [
                name,
                f"{sum(outcome.bytes for outcome in outcomes):,}",
                plain(decibels(min(outcome.quality for outcome in outcomes))),
                harmed(max(outcome.flushed for outcome in outcomes)),
                harmed(max(outcome.clipped for outcome in outcomes)),
                f"{sum(map(verdict.goal.met_by, outcomes))} of {len(outcomes)}",
            ]
        )
    return aligned(rows) if tensors else iter(())


def _tensors(
    title: str, judged: Sequence[Judged], report: Report, rate: float, in_full: bool
) -> Iterator[str]:
    header = [title, "type", "shape", "NaN", "Inf", "largest", "dB in BF16", "dB in FP8 per row"]
    header += ["dB in MXFP4", "FP16 loss scale", f"BF16 updates lost at {rate:g}"]
    rows = [header]
    for tensor, _ in judged if in_full else judged[:_MOST_ROWS]:
        scores = (tensor.outcomes[name].quality for name in ("BF16", "FP8 per row", "MXFP4"))
        as_gradient, as_weight = _uses(tensor, report)
        rows.append(
            [
                tensor.name,
                tensor.dtype,
                "x".join(map(str, tensor.shape)) or "scalar",
                f"{tensor.nans:,}",
                f"{tensor.infinities:,}",
                f"{tensor.largest:.3g}",
                *(plain(decibels(score)) for score in scores),
                plain(scale_window(tensor.loss_scales["fp16"])) if as_gradient else "",
                percent(tensor.lost_updates["bf16"][rate]) if as_weight else "",
            ]
        )
    used = [column for column in zip(*rows, strict=True) if any(column[1:])]
    yield from aligned(list(zip(*used, strict=True)))
    if more := len(judged) + 1 - len(rows):
        yield f"... and {more:,} more. --details lists them all, and --only picks some."


def _uses(tensor: Diagnosis, report: Report) -> tuple[bool, bool]:
    """Whether it may hold gradients, and whether weights that are being trained."""
    role = captured_as(tensor.name)
    if report.kind == "tensors":
        return True, True
    return role.endswith("gradient"), role == "weight" and report.kind == "step"


def _skipped(skipped: dict[str, str], in_full: bool) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for name, why in skipped.items():
        by_reason.setdefault(why, []).append(name)
    yield from [""] if skipped else []
    for why, names in by_reason.items():
        more = f" and {len(names) - 3:,} more" if len(names) > 3 and not in_full else ""
        yield printable(f"Skipped {', '.join(names[:3] if more else names)}{more}: {why}.")


def _details(tensor: Diagnosis, report: Report, rate: float) -> Iterator[str]:
    yield f"\n{printable(tensor.name)}"
    yield f"Rows and blocks run along axes {list(tensor.summed_axes)}."
    counts = " ".join(map(str, tensor.histogram)) or "none"
    yield f"Values in each binade, from 2^{tensor.first_binade} up: {counts}"
    as_gradient, as_weight = _uses(tensor, report)
    for fmt, window in tensor.loss_scales.items() if as_gradient else ():
        yield f"Safe loss scales in {fmt.upper()}: {plain(scale_window(window))}"
    for fmt, shares in tensor.lost_updates.items():
        if as_weight or report.kind == "checkpoint":
            yield f"Updates of {rate:g} lost in {fmt.upper()}: {percent(shares[rate])}"
    rows = [["format", "bytes", "dB", "flushed", "subnormal", "clipped"]]
    rows[0] += ["lowest dB without outliers", "worst block at"]
    for name, outcome in tensor.outcomes.items():
        shares_text = (harmed(x) for x in (outcome.flushed, outcome.subnormal, outcome.clipped))
        overall, lowest = (plain(decibels(x)) for x in (outcome.signal_to_noise, outcome.quality))
        start = str(list(outcome.worst_block.start)) if outcome.worst_block else ""
        rows.append([name, f"{outcome.bytes:,}", overall, *shares_text, lowest, start])
    yield from aligned(rows)
