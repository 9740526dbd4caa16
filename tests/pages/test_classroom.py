import re

import pytest

from course.catalog import Link
from course.plans import LAB, LECTURE, QUANTISATION
from course.worksheet import make_worksheet
from tests.helpers import open_page, page_text, rerun
from ui.classroom import printable
from ui.classroom.poll_rooms import rooms

LINKS = {
    f"{kind}: {step.title}: {label}": link
    for kind, plan in {"lecture": LECTURE, "lecture 2": QUANTISATION, "lab": LAB}.items()
    for step in plan.steps
    for label, link in plan.links(step).items()
}
# What the notes tell the instructor that a screen will show.
QUOTED = {
    "0.1 in BF16": "0.10009765625",
    "257 in BF16": "256",
    "The top of FP16": "65504",
    "No scaling": r"31\.\d+% become exactly zero",
    "Too far": "overflow to infinity",
    "Stalls at 4": "stalls at 4",
    "Never moves": "never moves from 1",
    "64 loads against 1": "64 loads",
    "Too big": "does not fit one H100: it needs 2",
    "Only two": r"[5-9]\d\.\d% become zero",
    "Eight bits": "It writes the same words",
    "GPTQ overfits": "On unseen tokens it rises",
    "In E4M3": "no scale",
    "BF16 and its remedies": r"BF16 pure has [\d.]+ times the loss of BF16 master",
}


def test_the_plans_take_the_time_that_they_promise():
    for plan, minutes in ((LECTURE, 75), (QUANTISATION, 75), (LAB, 90)):
        start, last = list(plan.timed())[-1]
        assert start + last.minutes == minutes
        assert f"{minutes} minutes" in plan.summary
    assert QUOTED.keys() <= {name.rpartition(": ")[2] for name in LINKS}


@pytest.mark.parametrize("name", LINKS)
def test_each_link_opens_in_the_state_that_it_names(name):
    link = LINKS[name]
    app = open_page(link.page, **link.query)
    assert not app.error
    assert app.session_state["present"] == name.startswith("lecture")
    for key, value in link.settings.items():
        if key.endswith("_tab"):
            (shown,) = [tab for tab in app.tabs if tab.children]
            assert shown.label == value
        else:
            control = app.get_by_key(key)
            assert control.proto.query_param_key == key
            shown = Link("", {key: control.value}).query[key]
            assert shown in (link.query[key], [value])
    assert "not recorded" not in page_text(app)
    if quoted := QUOTED.get(name.rpartition(": ")[2]):
        assert re.search(quoted, page_text(app))


@pytest.mark.parametrize(
    ("tab", "plan"), [("Lecture", LECTURE), ("Second lecture", QUANTISATION), ("Lab", LAB)]
)
def test_presenter_view_keeps_the_questions_and_hides_their_answers(tab, plan):
    notes = page_text(open_page("classroom", classroom_tab=tab))
    projected = page_text(open_page("classroom", classroom_tab=tab, present="true"))
    for step in (step for step in plan.steps if step.ask):
        assert step.listen_for in notes
        assert step.listen_for not in projected
        assert step.ask.replace("`", "") in projected


def test_a_teacher_s_plan_is_loaded_shown_as_text_and_polled():
    app = open_page("classroom", classroom_tab="Your plan")
    plan = (
        "Version: 1\nTitle: Mine\nStep: <img src=x>\nMinutes: 5\nPoll: More range? | FP16 | *BF16"
    )
    for text in plan, plan.replace("5", "five"):
        app.file_uploader[0].set_value(("week3.txt", text.encode(), "text/plain"))
        assert "<img src=x>" in page_text(rerun(app))  # a mistake leaves the last good plan
    assert "Line 4" in app.error[0].value
    assert not any("<img src=x" in element.proto.body for element in app.get("html"))
    assert "Mine" not in page_text(open_page("classroom", classroom_tab="Your plan"))

    polls = open_page("classroom", classroom_tab="Live poll")
    polls.session_state["_own_plan"] = app.session_state["_own_plan"]
    rerun(polls).get_by_key("poll_from").set_value("Your plan")
    assert rerun(polls).button(key="open_room").label == "Open a room with 1 question"


def test_a_link_that_its_lesson_cannot_use_is_named_with_its_line():
    links = "covered=50&damping=1%25", "int_bit=2", "covered=500"
    plan = "Version: 1\nTitle: T\nStep: S\nMinutes: 5\nSay: 2**3 or 2**4 is **so**"
    plan += "".join(f"\nLink: {at} | integers?{query}" for at, query in enumerate(links))
    app = open_page("classroom", classroom_tab="Your plan")
    app.file_uploader[0].set_value(("plan.txt", plan.encode(), "text/plain"))
    misspelt, too_large = (error.value.replace("\\", "") for error in rerun(app).error)
    assert re.match(r"Line 7: .*Did you mean int_bits", misspelt)
    assert re.match(r"Line 8: .*from 10 to 100", too_large)
    assert "2**3 or 2**4 is so" in page_text(app)


def test_the_link_that_is_handed_out_names_the_class_and_the_lessons():
    app = open_page("classroom", classroom_tab="Worksheets", class_code="cs 101")
    assert "for practice" in page_text(app)
    assert app.code[0].value.endswith(
        "/classroom?sheet=CS101&lessons=rounding,mx_blocks,loss_scaling,weight_stalling"
    )


def test_a_student_gets_their_own_questions_and_bad_text_is_kept():
    app = open_page("classroom", sheet="cs101", lessons="timing")
    assert "for practice" in page_text(app)
    assert len(app.text_input) == 1
    app.text_input(key="student").set_value(" ab 12")
    text = page_text(rerun(app))
    for question in make_worksheet("CS101", ["timing"]).questions("AB12").values():
        assert question.prompt in text
        assert question.why not in text
    app.text_input(key="my_stopwatch").set_value("3 ms")
    assert "Answer in µs" in rerun(app).error[0].value
    assert app.text_input(key="my_stopwatch").value == "3 ms"


def test_printed_sheets_need_no_other_file_and_keep_an_id_as_text():
    sheet = make_worksheet("<CS>", ["timing"])
    blank, key = (printable.worksheets(sheet, ["<B>", "C"], key=key) for key in (False, True))
    assert blank.count("<section>") == key.count("<section>") == 2
    assert not re.search("<B>|<CS>|src=|href=|<script", blank + key)
    question = sheet.questions("C")["stopwatch"]
    answer = f"<b>{question.label(question.answer)}</b>"
    assert answer in key
    assert answer not in blank


@pytest.mark.parametrize("parameter", ["room", "screen", "remote", "sheet"])
@pytest.mark.parametrize("junk", ["", "<i>é*"])
def test_a_broken_link_gets_a_message(parameter, junk):
    app = open_page("classroom", **{parameter: junk})
    assert len(app.error) == 1
    assert not app.button


def test_the_projector_has_no_controls_and_no_answer_until_the_reveal():
    secret = rooms().open(["stopwatch"])
    stage = rooms().controlled_by(secret)
    app = open_page("classroom", screen=stage.code)
    assert not app.button
    assert not re.search("right|queued", page_text(app))
    rooms().reveal(secret)
    assert stage.question.why in page_text(rerun(app))
    rooms().close(secret)
    assert "no open room" in rerun(app).error[0].value
