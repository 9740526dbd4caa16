import json
import math
import tracemalloc
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import numerics as nm
from numerics.chips.tensor_core import tensor_core_dot
from tests.helpers import assert_same, vectors

# GPU, input, products in a block, window, fraction bits of an fp32 result.
UNITS = [
    ("V100", "fp16", 4, 23, 23),
    ("A100", "fp16", 8, 24, 23),
    ("A100", "bf16", 8, 24, 23),
    ("A100", "tf32", 4, 24, 23),
    ("Ada", "bf16", 8, 24, 23),
    ("Ada", "e4m3", 16, 13, 13),
    ("H100", "fp16", 16, 25, 23),
    ("H100", "tf32", 8, 25, 23),
    ("H100", "e5m2", 32, 13, 13),
    ("B200", "bf16", 16, 25, 23),
    ("B200", "e4m3", 32, 25, 23),
]
LOWEST = {"fp16": -14, "e5m2": -14, "e4m3": -6, "bf16": -126, "tf32": -126, "fp32": -126}


def exponent(x, fmt):
    return max(math.frexp(x)[1] - 1, LOWEST[fmt])


def slow_dot(a, b, c, fmt, block, window, bits):
    """The specification, in fractions."""
    for start in range(0, len(a), block):
        pairs = list(zip(a[start : start + block], b[start : start + block], strict=True))
        exponents = [exponent(x, fmt) + exponent(y, fmt) for x, y in pairs if x * y]
        top = max(exponents + [exponent(c, "fp32")] * bool(c), default=0)
        step = Fraction(2) ** (top - window)
        terms = [Fraction(c)] + [Fraction(x) * Fraction(y) for x, y in pairs]
        total = sum(int(term / step) for term in terms) * step
        last = Fraction(2) ** (exponent(total, "fp32") - bits)
        c = float(int(total / last) * last)
    return c


def spread_out(rng, shape, fmt):
    values = rng.normal(size=shape) * 2.0 ** rng.integers(-12, 5, shape)
    return nm.quantize(values * (rng.random(shape) > 0.1), fmt)


def test_matches_every_recording():
    folder, matched = vectors("tensor_cores"), 0
    for entry in json.loads((folder / "manifest.json").read_text()):
        arrays, fmt = np.load(folder / entry["file"]), entry["input"]
        carrier = np.float32 if fmt == "tf32" else nm.array_type(fmt)
        a, b = arrays["a"].view(carrier), arrays["b"].view(carrier)
        for accumulator, path in entry["paths"].items():
            kind = nm.array_type(accumulator)
            c, recorded = arrays[f"c_{accumulator}"].view(kind), arrays[f"d_{accumulator}"]
            d = tensor_core_dot(a, b, c, entry["gpu"], fmt, accumulator, fp8_path=path)
            np.testing.assert_array_equal(d.astype(kind).view(recorded.dtype), recorded, str(entry))
            matched += d.size
    assert matched == 30_000


def test_one_v100_recording_that_is_not_the_correctly_rounded_sum():
    a = np.array([0xB863, 0xBCBB, 0x3716, 0x3FAB], np.uint16).view(np.float16)
    b = np.array([0xB748, 0xBD31, 0x3B88, 0x3938], np.uint16).view(np.float16)
    c = np.uint32(0x3EAB6396).view(np.float32)
    assert nm.tensor_core_dot(a, b, c, gpu="V100", fmt="fp16").view(np.uint32) == 0x407257B2


@pytest.mark.parametrize(("gpu", "fmt", "block", "window", "bits"), UNITS)
@pytest.mark.parametrize(("rows", "length"), [(20, 1), (20, 45), (1, 1500)])
def test_agrees_with_fractions(gpu, fmt, block, window, bits, rows, length):
    rng = np.random.default_rng(length)
    a, b = spread_out(rng, (2, rows, length), fmt)
    c = spread_out(rng, rows, "fp32")
    expected = [slow_dot(*case, fmt, block, window, bits) for case in zip(a, b, c, strict=True)]
    assert_same(tensor_core_dot(a, b, c, gpu, fmt), expected)


@pytest.mark.parametrize(("accumulator", "kind"), [("fp32", np.float32), ("fp16", np.float16)])
def test_the_fp16_path_interleaves_pairs_and_adds_c_last(accumulator, kind):
    a, b = spread_out(np.random.default_rng(1), (2, 30, 96), "e4m3")
    total = np.full(30, 0.3, kind)
    for start in (0, 32, 64):
        order = [
            start + 4 * four + half + i for half in (0, 2) for four in range(8) for i in (0, 1)
        ]
        total += tensor_core_dot(a[:, order], b[:, order], 0, "H100", "fp16", accumulator).astype(
            kind
        )
    assert_same(tensor_core_dot(a, b, 0.3, "H100", "e4m3", accumulator, fp8_path="via_fp16"), total)


@pytest.mark.parametrize(("gpu", "total"), [("Ada", 16384), ("h200", 16384), ("B200", 32768)])
def test_fp8_ones_stall(gpu, total):
    assert tensor_core_dot(np.ones(32768), np.ones(32768), 0, gpu, "e4m3") == total


def test_an_fp16_accumulator_rounds_to_nearest_and_overflows():
    results = tensor_core_dot([[1], [3], [1.5], [65504]], [1], 2048, "A100", "fp16", "fp16")
    assert_same(results, [2048, 2052, 2050, np.inf])


def test_special_values():
    big = 2.0**100
    a = [[np.inf, 1], [np.inf, -np.inf], [np.inf, 1], [np.nan, 0], [big, 0], [big, -big], [1, -1]]
    b = [[1, 1], [1, 1], [0, 1], [0, 0], [-big, 0], [big, big], [1, 1]]
    d = tensor_core_dot(a, b)
    assert_same(d, [np.inf, np.nan, np.nan, np.nan, -np.inf, 0, 0])
    assert d.view(np.uint32)[1] == 0x7FFFFFFF
    assert tensor_core_dot(np.ones(500), np.ones(500), -np.inf) == -np.inf


def test_inputs_round_to_nearest_unless_told_to_truncate():
    x = [1 + 2**-10 - 2**-20]
    assert tensor_core_dot(x, [1], fmt="tf32") == 1 + 2**-10
    assert tensor_core_dot(x, [1], fmt="tf32", input_rounding="toward_zero") == 1


def test_a_broadcast_product_equals_its_cells():
    rng = np.random.default_rng(2)
    left = rng.normal(size=(70, 100)).astype(ml_dtypes.bfloat16)
    right, c = rng.normal(size=(100, 90)), rng.normal(size=(2, 1, 90))
    product = tensor_core_dot(left[:, None], right.T, c)
    assert (product.shape, product.dtype) == ((2, 70, 90), np.float32)
    for h, i, j in rng.integers(0, product.shape, (40, 3)):
        assert product[h, i, j] == tensor_core_dot(left[i], right[:, j].tolist(), c[h, 0, j])


def test_nothing_to_add():
    assert tensor_core_dot([], [], 1.5) == 1.5
    assert tensor_core_dot(np.ones((0, 8)), np.ones(8)).shape == (0,)


def test_memory_does_not_grow_with_the_number_of_products():
    x = np.ones((200, 256), np.float32)
    tracemalloc.start()
    product = tensor_core_dot(x[:, None], x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (product == 256).all()
    assert peak < 8e6  # the products alone would take 82 MB


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"gpu": "T1000"}, "Unknown GPU"),
        ({"gpu": "V100"}, "no bf16 mode"),
        ({"accumulator": "bf16"}, "fp32 or fp16"),
        ({"accumulator": "fp16"}, "need an fp32 accumulator"),
        ({"fp8_path": "fast"}, "Unknown fp8_path"),
        ({"fp8_path": "via_fp16", "gpu": "Ada", "fmt": "e4m3"}, "H100 or a B200"),
        ({"input_rounding": "stochastic"}, "quantize first"),
        ({"b": [1, 2, 3]}, "same length"),
        ({"a": np.ones((3, 2)), "c": [1, 2]}, "do not broadcast"),
        ({"a": ["1", "2"]}, "real numbers"),
    ],
)
def test_refusals_name_the_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        tensor_core_dot(**{"a": [1, 2], "b": [3, 4]} | change)
