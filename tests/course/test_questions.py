import hashlib
import itertools
import math

import ml_dtypes
import numpy as np
import pytest

from course.catalog import LESSONS, Link
from course.question import SLIP, Question
from course.questions import QUESTION_NAMES, make_question, other_numbers
from course.worksheet import LESSON_OF
from numerics import parse_number

NEW_IN_1_1 = ("why_fewer_bits", "mixed_precision", "integers", "language_model")
NAMES = [name for names in QUESTION_NAMES.values() for name in names]


def test_every_lesson_has_a_prediction_and_a_self_check():
    assert all(len(QUESTION_NAMES[lesson.name]) >= 3 for lesson in LESSONS)


@pytest.mark.parametrize("name", NAMES)
def test_one_option_is_right_and_each_other_has_its_own_reply(name):
    questions = [make_question(name, seed) for seed in range(40)]
    assert len({question.prompt for question in questions}) >= 5
    for question in questions:
        labels = [question.label(option.value) for option in question.options]
        typed = [parse_number(label.removesuffix(question.unit)) for label in labels]
        assert len(set(labels)) == len(labels) >= 3
        assert sum(map(question.is_right, typed)) == 1
        replies = [question.reply_to(value) for value in typed]
        assert len(set(replies)) == len(replies)
        assert SLIP not in replies
        assert question.reply_to(-123.0) == SLIP


def test_answers_agree_with_a_real_bf16_type():
    for seed in range(20):
        for name, key in (("whole_number", "value"), ("tie", "number")):
            question = make_question(name, seed)
            assert question.answer == float(ml_dtypes.bfloat16(question.link.settings[key]))
        question = make_question("final_weight", seed)
        weight = ml_dtypes.bfloat16(question.link.settings["weight"])
        for _ in range(1000):
            weight = ml_dtypes.bfloat16(
                np.float32(weight) + np.float32(question.link.settings["update"])
            )
        assert question.answer == float(weight)


@pytest.mark.parametrize(
    ("new", "digest"), [(False, "497486f153a361e5"), (True, "bb07ed391836ec92")]
)
def test_released_questions_keep_their_answers(new, digest):
    """Saved answer files are marked by making their questions again."""
    names = sorted(name for name in NAMES if (LESSON_OF[name] in NEW_IN_1_1) == new)
    answers = [make_question(name, seed).answer for name in names for seed in range(5)]
    text = " ".join("nan" if math.isnan(answer) else f"{answer:.9g}" for answer in answers)
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == digest


def test_the_tolerance_counts_from_the_figure_in_the_key():
    question = Question("", 33.6, "", Link("rounding", {}), [], "%", within=2)
    assert question.label(question.answer) == "34%"
    assert [x for x in (31, 31.6, 32, 36, 36.1) if question.is_right(x)] == [31.6, 32, 36]


@pytest.mark.parametrize("name", NAMES)
def test_other_numbers_are_other_numbers(name):
    seed, question = 0, make_question(name, 0)
    for _ in range(25):
        seed, following = other_numbers(name, itertools.count(seed + 1), question)
        assert following.prompt != question.prompt
        question = following
