import json
import math
import tracemalloc
from fractions import Fraction

import gfloat
import gfloat.formats
import ml_dtypes
import numpy as np
import pytest

import numerics as nm
from numerics.core.packing import pack_codes
from numerics.experiments.mx_steps import block_at, block_steps, raise_outlier, read_block
from numerics.scaling.mx import ELEMENTS, SCALE_RULES
from tests.helpers import assert_same, floats_from_hex, vectors

# Mantissa bits, the lowest normal exponent and the largest value, from the OCP and Ascend tables.
SPECS = {
    "e5m2": (2, -14, 57344),
    "e4m3": (3, -6, 448),
    "e3m2": (2, -2, 28),
    "e2m3": (3, 0, 7.5),
    "e2m1": (1, 0, 6),
    "e1m2": (2, 0, 1.75),
    "int8": (6, 0, 127 / 64),
}
TWO = Fraction(2)
FLOAT32 = np.finfo(np.float32)
every_element = pytest.mark.parametrize("element", ELEMENTS)
every_rule = pytest.mark.parametrize("rule", SCALE_RULES)


def exponent_of(number):
    return math.frexp(number)[1] - 1


def slow_block(block, element, rule, to_whole=round):
    """One block's scale byte and values, in exact fractions."""
    if not all(map(math.isfinite, block)):
        return 255, [math.nan] * len(block)
    mantissa_bits, lowest, top = SPECS[element]
    largest, exponent = max(map(abs, block)), -127
    if largest:
        significand = Fraction(largest) / TWO ** exponent_of(largest)
        higher = {
            "floor": False,
            "ceil": significand > 1,
            "rceil": significand * 2 ** exponent_of(top) > top,
            "even": round(significand * 2**mantissa_bits) == 2 ** (mantissa_bits + 1),
        }[rule]
        exponent = min(max(exponent_of(largest) - exponent_of(top) + higher, -127), 127)
    decoded = []
    for value in block:
        scaled = Fraction(value) / TWO**exponent
        step = TWO ** (max(exponent_of(value) - exponent, lowest) - mantissa_bits)
        size = float(min(abs(to_whole(scaled / step) * step), Fraction(top)) * TWO**exponent)
        decoded.append(0.0 if element == "int8" and not size else math.copysign(size, value))
    return exponent + 127, decoded


def check(x, element, rule="floor", axis=-1, size=32, rounding="nearest_even"):
    to_whole = {"nearest_even": round, "up": math.ceil, "down": math.floor, "toward_zero": int}
    options = {"block_size": size, "rounding": rounding}
    encoded = nm.mx_encode(x, element, axis, rule, **options)
    rows = np.moveaxis(np.asarray(x).astype(np.float64), axis, -1)
    scales = np.empty((*rows.shape[:-1], -(-rows.shape[-1] // size)), np.uint8)
    expected = np.empty_like(rows)
    for *row, block in np.ndindex(scales.shape):
        place = (*row, slice(block * size, (block + 1) * size))
        scales[*row, block], expected[place] = slow_block(
            rows[place].tolist(), element, rule, to_whole[rounding]
        )
    np.testing.assert_array_equal(encoded.scales, np.moveaxis(scales, -1, axis), strict=True)
    assert_same(encoded.decode(), np.moveaxis(expected, -1, axis))
    assert_same(nm.mx_quantize(x, element, axis, rule, **options), encoded.decode())


def wide(shape, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=shape) * 2.0 ** rng.integers(-12, 6, shape)).astype(np.float32)


def test_matches_the_outside_vectors():
    data = json.loads(vectors("mx_vectors.json").read_text())
    cases = [(name, "floor", case) for name, found in data["floor"].items() for case in found]
    for name, rules in data["other_scale_rules"].items():
        for rule, found in rules.items():
            inputs = data["inputs"][name]
            cases += [(name, rule, case | {"input": inputs[case["input_name"]]}) for case in found]
    assert len(cases) > 800
    for name, rule, case in cases:
        x = floats_from_hex(case["input"])
        encoded = nm.mx_encode(x, name, scale_rule=rule.lower())
        assert encoded.scales.tolist() == [case["scale_byte"]]
        assert encoded.codes.tolist() == case["codes"]
        with np.errstate(over="ignore"):
            decoded = nm.mx_quantize(x, name, scale_rule=rule.lower()).astype(np.float32)
        assert_same(decoded, floats_from_hex(case["decoded"]))
    for case in data["disputed"]:
        check(floats_from_hex(case["input"]), case["format"], case.get("rule", "floor").lower())
    packing = data["fp4_packing"]
    packed = nm.mx_encode(floats_from_hex(packing["input"]), "e2m1").packed()
    assert packed.tobytes().hex() == packing["torchao_and_gpt_oss_bytes"]


@pytest.mark.parametrize(
    "name", ["mxfp8_e5m2", "mxfp8_e4m3", "mxfp6_e3m2", "mxfp6_e2m3", "mxfp4_e2m1"]
)
def test_codes_match_gfloat(name):
    info = getattr(gfloat.formats, f"format_info_{name}")
    for block in wide((20, 32)).astype(np.float64):
        scale = gfloat.compute_scale_amax(info.etype.emax, block)
        encoded = nm.mx_encode(block, name[-4:])
        expected = list(gfloat.encode_block(info, scale, block / scale))
        assert [*encoded.scales, *encoded.codes] == expected


@every_element
@every_rule
def test_both_sides_of_every_tie_and_every_scale_threshold(element, rule):
    mantissa_bits, _, top = SPECS[element]
    eighths = 1 + np.arange(2 ** (mantissa_bits + 1) + 1, dtype="f4") / 2 ** (mantissa_bits + 1)
    near = np.stack([np.nextafter(eighths, 0), eighths, np.nextafter(eighths, 9)]).ravel()
    check(near[:, None] * 512, element, rule)
    ties = np.outer(2.0 ** np.array([-17, -10, -4, -2, -1, 0]), near[::2]).astype("f4").ravel()
    check(np.append(-ties, np.float32(top)), element, rule, size=ties.size + 1)


@every_element
@every_rule
def test_the_ends_of_float32_and_float64(element, rule):
    ends = [
        [0, -0.0, 0, 0],
        [FLOAT32.max, -FLOAT32.max, 1e36, 1e-45],
        [FLOAT32.tiny, 1e-39, -3e-41, 1e-45],
        [1e-45, -1e-45, 0, 3e-45],
        [1, np.nan, 2, 3],
        [1, -np.inf, 2, 3],
    ]
    check(np.array(ends, np.float32), element, rule)
    check(np.array([*ends, [1.7e308, -1e300, 1e39, 5e-324], [5e-324, 1e-60, 0, 0]]), element, rule)


@pytest.mark.parametrize("rounding", ["up", "down", "toward_zero"])
@pytest.mark.parametrize(("dtype", "tiny"), [(np.float32, 1e-45), (np.float64, 5e-324)])
def test_directed_rounding_sees_what_the_scale_shrinks_to_nothing(rounding, dtype, tiny):
    x = np.array([1e30, tiny, -tiny, 0, -0.0, 3e28, -3e28], dtype)
    check(x, "e4m3", rounding=rounding)
    assert nm.mx_quantize(x, "e4m3", rounding=rounding).dtype == dtype


@pytest.mark.parametrize("axis", [0, 1, 2, -2])
@pytest.mark.parametrize("size", [1, 4, 7, 32])
def test_any_axis_stride_and_ragged_end(axis, size):
    x = wide((9, 3, 35))
    for view in (x, x.T, x[::-2, :, 1::3], np.broadcast_to(x[:1], (2, 3, 35)), x.astype(">f4")):
        check(view, "e2m1", axis=axis, size=size)


@pytest.mark.parametrize(
    "dtype", [np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e5m2, ml_dtypes.int4, np.int64, bool]
)
def test_any_real_input_type(dtype):
    check((wide(70).clip(-7, 7)).astype(dtype), "e2m3")


@pytest.mark.parametrize("shape", [(0,), (0, 32), (3, 0), (2, 0, 5)])
@pytest.mark.parametrize("axis", [0, -1])
def test_empty_input(shape, axis):
    check(np.zeros(shape, np.float32), "e4m3", axis=axis)


def test_scalars_lists_and_result_types():
    assert nm.mx_quantize(7, "e2m1") == 6 and np.ndim(nm.mx_quantize(7, "e2m1")) == 0
    assert nm.mx_quantize([4, Fraction(1, 4) + Fraction(1, 10**30)], "e2m1").tolist() == [4, 0.5]
    assert nm.mx_quantize(wide(5), np.int8).dtype == np.float32
    assert nm.mx_quantize(np.float32([3e38]), "e2m1", scale_rule="rceil").tolist() == [2.0**128]


@pytest.mark.parametrize("axis", [0, 1])
def test_a_large_input_equals_its_parts_and_needs_little_memory(axis):
    x = wide((1024, 2048))
    before = x.copy()
    tracemalloc.start()
    whole = nm.mx_quantize(x, "e4m3", axis)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * whole.nbytes
    assert_same(whole[-64:, -64:], nm.mx_quantize(x[-64:, -64:], "e4m3", axis))
    assert np.array_equal(whole, nm.mx_encode(x, "e4m3", axis).decode())
    assert np.array_equal(x, before)


def test_stochastic_rounding_is_seeded_and_unbiased():
    x = np.tile(np.float32([4, 0.1]), (20000, 1))
    rounded = nm.mx_quantize(x, "e2m1", rounding="stochastic", rng=1)
    assert rounded[:, 1].mean() == pytest.approx(0.1, abs=0.005)
    assert_same(rounded, nm.mx_encode(x, "e2m1", rounding="stochastic", rng=1).decode())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"element": "fp4"}, "Unknown MX element.*int8"),
        ({"element": "bf16"}, "at most 8 bits"),
        ({"element": "e8m0"}, "has a sign"),
        ({"scale_rule": "round"}, "Unknown scale rule"),
        ({"block_size": 0}, "whole number"),
        ({"block_size": 2.5}, "whole number"),
        ({"axis": 2}, "axis 2"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        nm.mx_encode([[1.0]], **{"element": "e2m1"} | options)


@pytest.mark.parametrize("bits", range(1, 9))
@pytest.mark.parametrize("length", [0, 1, 5, 32, 35])
def test_packing_is_one_long_little_endian_integer(bits, length):
    codes = np.random.default_rng(length).integers(0, 1 << bits, (length, 3))
    packed = pack_codes(codes, bits, axis=0)
    for column, stored in zip(codes.T.tolist(), packed.T, strict=True):
        number = sum(code << bits * place for place, code in enumerate(column))
        assert stored.tobytes() == number.to_bytes(-(-length * bits // 8), "little")


def test_packing_refuses_what_does_not_fit():
    with pytest.raises(ValueError, match="0 to 15"):
        pack_codes([16], 4)


def test_the_steps_of_a_worked_block():
    steps = block_steps(read_block("14, 10, 5, 2.5, 1.5, 0.5, −0.2, -7, 0"), "e2m1")
    assert (steps.largest, steps.scale_byte, steps.bits, steps.lost_up_to) == (14, 128, 44, 0.5)
    assert_same(steps.elements, [6, 4, 2, 1, 1, 0, -0.0, -4, 0])
    assert steps.packed.hex() == "672402e800"
    assert np.flatnonzero(steps.flushed).tolist() == [5, 6]
    assert np.flatnonzero(steps.clipped).tolist() == [0]


def test_choosing_and_changing_a_block():
    assert raise_outlier(np.array([1.0, -3, 2]), 2).tolist() == [1, -12, 2]
    assert block_at(np.arange(10), 9, 4).tolist() == [8, 9]
    assert block_steps(read_block("4, 0.25000000000000000000001"), "e2m1").decoded[1] == 0.5
    with pytest.raises(ValueError, match="Number 2 is out of range"):
        read_block("1, 1e400")
