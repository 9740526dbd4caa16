import pytest

from tests.helpers import open_page, page_text, run_live
from ui.common import device_recording


def text_of(**query):
    return page_text(open_page("split_multiply", **query))


def test_the_decimal_example_in_one_three_and_four_passes():
    assert "gives 83.72, against the exact 84.021642" in text_of(passes=1)
    assert "gives 84.0214, against the exact 84.021642: off by 1 part in 350,000" in text_of()
    assert "gives 84.021642, which is exact" in text_of(passes=4)


def test_the_last_bit_of_1_2_squared_is_marked():
    app = open_page("split_multiply", left=1.2, right=1.2, multiplier="BF16", passes=6)
    assert "1.44000018, which is 1 FP32 step from" in page_text(app)
    picture = next(
        html.proto.body for html in app.get("html") if 'class="sm-grid' in html.proto.body
    )
    assert picture.count(' wrong"') == 1
    assert picture.count("sm-skipped") == 3


@pytest.mark.parametrize("left", ["inf", "nan", "-0", "1e-44", "3.4e38", "1.999", "1e400"])
@pytest.mark.parametrize("passes", [1, 5, 9])
def test_binary_takes_any_float(left, passes):
    assert "a BF16 multiplier gives" in text_of(left=left, multiplier="BF16", passes=passes)


def test_decimal_says_why_it_refuses_infinity():
    assert "no decimal digits" in text_of(left="inf")


def test_a_number_that_is_cut_short_says_so():
    assert "against the exact ≈3.07366666666666667" in text_of(left="1/3", right="9.221")


def test_every_recorded_tpu_value_is_reproduced():
    text = text_of(split_tab="On a real TPU")
    assert "reproduces 7 of 7" in text
    assert "0x3F928C17" in text


def test_whole_matrices_name_each_library_switch():
    text = text_of(split_tab="Whole matrices", split_matrices="A real layer")
    assert all(name in text for name in ('"highest"', "TF32_TF32_F32_X3", '"tf32"', "DistilGPT2"))


def test_the_live_probe_reports_the_bits_kept():
    app = open_page("split_multiply", split_tab="Run it live")
    assert "Measured" not in page_text(app)
    text = page_text(run_live(app, "probes"))
    assert "Measured on" in text
    assert "23 under ieee" in text


def test_the_recorded_probe_shows_without_a_run():
    text, recording = text_of(split_tab="Run it live"), device_recording.shipped()
    assert f"Recorded on {recording.device}" in text
    assert all(f"{probe.mantissa_bits} under {probe.setting}" in text for probe in recording.probes)
