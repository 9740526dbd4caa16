import math
from fractions import Fraction

import gfloat
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

import numerics as nm
from numerics.core.arrays import CHUNK
from tests.helpers import assert_same

MODES = {
    "nearest_even": gfloat.RoundMode.TiesToEven,
    "nearest_away": gfloat.RoundMode.TiesToAway,
    "toward_zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
}
NOT_IN_ML_DTYPES = {"tf32", "dlfloat16", "e1m2"}
SMALL = [fmt for fmt in nm.FORMATS.values() if fmt.bits <= 16]
CUSTOM = [
    nm.Format("wide", 9, 4, bias=300),
    nm.Format("shifted", 3, 3, bias=-1, specials="nan_only"),
    nm.Format("tiny", 2, 2, bias=5, specials="nan_at_minus_zero"),
]
REGULAR = [fmt for fmt in SMALL + CUSTOM if fmt.bottom == "subnormals" and fmt.signed]
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def name_of(fmt):
    return fmt.name


def in_gfloat(fmt):
    nans = {"ieee": 2**fmt.mantissa_bits - 1, "nan_only": 1}.get(fmt.specials, 0)
    return gfloat.FormatInfo(
        fmt.name,
        k=fmt.bits,
        precision=fmt.mantissa_bits + 1,
        bias=fmt.bias,
        is_signed=True,
        domain=gfloat.Domain.Extended if fmt.has_inf else gfloat.Domain.Finite,
        has_nz=fmt.specials != "nan_at_minus_zero",
        num_high_nans=nans,
        has_subnormals=True,
        is_twos_complement=False,
    )


def probes(fmt, dtype):
    """Every value, every tie, both sides of each, and the extremes."""
    values = nm.decode(np.arange(fmt.max_code + 1), fmt)
    values = np.append(values, fmt.max + 2.0**fmt.max_exponent * fmt.eps)
    with np.errstate(over="ignore"):
        marks = np.concatenate([values, (values[1:] + values[:-1]) / 2]).astype(dtype)
    extremes = np.array([0, np.inf, np.nan, 1e-44, 3e38], dtype)
    positive = np.concatenate(
        [marks, np.nextafter(marks, dtype(np.inf)), np.nextafter(marks, dtype(0)), extremes]
    )
    return np.concatenate([positive, -positive])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("fmt", REGULAR, ids=name_of)
def test_every_value_and_tie_agrees_with_gfloat(fmt, mode, dtype):
    x = probes(fmt, dtype)
    for saturate in (False, True):
        with np.errstate(all="ignore"):
            expected = gfloat.round_ndarray(
                in_gfloat(fmt), x.astype(np.float64), MODES[mode], saturate or not fmt.has_nan
            )
        assert_same(nm.quantize(x, fmt, mode, saturate), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("fmt", [f for f in SMALL if f.name not in NOT_IN_ML_DTYPES], ids=name_of)
def test_every_value_and_tie_has_the_code_that_ml_dtypes_gives(fmt, dtype):
    x = probes(fmt, dtype)
    x = x[~np.isnan(x)]
    with np.errstate(all="ignore"):
        expected = x.astype(nm.array_type(fmt))
    assert_same(nm.quantize(x, fmt), expected)
    np.testing.assert_array_equal(nm.encode(x, fmt), expected.view(fmt.code_dtype), strict=True)


def test_every_float_name_in_ml_dtypes_is_known():
    for name in (name for name in ml_dtypes.__all__ if name.startswith(("float", "bfloat"))):
        limits, fmt = ml_dtypes.finfo(getattr(ml_dtypes, name)), nm.get_format(name)
        assert (fmt.max, fmt.min_positive) == (float(limits.max), float(limits.smallest_subnormal))
        assert nm.get_format(getattr(ml_dtypes, name)) == fmt


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["fp32", "tf32"])
def test_wide_formats_agree_with_gfloat_on_random_values_and_ties(name, mode):
    fmt, rng = nm.get_format(name), np.random.default_rng(0)
    codes = rng.integers(0, fmt.max_code, 20_000)
    ties = (nm.decode(codes, fmt) + nm.decode(codes + 1, fmt)) / 2
    spread = rng.normal(size=20_000) * 2.0 ** rng.integers(-155, 130, 20_000)
    x = np.concatenate([ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), spread])
    assert_same(nm.quantize(x, fmt, mode), gfloat.round_ndarray(in_gfloat(fmt), x, MODES[mode]))


def round_slowly(value, fmt, mode):
    """The definition, in fractions, for values inside the range."""
    exponent = fmt.min_exponent
    while Fraction(2) ** (exponent + 1) <= abs(value):
        exponent += 1
    spacing = Fraction(2) ** (exponent - fmt.mantissa_bits)
    steps = value / spacing
    away = math.floor(abs(steps) + Fraction(1, 2)) * (1 if steps > 0 else -1)
    whole = [round(steps), away, math.trunc(steps), math.ceil(steps), math.floor(steps)]
    return dict(zip(MODES, whole, strict=True))[mode] * spacing


@seeded
@given(
    some.integers(-(2**60), 2**60),
    some.integers(-90, -45),
    some.sampled_from([0, 1, -1]),
    some.sampled_from(["fp64", "fp32", "bf16", "fp16"]),
    some.sampled_from(list(MODES)),
)
def test_exact_numbers_are_rounded_once(digits, exponent, nudge, name, mode):
    value = digits * Fraction(2) ** exponent + Fraction(nudge, 10**60)
    assert nm.quantize(value, name, mode) == round_slowly(value, nm.get_format(name), mode)


def test_a_typed_decimal_just_above_a_tie_goes_up():
    typed = nm.parse_number("1.00390625000000000000000001")
    assert float(typed) == 1 + 2**-8
    assert nm.quantize(typed, "bf16") == 1 + 2**-7


@pytest.mark.parametrize(
    "wrap", [int, np.int64, np.uint64, lambda n: [n, 0.5], lambda n: [[n, 0.5]]]
)
def test_long_integers_are_rounded_once(wrap):
    assert np.ravel(nm.quantize(wrap(2**60 + 2**52 + 1), "bf16"))[0] == 2**60 + 2**53


def test_numbers_beyond_float64():
    huge, tiny = nm.parse_number("1e400"), nm.parse_number("-1e-400")
    assert_same(nm.quantize([huge, tiny], "fp64"), [np.inf, -0.0])
    assert_same(nm.quantize([huge, tiny], "fp64", "down"), [np.finfo(float).max, -5e-324])
    assert_same(nm.quantize([huge, tiny], "fp16", "down"), [65504, -(2.0**-24)])


@pytest.mark.parametrize("size", [6, CHUNK // 2 + 3])
@pytest.mark.parametrize(
    "dtype", ["f2", "f4", ">f4", "f8", "g", "i1", "u4", "?", ml_dtypes.bfloat16, ml_dtypes.int4]
)
def test_any_shape_stride_and_type(dtype, size):
    size = min(size, 50) if dtype == "g" else size
    x = np.random.default_rng(1).uniform(0, 7, (size, 8)).astype(dtype)
    for view in (x, x.T, x[::-1, ::2], x[:0], np.broadcast_to(x[0], x.shape), x[0, 0]):
        expected = np.asarray(view).astype(np.float64).astype(ml_dtypes.float8_e5m2)
        assert_same(nm.quantize(view, "e5m2"), expected)


def test_result_types_and_untouched_input():
    x = np.float32([0.1, 1e38])
    assert nm.quantize(x, "e4m3").dtype == nm.quantize(x, "bf16").dtype == np.float32
    assert nm.quantize(x, CUSTOM[0]).dtype == nm.quantize([0.1], "e4m3").dtype == np.float64
    assert isinstance(nm.quantize(0.1, "FP16"), float)
    assert_same(x, np.float32([0.1, 1e38]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "x"), [("e2m1", 4.5), ("e4m3", -(2.0**-11)), ("dlfloat16", 2.0**-33)]
)
def test_stochastic_rounding_picks_a_neighbour_and_is_right_on_average(name, x, dtype):
    rounded = nm.quantize(np.full(200_000, x, dtype), name, "stochastic", rng=0)
    low, high = nm.quantize(x, name, "down"), nm.quantize(x, name, "up")
    assert set(rounded.tolist()) == {low, high}
    assert abs(rounded.mean(dtype=float) - x) < 0.005 * (high - low)


def test_stochastic_rounding_follows_its_seed_and_leaves_exact_values():
    x = np.random.default_rng(0).normal(size=(300, 300))
    first = nm.quantize(x, "e4m3", "stochastic", rng=np.random.default_rng(5))
    assert_same(nm.quantize(np.asfortranarray(x), "e4m3", "stochastic", rng=5), first)
    assert_same(nm.quantize(first, "e4m3", "stochastic"), first)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nm.quantize(1, "fp7"), "Unknown format"),
        (lambda: nm.quantize(1, "fp16", "closest"), "Unknown rounding"),
        (lambda: nm.quantize("1.5", "fp16"), "parse_number"),
        (lambda: nm.quantize(1j, "fp16"), "real numbers"),
        (lambda: nm.quantize([1, None], "fp16"), "real numbers"),
        (lambda: nm.Format("x", 12, 3), "exponent bits"),
        (lambda: nm.Format("x", 4, 0), "mantissa bit"),
        (lambda: nm.Format("x", 1, 3), "no normal numbers"),
        (lambda: nm.Format("x", 11, 3, specials="none"), "float64"),
    ],
)
def test_bad_requests_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
