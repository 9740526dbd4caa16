"""A question's "See it in the lesson" opens on its own numbers, with the answer on the screen."""

import re
from contextlib import suppress

import pytest

from course.questions import QUESTION_NAMES, make_question
from numerics.reading.parse import parse_number
from tests.helpers import bound_controls, open_page, page_text

NAMES = [name for names in QUESTION_NAMES.values() for name in names]


def numbers_on(app):
    """In presenter view, which leaves out the takeaways and the self-checks."""
    lesson = page_text(app)
    typed = [str(control.value) for control in bound_controls(app) if "text" in control.type]
    for word in re.findall(
        r"NaN|∞|−?\d[\d,]*(?<!,)(?:\.\d+)?(?: × 10\S+)?", " ".join([lesson, *typed])
    ):
        with suppress(ValueError):
            yield parse_number(word.replace(",", ""))
            yield parse_number(word.replace(",", "").removeprefix("−"))


@pytest.mark.parametrize("name", NAMES)
def test_the_answer_is_on_the_linked_screen(name):
    for seed in range(4):
        question = make_question(name, seed)
        app = open_page(question.link.page, **question.link.settings, present=True)
        assert [*app.error, *app.toast] == []
        assert any(map(question.is_right, numbers_on(app))), (seed, question.answer)


# That one's table has a row for each of the formats that it asks about.
@pytest.mark.parametrize("name", [name for name in NAMES if name != "checkpoint_size"])
def test_another_answer_has_another_link(name):
    answers = {}
    for seed in range(60):
        question = make_question(name, seed)
        label = question.label(question.answer)
        assert answers.setdefault(str(question.link), label) == label
