"""Timing work on the device: warm up, wait for it to finish, and repeat."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial

import torch

from numerics.live.device import Device, find_device
from numerics.measurements.timings import REPEATS, SHORTEST_MS, WARM_UPS, RuleTrial, Timing

Work = Callable[[], object]

# Events on Apple's GPUs can hang or come out reversed, and the CPU and XLA have none.
_HAS_EVENTS = ("cuda", "xpu")


def bench(
    work: Work,
    device: Device | None = None,
    *,
    warm_ups: int = WARM_UPS,
    synchronise: bool = True,
    repeats: int = REPEATS,
) -> Timing:
    """Time `work()`, which should return its result: a lazy device computes only what is kept.

    `warm_ups=0`, `synchronise=False` and `repeats=1` each switch one rule off.
    """
    if warm_ups < 0 or repeats < 1:
        raise ValueError("Timing needs 0 or more warm-up calls and at least 1 repeat.")
    device = device or find_device()
    device.synchronize()  # work that was queued earlier is not ours to pay for
    for _ in range(warm_ups):
        _with_host_clock(work, device)
    if not synchronise:
        sample = _without_waiting
    else:
        sample = _with_events if device.kind in _HAS_EVENTS else _with_host_clock
    samples = tuple(max(SHORTEST_MS, sample(work, device)) for _ in range(repeats))
    device.synchronize()
    return Timing(samples, warm_ups, synchronise)


def run_trial(
    warm_up: bool = True,
    synchronise: bool = True,
    repeat: bool = True,
    device: Device | None = None,
) -> Iterator[RuleTrial]:
    """One matmul under these rules, then under all three. Only a new process is really cold."""
    device = device or find_device()
    if device.is_host:
        fmt, dtype, size = "fp32", torch.float32, 512  # most CPUs emulate fp16, 30 times slower
    elif device.kind == "xla":
        fmt, dtype, size = "bf16", torch.bfloat16, 4096
    else:
        fmt, dtype, size = "fp16", torch.float16, 4096
    a, b = torch.randn(2, size, size, dtype=dtype, device=device.kind)
    work = partial(torch.mm, a, b)
    chosen = bench(
        work,
        device,
        warm_ups=WARM_UPS if warm_up else 0,
        synchronise=synchronise,
        repeats=REPEATS if repeat else 1,
    )
    yield RuleTrial(device.name, fmt, size, chosen, bench(work, device), device.fallback)


def _with_events(work: Work, device: Device) -> float:
    """The device stamps each event with its own clock as it reaches it in the queue."""
    start, end = (torch.get_device_module(device.kind).Event(enable_timing=True) for _ in range(2))
    start.record()
    work()
    end.record()
    device.synchronize()
    return float(start.elapsed_time(end))


def _with_host_clock(work: Work, device: Device) -> float:
    start = time.perf_counter()
    _kept = work()
    device.synchronize()
    return 1000 * (time.perf_counter() - start)


def _without_waiting(work: Work, device: Device) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)
