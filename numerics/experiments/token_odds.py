"""Surprise, perplexity and KL on a few odds that can be checked by hand."""

from __future__ import annotations

import math
from collections.abc import Sequence


def surprise(odds: float) -> float:
    """In nats: zero for a certainty, and infinite for what was thought impossible."""
    return -math.log(odds) + 0.0 if odds else math.inf


def perplexity(odds: Sequence[float]) -> float:
    """From the odds that were given to the tokens that came."""
    return math.exp(math.fsum(map(surprise, odds)) / len(odds))


def kl_terms(original: Sequence[float], changed: Sequence[float]) -> list[float]:
    """Each token's extra surprise, weighted by its original odds. They add up to the KL."""
    pairs = zip(original, changed, strict=True)
    return [p * (surprise(q) - surprise(p)) if p else 0.0 for p, q in pairs]


def average_bits(narrow_bits: float, wide_bits: float, wide_share: float) -> float:
    return narrow_bits + wide_share * (wide_bits - narrow_bits)
