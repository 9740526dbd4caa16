"""A host that queues kernels and a device that runs them, with a stopwatch on the host.

A call costs the host a fixed time and then returns. The device starts a kernel once it has been
queued and the one before it has ended. To synchronise is to wait until the device has nothing left.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Synchronise = Literal["never", "after_clock", "before_clock", "every_call"]


class Span(NamedTuple):
    start: float
    end: float


@dataclass(frozen=True)
class Timeline:
    """Times count from the start of the stopwatch, in the unit that the costs were given in."""

    launches: tuple[Span, ...]
    kernels: tuple[Span, ...]
    waits: tuple[Span, ...]  # the host, inside a synchronise
    clock_stops: float

    @property
    def end(self) -> float:
        return self.kernels[-1].end

    @property
    def reading(self) -> float:
        """What the script prints: the stopwatch, divided by the number of calls."""
        return self.clock_stops / len(self.kernels)

    @property
    def finished(self) -> int:
        """How many kernels had ended when the stopwatch was read."""
        return sum(kernel.end <= self.clock_stops for kernel in self.kernels)

    @property
    def idle_share(self) -> float:
        """The share of the whole run in which the device had nothing to do."""
        return 1 - sum(end - start for start, end in self.kernels) / self.end


def simulate_timeline(launch: float, kernel: float, calls: int, synchronise: str) -> Timeline:
    """`launch` is what one call costs the host, and `kernel` what it costs the device."""
    if synchronise not in get_args(Synchronise):
        raise ValueError(f"{synchronise!r} is not one of {', '.join(get_args(Synchronise))}.")
    if not (0 < launch < math.inf and 0 < kernel < math.inf and calls >= 1):
        raise ValueError("A timeline needs positive, finite times and at least one call.")
    launches, kernels, waits = [], [], []
    host = device = 0.0  # when each is next free
    for _ in range(calls):
        launches.append(Span(host, host := host + launch))
        start = max(host, device)
        kernels.append(Span(start, device := start + kernel))
        if synchronise == "every_call":
            waits.append(Span(host, host := device))
    if synchronise in ("after_clock", "before_clock"):
        waits.append(Span(host, device))
    clock_stops = device if synchronise == "before_clock" else host
    return Timeline(tuple(launches), tuple(kernels), tuple(waits), clock_stops)
