"""Repeated timings of one piece of work, and turning a time into a rate."""

from __future__ import annotations

import math
import re
import statistics
from dataclasses import dataclass, replace

import numpy as np

from numerics.measurements.peaks import Sizes, all_three, require_format
from numerics.reading.parse import parse_number

WARM_UPS = 10
REPEATS = 50
LARGEST_SIZE = 2**20
SHORTEST_MS, LONGEST_MS = 1e-9, 1e9

_MS_PER_UNIT = {"n": 1e-6, "u": 1e-3, "µ": 1e-3, "μ": 1e-3, "m": 1.0, "": 1e3}
_SPELT_PREFIXES = {"nano": "n", "micro": "u", "milli": "m"}
_UNIT = re.compile(r"(?<![a-z])(nano|micro|milli|[nuµμm]?) ?s(?:ec(?:ond)?s?)?\.?$")


@dataclass(frozen=True)
class Timing:
    """Every sample, in the order taken, and the rules that they were taken under."""

    samples_ms: tuple[float, ...]
    warm_ups: int
    synchronised: bool

    def __post_init__(self) -> None:
        if not self.samples_ms:
            raise ValueError("A timing needs at least one sample.")
        require_times(*self.samples_ms)

    @property
    def median_ms(self) -> float:
        return statistics.median(self.samples_ms)

    @property
    def mean_ms(self) -> float:
        return statistics.fmean(self.samples_ms)

    @property
    def middle_half_ms(self) -> tuple[float, float]:
        """The spread: the lower and upper quartile."""
        low, high = np.percentile(self.samples_ms, (25, 75)).tolist()
        return low, high


@dataclass(frozen=True)
class RuleTrial:
    """One n × n matmul timed with some rules off, and then with all of them on."""

    device: str
    fmt: str
    size: int
    chosen: Timing
    honest: Timing
    fallback: str = ""  # why the CPU stood in for an accelerator

    def __post_init__(self) -> None:
        require_format(self.fmt)
        require_size(self.size)

    @property
    def tflops(self) -> float:
        """The rate that the chosen rules would have you report."""
        return matmul_tflops(self.size, self.chosen.median_ms)

    @property
    def waits_for_nothing(self) -> bool:
        """A CPU does the work inside the call, so leaving out the synchronise changes nothing."""
        is_eager_cpu = self.device.endswith("CPU") and not self.device.startswith("XLA")
        return not self.chosen.synchronised and is_eager_cpu

    @property
    def rules_differ(self) -> bool:
        waited = self.chosen.synchronised or self.waits_for_nothing
        return not (waited and self.chosen.warm_ups and len(self.chosen.samples_ms) > 1)

    @property
    def stands_apart(self) -> bool:
        """Whether the chosen samples' middle half lies clear of nearly all the careful ones."""
        low, high = np.percentile(self.honest.samples_ms, (5, 95)).tolist()
        start, end = self.chosen.middle_half_ms
        return bool(end < low or start > high)

    def without_repeats(self) -> RuleTrial:
        """What the same run would have reported, had it ended after its first sample."""
        return replace(self, chosen=replace(self.chosen, samples_ms=self.chosen.samples_ms[:1]))


def matmul_tflops(sizes: Sizes, ms: float) -> float:
    """A product counts as 2·M·K·N operations: a multiply and an add for each term."""
    return 2 * math.prod(all_three(sizes)) / (ms * 1e9)


def require_times(*times_ms: float) -> None:
    for ms in times_ms:
        if not SHORTEST_MS <= ms <= LONGEST_MS:
            raise ValueError(f"A time must lie between 10⁻⁹ and 10⁹ ms, not {ms:g}.")


def require_size(size: int) -> None:
    if not 1 <= size <= LARGEST_SIZE:
        raise ValueError(f"A matrix size must lie between 1 and {LARGEST_SIZE:,}.")


def parse_ms(text: str, bare_unit: str = "ms") -> float:
    """Milliseconds from "0.2 ms", "200 µs", "2e-4 s", or a bare number of `bare_unit`."""
    number, scale = text.strip().lower(), _MS_PER_UNIT[bare_unit.removesuffix("s")]
    if unit := _UNIT.search(number):
        number, scale = number[: unit.start()], _MS_PER_UNIT[_SPELT_PREFIXES.get(unit[1], unit[1])]
    if not number.strip() or number.strip()[-1].isalpha():
        raise ValueError("Type a time in ns, µs, ms or s, such as 0.5 ms or 30 µs.")
    ms = float(parse_number(number)) * scale
    require_times(ms)
    return ms
