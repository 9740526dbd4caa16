"""A comparison as JSON, and back."""

from __future__ import annotations

import json
import math
from dataclasses import asdict

from numerics.report.comparison import RunComparison
from numerics.report.comparison_walk import ComparedTensor
from numerics.report.differences import Sizes

VERSION = 1


def comparison_json(comparison: RunComparison) -> str:
    broken, diverging = comparison.first_non_finite, comparison.first_divergence
    document = {
        "version": VERSION,
        "files": comparison.files,
        "first_non_finite": broken and broken.name,
        "first_divergence": diverging and diverging.name,
        "undecided_from": comparison.undecided_from and comparison.undecided_from.name,
        "order_recorded": comparison.is_order_recorded,
        "notes": comparison.notes,
        "tensors": [
            {
                "tensor": tensor.name,
                "non_finite": tensor.is_broken,
                "error": _finite_or_none(tensor.error),
                "explained": _finite_or_none(tensor.explained),
                "fp16_headroom_bits": _finite_or_none(tensor.headroom),
                "runs": [asdict(tensor.a), asdict(tensor.b)],
            }
            for tensor in comparison.tensors
        ],
    }
    return json.dumps(document, allow_nan=False)


def read_comparison(text: str) -> RunComparison:
    """What `comparison_json` wrote."""
    document = json.loads(text)
    tensors = (
        ComparedTensor(
            entry["tensor"],
            Sizes(**entry["runs"][0]),
            Sizes(**entry["runs"][1]),
            entry["non_finite"],
            entry["error"],
            entry["explained"],
        )
        for entry in document["tensors"]
    )
    first, second = document["files"]
    notes = tuple(document["notes"])
    return RunComparison((first, second), tuple(tensors), document["order_recorded"], notes)


def _finite_or_none(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
