import pytest
from streamlit.testing.v1 import AppTest

from tests.helpers import open_page, page_text, rerun

WORKED = "7, 5, 2.5, 1.25, 0.75, 0.25, -0.1, -3.5"


def text(**query):
    return page_text(open_page("mx_blocks", **query))


def test_a_link_opens_its_own_block():
    shown = text(block=WORKED, element="E2M1")
    assert "2 of 8 values become zero (those of size 0.25 or less) and 1 value is clipped" in shown
    assert "scale 127 = 0x7F 67 24 02 E8" in shown and "8 + 8 × 4 = 40 bits" in shown
    assert "goes one higher, to 2¹" in text(block=WORKED, scale_rule="rceil")


def test_an_outlier_wipes_out_its_neighbours_unless_they_have_exponent_bits():
    assert "4 of 32 values become zero" in text()
    assert "26 of 32 values become zero" in text(outlier=3)
    assert "0 of 32 values become zero" in text(outlier=3, element="E4M3")
    assert "31 of 32 values become zero" in text(outlier=20, element="E4M3")


@pytest.mark.parametrize(
    ("block", "sentence"),
    [
        ("0, -0", "A block of zeros"),
        ("1, nan", "A NaN makes the shared scale NaN"),
        ("1, -inf", "An infinity makes"),
        ("1e-60", "E8M0 stops at 2⁻¹²⁷"),
        ("1e60, 1", "E8M0 stops at 2¹²⁷"),
        ("tensor([1., 2., 6.])", "Every value is stored exactly"),
    ],
)
def test_special_blocks(block, sentence):
    assert sentence in text(block=block)


def test_a_typo_is_named_and_kept():
    app = open_page("mx_blocks", block="1, two, 3")
    assert "two" in app.error[0].value and app.text_area(key="block").value == "1, two, 3"


def test_every_example_fills_the_box():
    app, seen = open_page("mx_blocks", outlier=5), set()
    for label in app.button_group(key="block_example").options:
        app.button_group(key="block_example").set_value(label)
        assert not rerun(app).error and app.slider(key="outlier").value == 0
        assert app.text_area(key="block").value not in seen
        seen.add(app.text_area(key="block").value)


def test_the_last_real_block_of_a_row_can_be_short():
    assert "8 + 16 × 4 = 72 bits" in text(blocks_tab="Block size", block_size=48, block_column=255)


def test_the_walkthrough_stands_alone():
    def page():
        import numpy as np

        from ui.common.mx_walkthrough import show_block

        show_block(np.float16([1, -0.5]), "int8", "worst")

    assert "scale 127 = 0x7F 40 E0" in page_text(
        rerun(AppTest.from_function(page, default_timeout=60))
    )
