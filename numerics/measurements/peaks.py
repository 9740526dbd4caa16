"""Published limits of some accelerators, and the roofline that follows from them.

Rates are dense: the headline figures that assume sparsity are twice these. They are vendors'
figures as quoted by stas00/ml-engineering, PyTorch Lightning and the JAX scaling book.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

# Bytes of one input value and one output value, as the sweep stores them.
VALUE_BYTES = {"fp32": (4, 4), "tf32": (4, 4), "bf16": (2, 2), "fp16": (2, 2), "e4m3": (1, 2)}
MATMUL_FORMATS = tuple(VALUE_BYTES)

Sizes = int | tuple[int, int, int]  # n for square matrices, or M, K and N


@dataclass(frozen=True)
class Chip:
    name: str
    tflops: Mapping[str, float]  # only the formats that have a published rate
    gb_per_s: float
    reported_as: str | None = None  # a pattern for the name that its driver gives

    def peak(self, fmt: str) -> float:
        """A format with no rate of its own is emulated, so it cannot beat the fastest one."""
        return self.tflops.get(fmt, max(self.tflops.values()))

    def share_of_peak(self, fmt: str, tflops: float) -> float:
        return tflops / self.peak(fmt)

    def is_impossible(self, fmt: str, tflops: float) -> bool:
        return tflops > self.peak(fmt)

    def ridge(self, fmt: str) -> float:
        """The operations per byte at which memory stops being the limit."""
        return 1000 * self.peak(fmt) / self.gb_per_s

    def roof(self, fmt: str, intensity: float) -> float:
        """The most TFLOP/s for work that does this many operations for each byte moved."""
        return min(self.peak(fmt), intensity * self.gb_per_s / 1000)


def _rates(*tflops: float | None) -> dict[str, float]:
    return {fmt: rate for fmt, rate in zip(MATMUL_FORMATS, tflops, strict=True) if rate}


CHIPS = {
    chip.name: chip
    for chip in (
        Chip("T4", _rates(8.1, None, None, 65, None), 320, r"\bT4\b"),
        Chip("V100 SXM2", _rates(15.7, None, None, 125, None), 900, "V100-SXM2"),
        Chip("A100 SXM 40 GB", _rates(19.5, 156, 312, 312, None), 1555, "A100-SXM4-40GB"),
        Chip("A100 SXM 80 GB", _rates(19.5, 156, 312, 312, None), 2039, "A100-SXM4-80GB"),
        Chip("L4", _rates(30.3, 60, 121, 121, 242), 300, r"\bL4\b"),
        Chip("RTX 4090", _rates(82.6, 82.6, 165.2, 165.2, 330.3), 1008, "RTX 4090$"),
        Chip("H100 SXM", _rates(67, 494.7, 989.4, 989.4, 1979), 3350, "H100 80GB HBM3"),
        Chip("H200 SXM", _rates(67, 494.5, 989, 989, 1979), 4800, r"\bH200$"),
        Chip("B200", _rates(80, 1125, 2250, 2250, 4500), 8000, r"\bB200$"),
        Chip("TPU v4", {"bf16": 275}, 1200),
        Chip("TPU v5e", {"bf16": 197}, 819),
        Chip("TPU v5p", {"bf16": 459}, 2765),
        Chip("TPU v6e", {"bf16": 918}, 1638),
    )
}


def find_chip(device: str) -> Chip | None:
    """The chip behind a driver's name for it. PCIe and laptop versions have other limits."""
    named = (chip for chip in CHIPS.values() if chip.reported_as)
    return next((chip for chip in named if re.search(str(chip.reported_as), device)), None)


def require_format(fmt: str) -> None:
    if fmt not in MATMUL_FORMATS:
        raise ValueError(f"{fmt[:20]!r} is not one of {', '.join(MATMUL_FORMATS)}.")


def all_three(sizes: Sizes) -> tuple[int, int, int]:
    return sizes if isinstance(sizes, tuple) else (sizes, sizes, sizes)


def matmul_intensity(sizes: Sizes, fmt: str) -> float:
    """Operations per byte, if both inputs are read once and the result is written once."""
    (m, k, n), (read, written) = all_three(sizes), VALUE_BYTES[fmt]
    return 2 * m * k * n / (read * (m * k + k * n) + written * m * n)
