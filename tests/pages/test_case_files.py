import json

import plotly.graph_objects as go
import pytest

from course.cases import CASES
from tests.helpers import open_page, page_text, presets, rerun

every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.key)


def text_of(**query):
    return page_text(open_page("case_files", **query))


@every_case
def test_symptom_then_guess_then_fix(case):
    app = open_page("case_files", case=case.title)
    text = page_text(app)
    assert not app.error
    assert case.symptom in text
    assert "where it should be" in text
    assert "Guess, to see this step" in text
    assert case.why not in text
    assert any(f'href="{case.address}"' in html.proto.body for html in app.get("html"))
    links = [link.proto.url.partition("?")[0] for link in app.get("link_button")]
    assert case.lesson.page in [*links, *(link.proto.page for link in app.get("page_link"))]
    for chart in app.get("plotly_chart"):
        go.Figure(json.loads(chart.proto.spec))

    wrong, reply = next(iter(case.wrong_guesses.items()))
    app.radio(key=f"{case.key}_guess").set_value(wrong)
    text = page_text(rerun(app))
    assert f"Not this time. {reply}" in text
    assert case.why in text
    assert "Guess, to see this step" not in text

    app.radio(key=f"{case.key}_guess").set_value(case.cause)
    app.toggle(key=f"{case.key}_fix").set_value(True)
    text = page_text(rerun(app))
    assert "✓ Yes." in text
    assert "as it should be" in text
    assert case.fix.replace("`", "") in text


@every_case
def test_the_lesson_link_opens_in_its_state(case):
    app = open_page(case.lesson.page, **case.lesson.query)
    assert not app.error
    assert {key: str(app.session_state[key]) for key in case.lesson.query} == case.lesson.query


@every_case
def test_awkward_numbers_never_break_a_case(case):
    for typed in ("nan", "1e400", "<b>*x*"):
        first = f"{case.key}_{case.fields[0].name}"
        settings = {"case": case.title, f"{case.key}_guess": "Just show me"}
        app = open_page("case_files", **settings, **{first: typed})
        assert app.error or "With the fix off" in page_text(app)


def test_edited_numbers_change_the_result():
    assert "comes out as 128, where it should be 5000" in text_of(case="Stuck at 256", sum_term=0.5)
    assert "comes out as 1024, as it should be" in text_of(case="Times one", tf32_a=1024)


def test_junk_in_the_address_opens_the_first_case():
    assert "Case 1 of 12" in text_of(case="<i>?", tpu_guess="nan", tpu_fix="-1e99")


def test_explain_names_each_example():
    app = open_page("case_files")
    assert "TPU default (1 × BF16) reproduces every digit" in page_text(app)
    for example, verdict in [
        ("An A100's result", "TF32, ties away reproduces every digit"),
        ("1,024 ones", "BF16 running sum reproduces every digit"),
        ("Too few digits", "These digits cannot decide. They fit FP32 accuracy and three BF16"),
        (
            "Not rounding at all",
            "looks like a bug. No mode fits, and it seems that B is transposed",
        ),
    ]:
        presets(app, "explain")[example].click()
        assert verdict in page_text(rerun(app))


def test_explain_admits_when_it_cannot_tell():
    assert "cannot decide" in text_of(mine_result="0.17 0.10\n0.21 0.11")
    assert "also what you get if term 2 of 2 is missing" in text_of(
        mine_a="1 1", mine_b="256 1", mine_result=256
    )
    assert "Every mode gives this result" in text_of(mine_a=2, mine_b=3, mine_result=6)


def test_a_near_miss_is_not_called_a_bug():
    # 1.2345 with 12 mantissa bits, which no simulated chip has.
    text = text_of(mine_a="[[1.2345]]", mine_b="[[1.0]]", mine_result="[[1.234619140625]]")
    assert "A near miss." in text
    assert "look for a bug" not in text
    assert "look for a bug" in text_of(mine_a=2, mine_b=3, mine_result=7)


def test_too_much_text_is_refused_and_kept():
    app = open_page("case_files")
    app.text_area(key="mine_a").set_value("1 " * 200_001)
    assert "over 400,000 characters" in rerun(app).error[0].value
    assert len(app.text_area(key="mine_a").value) == 400_002


@pytest.mark.parametrize("typed", ["nan", "1e400", "1e-400", "-0", "1/3", "0e999"])
def test_explain_takes_any_number(typed):
    assert "the CSV ranks them all" in text_of(mine_a=typed, mine_b=typed, mine_result=typed)


def test_explain_keeps_the_text_when_shapes_disagree():
    app = open_page("case_files", mine_result="1 2 3")
    assert "the result is 1 × 3" in app.error[0].value
    assert app.text_area(key="mine_result").value == "1 2 3"
