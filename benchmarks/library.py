"""Every public `numerics` function, beside its peer where there is one. One thread, one run.

python -m benchmarks.library
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy loads

import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import gfloat
import gfloat.formats
import ml_dtypes
import numpy as np
import torch
from bitsandbytes.functional import dequantize_4bit, quantize_4bit
from safetensors.numpy import load_file, save_file
from torchao.prototype.mx_formats.mx_tensor import to_dtype, to_mx
from torchao.quantization import quant_primitives

import numerics as nm
from numerics.core.arrays import Array

Call = Callable[[], object]
RNG = np.random.default_rng()
MEGA = 1 << 20


def milliseconds(call: Call) -> float:
    call()
    samples: list[float] = []
    while len(samples) < 3 or (sum(samples) < 0.3 and len(samples) < 1000):
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return 1000 * median(samples)


def peak_bytes(call: Call) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def against_peers(x: Array) -> Iterator[tuple[str, Call, str, Call]]:
    tensor, fp8 = torch.from_numpy(x), torch.float8_e4m3fn

    def torchao(element: torch.dtype) -> object:
        scales, codes = to_mx(tensor, element, 32)
        return to_dtype(codes, scales, element, 32, torch.float32)

    def stochastic_gfloat() -> object:
        noise, e4m3 = RNG.integers(0, 1 << 16, x.shape), gfloat.formats.format_info_ocp_e4m3
        return gfloat.round_ndarray(
            e4m3, x, gfloat.RoundMode.Stochastic, srbits=noise, srnumbits=16
        )

    def torchao_int4() -> object:
        rows, block = tensor.reshape(-1, 4096), (1, 64)
        asymmetric = quant_primitives.MappingType.ASYMMETRIC
        grid = quant_primitives.choose_qparams_affine(rows, asymmetric, block, torch.uint8, 0, 15)
        codes = quant_primitives.quantize_affine(rows, block, *grid, torch.uint8, 0, 15)
        return quant_primitives.dequantize_affine(codes, block, *grid, torch.uint8, 0, 15)

    def there_and_back(dtype: Any) -> Call:
        return lambda: x.astype(dtype).astype(np.float32)

    quantize, mx = partial(nm.quantize, x), partial(nm.mx_quantize, x)
    yield (
        "quantize E4M3",
        partial(quantize, "e4m3"),
        "torch, there and back",
        lambda: tensor.to(fp8).float(),
    )
    for name, dtype in (("E2M1", ml_dtypes.float4_e2m1fn), ("BF16", ml_dtypes.bfloat16)):
        yield (
            f"quantize {name}",
            partial(quantize, name),
            "ml_dtypes, there and back",
            there_and_back(dtype),
        )
    yield "mx_quantize MXFP8", partial(mx, "e4m3"), "torchao", partial(torchao, fp8)
    yield (
        "mx_quantize MXFP4",
        partial(mx, "e2m1"),
        "torchao",
        partial(torchao, torch.float4_e2m1fn_x2),
    )
    yield "int_encode INT4 and decode", lambda: nm.int_encode(x).decode(), "torchao", torchao_int4
    yield (
        "nf4_encode and decode",
        lambda: nm.nf4_encode(x).decode(),
        "bitsandbytes",
        lambda: dequantize_4bit(*quantize_4bit(tensor, quant_type="nf4")),
    )
    yield (
        "stochastic E4M3",
        partial(quantize, "e4m3", "stochastic", rng=RNG),
        "gfloat",
        stochastic_gfloat,
    )
    yield "encode E4M3", partial(nm.encode, x, "e4m3"), "torch, one way", lambda: tensor.to(fp8)
    for name, dtype in (("E2M1", ml_dtypes.float4_e2m1fn), ("BF16", ml_dtypes.bfloat16)):
        yield (
            f"encode {name}",
            partial(nm.encode, x, name),
            "ml_dtypes, one way",
            partial(x.astype, dtype),
        )


def by_size(x: Any) -> Iterator[tuple[str, Call]]:
    wide, codes = np.asarray(x, np.float64), nm.encode(x, "e4m3")
    strided = np.repeat(x, 2)[::2]
    for mode in nm.ROUNDINGS:
        yield f"quantize, {mode}", partial(nm.quantize, x, "e4m3", mode, rng=RNG)
    yield "quantize, float64", partial(nm.quantize, wide, "e4m3")
    yield "quantize, strided", partial(nm.quantize, strided, "e4m3")
    yield "quantize, most overflow", partial(nm.quantize, x * 1000, "e4m3")
    yield "encode", partial(nm.encode, x, "e4m3")
    yield "decode", partial(nm.decode, codes, "e4m3")
    yield "mx_quantize", partial(nm.mx_quantize, x, "e2m1")
    yield "mx_encode", partial(nm.mx_encode, x, "e2m1")
    yield "nvfp4_encode", partial(nm.nvfp4_encode, x)
    yield "int_encode", partial(nm.int_encode, x)
    yield "nf4_encode", partial(nm.nf4_encode, x)


def products(m: int, k: int, n: int) -> Iterator[tuple[str, Call]]:
    a, b = RNG.standard_normal((m, k), np.float32), RNG.standard_normal((k, n), np.float32)
    yield "NumPy float32 product", partial(np.matmul, a, b)
    yield "split_matmul, 6 passes", partial(nm.split_matmul, a, b)
    yield "mx_matmul", partial(nm.mx_matmul, nm.mx_encode(a, "e4m3", 1), nm.mx_encode(b, "e4m3", 0))
    yield "tensor_core_dot", partial(nm.tensor_core_dot, a[:, None], b.T[None], 0)


def print_table(header: list[str], columns: list[dict[str, str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |", flush=True)


def timed(calls: Iterator[tuple[str, Call]]) -> dict[str, str]:
    return {name: f"{milliseconds(call):.3g}" for name, call in calls}


def main() -> None:
    x = RNG.standard_normal(4 * MEGA, np.float32)
    rows = {}
    for name, ours, peer, theirs in against_peers(x):
        our_ms, their_ms = milliseconds(ours), milliseconds(theirs)
        rows[name] = f"{our_ms:.1f} | {peer} | {their_ms:.1f} | {their_ms / our_ms:.1f}x"
    print_table(["4M float32 values", "ms", "Peer", "ms", "Faster"], [rows])

    inputs = (x[0], x[:32], x, RNG.standard_normal(40 * MEGA, np.float32))
    memory = {name: f"{peak_bytes(call) / x.size:.1f}" for name, call in by_size(x)}
    header = ["Milliseconds", "Scalar", "32", "4M", "40M", "Peak bytes a value"]
    print_table(header, [*(timed(by_size(values)) for values in inputs), memory])

    shapes = ((2, 2, 2), (64, 256, 64), (256, 1024, 256))
    header = ["Milliseconds, M x K x N", *(" x ".join(map(str, shape)) for shape in shapes)]
    print_table(header, [timed(products(*shape)) for shape in shapes])

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tensors.safetensors"
        save_file({"x": inputs[-1]}, path)
        others: dict[str, Call] = {
            "parse_number": partial(nm.parse_number, "6 × 10⁻⁸"),
            "stick_layout, 10¹² values": partial(nm.stick_layout, (1000, 1000, 10**6)),
            "load_tensors, 40M values": partial(nm.load_tensors, path),
            "the same in safetensors": partial(load_file, path),
        }
        print_table(["Call", "ms"], [timed(iter(others.items()))])


if __name__ == "__main__":
    main()
