"""What must hold on every lesson. A new page is covered as soon as it is in the catalog."""

import json
import re

import plotly.graph_objects as go
import pytest

from course.catalog import LESSONS
from tests.helpers import (
    ROOT,
    bound_controls,
    check_prints,
    lit_preset,
    open_page,
    page_text,
    presets,
    rerun,
    tab_bars,
)

NAMES = [page.name for page in LESSONS]
AWKWARD_TEXT = ["", "nan", "-inf", "-0", "1e400", "1e-400", "3e38", "65,504", "9**9**9", "<b>*x*"]

MANUAL = (ROOT / "docs" / "api.md").read_text("utf-8")

every_lesson = pytest.mark.parametrize("name", NAMES)


def sections(name):
    """The lesson with each of its deeper tabs open in turn, and the keys of the new controls."""
    [(key, labels)], seen = tab_bars(open_page(name)).items(), set()
    for label in labels:
        app = open_page(name, **{key: label})
        keys = {control.key for control in controls_of(app)}
        yield app, keys - seen, {key: label}
        seen |= keys


def controls_of(app):
    return [control for control in bound_controls(app) if control.key != "present"]


def extremes(control):
    if control.type in ("slider", "number_input"):
        return [type(control.value)(end) for end in (control.min, control.max)]
    if control.type == "select_slider":
        return [control.options[0], control.options[-1]]
    if control.type in ("text_input", "text_area"):
        return AWKWARD_TEXT
    if control.type == "toggle":
        return [not control.value]
    return (
        [[], control.options[:4] if control.type == "multiselect" else control.options]
        if isinstance(control.value, list)
        else control.options
    )


def undocumented(code):
    """Students copy snippets, so they may use only what the manual promises to keep."""
    names = re.findall(r"\bnm\.(\w+)", code)
    imports = re.findall(r"(?m)^(?:from|import) (?:numerics\.|ui|course).*", code)
    return [name for name in names if not re.search(rf"(nm\.|`){name}\b", MANUAL)] + [
        line for line in imports if line not in MANUAL
    ]


def check_snippet(app):
    for code in app.code:
        if code.language == "python":  # a library's own switch is marked "py", and is not run
            assert undocumented(code.value) == []
            check_prints(code.value)


@every_lesson
def test_has_a_picture_a_sentence_presets_and_a_snippet(name):
    app = open_page(name)
    assert not app.error
    assert re.search("Simulated|Measured|Recorded", page_text(app))
    assert any('class="pl-finding"' in element.proto.body for element in app.get("html"))
    assert 3 <= len(presets(app, name)) <= 5
    assert any(code.language == "python" and "print(" in code.value for code in app.code)
    check_snippet(app)


@every_lesson
def test_each_preset_applies_and_its_snippet_agrees(name):
    app = open_page(name)
    for label in reversed(presets(app, name)):
        presets(app, name)[label].click()
        assert lit_preset(rerun(app), name) == label
        assert not app.error
        check_snippet(app)


@every_lesson
def test_a_preset_goes_out_when_any_main_control_leaves_it(name):
    beside_the_point = {"reveal", "guess", "grad_seed", "train_seed", "matmul_seed"}
    beside_the_point |= {"cell", "c_format", "transposed", "with_bias"}  # any cell shows the point
    start = open_page(name)
    if not lit_preset(start, name):
        next(iter(presets(start, name).values())).click()
    lit, query = lit_preset(rerun(start), name), dict(start.query_params)
    for key in {one.key for one in controls_of(open_page(name, present=True))} - beside_the_point:
        control = (app := open_page(name, **query)).get_by_key(key)
        control.set_value(next(one for one in extremes(control)[::-1] if one != control.value))
        assert lit_preset(rerun(app), name) != lit, key


@every_lesson
def test_charts_are_valid_and_described(name):
    for app, _, _ in sections(name):
        assert not app.error
        for chart in app.get("plotly_chart"):
            go.Figure(json.loads(chart.proto.spec))
            assert chart.proto.alt


@every_lesson
def test_no_control_value_breaks_the_page_or_its_snippet(name):
    for app, new_keys, tab in sections(name):
        for key in sorted(new_keys):
            app = open_page(name, **tab)
            for value in extremes(app.get_by_key(key)):
                app.get_by_key(key).set_value(value)
                app.session_state[next(iter(tab))] = next(iter(tab.values()))
                check_snippet(rerun(app))


@every_lesson
@pytest.mark.parametrize("junk", ["nan", "-1e99", "<i>?"])
def test_no_edited_url_breaks_the_page(name, junk):
    for _, new_keys, tab in sections(name):
        assert open_page(name, **tab, **dict.fromkeys(new_keys, junk)).title


@every_lesson
def test_presenter_view_keeps_the_picture_and_drops_the_rest(name):
    app = open_page(name, present="true")
    assert controls_of(app)
    assert "Takeaways" not in [header.value for header in app.header]
    assert not app.tabs
