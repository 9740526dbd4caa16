import json

import gfloat
import numpy as np
import pytest

import numerics as nm
from tests.helpers import assert_same, floats_from_hex, vectors
from tests.numerics.core.test_rounding import NOT_IN_ML_DTYPES, REGULAR, SMALL, in_gfloat, name_of


@pytest.mark.parametrize("fmt", [f for f in SMALL if f.name not in NOT_IN_ML_DTYPES], ids=name_of)
def test_every_code_decodes_as_in_ml_dtypes(fmt):
    codes = np.arange(2**fmt.bits, dtype=fmt.code_dtype)
    assert_same(nm.decode(codes, fmt), codes.view(nm.array_type(fmt)))


@pytest.mark.parametrize("fmt", [*REGULAR, nm.get_format("tf32")], ids=name_of)
def test_every_code_decodes_as_in_gfloat(fmt):
    codes = np.arange(2**fmt.bits)
    assert_same(nm.decode(codes, fmt), gfloat.decode_ndarray(in_gfloat(fmt), codes))


@pytest.mark.parametrize("fmt", sorted({*SMALL, *REGULAR}, key=name_of), ids=name_of)
def test_every_number_encodes_to_its_own_code(fmt):
    codes = np.arange(2**fmt.bits)
    values = nm.decode(codes, fmt)
    numbers = ~np.isnan(values)
    for dtype in [np.float64, np.float32][: 1 + fmt.fits_float32]:
        np.testing.assert_array_equal(nm.encode(values[numbers].astype(dtype), fmt), codes[numbers])


@pytest.mark.parametrize("name", ["fp32", "fp64"])
def test_wide_codes_are_the_machine_s_own(name):
    fmt = nm.get_format(name)
    codes = np.random.default_rng(0).integers(0, 2**fmt.bits, 100_000, fmt.code_dtype)
    codes[:4] = 0, 1, fmt.sign_mask, fmt.max_code + 1
    values = codes.view(nm.array_type(fmt))
    assert_same(nm.decode(codes, fmt), values)
    assert_same(nm.decode(codes[:4].tolist(), fmt), values[:4])
    numbers = ~np.isnan(values)
    np.testing.assert_array_equal(nm.encode(values[numbers], fmt), codes[numbers], strict=True)


def test_dlfloat16_follows_its_definition():
    codes = np.arange(1, 0x7FFF)
    assert_same(nm.decode(codes, "dlfloat16"), (1 + codes % 512 / 512) * 2.0 ** (codes // 512 - 31))
    assert_same(nm.decode([0, 0x8000, 0x7FFF], "dlfloat16"), [0, -0.0, np.nan])
    x = [1025, 65504, 2.0**-31, 2.0**-31 * (1 + 2**-10), 1e10]
    expected = [1026, 65536, 0, 2.0**-31 * (1 + 2**-9), np.nan]
    assert_same(nm.quantize(x, "dlfloat16", "nearest_away"), expected)


def test_dlfloat16_matches_ibm_s_converter():
    cases = json.loads(vectors("spyre_layouts.json").read_text())["dlfloat16"]
    codes = nm.encode(floats_from_hex(case["input"] for case in cases), "dlfloat16", "nearest_away")
    assert [f"{code:04x}" for code in codes] == [case["code"] for case in cases]


@pytest.mark.parametrize("fmt", nm.FORMATS.values(), ids=name_of)
def test_nan_is_encoded_or_refused(fmt):
    assert np.isnan(nm.quantize(np.nan, fmt, saturate=True))
    if fmt.has_nan:
        assert np.isnan(nm.decode(nm.encode(np.nan, fmt), fmt))
    else:
        with pytest.raises(ValueError, match="no code for NaN"):
            nm.encode([1, np.nan], fmt)


@pytest.mark.parametrize("codes", [16, -1, [1.5], "7", 2**70])
def test_codes_outside_the_format_are_refused(codes):
    with pytest.raises(ValueError, match=r"(?i)codes"):
        nm.decode(codes, "e2m1")


@pytest.mark.parametrize("rounding", [mode for mode in nm.ROUNDINGS if mode != "stochastic"])
@pytest.mark.parametrize("name", [name for name, fmt in nm.FORMATS.items() if fmt.bits <= 8])
def test_a_large_float32_array_gets_the_codes_that_float64_does(name, rounding):
    tops = np.arange(1 << 16, dtype=np.uint32) << 16
    x = (tops[:, None] | np.uint32([0, 1, 0x8000, 0xFFFF])).view(np.float32)
    if not nm.FORMATS[name].has_nan:
        with pytest.raises(ValueError, match="no code for NaN"):
            nm.encode(x, name, rounding)
        x = x[~np.isnan(x)]
    with np.errstate(invalid="ignore"):
        wide = x.astype(np.float64)
    for saturate in False, True:
        expected = nm.encode(wide, name, rounding, saturate)
        np.testing.assert_array_equal(nm.encode(x, name, rounding, saturate), expected)
