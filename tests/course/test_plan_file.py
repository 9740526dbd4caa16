import pytest

from course.catalog import Link
from course.plan import Step
from course.plan_file import read_plan
from course.plans import LECTURE
from course.training_stories import UPDATES_VANISH

CLEAN = """\
Version: 1
Title: Week 3: numbers

Step: Ties
Minutes: 10
Poll: tie
Say: Exactly halfway, the rule
  is this: even wins.
Ask: Why?
Listen for: No drift.
Link: A tie | rounding?number=1+%2B+2^-8
"""
STEP = Step(
    10,
    "Ties",
    "Exactly halfway, the rule is this: even wins.",
    "Why?",
    "No drift.",
    {"A tie": Link("rounding", {"number": "1 + 2^-8"})},
    "tie",
)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "# Saved on Monday\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("Minutes: 10", "MINUTES : 10 min").replace("Listen for", "listen For"),
        CLEAN.replace("Say:", "\tTask:").replace("Poll: tie", "poll: Tie"),
        CLEAN.replace("the rule\n  is this: even", "\nthe rule is this: even"),
        CLEAN.replace("| rounding?", "|https://lab.example/~/+/rounding?present=true&"),
    ],
)
def test_a_plan_as_people_save_it(text):
    plan = read_plan(text.encode())
    assert (plan.title, plan.steps, plan.projected) == ("Week 3: numbers", (STEP,), True)


def test_a_question_of_one_s_own():
    (poll,) = read_plan(CLEAN.replace("tie\n", "|2 * 2|? | 3 |\n  * 4 |\n", 1).encode()).polls
    assert (poll.prompt, poll.options, poll.right) == ("|2 * 2|?", ("3", "4"), 1)


def test_a_pasted_address_alone_is_a_link_within_the_app():
    text = CLEAN + "Link: https://elsewhere.example/timing?calls=3"
    assert read_plan(text.encode()).steps[0].links["Honest timing"] == Link(
        "timing", {"calls": "3"}
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Version: 1\n", "", "Line 1: a plan starts with Version: 1"),
        ("Version: 1", "Version: 2\nColour: red", "Line 1: this is version 2"),
        ("\n\nStep", "\nKind: talk\nStep", "Line 3: the kind is lecture or lab"),
        ("Step: Ties\n", "", "Line 4: Minutes belongs to a step"),
        ("Minutes: 10\n", "", "Line 4: a step needs"),
        ("Minutes: 10", "Minutes: 2.5", "Line 5: give whole minutes"),
        ("Poll: tie", "Poll: ties", "Line 6: .*Did you mean tie"),
        ("Poll: tie", "Poll: Which? | A", "Line 6: Give 2 to 10 options, each after a"),
        ("Poll: tie", "Poll: Which? | *A | *B", "Line 6: Put a star before one"),
        ("Ask: Why?", "Say: More", "Line 9: Say was given on line 7"),
        ("Ask: Why?", "Title: Another", "Line 9: Title belongs above"),
        ("Listen for", "Lisen for", "Line 10: .*Did you mean Listen for"),
        ("| rounding?", "| javascript:alert(1)?", "Line 11: .* is not a page"),
        ("Ask: Why?", "Link: A tie | timing", "Line 11: this step already has"),
        ("No drift.", "No drift \xe9", "Line 10 is not UTF-8"),
        ("Ask: Why?", "Step: S\nMinutes: 1\n" * 100, "Line 207: a plan has at most 100 steps"),
        (CLEAN, " \n", "empty"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    with pytest.raises(ValueError, match=message):
        read_plan(CLEAN.replace(old, new).encode("latin-1"))


def test_our_own_plan_is_what_a_teacher_downloads():
    assert read_plan(LECTURE.text.encode("utf-8-sig")) == LECTURE
    assert LECTURE.steps[-1].links["BF16 and its remedies"].query == UPDATES_VANISH.link.query
