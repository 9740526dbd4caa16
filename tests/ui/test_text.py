import csv
from fractions import Fraction

import numpy as np
import pytest

import numerics as nm
from numerics.report.csv_text import csv_text
from ui import markup
from ui.number_text import byte_size, equals, percent, rounded, short


@pytest.mark.parametrize(
    ("value", "text"),
    [(65504.0, "65504"), (-0.123456789, "≈−0.1235"), (6e-8, "6 × 10⁻⁸"),
     (1e6, "1 × 10⁶"), (0.0, "0"),
     (Fraction(10) ** 400, "1 × 10⁴⁰⁰"), (float("-inf"), "−∞"), (99999.7, "99999.7"),
     (1000.5, "1000.5"), (31.875, "31.875"), (1.546875, "1.546875"), (5.001, "5.001"),
     (5 + 1e-12, "≈5"), (Fraction(1, 3), "≈0.3333"), (1 + Fraction(1, 10**60), "≈1"),
     (Fraction(0.1), "≈0.1"), (0.1, "0.1"), (2.0**24, "16777216"), (2.0**-24, "≈5.96 × 10⁻⁸")],
)  # fmt: skip
def test_short(value, text):
    assert short(value) == text


@pytest.mark.parametrize("fmt", ["fp16", "bf16", "fp32", "e4m3", "e5m2"])
def test_a_stored_value_is_shown_exactly_or_is_marked(fmt):
    codes = np.random.default_rng(0).integers(0, nm.FORMATS[fmt].max_code, 1500)
    for value in nm.decode(codes, fmt).tolist():
        for digits in (3, 4, 9):
            text = short(value, digits)
            assert text.startswith("≈") == (nm.parse_number(text.lstrip("≈")) != value), text


def test_an_equation_ends_in_the_right_sign():
    assert (equals(1.546875), equals(1 / 3), rounded(1 / 3)) == ("= 1.546875", "≈ 0.3333", "0.333")


def test_only_none_and_all_read_as_0_and_100_percent():
    assert [percent(x) for x in (0, 1e-9, 0.2995, 1 - 1e-9, 1)] == [
        "0%",
        "<0.1%",
        "29.9%",
        ">99.9%",
        "100%",
    ]
    assert byte_size(84e9) == "84 GB"


def test_a_visitor_s_text_stays_text():
    typed = '<img src="x"> **a** `b`'
    assert "<img" not in markup.tag("p", typed, title=typed)
    assert markup.rich(f"**{markup.verbatim(typed)}**") == '<b>&lt;img src="x"&gt; **a** `b`</b>'
    assert markup.markdown_text("[a](b) *c*") == r"\[a\](b) \*c\*"


def test_a_term_gets_one_tooltip():
    assert markup.rich("A subnormal among subnormals, in `BF16`").count("data-tip") == 1


def test_csv_holds_no_formula_and_keeps_numbers():
    row = next(csv.reader([csv_text([["=1+1", "@a", "-1+2", "-1.5e3", -2, 'a,"b"']])]))
    assert row == ["'=1+1", "'@a", "'-1+2", "-1.5e3", "-2", 'a,"b"']
