"""A lecture or a lab as timed steps, on screen and to print."""

import streamlit as st

from course.plan import Plan, Step
from course.worksheet import Worksheet
from ui import shell
from ui.classroom import printable, sharing
from ui.classroom.downloads import download
from ui.classroom.worksheet_instructor import ask_for_class_code, settings_of
from ui.markup import Html, rich, tag


def show_plan(plan: Plan) -> None:
    if shell.presenting():
        st.html(_steps(plan.for_students()))
        return
    shell.prose(plan.summary, f"**Before you start.** {plan.before}")
    sheet = None if plan.projected else ask_for_class_code()
    if sheet:
        plan = plan.with_settings("classroom", settings_of(sheet))
    # Built here, because a download is made in a thread that does not know the app's address.
    steps = _steps(plan)
    with st.container(horizontal=True):
        _offer("Your notes, to print", "notes.html", plan, tag("p", rich(plan.before)), steps)
        if sheet:
            handout = _worksheet_link(sheet), _steps(plan.for_students())
            _offer("Students' handout, without answers", "handout.html", plan, *handout)
    st.html(steps)


def _worksheet_link(sheet: Worksheet) -> Html:
    qr_code = sharing.qr_code(sheet.link, "QR code of the worksheet's link")
    link = sharing.new_tab(sheet.link, f"Your worksheet, for class {sheet.class_code}")
    return tag("p", qr_code, link, class_="cr-links")


def _offer(label: str, file_name: str, plan: Plan, *body: Html) -> None:
    heading = tag("h1", plan.title)
    download(label, file_name, lambda: printable.document(plan.title, heading, *body))


def _steps(plan: Plan) -> Html:
    return tag("ol", *(_step(plan, *timed) for timed in plan.timed()), class_="cr-steps")


def _step(plan: Plan, start: int, step: Step) -> Html:
    when = tag("b", f"{start // 60}:{start % 60:02}"), tag("small", f"{step.minutes} min")
    notes = [tag("p", tag("b", f"{cue}. "), rich(words)) for cue, words in plan.notes(step)]
    links = (sharing.new_tab(link, label) for label, link in plan.links(step).items())
    body = tag("div", tag("h2", step.title), *notes, tag("p", *links, class_="cr-links"))
    return tag("li", tag("div", *when, class_="cr-when"), body)
