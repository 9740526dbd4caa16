"""A report and its verdict as JSON and as CSV."""

from __future__ import annotations

import json
import math
from dataclasses import asdict
from typing import Any

from numerics.report.csv_text import csv_text
from numerics.report.diagnosis import Diagnosis, Outcome
from numerics.report.file_report import Report
from numerics.report.verdict import DEFAULT_GOAL, Goal, judge

VERSION = 1


def report_json(report: Report, goal: Goal = DEFAULT_GOAL) -> str:
    """JSON has no infinity, so dB may be "inf" (exact), "-inf" (overflow) or "nan" (no value)."""
    verdict = judge(report, goal)
    document = {
        "version": VERSION,
        "file": report.file,
        "kind": report.kind,
        "quality_db": goal.quality,
        "most_flushed": goal.most_flushed,
        "verdict": {
            "smallest_common_format": verdict.common,
            "common_bytes": verdict.common_bytes if verdict.common else None,
            "mixed_bytes": verdict.mixed_bytes,
            "stored_bytes": verdict.stored_bytes,
            "tensors_with_nan_or_inf": verdict.broken,
            "covered_tensors": len(verdict.covered),
            "covered_share": verdict.covered_share,
            "step": verdict.step and asdict(verdict.step),
        },
        "tensors": [
            _facts(tensor, best)
            | {
                "summed_axes": tensor.summed_axes,
                "apart": tensor.name in report.apart,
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
            measures = _measures(outcome) | {"passes": goal.met_by(outcome)}
            measures |= {"snr_db": outcome.signal_to_noise, "lowest_snr_db": outcome.quality}
            later = {"apart": tensor.name in report.apart, "version": VERSION}
            records.append(facts | {"format": name} | measures | more | later)
    # Columns that were added come last, for programs that count them.
    last = ["skipped", "version", "lowest_snr_db", "apart"]
    header = [*(column for column in records[0] if column not in last), *last]
    records += [
        {"tensor": name, "skipped": why, "version": VERSION} for name, why in report.skipped.items()
    ]
    return csv_text([header, *([record.get(column) for column in header] for record in records)])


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
    return {
        "bytes": outcome.bytes,
        "snr_db": _in_json(outcome.signal_to_noise),
        "lowest_snr_db": _in_json(outcome.quality),
        "flushed": outcome.flushed,
        "subnormal": outcome.subnormal,
        "clipped": outcome.clipped,
    }


def _in_json(decibels: float) -> float | str:
    return decibels if math.isfinite(decibels) else str(decibels)


def _worst_block(outcome: Outcome) -> dict[str, Any]:
    if not (block := outcome.worst_block):
        return {}
    where = {"start": block.start, "share_of_noise": block.share_of_noise}
    return {"worst_block": where | {"values": block.values.tolist()}}
