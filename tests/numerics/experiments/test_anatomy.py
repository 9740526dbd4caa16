from fractions import Fraction

import numpy as np
import pytest

import numerics as nm
from numerics.experiments.anatomy import dissect, read_value_or_code, spacing_at, typed_form
from numerics.experiments.number_line import is_tie, nudged, number_line
from numerics.experiments.rounding_effects import round_twice, worst_relative_errors

BYTE_FORMATS = [fmt for fmt in nm.FORMATS.values() if fmt.bits <= 8]
BF16, FP16 = nm.get_format("bf16"), nm.get_format("fp16")


@pytest.mark.parametrize("fmt", BYTE_FORMATS, ids=lambda fmt: fmt.name)
def test_fields_neighbours_and_spacing_of_every_code(fmt):
    numbers = [dissect(code, fmt) for code in range(2**fmt.bits)]
    ordered = sorted({number.value for number in numbers if number.kind != "NaN"})
    for number in numbers:
        below, above = (getattr(number.neighbour(side), "value", None) for side in (-1, 1))
        if number.kind == "NaN":
            assert below is above is None
            continue
        place = ordered.index(number.value)
        assert [below, above] == [None, *ordered, None][place : place + 3 : 2]
        if number.kind != "infinity":
            significand = (number.kind == "normal") + number.mantissa / 2**fmt.mantissa_bits
            assert (-1) ** number.sign * significand * 2.0**number.exponent == number.value
        if 0 <= number.value < fmt.max:
            assert spacing_at(number.value, fmt) == above - number.value


def test_a_box_takes_a_value_or_a_code():
    for text in ("0x3f80", " 0X3F_80", "0b0 01111111 0000000"):
        assert read_value_or_code(text, BF16) == (dissect(0x3F80, BF16), None)
    number, typed = read_value_or_code("0.1", BF16)
    assert number.error_from(typed) == Fraction(205, 2048) - Fraction(1, 10)
    assert read_value_or_code("0x1.8p1", BF16)[0].value == 3
    with pytest.raises(ValueError, match="17 bits"):
        read_value_or_code("0x10000", BF16)


@pytest.mark.parametrize("value", [0.1, -5e-324, 3e38, 1.5, 2.0**200])
def test_typed_form_is_short_and_exact(value):
    assert len(typed_form(value)) <= 30
    assert nm.parse_number(typed_form(value)) == value


@pytest.mark.parametrize("centre", [1, -1e-7, 0, 65504, -1e9])
def test_every_point_of_a_basin_is_cast_to_its_value(centre):
    line = number_line(centre, FP16, 8)
    for basin in line.basins:
        with np.errstate(over="ignore"):
            cast = np.linspace(basin.start, basin.end, 9)[1:-1].astype(np.float16)
        assert (cast == basin.value).all()
    assert [b.end for b in line.basins[:-1]] == [b.start for b in line.basins[1:]]


def test_ties_and_double_rounding():
    assert [k for k in range(9) if is_tie(nudged(Fraction(1), BF16, k / 4), BF16)] == [2, 6]
    through_fp32 = round_twice(BF16, nm.get_format("fp32"), -40)
    assert (through_fp32.once, through_fp32.twice) == (1.0078125, 1)


def test_the_worst_relative_error_bounds_a_real_cast():
    places, worst = worst_relative_errors(FP16)
    x = 2 ** np.random.default_rng(0).uniform(-27, 15, 50_000)
    bound = worst[np.searchsorted(np.floor(np.log2(places)), np.floor(np.log2(x)))]
    assert (np.abs(x.astype(np.float16) - x) / x <= bound).all()
