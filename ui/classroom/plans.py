"""A lecture or a lab as timed steps, on screen and to print, and a teacher's own."""

from functools import partial

import streamlit as st

from course.catalog import PAGES
from course.plan import Plan
from course.plan_file import read_plan
from course.questions import QUESTION_NAMES, make_question
from course.worksheet import Worksheet
from ui import controls, markup, navigation, shell, uploads
from ui.classroom import notes, printable, sharing
from ui.classroom.downloads import download
from ui.classroom.worksheet_instructor import ask_for_class_code, settings_of
from ui.markup import Html, quoted, rich, tag
from ui.scratch import ScratchFile

_LOADED = "_own_plan"  # its file's name, and the plan
_EXAMPLE = """\
Version: 1
Title: Week 3: numbers

Step: Ties
Minutes: 10
Poll: tie
Say: Exactly halfway, the even neighbour wins.
Ask: Why not always round up?
Listen for: The errors would add up.
Link: A tie | rounding?number=257"""


def show_plan(plan: Plan) -> None:
    root = navigation.root()  # a download is made in a thread that does not know it
    if shell.presenting():
        st.html(notes.steps(plan.for_students(), root))
        return
    before = f"**Before you start.** {plan.before}" if plan.before else ""
    shell.prose(*filter(None, [plan.summary, before]))
    sheet = None if plan.projected else ask_for_class_code()
    if sheet:
        plan = plan.with_settings("classroom", settings_of(sheet))
    with st.container(horizontal=True):
        download("Your notes, to print", "notes.html", partial(notes.printed_notes, plan, root))
        if sheet:
            body = (
                tag("h1", plan.title),
                _worksheet_link(sheet),
                notes.steps(plan.for_students(), root),
            )
            handout = partial(printable.document, plan.title, *body)
            download("Students' handout, without answers", "handout.html", handout)
        download("This plan, to edit", "plan.txt", lambda: plan.text)
    st.html(notes.steps(plan, root))


def own_plan() -> Plan | None:
    loaded: tuple[str, Plan] | None = st.session_state.get(_LOADED)
    return loaded and loaded[1]


def your_plan() -> None:
    if not shell.presenting():
        shell.prose(
            "A plan is a plain text file. Download one of ours from its tab, edit it, and load it "
            "here. Only you see it, and it stays until you reload the page."
        )
        uploads.box("Your plan", "plan_file", _load, max_upload_size=1)
        with st.expander("How to write one", key="plan_help"):
            _help()
    if plan := own_plan():
        shell.prose(
            f"**{markup.verbatim(plan.title)}**, from {quoted(st.session_state[_LOADED][0])}."
        )
        faults = st.container()
        show_plan(plan)
        if not shell.presenting():
            with faults, st.spinner("Trying its links"):
                for fault in notes.faulty_links(plan):
                    controls.problem(fault)


def _load(file: ScratchFile) -> None:
    st.session_state[_LOADED] = file.name, read_plan(file.path.read_bytes())


def _help() -> None:
    st.code(_EXAMPLE, None)
    shell.prose(
        "For a link, set a lesson up as you want it, and paste its address after the bar. A long "
        "text goes on in lines that start with a space. Add `Kind: lab` at the top for a lab with "
        "a handout. `Poll` takes a question of your own, with a star on the right option if it has "
        "one, as in `Poll: Which has more range? | FP16 | *BF16`. Or it takes one of these names:"
    )
    rows = [
        (name, PAGES[lesson].title, rich(make_question(name, 0).prompt, tooltips=False))
        for lesson, names in QUESTION_NAMES.items()
        for name in names
    ]
    st.html(markup.table(("Name", "Lesson", "For example"), rows))


def _worksheet_link(sheet: Worksheet) -> Html:
    qr_code = sharing.qr_code(sheet.link, "QR code of the worksheet's link")
    link = sharing.new_tab(sheet.link, f"Your worksheet, for class {sheet.class_code}")
    return tag("p", qr_code, link, class_="cr-links")
