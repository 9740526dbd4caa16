import pytest

from tests.helpers import open_page, page_text, rerun


@pytest.mark.parametrize(
    ("page", "query", "says"),
    [
        ("home", {}, "error is 13 times as large"),
        ("bit_layouts", {}, "The nearest is exactly 0.10009765625"),
        ("bit_layouts", {"format": "FP16", "value": "0x7BFF"}, "means exactly 65504"),
        (
            "bit_layouts",
            {"format": "E4M3", "value": "1000"},
            "outside the range of E4M3, and becomes NaN",
        ),
        ("bit_layouts", {"format": "DLFloat16", "value": "3e-10"}, "too close to zero"),
        ("rounding", {"number": "1 + 1e-30"}, "≈1 rounds to 1,"),
        ("rounding", {"number": "1.125"}, " 1.125 is a value of BF16"),
        ("rounding", {"number": "1 + 2^-8"}, "goes to the even one, 1."),
        ("rounding", {"round_format": "FP16", "number": "65520"}, "overflows to ∞"),
        ("rounding", {"round_format": "E2M1", "number": "100"}, "so it stops at 6"),
        ("rounding", {"number": "1", "rounding_tab": "Stochastic"}, "no coin is tossed"),
        ("loss_scaling", {}, "in theory: 29.95%"),
        ("loss_scaling", {"centre": -3.0, "scale": 24}, "in theory: 27.70%"),
        ("weight_stalling", {}, "stalls at 4 after 256 of them. In FP32 it ends at ≈11."),
        ("weight_stalling", {"update": "1e-3"}, "never moves from 1. In FP32 it ends at ≈2."),
        ("weight_stalling", {"stalling_tab": "Where it stalls"}, "stops for good at 16777216"),
        ("weight_stalling", {"stalling_tab": "Memory"}, "12 bytes a parameter: 84 GB"),
    ],
)
def test_the_page_says(page, query, says):
    assert says in page_text(open_page(page, **query))


def test_an_ambiguous_number_is_explained_and_kept():
    app = open_page("bit_layouts", value="65,504")
    assert "ambiguous" in app.error[0].value
    assert app.text_input(key="value").value == "65,504"


@pytest.mark.parametrize(
    ("page", "box", "tab", "slider", "setting"),
    [
        ("bit_layouts", "value", {"bits_tab": "Design your own"}, "exponent_bits", 5),
        ("rounding", "number", {"rounding_tab": "Rounding twice"}, "hair", -12),
        ("weight_stalling", "weight", {}, "step", 7),
    ],
)
def test_a_mistake_in_a_box_loses_no_other_setting(page, box, tab, slider, setting):
    app = open_page(page, **tab, **{slider: setting})
    app.text_input(key=box).set_value("one and a bit")
    assert rerun(app).error
    assert "can be read" in page_text(app)
    assert app.slider(key=slider).value == setting


def test_every_whole_number_of_fp4_is_labelled():
    text = page_text(open_page("rounding", round_format="E2M1", number="2.7", reach="16"))
    assert {"−6", "−4", "−3", "−2", "−1", "0", "1", "2", "3", "4", "6"} <= set(text.split())


def test_stepping_and_then_changing_format_keeps_the_value():
    app = open_page("bit_layouts", value="1")
    app.button(key="step_1").click()
    assert rerun(app).text_input(key="value").value == "0x3F81"
    app.selectbox(key="format").set_value("FP32")
    assert "FP32 holds 1.0078125 exactly" in page_text(rerun(app))
