"""Dot products as NVIDIA's tensor cores compute them, bit for bit.

A tensor core adds a whole block of products, and the accumulator, in one step:

1. multiply exactly;
2. line all the terms up under the largest exponent;
3. cut off every bit that lies more than a fixed window below it;
4. add exactly, and round once.

The result is the next block's accumulator. Steps 1 to 3 and the addition are exact in float64.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.chips.tensor_core_units import FP8, Unit, get_unit
from numerics.core.arrays import Array, as_real
from numerics.core.formats import Format, FormatLike
from numerics.core.rounding import binade_of, generator_for, quantize
from numerics.core.scan import scan
from numerics.core.summation import running_sums

FP8_PATHS = ("native", "via_fp16")

# The work goes in pieces that fit a core's cache.
_RESULTS_AT_ONCE = 2048
_PRODUCTS_AT_ONCE = 1 << 16
_LONGEST_BLOCK = 32
_HARDWARE_NAN = np.uint32(0x7FFF_FFFF).view(np.float32)


@dataclass(frozen=True)
class Fused:
    """The steps of some blocks, which lie along the first axis."""

    top: Array  # 2 to the largest exponent
    step: Array  # the value of the window's last bit
    product_steps: Array  # what is left of each product, in whole steps
    c_steps: Array
    total: Array  # their exact sum
    result: Array


def tensor_core_dot(
    a: Any,
    b: Any,
    c: Any = 0.0,
    gpu: str = "H100",
    fmt: FormatLike = "bf16",
    accumulator: FormatLike = "fp32",
    *,
    fp8_path: str = "native",
    input_rounding: str = "nearest_even",
) -> Any:
    """c + sum(a * b) along the last axis, as float32. The other axes broadcast, with c's.

    So `tensor_core_dot(A[:, None], B.T)` is A @ B. First `a` and `b` are rounded to `fmt` and `c`
    to the accumulator. The TF32 instruction itself truncates: `input_rounding="toward_zero"`.
    `fp8_path="via_fp16"` is the older mma.sync instruction on H100 and B200, which runs FP8 on the
    FP16 unit. Infinity and NaN spread as in IEEE 754, and overflow gives infinity.
    """
    unit = get_unit(gpu, fmt, accumulator)
    if fp8_path not in FP8_PATHS:
        raise ValueError(f"Unknown fp8_path {fp8_path!r}. Choose from {', '.join(FP8_PATHS)}.")
    if fp8_path == "via_fp16" and not (unit.inputs.name in FP8 and unit.gpu in ("H100", "B200")):
        raise ValueError("Only FP8 inputs on an H100 or a B200 can take the via_fp16 path.")
    if generator_for(input_rounding, 0):
        raise ValueError("For stochastic rounding, round the inputs with quantize first.")
    a, b, c = as_real(a), as_real(b), as_real(c)
    result = np.empty(_result_shape(a, b, c), np.float32)
    a, b = (x.reshape((1,) * (result.ndim + 1 - x.ndim) + x.shape) for x in (a, b))
    add = _chain_via_fp16 if fp8_path == "via_fp16" else chain

    for a_tile, b_tile, c_tile, out in _tiles(a, b, np.broadcast_to(c, result.shape), result):
        total = np.asarray(quantize(c_tile, unit.accumulator), np.float64)
        stretch = _PRODUCTS_AT_ONCE // max(out.size, 1) // _LONGEST_BLOCK * _LONGEST_BLOCK
        for start in range(0, a.shape[-1], stretch):
            left, right = (
                quantize(x[..., start : start + stretch], unit.inputs, input_rounding)
                for x in (a_tile, b_tile)
            )
            total = add(left, right, total, unit)[-1, ...]
        out[...] = total
        out[np.isnan(out)] = _HARDWARE_NAN
    return result if result.ndim else result[()]


def chain(a: Array, b: Array, c: Array, unit: Unit) -> Array:
    """`c`, then the accumulator after each block. All three hold values of their formats."""
    products, top = multiply(in_blocks(a, unit.block), in_blocks(b, unit.block), unit.inputs)
    return scan(
        lambda totals, which: fuse(products[which], top[which], totals, unit).result,
        c,
        len(products),
        unit.result,
    )


def in_blocks(x: Array, size: int) -> Array:
    """(..., k) as (block, place in the block, ...). Zeros fill the last block."""
    length = x.shape[-1]
    blocks = -(-length // size)
    padded = np.zeros((blocks * size, *x.shape[:-1]))
    padded[:length] = np.moveaxis(x, -1, 0)
    return padded.reshape(blocks, size, *x.shape[:-1])


def multiply(a: Array, b: Array, fmt: Format) -> tuple[Array, Array]:
    """The exact products, and 2 to the largest of their exponents in each block.

    A product's exponent is the sum of its factors'. It is not normalised: 1.5 × 1.5 has 0.
    """
    with np.errstate(invalid="ignore"):
        return a * b, (_leading_bit(a, fmt) * _leading_bit(b, fmt)).max(axis=1)


def fuse(products: Array, product_top: Array, c: Array, unit: Unit) -> Fused:
    """Align, cut, add and round."""
    top = np.maximum(product_top, _leading_bit(c, unit.accumulator))
    np.maximum(top, 2.0**unit.lowest_exponent, out=top)
    step = top * 2.0**-unit.window

    product_steps = products * (1 / step)[:, None]
    np.trunc(product_steps, out=product_steps)
    c_steps = np.trunc(c / step)
    with np.errstate(invalid="ignore"):
        total = (product_steps.sum(axis=1) + c_steps) * step

    result = quantize(total, unit.result, unit.rounding) + 0.0  # a zero has no sign
    # Rounding toward zero would stop at the largest value, but the hardware goes on to infinity.
    result[np.abs(total) >= 2.0 ** (unit.result.max_exponent + 1)] *= np.inf
    return Fused(top, step, product_steps, c_steps, total, result)


def _leading_bit(x: Array, fmt: Format) -> Array:
    """2 to each exponent. Zeros take no part in alignment, and infinity and NaN need none."""
    return np.where((x != 0) & np.isfinite(x), binade_of(x, fmt), 0.0)


def _chain_via_fp16(a: Array, b: Array, c: Array, unit: Unit) -> Array:
    """Of every 32 products, pairs go in turn to two FP16 blocks. An ordinary addition adds c."""
    wide = get_unit(unit.gpu, "fp16", unit.accumulator)
    a, b = in_blocks(a, unit.block), in_blocks(b, unit.block)
    partial = np.zeros((len(a), *c.shape))
    for half in (0, 1):
        places = np.arange(unit.block) // 2 % 2 == half
        partial = fuse(*multiply(a[:, places], b[:, places], wide.inputs), partial, wide).result
    terms = np.moveaxis(np.concatenate([c[None], partial]), 0, -1)
    return np.moveaxis(running_sums(terms, unit.accumulator), -1, 0)


def _result_shape(a: Array, b: Array, c: Array) -> tuple[int, ...]:
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-1]:
        raise ValueError(
            f"a and b need last axes of the same length, but their shapes are {a.shape} and "
            f"{b.shape}. For a matrix product, pass A[:, None] and B.T."
        )
    try:
        return np.broadcast_shapes(a.shape[:-1], b.shape[:-1], c.shape)
    except ValueError:
        raise ValueError(
            f"Without their last axes a is {a.shape[:-1]} and b is {b.shape[:-1]}, and c is "
            f"{c.shape}. These do not broadcast. For a matrix product, pass A[:, None] and B.T."
        ) from None


def _tiles(a: Array, b: Array, c: Array, out: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Halve the result's longest axis until it is small. Broadcast axes stay one long."""
    if out.size <= _RESULTS_AT_ONCE:
        yield a, b, c, out
        return
    axis = int(np.argmax(out.shape))
    middle = math.ceil(out.shape[axis] / 2)
    for half in (slice(middle), slice(middle, None)):
        part = (slice(None),) * axis + (half,)
        yield from _tiles(*(x if x.shape[axis] == 1 else x[part] for x in (a, b, c, out)))
