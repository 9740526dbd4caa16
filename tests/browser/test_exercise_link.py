from exercises.catalog import EXERCISE_OF
from exercises.notebooks import notebook_bytes
from tests.browser.test_classroom import button


def test_a_lesson_hands_out_its_blank_notebook(from_afar):
    page = from_afar("rounding")
    with page.expect_download() as started:
        button(page, "Download the notebook").click()
    assert started.value.suggested_filename == "2_round_to_even.ipynb"
    assert started.value.path().read_bytes() == notebook_bytes(EXERCISE_OF["rounding"])
