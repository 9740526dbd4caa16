"""What we use of Streamlit's insides is kept in a few files, and each hook must still be there."""

import re

from tests.helpers import ROOT, source_files

SHEET = ROOT / "assets" / "styles" / "streamlit.css"
SCRIPT = ROOT / "assets" / "streamlit.js"  # the tests on a slow network rely on all its hooks
MODULE = ROOT / "ui" / "streamlit_internals.py"
HOOK = r"""\.st[A-Z]\w+|\[data-(?:testid|stale|tag)[^\]]*\]|\.js-plotly-plot|\[role="tablist"\]"""
WRAPPER = r"""div:has\(> [.\[][^)]*st-key[^)]*\)"""
TOUR = (
    "",
    "loss_scaling?scaling_tab=Every+scale&present=true",
    "loss_scaling",
    "tensor_cores?core_tab=Order",
    "timing",
    "mx_blocks?block=oops",
    "mx_matmul",
    "integers",
    "tiled_layouts",
    "training_lab",
    "case_files",
    "classroom?classroom_tab=Live+poll",
)


def test_only_one_sheet_one_script_and_one_module_know_streamlit_s_insides():
    private = rf"{HOOK}|{WRAPPER}|(from|import) streamlit\.(?!testing)|\bst\._"
    files = [path for kind in ("*.py", "*.css", "*.js") for path in source_files(kind)]
    assert {path for path in files if re.search(private, path.read_text("utf-8"))} == {
        SHEET,
        SCRIPT,
        MODULE,
    }


def test_every_hook_in_the_sheet_matches_something(visit):
    text = SHEET.read_text("utf-8")
    missing = {*re.findall(HOOK, text), *re.findall(WRAPPER, text)}
    missing |= {f".stCode .token.{kind}" for kind in ("keyword", "string", "number", "comment")}
    missing.remove('[data-stale="true"]')  # true only during a rerun
    missing.add('[data-stale="false"]')
    missing.remove('[data-testid="stFileChip"]')  # the test of a refused upload covers it

    def tick_off(page):
        found = page.evaluate("all => all.filter(one => document.querySelector(one))", [*missing])
        missing.difference_update(found)

    for path in TOUR:
        tick_off(page := visit(path))
    page.get_by_role("button", name="Open a room").click()
    projector = page.get_by_role("link", name="Open the projector screen").get_attribute("href")
    tick_off(page)
    tick_off(visit(projector.replace("screen=", "room=")))
    assert missing == set()
