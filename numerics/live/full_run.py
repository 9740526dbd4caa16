"""Every live measurement in turn, gathered into a recording."""

from __future__ import annotations

import datetime
import multiprocessing
import platform
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor

from numerics.measurements.peaks import MATMUL_FORMATS
from numerics.measurements.recording import Recording
from numerics.measurements.sweep import DEFAULT_SECONDS
from numerics.measurements.timings import RuleTrial

# torch is imported inside the functions that measure, so that --help and mistakes answer at once.


def measure_device(
    seconds: float = DEFAULT_SECONDS,
    formats: Sequence[str] = MATMUL_FORMATS,
    report: Callable[[str], None] = lambda _: None,
) -> Recording:
    """Call this under `if __name__ == "__main__"`: it starts processes for the cold timings."""
    report("Timing one matmul without a warm-up, in new processes")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as new_process:
        cold = [new_process.submit(_trial, False, waits).result() for waits in (True, False)]

    import numpy as np
    import torch

    from numerics.live.device import find_device
    from numerics.live.probes import run_probes
    from numerics.live.sweep import run_sweep
    from numerics.live.tensor_core_check import run_tensor_core_check

    device = find_device()
    report(f"Timing it with a warm-up on {device.name}")
    trials = (_trial(True, True), _trial(True, False), *cold)
    report(f"Sweeping sizes and formats for up to {seconds:g} s")
    [sweep] = deque(run_sweep(seconds, formats), maxlen=1)
    report("Probing float32 matmuls, and checking the tensor core model")
    probes = tuple(run_probes())
    [check] = deque(run_tensor_core_check(), maxlen=1)

    versions = {
        "python": platform.python_version(),
        "torch": torch.__version__,
        "numpy": np.__version__,
        "cuda": torch.version.cuda,
        "hip": torch.version.hip,
    }
    known = {name: str(version) for name, version in versions.items() if version}
    date = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return Recording(device.name, device.kind, date, known, sweep, trials, probes, check)


def _trial(warm_up: bool, synchronise: bool) -> RuleTrial:
    from numerics.live.harness import run_trial

    [trial] = run_trial(warm_up, synchronise)
    return trial
