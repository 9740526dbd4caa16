import pytest

from tests.helpers import open_page, page_text


@pytest.mark.parametrize(
    ("numbers", "sentence"),
    [
        ({}, "the weight moves from 1.5 to ≈1.5002"),
        # The prediction misses in these, so the sentence must not call it right.
        ({"step_input": "0"}, "The update is zero, so the weight stays at 1.5"),
        ({"step_rate": "0"}, "The update is zero, so the weight stays at 1.5"),
        ({"step_rate": "-0.01"}, "goes through: the weight moves from 1.5 to ≈1.4998"),
        ({"step_weight": "-1.5"}, "The sum is too large for FP16, so the step is skipped"),
    ],
)
def test_the_sentence_holds_for_the_reader_s_numbers(numbers, sentence):
    assert sentence in page_text(open_page("mixed_precision", **numbers))
