import contextlib
import html
import io
import re
import time
from pathlib import Path

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from course.catalog import Link

ROOT = Path(__file__).parents[1]


def source_files(pattern):
    folders = "assets", "commands", "course", "exercises", "numerics", "pages", "ui"
    return sorted([*ROOT.glob(pattern), *(p for f in folders for p in (ROOT / f).rglob(pattern))])


def vectors(name):
    path = ROOT.parent / "shared" / "vectors" / name
    if not path.exists():
        pytest.skip(f"the outside test vectors ({name}) are not beside this checkout")
    return path


def floats_from_hex(patterns):
    return np.array([int(pattern, 16) for pattern in patterns], np.uint32).view(np.float32)


def assert_same(actual, expected):
    """Equal values, NaN in the same places, and zeros of the same sign."""
    with np.errstate(invalid="ignore"):
        actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    np.testing.assert_array_equal(actual, expected, strict=True)
    np.testing.assert_array_equal(
        np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0])
    )


def check_prints(code):
    """The code runs, and prints what the comments on its print lines say."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, {})
    promised = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert printed.getvalue().splitlines() == promised, code


def open_page(name, **query):
    app = AppTest.from_file(str(ROOT / "tests" / "entry.py"), default_timeout=60)
    query = Link(name, query).query
    if name != "home":
        app.query_params.update(query)  # the home page shares the presenter switch
        app.run().switch_page(str(ROOT / "pages" / f"{name}.py"))
    app.query_params.update(query)
    return rerun(app)


def rerun(app):
    app.run()
    assert not app.exception, app.exception[0].message + "".join(app.exception[0].stack_trace)
    return app


def bound_controls(app):
    """The controls whose values are in the URL."""
    kinds = "slider select_slider selectbox multiselect button_group radio toggle number_input"
    found = (one for kind in [*kinds.split(), "text_input", "text_area"] for one in app.get(kind))
    return [control for control in found if control.proto.query_param_key]


def tab_bars(app):
    """The labels of each row of tabs, by its key."""
    return {
        bar.proto.tab_container.id.rpartition("-")[2]: [tab.label for tab in bar.children.values()]
        for bar in app.get("tab_container")
    }


def presets(app, key):
    return {one.label: one for one in app.button if str(one.key).startswith(f"try_{key}_")}


def lit_preset(app, key):
    lit = (label for label, one in presets(app, key).items() if one.proto.type == "primary")
    return next(lit, None)


def page_text(app):
    """What a reader sees in the page's HTML, Markdown and messages."""
    bodies = [element.proto.body for element in app.main.get("html")]
    markup = re.sub(
        r"(?s)<(script|style)>.*?</\1>|</?(span|b|i|code)\b[^>]*>", "", " ".join(bodies)
    )
    written = [element.value for kind in (app.markdown, app.caption, app.error) for element in kind]
    return " ".join([*html.unescape(re.sub("<[^>]*>", " ", markup)).split(), *written])


def run_live(app, key):
    """Press a live panel's button and follow the job to its end."""
    app.button(key=f"run_{key}").click()
    deadline = time.monotonic() + 180
    while any(button.key == f"stop_{key}" for button in rerun(app).button):
        assert time.monotonic() < deadline, "the live job never ended"
        time.sleep(0.2)
    return app
