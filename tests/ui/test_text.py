import csv
from fractions import Fraction

import pytest

from numerics.report.csv_text import csv_text
from ui import markup
from ui.number_text import byte_size, percent, short


@pytest.mark.parametrize(
    ("value", "text"),
    [(65504.0, "65504"), (-0.123456, "−0.1235"), (6e-8, "6 × 10⁻⁸"), (1e6, "1 × 10⁶"), (0.0, "0"),
     (Fraction(10) ** 400, "1 × 10⁴⁰⁰"), (float("-inf"), "−∞"), (99999.7, "100000")],
)  # fmt: skip
def test_short(value, text):
    assert short(value) == text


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
