"""Holding the tensor core model against the GPU that is present, through PyTorch's own matmuls.

PyTorch has no call that hands a tensor core its c: `addmm` adds that afterwards. So c is tested by
chains of blocks, in which each result is the next block's c.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch

from numerics.chips.tensor_core_units import GPUS
from numerics.core.arrays import Array
from numerics.live.device import Device, find_device
from numerics.live.sweep import DTYPES
from numerics.live.worker import cause_of
from numerics.measurements.tensor_core_cases import (
    GPU_OF_CAPABILITY,
    Agreement,
    ProductTest,
    TensorCoreCheck,
    cases_for,
    judge,
    operands,
)

# cuBLAS does not add a small TF32 product as one chain of blocks, so the rows are repeated.
_COPIES = 16


def run_tensor_core_check() -> Iterator[TensorCoreCheck]:
    """The check so far, after each case, or one frame that says why there is nothing to check."""
    device = find_device()
    if device.kind != "cuda" or torch.version.hip:
        message = f"There is no NVIDIA GPU in use to check. This device is: {device.name}."
        yield TensorCoreCheck(device.name, None, message, fallback=device.fallback)
        return
    gpu = GPU_OF_CAPABILITY.get(torch.cuda.get_device_capability())
    if gpu is None:
        message = f"There is no model of the {device.name}. The models are of {', '.join(GPUS)}."
        yield TensorCoreCheck(device.name, None, message)
        return

    check, cases = TensorCoreCheck(device.name, gpu), list(cases_for(gpu))
    for done, case in enumerate(cases, 1):
        a, b = operands(case, gpu)
        try:
            outcome = judge(case, gpu, a, b, _multiply(device, case, a, b))
        except RuntimeError as error:
            outcome = Agreement(case, a.shape[-1], 0, 0, 0, cause_of(error))
        check = replace(check, outcomes=(*check.outcomes, outcome), progress=done / len(cases))
        yield check


def _multiply(device: Device, case: ProductTest, a: Array, b: Array) -> Array:
    """A @ B.T, with the accumulator returned as it is."""
    left, right = (
        torch.from_numpy(x).repeat(_COPIES, 1).to(DTYPES[case.fmt]).to(device.kind) for x in (a, b)
    )
    if case.fmt == "e4m3":
        one = torch.ones((), device=device.kind)
        # Without fast accumulation, the library moves partial sums to FP32 along the way.
        result = torch._scaled_mm(
            left, right.T, one, one, out_dtype=torch.float32, use_fast_accum=True
        )
    elif case.fmt == "tf32":
        with device.float32_precision("tf32"):
            result = left @ right.T
    elif case.accumulator == "fp16":
        with _fp16_accumulation():
            result = left @ right.T
    else:
        result = torch.mm(left, right.T, out_dtype=torch.float32)
    return result[: len(a), : len(b)].float().cpu().numpy()


@contextmanager
def _fp16_accumulation() -> Iterator[None]:
    settings = torch.backends.cuda.matmul
    saved, settings.allow_fp16_accumulation = settings.allow_fp16_accumulation, True
    try:
        yield
    finally:
        settings.allow_fp16_accumulation = saved
