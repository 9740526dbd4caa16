"""An MX matrix product on the device that is present, beside the simulation."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from numerics.core.arrays import Array
from numerics.core.codes import decode
from numerics.core.measures import relative_error
from numerics.experiments.matmul_quality import DeviceProduct
from numerics.live.device import Device, find_device
from numerics.scaling.block_matmul import mx_matmul
from numerics.scaling.mx import BLOCK_SIZE, SCALE, MXTensor, mx_encode

MAX_SIZE = 1024
_SCALE_TILE_ROWS, _SCALE_TILE_COLUMNS = 128, 4
_SIZE_STEP = _SCALE_TILE_COLUMNS * BLOCK_SIZE
_ELEMENT_TYPES = {
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "e2m1": torch.float4_e2m1fn_x2,
}
_OUTPUT_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}


def run_mx_matmul(
    element_a: str = "e4m3", element_b: str = "e4m3", size: int = 256, seed: int = 0
) -> Iterator[DeviceProduct]:
    """Multiply two square matrices natively if the device will, then decoded to FP32 and BF16."""
    if not 0 < size <= MAX_SIZE or size % _SIZE_STEP:
        raise ValueError(f"The size is a multiple of {_SIZE_STEP} up to {MAX_SIZE}, not {size}.")
    device = find_device()
    left, right = np.random.default_rng(seed).standard_t(2, (2, size, size))  # with outliers
    a, b = mx_encode(left, element_a, axis=1), mx_encode(right, element_b, axis=0)
    unquantised = left @ right
    native, why_not_native = _native_product(a, b, device)

    def compared(product: Array, route: str, output: str, progress: float) -> DeviceProduct:
        simulated = mx_matmul(a, b, output=output)
        return DeviceProduct(
            device=device.name,
            route=route,
            native=product is native,
            why_not_native=device.fallback or why_not_native,
            output=output,
            identical=float(np.mean(product == simulated)),
            from_simulation=relative_error(simulated, product),
            device_error=relative_error(unquantised, product),
            simulation_error=relative_error(unquantised, simulated),
            device_cell=float(product[0, 0]),
            simulation_cell=float(simulated[0, 0]),
            progress=progress,
        )

    if native is not None:
        yield compared(native, "Native MX", "bf16", 1 / 3)
    for progress, (output, dtype) in zip((2 / 3, 1.0), _OUTPUT_TYPES.items(), strict=True):
        with device.float32_precision(device.full_precision):
            product = _on_host(_decoded(a, device, dtype) @ _decoded(b.T, device, dtype).T)
        yield compared(product, f"Decoded to {output.upper()} first", output, progress)


def _native_product(a: MXTensor, b: MXTensor, device: Device) -> tuple[Array | None, str]:
    """The product from the device's own block-scaled kernel, or the reason that there is none."""
    for operand in (a, b):
        if operand.element.name not in _ELEMENT_TYPES:
            return None, f"PyTorch has no MX product for {operand.element.name.upper()} elements."
    if device.kind != "cuda":
        return None, "The native product is tried only on CUDA and ROCm GPUs."
    if not hasattr(functional, "scaled_mm"):
        return None, f"The native product needs a newer PyTorch than {torch.__version__}."
    swizzled = torch.version.hip is None
    order = functional.SwizzleType.SWIZZLE_32_4_4 if swizzled else functional.SwizzleType.NO_SWIZZLE
    recipe = functional.ScalingType.BlockWise1x32
    left, right = (
        _on_device(operand.packed(), device).view(_ELEMENT_TYPES[operand.element.name])
        for operand in (a, b.T)
    )
    left_scales, right_scales = (
        _on_device(swizzle(scales) if swizzled else scales, device).view(torch.float8_e8m0fnu)
        for scales in (a.scales, b.T.scales)
    )
    try:
        product = functional.scaled_mm(
            left, right.T, left_scales, recipe, right_scales, recipe, order, order
        )
    except (RuntimeError, ValueError) as refusal:
        first_line = str(refusal).partition("\n")[0]
        return None, f"The device refused the native product: {first_line[:200]}"
    return _on_host(product), ""


def swizzle(scales: Array) -> Array:
    """Scales in the order that cuBLAS reads: tiles of 128 × 4, with rows 32 apart side by side."""
    tiles = scales.reshape(
        len(scales) // _SCALE_TILE_ROWS, _SCALE_TILE_ROWS // 32, 32, -1, _SCALE_TILE_COLUMNS
    )
    return tiles.transpose(0, 3, 2, 1, 4).ravel()


def _decoded(rows: MXTensor, device: Device, dtype: torch.dtype) -> torch.Tensor:
    """Scale times element, on the device. BF16 holds every element and scale exactly."""
    elements, scales = (
        _on_device(part.astype(np.float32), device).to(dtype)
        for part in (rows.elements(), decode(rows.scales, SCALE))
    )
    return elements * scales.repeat_interleave(BLOCK_SIZE, dim=1)


def _on_device(array: Array, device: Device) -> torch.Tensor:
    return torch.from_numpy(np.ascontiguousarray(array)).to(device.kind)


def _on_host(tensor: torch.Tensor) -> Array:
    return tensor.cpu().float().numpy()
