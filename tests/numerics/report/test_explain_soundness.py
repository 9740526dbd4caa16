"""Seeded products, as the libraries compute and print them: no true mode is lost, no bug passes."""

import sys
from functools import partial

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch

import numerics as nm

F16, BF16, F32, F64 = np.float16, ml_dtypes.bfloat16, np.float32, np.float64
SOME_ORDER = "FP32, summed in some order"


def as_tensor(x):
    return torch.from_numpy(x.astype(F32)).bfloat16() if x.dtype == BF16 else torch.tensor(x)


def by_torch(x, **options):
    with torch._tensor_str.printoptions(threshold=sys.maxsize, **options):
        return repr(as_tensor(x))


def by_numpy(x, show=repr, **options):
    with np.printoptions(threshold=sys.maxsize, **options):
        return show(x)


def without_wrapper(x):
    text = by_torch(x)
    return text[text.index("[") : text.rindex("]") + 1]


PRINTERS = {
    "torch": by_torch,
    "torch, scientific": partial(by_torch, sci_mode=True),
    "torch, 2 decimals": partial(by_torch, precision=2),
    "torch, 10 decimals": partial(by_torch, precision=10),
    "torch, brackets only": without_wrapper,
    "numpy repr": by_numpy,
    "numpy print": partial(by_numpy, show=str),
    "numpy, 3 decimals": partial(by_numpy, precision=3),
    "numpy, suppressed": partial(by_numpy, suppress=True),
    "jax repr": lambda x: by_numpy(x if x.dtype == F64 else jnp.asarray(x)),
    "tolist": lambda x: str(x.tolist()),
    "savetxt": lambda x: "\n".join(" ".join(f"{v:.18e}" for v in row) for row in x.tolist()),
    "array": lambda x: x,
    "tensor": as_tensor,
}


def in_torch(a, b):
    return (as_tensor(a) @ as_tensor(b)).double().numpy().astype(a.dtype)


def in_jax(a, b):
    return np.asarray(jnp.asarray(a) @ jnp.asarray(b))


def terms(a, b):
    return a[:, None] * b.T


def running(a, b):
    total = np.zeros((len(a), b.shape[1]), a.dtype)
    for column, row in zip(a.T, b, strict=True):
        total += column[:, None] * row
    return total


def fused(a, b):
    total = np.zeros((len(a), b.shape[1]), a.dtype)
    for column, row in zip(a.T.astype(F64), b.astype(F64), strict=True):
        total = nm.quantize(total + column[:, None] * row, a.dtype.name).astype(a.dtype)
    return total


def through(dtype):
    return lambda a, b: a.astype(dtype).astype(F32) @ b.astype(dtype).astype(F32)


def on_gpu(gpu, fmt, accumulator="fp32", **options):
    def multiply(a, b):
        result = nm.tensor_core_dot(a[:, None], b.T, 0, gpu, fmt, accumulator, **options)
        return result.astype(F16 if accumulator == "fp16" else F32)

    return multiply


# The mode that must fit, the dtype of its inputs, and its product.
WAYS = {
    "torch fp32": (SOME_ORDER, F32, in_torch),
    "numpy fp32": (SOME_ORDER, F32, np.matmul),
    "jax fp32": (SOME_ORDER, F32, in_jax),
    "pairwise fp32": (SOME_ORDER, F32, lambda a, b: terms(a, b).sum(axis=-1)),
    "backwards fp32": (SOME_ORDER, F32, lambda a, b: running(a[:, ::-1], b[::-1])),
    "in order": ("FP32, summed in order", F32, running),
    "fused": ("FP32, fused multiply-add", F32, fused),
    "torch fp64": ("FP64", F64, in_torch),
    "numpy fp64": ("FP64", F64, np.matmul),
    "torch bf16": ("BF16 inputs and result", BF16, in_torch),
    "jax bf16": ("BF16 inputs and result", BF16, in_jax),
    "torch fp16": ("FP16 inputs and result", F16, in_torch),
    "numpy fp16": ("FP16 inputs and result", F16, np.matmul),
    "jax fp16": ("FP16 inputs and result", F16, in_jax),
    "autocast": (
        "BF16 inputs and result",
        F32,
        lambda a, b: in_torch(a.astype(BF16), b.astype(BF16)).astype(F32),
    ),
    "cast afterwards": ("FP16 result from FP32 inputs", F32, lambda a, b: (a @ b).astype(F16)),
    "bf16 in": ("BF16 inputs, FP32 result", F32, through(BF16)),
    "fp16 in": ("FP16 inputs, FP32 result", F32, through(F16)),
    "e5m2 in": ("E5M2 inputs", F32, through(ml_dtypes.float8_e5m2)),
    "bf16 running": ("BF16 running sum", BF16, running),
    "fp16 running": ("FP16 running sum", F16, running),
    "bf16 fused": ("BF16 running sum, fused multiply-add", BF16, fused),
    "tpu default": ("TPU default (1 × BF16)", F32, partial(nm.split_matmul, passes=1)),
    "tpu high": ("TPU high (3 × BF16)", F32, partial(nm.split_matmul, passes=3)),
    "tpu highest": ("TPU highest (6 × BF16)", F32, partial(nm.split_matmul, passes=6)),
    "nine passes": ("FP32, emulated by nine BF16 passes", F32, partial(nm.split_matmul, passes=9)),
    "3xtf32": ("FP32, emulated by 3xTF32", F32, partial(nm.split_matmul, passes=3, fmt="tf32")),
    "a100 tf32": (
        "TF32, ties away on A100 tensor cores",
        F32,
        on_gpu("A100", "tf32", input_rounding="nearest_away"),
    ),
    "h100 tf32": (
        "TF32, cut off on H100 tensor cores",
        F32,
        on_gpu("H100", "tf32", input_rounding="toward_zero"),
    ),
    "v100": ("FP16 inputs, FP32 result on V100 tensor cores", F16, on_gpu("V100", "fp16")),
    "b200": ("BF16 inputs, FP32 result on B200 tensor cores", BF16, on_gpu("B200", "bf16")),
    "h100 fp8": ("E4M3 inputs on H100 tensor cores", F32, on_gpu("H100", "e4m3")),
    "fp16 sum": ("FP16 inputs and sum on A100 tensor cores", F16, on_gpu("A100", "fp16", "fp16")),
}

DRAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "positive": lambda rng, shape: rng.random(shape),
    "scaled": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-3, 2),
    "wide": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-4, 2, shape),
    "whole": lambda rng, shape: rng.integers(-9, 10, shape).astype(float),
    "equal": lambda rng, shape: np.full(shape, rng.random()),
    "relu": lambda rng, shape: rng.normal(size=shape).clip(0),
}
SHAPES = (1, 1, 1), (2, 2, 2), (3, 3, 3), (1, 5, 1), (4, 16, 3), (2, 40, 2), (1, 200, 2)


def pair(rng, draw, shape, dtype):
    rows, length, columns = shape
    return [DRAWS[draw](rng, size).astype(dtype) for size in ((rows, length), (length, columns))]


def check_true_mode(way, a, b, printer, result_printer):
    name, _, multiply = WAYS[way]
    given = PRINTERS[printer](a), PRINTERS[printer](b), PRINTERS[result_printer](multiply(a, b))
    modes = nm.explain_product(*given).modes
    # With one term, a running sum is a plain product.
    if len(b) == 1 and ("running" in name or "and sum" in name):
        name = f"{name[:4]} inputs and result"
    assert name in modes, (printer, given, modes)


@pytest.mark.parametrize("way", WAYS)
def test_the_true_mode_is_never_excluded(way):
    rng = np.random.default_rng(list(WAYS).index(way))
    for printer in PRINTERS:
        shape = SHAPES[1] if "jax" in way else rng.choice(SHAPES)  # JAX compiles for each shape
        a, b = pair(rng, rng.choice(list(DRAWS)), shape, WAYS[way][1])
        mixed = printer.startswith("torch") and "2" not in printer and rng.random() < 0.3
        check_true_mode(way, a, b, printer, "tolist" if mixed else printer)


@pytest.mark.parametrize("way", ["torch fp32", "in order", "torch bf16", "bf16 running", "v100"])
@pytest.mark.parametrize(("draw", "printer"), [("normal", "torch"), ("equal", "tolist")])
def test_nor_from_long_rows(way, draw, printer):
    a, b = pair(np.random.default_rng(0), draw, (1, 4096, 1), WAYS[way][1])
    check_true_mode(way, a, b, printer, printer)


def with_entry_changed(product, change):
    at = np.unravel_index(np.abs(product).argmax(), product.shape)
    product[at] = change(product[at])
    return product


BUGS = {
    "B transposed": lambda times, a, b: times(a, b.T.copy()),
    "A transposed": lambda times, a, b: times(a.T.copy(), b),
    "swapped": lambda times, a, b: times(b, a),
    "entry by entry": lambda times, a, b: a * b,
    "last term dropped": lambda times, a, b: times(a[:, :-1].copy(), b[:-1]),
    "negated": lambda times, a, b: -times(a, b),
    "one sign": lambda times, a, b: with_entry_changed(times(a, b), lambda x: -x),
    "one entry": lambda times, a, b: with_entry_changed(times(a, b), lambda x: x * 1.05),
    "one NaN": lambda times, a, b: with_entry_changed(times(a, b), lambda x: np.nan),
    "scaled": lambda times, a, b: (times(a, b) * 1.05).astype(a.dtype),
}


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_never_explained_away(bug):
    rng = np.random.default_rng(list(BUGS).index(bug))
    for printer, show in PRINTERS.items():
        size, dtype = rng.choice([3, 4, 8]), [F32, F64, BF16, F16][rng.integers(4)]
        a, b = pair(rng, "normal", (size,) * 3, dtype)
        found = nm.explain_product(show(a), show(b), show(BUGS[bug](in_torch, a, b)))
        assert (found.verdict, found.modes, found.near_miss) == ("none", (), False), printer


@pytest.mark.parametrize("printer", ["torch", "numpy print", "tolist"])
@pytest.mark.parametrize("length", [1024, 4096])
def test_one_missing_term_shows_in_a_long_row(length, printer):
    a, b = pair(np.random.default_rng(length), "normal", (2, length, 2), F32)
    a[:, -1], b[-1] = [0.7, -0.5], [0.6, 0.4]  # a term of ordinary size
    show = PRINTERS[printer]
    found = nm.explain_product(show(a), show(b), show(a[:, :-1] @ b[:-1]))
    assert found.verdict == "none"
    assert f"term {length:,} of {length:,} is missing" in found.slip


@pytest.mark.parametrize("length", [8, 1024])
@pytest.mark.parametrize(
    ("way", "family"),
    [
        ("torch fp32", "FP32 accuracy"),
        ("numpy fp64", "FP64"),
        ("tpu default", "BF16 inputs"),
        ("a100 tf32", "TF32 or FP16 inputs"),
        ("torch bf16", "a result in BF16"),
        ("fp16 running", "a running sum in FP16"),
    ],
)
def test_every_digit_decides(way, family, length):
    a, b = pair(np.random.default_rng(1), "normal", (4, length, 4), WAYS[way][1])
    found = nm.explain_product(a, b, WAYS[way][2](a, b))
    assert (found.verdict, found.families) == ("match", (family,))
