"""`precision-lab record`: measure this device, and write a file that the timing lesson can load.

It is here and not in commands/, because `python -m numerics.live` runs it with `numerics` alone.
"""

from __future__ import annotations

import argparse
import itertools
import os
import sys
from pathlib import Path

from numerics.live.full_run import measure_device
from numerics.live.host import thread_limit
from numerics.live.worker import cause_of
from numerics.measurements.peaks import MATMUL_FORMATS, find_chip
from numerics.measurements.recording import Recording, write_recording
from numerics.measurements.sweep import DEFAULT_SECONDS, MOST_SECONDS, find_plateau


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="where to write (default: recording.json, or the next free recording-2.json, ...)",
    )
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    parser.add_argument(
        "--seconds",
        type=_budget,
        default=DEFAULT_SECONDS,
        help="the sweep's time budget (default: %(default)g)",
    )
    parser.add_argument(
        "--formats",
        nargs="+",
        type=lambda name: name.lower().replace("fp8", "e4m3"),
        choices=MATMUL_FORMATS,
        default=MATMUL_FORMATS,
        help="the formats to sweep; fp8 means e4m3 (default: all that the device supports)",
    )


def run(options: argparse.Namespace) -> int:
    """Returns the exit status. Progress goes to standard error, the summary to standard output."""
    wanted: Path = options.output or Path("recording.json")
    os.environ.update(thread_limit())
    try:
        _require_writable(wanted, may_exist=options.force or not options.output)
        recording = measure_device(options.seconds, options.formats, _report)
        text = write_recording(recording)
        if options.force:
            written = _write_new(wanted, text).replace(wanted)  # the old file lasts until now
        else:
            written = _write_new(wanted, text)
    except KeyboardInterrupt:
        _report("Stopped. Nothing was written.")
        return 130
    except (OSError, ValueError) as error:
        _report(f"Nothing was written: {error}")
        return 1
    except (RuntimeError, MemoryError) as error:
        _report(f"Nothing was written: {cause_of(error)}")
        return 1
    print(*summary(recording), f"Wrote {written}. Load it in the timing lesson.", sep="\n")
    return 0


def summary(recording: Recording) -> list[str]:
    lines, chip = [recording.device], find_chip(recording.device)
    if recording.sweep.fallback:
        lines.append(recording.sweep.fallback)
    for fmt, curve in recording.sweep.curves.items():
        best, plateau = max(point.tflops for point in curve), find_plateau(curve)
        shape = f"level from n = {plateau.size}" if plateau else "no plateau reached"
        warning = ", ABOVE THE PUBLISHED PEAK" if chip and chip.is_impossible(fmt, best) else ""
        lines.append(f"  {fmt}: up to {best:.4g} TFLOP/s, {shape}{warning}")
    lines += [
        f"  {cut.fmt}: {cut.reason}"
        for cut in recording.sweep.cuts
        if cut.fmt not in recording.sweep.curves
    ]
    if check := recording.tensor_core_check:
        agreement = f"The {check.model} model gives {check.matched:,} of {check.results:,} results."
        lines.append(check.message or agreement)
    return lines


def _budget(text: str) -> float:
    try:
        if 0 < (seconds := float(text.removesuffix("s"))) <= MOST_SECONDS:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a number above 0 and up to {MOST_SECONDS:g}")


def _require_writable(path: Path, may_exist: bool) -> None:
    """Refuse before measuring, not after."""
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a plain file. Give a file name.")
    if path.exists() and not may_exist:
        raise ValueError(f"{path} exists. Choose another name, or add --force to replace it.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"{path.parent} is not a folder that can be written to.")


def _write_new(path: Path, text: str) -> Path:
    """Write under this name, or under the first numbered one that is free."""
    for number in itertools.count(1):
        free = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
        try:
            with free.open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            continue
        break
    return free


def _report(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
