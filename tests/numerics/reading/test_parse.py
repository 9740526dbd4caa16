import contextlib
import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as some

from numerics import parse_number
from numerics.core.exact import exact_decimal
from tests.numerics.core.test_rounding import seeded

SPELLINGS = {
    "6e-8": ["6E-8", "6 × 10⁻⁸", "6x10^-8", "6*10**-8", "6·10^(−8)", "6 e-8", "6d-8", "6.e-08f",
             r"$6 \times 10^{-8}$", "0.000 000 06"],
    "65504": ["65 504", "65\u202f504", "65_504", "65'504", "65,504.0", "65.504,0", "0xFFE0",
              "0x1.ffcp15", "0X1.FFCP+15F", "65504UL", "６５５０４",
              "(2 - 2^-10) * 2^15", " +65504, "],
    "-1.5": ["−1.5", "–1,5", "-3/2", "-1½", "-0b1.1", "-0b11p-1", "-1.5f", "-1.5L", "-150%",
             "np.float32(-1.5)", "tensor(-1.5000, dtype=torch.bfloat16)", "-1.5bf16"],
    "1234567": ["1,234,567", "1.234.567", "12,34,567"],
    "0.125": ["0,125", ".125", "⅛", "2^-3", "2⁻³", "1 ÷ 8"],
    "1234.567": ["1234,567", "1 234,567"],
    "-4": ["-2^2", "1 - 5"],
    "512": ["2^3^2"],
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "value"), [(text, value) for value, texts in SPELLINGS.items() for text in texts]
)
def test_spellings(text, value):
    assert parse_number(text) == Fraction(value)


@pytest.mark.parametrize(
    ("text", "value"),
    [("Inf", "inf"), ("−∞", "-inf"), ("-Infinity", "-inf"), ("NaN", "nan"), ("float('inf')", "inf"),
     ("-0", "-0.0"), ("-0.0e5", "-0.0"), ("0", "0.0"), ("1e400", "inf"), ("-1e400", "-inf")],
)  # fmt: skip
def test_special_values(text, value):
    assert repr(float(parse_number(text))) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [("65,504", "ambiguous"), ("6 × 10-8", "ambiguous"), ("9**9**9", "too large"),
     ("1e999999999999", "too large"), ("1" * 5000, "too long"), ("", "Type a number"),
     ("1/0", "divides by zero"), ("2^0.5", "whole number"), ("1.2.3", "not one number"),
     ("1 2", "not one number"), ("1,2,3", "not one number"), ("(1", "not closed"),
     ("1 +", "missing"), ("1)", "left over"), ("(" * 99, "nested"), ("0b12", "not a number"),
     ("__import__('os')", "not a number"), ("1e", "not a number")],
)  # fmt: skip
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_number(text)


@seeded
@given(some.floats(allow_nan=False, allow_infinity=False))
def test_reads_back_every_way_of_printing_a_float(x):
    assert parse_number(x.hex()) == parse_number(exact_decimal(x)) == x
    assert parse_number(exact_decimal(Fraction(x))) == x
    assert float(parse_number(repr(x))) == x
    assert math.copysign(1, parse_number(repr(x))) == math.copysign(1, x)


@seeded
@given(some.text("0123456789.,_ eExXbpf+-*/^()⁻²½%'", max_size=12))
def test_any_text_gives_a_number_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        assert isinstance(float(parse_number(text)), float)
