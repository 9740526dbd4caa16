"""How many bits of a whole matrix product each way of multiplying gets right."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from numerics.chips.split import SPLITS, one_pass, split_matmul
from numerics.core.arrays import Array
from numerics.core.measures import relative_error

FLOAT32 = "FP32"


def correct_bits(exact: Any, result: Any) -> float:
    """-log2 of the relative error: infinite if there is none, and never below zero."""
    error = relative_error(exact, result)
    return math.inf if error == 0 else -math.log2(error) if error < 1 else 0.0


def every_product(a: Array, b: Array) -> dict[str, Array]:
    """The product of two float32 matrices under each split, and with their inputs left whole."""
    products = {split.name: split_matmul(a, b, split.passes, split.fmt) for split in SPLITS}
    return products | {FLOAT32: one_pass(a, b)}


def bits_by_split(a: Array, b: Array) -> dict[str, float]:
    exact = np.matmul(a, b, dtype=np.float64)
    return {name: correct_bits(exact, result) for name, result in every_product(a, b).items()}


def gaussian_pair(rows: int, inner: int, rng: np.random.Generator) -> tuple[Array, Array]:
    return (
        rng.standard_normal((rows, inner), np.float32),
        rng.standard_normal((inner, rows), np.float32),
    )
