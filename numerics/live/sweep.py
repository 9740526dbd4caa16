"""Measuring square matmuls of growing size on the device that is present."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch

from numerics.core.measures import relative_error
from numerics.live.device import Device, find_device
from numerics.live.harness import bench
from numerics.live.worker import cause_of
from numerics.measurements.peaks import MATMUL_FORMATS, require_format
from numerics.measurements.sweep import DEFAULT_SECONDS, Cut, Point, Sweep, grow_sweep
from numerics.measurements.timings import REPEATS

# With PyTorch and the server, this still fits a host that has 690 MB in all.
MOST_HOST_BYTES = 100_000_000
_MOST_COPY_BYTES = 2**29
_TRIAL_SIZE = 128
_CHECKED = 32  # the error is taken over this many rows and columns of the result

DTYPES = {
    "fp32": torch.float32,
    "tf32": torch.float32,
    "bf16": torch.bfloat16,
    "fp16": torch.float16,
    "e4m3": torch.float8_e4m3fn,
}


def run_sweep(
    seconds: float = DEFAULT_SECONDS, formats: Sequence[str] = MATMUL_FORMATS
) -> Iterator[Sweep]:
    """The sweep so far, after each point. The budget starts once every format has been tried."""
    for fmt in formats:
        require_format(fmt)
    device = find_device()
    memory = device.free_memory() // 2
    if device.is_host:
        memory = min(memory, MOST_HOST_BYTES)
    refusals = {fmt: _refusal(device, fmt) for fmt in formats}
    cuts = tuple(Cut(fmt, reason) for fmt, reason in refusals.items() if reason)
    copy_rate = _copy_rate(device, memory)
    empty = Sweep(device.name, seconds, copy_rate, cuts=cuts, fallback=device.fallback)
    supported = [fmt for fmt, reason in refusals.items() if not reason]
    yield from grow_sweep(empty, supported, partial(measure_point, device), memory)
    device.release_memory()


def measure_point(device: Device, fmt: str, size: int, spare_seconds: float) -> Point:
    """Time one product of Gaussian matrices. ValueError says why the device could not."""
    with _ready_for(device, fmt, size):
        work, exact = _product(device, fmt, size)
        error = relative_error(exact.numpy(), _first_corner(work, device).numpy())
        careless = bench(work, device, warm_ups=0, synchronise=False, repeats=3)
        timing = bench(work, device, warm_ups=0, repeats=5)
        repeats = min(REPEATS, int(1000 * spare_seconds / timing.mean_ms))
        if repeats > len(timing.samples_ms):
            timing = bench(work, device, warm_ups=0, repeats=repeats)
    return Point(fmt, size, timing.median_ms, *timing.middle_half_ms, careless.median_ms, error)


@contextmanager
def _ready_for(device: Device, fmt: str, size: int) -> Iterator[None]:
    if fmt == "tf32" and "tf32" not in device.precisions:
        raise ValueError("This device has no TF32 mode.")
    if fmt == "e4m3" and device.kind == "xla":
        raise ValueError("torch_xla has no FP8 product: it would quietly run on the host.")
    try:
        with device.float32_precision("tf32" if fmt == "tf32" else device.full_precision):
            yield
    except (RuntimeError, TypeError, MemoryError) as error:
        raise ValueError(f"PyTorch could not run n = {size}: {cause_of(error)}") from None


def _product(
    device: Device, fmt: str, size: int
) -> tuple[Callable[[], torch.Tensor], torch.Tensor]:
    """The call to time, and a corner of its exact result."""
    a, b = torch.randn(2, size, size, device=device.kind)
    exact = _on_host(a[:_CHECKED]) @ _on_host(b[:, :_CHECKED])
    dtype = device.e4m3 if fmt == "e4m3" else DTYPES[fmt]
    a, b = a.to(dtype), b.to(dtype)
    if fmt != "e4m3":
        return partial(torch.mm, a, b), exact
    one, by_columns = torch.ones((), device=device.kind), b.T.contiguous().T
    return partial(torch._scaled_mm, a, by_columns, one, one, out_dtype=torch.bfloat16), exact


def _first_corner(work: Callable[[], torch.Tensor], device: Device) -> torch.Tensor:
    """Waiting on both sides makes a lazy device compile the very product that will be timed."""
    device.synchronize()
    result = work()
    device.synchronize()
    return _on_host(result[:_CHECKED, :_CHECKED])


def _on_host(values: torch.Tensor) -> torch.Tensor:
    return values.cpu().double()


def _refusal(device: Device, fmt: str) -> str | None:
    """Try a small product, which also pays for loading the format's kernels."""
    try:
        point = measure_point(device, fmt, _TRIAL_SIZE, 0)
    except ValueError as refusal:
        return str(refusal)
    if fmt == "tf32" and point.error < 1e-5:  # real TF32 gives about 3e-4
        return "This device accepts the TF32 switch but goes on computing in FP32."
    return None


def _copy_rate(device: Device, memory: int) -> float:
    values = max(1, min(memory // 3, _MOST_COPY_BYTES) // 4)
    source, target = (torch.rand(values, device=device.kind) for _ in range(2))
    # XLA would skip a plain copy. A change of sign moves the same bytes.
    copy = torch.neg if device.kind == "xla" else target.copy_
    timing = bench(partial(copy, source), device, warm_ups=1, repeats=5)
    return 2 * 4 * values / (timing.median_ms * 1e6)
