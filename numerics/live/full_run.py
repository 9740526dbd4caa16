"""Every live measurement in turn, gathered into a recording."""

from __future__ import annotations

import datetime
import importlib.metadata
import platform
from collections import deque
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from numerics.live.host import require_torch
from numerics.live.jobs import in_new_process
from numerics.live.worker import cause_of
from numerics.measurements.peaks import MATMUL_FORMATS
from numerics.measurements.recording import Recording
from numerics.measurements.sweep import DEFAULT_SECONDS
from numerics.measurements.timings import RuleTrial

if TYPE_CHECKING:
    from numerics.live.device import Device

# torch is imported inside the functions that measure, so that --help and mistakes answer at once.


def measure_device(
    seconds: float = DEFAULT_SECONDS,
    formats: Sequence[str] = MATMUL_FORMATS,
    report: Callable[[str], None] = lambda _: None,
) -> Recording:
    """ValueError says why there is no recording."""
    require_torch()
    import numpy as np
    import torch

    from numerics.live.device import find_device
    from numerics.live.probes import run_probes
    from numerics.live.sweep import run_sweep
    from numerics.live.tensor_core_check import run_tensor_core_check

    device = find_device()
    # What needs new processes comes first: once this one has opened a TPU, no other can.
    report("Timing one matmul without a warm-up, in new processes")
    cold = [in_new_process(_trial, device, False, waits) for waits in (True, False)]
    report("Probing float32 matmuls")
    probes = tuple(run_probes())

    report(f"Timing the matmul with a warm-up on {device.name}")
    trials = (_trial(device, True, True), _trial(device, True, False), *cold)
    report(f"Sweeping sizes and formats for up to {seconds:g} s")
    [sweep] = deque(run_sweep(seconds, formats), maxlen=1)
    report("Checking the tensor core model")
    [check] = deque(run_tensor_core_check(), maxlen=1)

    versions = {
        "python": platform.python_version(),
        "torch": torch.__version__,
        "numpy": np.__version__,
        "cuda": torch.version.cuda,
        "hip": torch.version.hip,
        "torch_xla": importlib.metadata.version("torch_xla") if device.kind == "xla" else None,
    }
    known = {name: str(version) for name, version in versions.items() if version}
    date = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return Recording(device.name, device.kind, date, known, sweep, trials, probes, check)


def _trial(device: Device, warm_up: bool, synchronise: bool) -> RuleTrial:
    from numerics.live.harness import run_trial

    try:
        [trial] = run_trial(warm_up, synchronise, device=device.load())
    except (RuntimeError, MemoryError) as error:
        raise ValueError(cause_of(error)) from None
    return trial
