"""One tensor under many ways of sharing a scale, for setting quality against size."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from numerics.core.arrays import Array
from numerics.core.measures import flushed, share, signal_to_noise
from numerics.scaling.schemes import Scheme


@dataclass(frozen=True)
class SchemeScore:
    scheme: Scheme
    bits_per_value: float
    signal_to_noise: float
    flushed: float


def score_scheme(tensor: Array, scheme: Scheme) -> tuple[SchemeScore, Array]:
    """The scheme's score, and the decoded tensor. Blocks run along the last axis."""
    decoded = scheme.quantize(tensor)
    trial = SchemeScore(
        scheme,
        scheme.bits(tensor.shape) / tensor.size,
        signal_to_noise(tensor, decoded),
        share(int(flushed(tensor, decoded).sum()), int(np.count_nonzero(tensor))),
    )
    return trial, decoded
