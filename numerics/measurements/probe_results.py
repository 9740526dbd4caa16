"""What the probes in numerics.live.probes find. `dataclasses.asdict` of a result is valid JSON."""

from __future__ import annotations

from dataclasses import dataclass

SIZE = 256  # of every matrix: large enough that a library picks its matrix unit


@dataclass(frozen=True)
class Square:
    """One number times itself, on a diagonal. Results are float32 bit patterns."""

    label: str
    measured: int
    simulated: int


@dataclass(frozen=True)
class MultiPass:
    """A split product whose every pass ran on the device."""

    split: str
    measured_bits: float  # correct bits of a product of Gaussian matrices
    simulated_bits: float
    agreement: float  # the share of diagonal products that equal the simulation's, bit for bit


@dataclass(frozen=True)
class ProbeResult:
    """What float32 matmuls did on one device under one precision setting."""

    device: str
    setting: str
    mantissa_bits: int  # of an input's 23, how many came through a product with 1
    rounding: str | None  # the mode that explains what became of the rest, if one does
    closest: str  # the simulation that agrees with most diagonal products
    agreement: float
    correct_bits: float  # of one plain product of Gaussian matrices
    squares: tuple[Square, ...]
    multi_pass: tuple[MultiPass, ...]
    progress: float
    fallback: str = ""  # why the CPU stood in for an accelerator
