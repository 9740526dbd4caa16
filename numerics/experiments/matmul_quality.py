"""What quantising a layer's two operands does to their product."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import FORMATS, FormatLike
from numerics.core.measures import relative_error
from numerics.scaling.mx import INT8, mx_quantize
from numerics.scaling.schemes import MX, SCHEMES, Float32Scaled, Scheme

COMPARED = tuple(
    SCHEMES[name]
    for name in (
        "BF16",
        "FP8 per tensor",
        "INT8",
        "MXFP8",
        "MXFP6",
        "INT4",
        "NF4",
        "NVFP4",
        "MXFP4",
    )
)
EVENLY_SPACED = (
    Float32Scaled("INT8 per tensor", INT8, "tensor"),
    MX("MX E1M2", FORMATS["e1m2"]),
)


@dataclass(frozen=True)
class ProductQuality:
    scheme: Scheme
    error: float  # relative to the unquantised product
    bytes: int  # of both operands, with their scales


@dataclass(frozen=True)
class Requantised:
    """A matrix [K, N] that is needed in blocks along N too. Errors are relative to the original."""

    differing: float  # the share of values that the two directions store differently
    along_k: float
    along_n: float
    along_k_then_n: float


@dataclass(frozen=True)
class DeviceProduct:
    """One way of multiplying on a device, beside the simulation with the same output format."""

    device: str
    route: str
    native: bool
    why_not_native: str
    output: str
    identical: float  # the share of C that equals the simulation bit for bit
    from_simulation: float  # relative errors
    device_error: float  # against the unquantised product
    simulation_error: float
    device_cell: float  # C[0, 0]
    simulation_cell: float
    progress: float


def compare_schemes(
    a: Array, b: Array, rotation: int = 1, schemes: Sequence[Scheme] = COMPARED
) -> tuple[ProductQuality, ...]:
    """Each scheme on both operands, after a Hadamard rotation of that size along K."""
    exact = a.astype(np.float64) @ b
    a, b = rotate(a, rotation), rotate(b.T, rotation).T
    return tuple(
        ProductQuality(
            scheme,
            relative_error(exact, scheme.quantize(a, 1).astype(np.float64) @ scheme.quantize(b, 0)),
            -(-(scheme.bits(a.shape, 1) + scheme.bits(b.shape, 0)) // 8),
        )
        for scheme in schemes
    )


def rotate(x: Array, size: int) -> Array:
    """Mix each run of `size` values along the last axis. Dot products stay the same.

    Each round replaces pairs by their sum and difference. Doing it all twice gives `x` back.
    """
    if size < 1 or size & (size - 1) or x.shape[-1] % size:
        raise ValueError(
            f"A rotation's size is a power of two that divides {x.shape[-1]}, not {size}."
        )
    mixed = x.astype(np.float64)
    for doubling in range(size.bit_length() - 1):
        first, second = mixed.reshape(-1, 2, 1 << doubling).swapaxes(0, 1)
        mixed = np.stack([first + second, first - second], axis=1)
    return mixed.reshape(x.shape) / math.sqrt(size)


def peakiness(x: Array) -> Array:
    """The largest magnitude over the root mean square, along the last axis."""
    return np.asarray(np.abs(x).max(axis=-1) / np.sqrt(np.square(x).mean(axis=-1)))


def requantise(weights: Array, element: FormatLike) -> Requantised:
    along_k, along_n = (mx_quantize(weights, element, axis) for axis in (0, 1))
    return Requantised(
        differing=float(np.mean(along_k != along_n)),
        along_k=relative_error(weights, along_k),
        along_n=relative_error(weights, along_n),
        along_k_then_n=relative_error(weights, mx_quantize(along_k, element, 1)),
    )
