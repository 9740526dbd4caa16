"""The check of "An honest timer", on a simulated device whose clock is simulated too."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from exercises.checks.results import Mismatch, as_number
from exercises.checks.stages import CheckStage, run_stages
from numerics.experiments.timeline import simulate_timeline

__all__ = ["SimulatedDevice", "check"]

_MOST_CALLS = 100_000
# Each kernel is this much slower than the last. No two samples are then equal, so one that should
# not have been counted moves even a median.
_DRIFT = 1e-7


@dataclass
class SimulatedDevice:
    """A host, a device and the queue between them. Times are in seconds, and nothing sleeps."""

    kernel: float = 0.002
    launch: float = 0.00001
    first_call: float = 0.1  # added to the first kernel
    backlog: float = 0.0  # work that is already in the queue
    odd_call: tuple[int, float] = (-1, 1.0)  # which call, and how many times as long it takes
    clock_waits: bool = False  # as if every reading came after a synchronise
    calls: int = field(default=0, init=False)
    readings: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self._host, self._device = 0.0, self.backlog  # when each is next free

    def work(self) -> None:
        """Put one kernel in the queue, and return without waiting for it."""
        if self.calls == _MOST_CALLS:
            raise RuntimeError(f"{_MOST_CALLS:,} calls are more than any timer needs")
        place, factor = self.odd_call
        cost = self.kernel * (1 + _DRIFT * self.calls) * (factor if self.calls == place else 1)
        self._host += self.launch
        self._device = max(self._host, self._device) + cost + (0 if self.calls else self.first_call)
        self.calls += 1

    def synchronize(self) -> None:
        """Wait until the queue is empty."""
        self._host = max(self._host, self._device)

    def clock(self) -> float:
        """The host's time."""
        self.readings += 1
        if self.clock_waits:
            self.synchronize()
        return self._host


def check(honest_time: Callable[..., Any]) -> None:
    def stage(name: str, hint: str, *devices: SimulatedDevice, last: float = 1) -> CheckStage:
        return CheckStage(name, hint, [(device, last) for device in devices])

    warm, cold = SimulatedDevice(first_call=0), SimulatedDevice()
    stages = [
        stage(
            "a warm, idle device",
            "Return the seconds for one call: the later reading minus the earlier one.",
            warm,
            replace(warm, kernel=0.03),
        ),
        stage("a queue that is not empty", "Synchronise first.", replace(warm, backlog=0.5)),
        stage("a slow first call", "Make some calls that you do not time.", cold),
        stage("one unlucky call", "Repeat, and take the median.", cold, last=1000),
        stage("one lucky call", "Repeat, and take the median.", cold, last=0.1),
    ]
    run_stages(honest_time, stages, _examine, describe=_describe)


def _describe(device: SimulatedDevice, last: float) -> str:
    facts = [f"a simulated kernel of {device.kernel:g} s, launched in {device.launch:g} s"]
    if device.backlog:
        facts.append(f"{device.backlog:g} s of earlier work is queued")
    if device.first_call:
        facts.append(f"the first call takes {device.first_call:g} s longer")
    if last != 1:
        facts.append(f"one call takes {last:g} times as long")
    return "; ".join(facts)


def _examine(honest_time: Callable[..., Any], plan: SimulatedDevice, last: float) -> None:
    def timed(**changes: Any) -> tuple[float, SimulatedDevice]:
        used = replace(plan, **changes)
        return as_number(honest_time(used.work, used.synchronize, used.clock)), used

    if last != 1:  # the last call is one that is timed, however many warm-ups there are
        plan = replace(plan, odd_call=(timed()[1].calls - 1, last))
    got, device = timed()
    alone = simulate_timeline(plan.launch, plan.kernel, 1, "before_clock").reading
    is_near = 0.999 * plan.kernel <= got <= 1.02 * alone

    def without(**fault: Any) -> float:
        """What it reads with one trap taken away. A timer that adapts cannot be compared so."""
        other, twin = timed(**fault)
        is_same = math.isclose(other, got, rel_tol=_DRIFT / 100) or twin.calls != device.calls
        return got if is_same else other

    synchronised = without(clock_waits=True)
    hidden = " Only the median keeps that from showing." if is_near else ""
    faults = {
        "work is never called. Write work(), with its brackets.": device.calls == 0,
        "The clock that you were given is not read. Use clock(), since the device's time is "
        "simulated.": device.readings == 0,
        "The readings are subtracted the wrong way round.": got < 0,
        "A synchronise is missing before the clock stops, so you timed the launch and not the "
        "work.": got < synchronised,
        "A synchronise is missing before the clock starts, so earlier work is still in the queue "
        f"and is timed too.{hidden}": got > synchronised,
        f"There is no warm-up, so the slow first call is counted.{hidden}": (
            got != without(first_call=0)
        ),
    }
    if not is_near:
        faults |= {
            "One unlucky call spoils a mean, or a single measurement. Repeat, and take the "
            "median.": last > 1,
            "The shortest time is the luckiest, and not the typical one. Take the median.": last
            < 1,
            "That is in milliseconds. Return seconds.": math.isclose(
                got, 1e3 * alone, rel_tol=0.02
            ),
            "That is the time of several calls. Start the clock afresh for each, or divide by "
            "their number.": got > 1.5 * alone,
        }
    mistake = next((text for text, fits in faults.items() if fits), None)
    if mistake or not is_near:
        raise Mismatch(f"about {alone:g} s, by all three rules", f"{got:g} s", mistake)
