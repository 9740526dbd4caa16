"""A diagnosis of every tensor in a file, the verdict on it, and both as CSV and JSON."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numerics.reading.file_arrays import UNLIMITED, Limits
from numerics.reading.tensor_files import nothing_usable, open_tensors
from numerics.report.csv_text import csv_text
from numerics.report.diagnosis import (
    CANDIDATES,
    LEARNING_RATES,
    Diagnosis,
    Outcome,
    diagnose_in_pieces,
)

VERSION = 1
_SECONDS_BETWEEN_FRAMES = 0.25


@dataclass(frozen=True)
class Goal:
    """What a format must do to pass.

    Signal-to-noise alone is not safe: a few large values can hold nearly all the power, and score
    well while the rest become zero. Bell-shaped values lose under a tenth even in NVFP4.
    """

    quality: float = 30  # the least signal-to-noise, in dB
    most_flushed: float = 0.1  # the share of the non-zero values that may become zero

    def __post_init__(self) -> None:
        if not 0 <= self.most_flushed <= 1:
            raise ValueError(f"most_flushed is a share from 0 to 1, not {self.most_flushed}.")

    def met_by(self, outcome: Outcome) -> bool:
        return outcome.signal_to_noise >= self.quality and outcome.flushed <= self.most_flushed

    def __str__(self) -> str:
        return f"keeps {self.quality:g} dB and flushes at most {100 * self.most_flushed:g}%"


DEFAULT_GOAL = Goal()


@dataclass(frozen=True)
class Report:
    file: str
    tensors: tuple[Diagnosis, ...]
    skipped: dict[str, str]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReadingProgress:
    progress: float
    report: Report | None = None  # in the last frame


def report_frames(
    path: str | Path,
    learning_rates: Sequence[float] = LEARNING_RATES,
    limits: Limits = UNLIMITED,
    scratch_in: Path | None = None,
) -> Iterator[ReadingProgress]:
    """Diagnose a file, a piece of a tensor at a time. ValueError says what is wrong with it."""
    with open_tensors(path, limits, scratch_in) as contents:
        skipped, floats = dict(contents.skipped), {}
        for name, array in contents.arrays.items():
            if not array.size:
                skipped[name] = "empty"
            elif "float" not in array.dtype.name:
                skipped[name] = f"{array.dtype.name}, not real floating point"
            else:
                floats[name] = array
        if not floats:
            raise nothing_usable(skipped)

        tensors: list[Diagnosis] = []

        def pieces() -> Iterator[int]:
            for name, array in floats.items():
                tensors.append((yield from diagnose_in_pieces(array, name, learning_rates)))

        total, done, last_frame = sum(array.size for array in floats.values()), 0, -math.inf
        for size in pieces():
            done += size
            if time.monotonic() - last_frame > _SECONDS_BETWEEN_FRAMES:
                yield ReadingProgress(done / total)
                last_frame = time.monotonic()
    yield ReadingProgress(1.0, Report(Path(path).name, tuple(tensors), skipped, contents.notes))


def smallest_format(tensor: Diagnosis, goal: Goal = DEFAULT_GOAL) -> Outcome | None:
    """The fewest bytes that meet the goal; of equals, the one with less noise."""
    good = filter(goal.met_by, tensor.outcomes.values())
    return min(good, key=lambda outcome: (outcome.bytes, -outcome.signal_to_noise), default=None)


@dataclass(frozen=True)
class Verdict:
    goal: Goal
    ranked: list[tuple[Diagnosis, Outcome | None]]  # worst first, each with its smallest format
    common: str | None  # the smallest one format that serves every tensor
    common_bytes: int
    mixed_bytes: int  # each tensor in its own smallest format
    stored_bytes: int
    broken: int  # tensors that hold NaN or infinity already


def judge(report: Report, goal: Goal = DEFAULT_GOAL) -> Verdict:
    """Worst means NaN or infinity, then the most bits a value, then the least quality to spare."""

    def badness(pair: tuple[Diagnosis, Outcome | None]) -> tuple[bool, float, float]:
        tensor, best = pair
        bits = best.bytes / tensor.size if best else math.inf
        return tensor.nans + tensor.infinities > 0, bits, -best.signal_to_noise if best else 0

    tensors = report.tensors
    pairs = [(tensor, smallest_format(tensor, goal)) for tensor in tensors]
    totals = {
        name: sum(tensor.outcomes[name].bytes for tensor in tensors)
        for name in CANDIDATES
        if all(goal.met_by(tensor.outcomes[name]) for tensor in tensors)
    }
    common = min(totals, key=totals.__getitem__, default=None)
    return Verdict(
        goal,
        sorted(pairs, key=badness, reverse=True),
        common,
        totals[common] if common else 0,
        sum((best or tensor).bytes for tensor, best in pairs),
        sum(tensor.bytes for tensor in tensors),
        sum(tensor.nans + tensor.infinities > 0 for tensor in tensors),
    )


def report_json(report: Report, goal: Goal = DEFAULT_GOAL) -> str:
    """JSON has no infinity, so an exact or overflowing format's dB are "inf" or "-inf"."""
    verdict = judge(report, goal)
    document = {
        "version": VERSION,
        "file": report.file,
        "quality_db": goal.quality,
        "most_flushed": goal.most_flushed,
        "verdict": {
            "smallest_common_format": verdict.common,
            "common_bytes": verdict.common_bytes if verdict.common else None,
            "mixed_bytes": verdict.mixed_bytes,
            "stored_bytes": verdict.stored_bytes,
            "tensors_with_nan_or_inf": verdict.broken,
        },
        "tensors": [
            _facts(tensor, best)
            | {
                "histogram": {
                    "first_binade": tensor.first_binade,
                    "counts": tensor.histogram.tolist(),
                },
                "log2_loss_scales": tensor.loss_scales,
                "updates_lost": tensor.lost_updates,
                "formats": {
                    name: _measures(outcome)
                    | {"passes": goal.met_by(outcome)}
                    | _worst_block(outcome)
                    for name, outcome in tensor.outcomes.items()
                },
            }
            for tensor, best in verdict.ranked
        ],
        "skipped": report.skipped,
        "notes": report.notes,
    }
    return json.dumps(document, allow_nan=False)


def report_csv(report: Report, goal: Goal = DEFAULT_GOAL) -> str:
    """One row for each tensor and format, and one for each tensor that was skipped."""
    records: list[dict[str, Any]] = []
    for tensor, best in judge(report, goal).ranked:
        facts = _facts(tensor, best) | {"shape": "x".join(map(str, tensor.shape))}
        more: dict[str, Any] = {"quality_db": goal.quality, "most_flushed": goal.most_flushed}
        for fmt, window in tensor.loss_scales.items():
            low, high = window or ("", "")
            more |= {f"{fmt}_log2_scale_from": low, f"{fmt}_log2_scale_to": high}
        for fmt, shares in tensor.lost_updates.items():
            more |= {f"{fmt}_updates_lost_at_{rate:g}": share for rate, share in shares.items()}
        for name, outcome in tensor.outcomes.items():
            measures = _measures(outcome) | {"snr_db": outcome.signal_to_noise}
            measures["passes"] = goal.met_by(outcome)
            records.append(facts | {"format": name} | measures | more)
    header = [*records[0], "skipped"]
    records += [{"tensor": name, "skipped": why} for name, why in report.skipped.items()]
    rows = ([*(record.get(column) for column in header), VERSION] for record in records)
    return csv_text([[*header, "version"], *rows])


def _facts(tensor: Diagnosis, best: Outcome | None) -> dict[str, Any]:
    return {
        "tensor": tensor.name,
        "dtype": tensor.dtype,
        "shape": tensor.shape,
        "stored_bytes": tensor.bytes,
        "nan": tensor.nans,
        "inf": tensor.infinities,
        "zeros": tensor.zeros,
        "largest": tensor.largest,
        "smallest_format": best.scheme if best else None,
    }


def _measures(outcome: Outcome) -> dict[str, Any]:
    decibels = outcome.signal_to_noise
    return {
        "bytes": outcome.bytes,
        "snr_db": decibels if math.isfinite(decibels) else str(decibels),
        "flushed": outcome.flushed,
        "subnormal": outcome.subnormal,
        "clipped": outcome.clipped,
    }


def _worst_block(outcome: Outcome) -> dict[str, Any]:
    if not (block := outcome.worst_block):
        return {}
    where = {"start": block.start, "share_of_noise": block.share_of_noise}
    return {"worst_block": where | {"values": block.values.tolist()}}
