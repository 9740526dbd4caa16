"""For instructors: plans, worksheets and polls. The links that they hand out open here too."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from course.catalog import Link
from course.plans import LAB, LECTURE
from course.worksheet import make_worksheet
from ui import controls, navigation, shell
from ui.classroom import poll_remote, poll_screens
from ui.classroom.plans import show_plan
from ui.classroom.poll_setup import live_poll
from ui.classroom.worksheet_instructor import worksheets
from ui.classroom.worksheet_student import worksheet


def student_worksheet(code: str) -> None:
    worksheet(make_worksheet(code, st.query_params.get("lessons", "").split(",")))


# The parameter in a handed-out link, and the title and the screen that it leads to.
SCREENS: dict[str, tuple[str, Callable[[str], None]]] = {
    "room": ("Live poll", poll_screens.phone),
    "screen": ("Live poll", poll_screens.projector),
    "remote": ("Private remote", poll_remote.remote),
    "sheet": ("Worksheet", student_worksheet),
}
TABS: dict[str, Callable[[], None]] = {
    "Lecture": partial(show_plan, LECTURE),
    "Lab": partial(show_plan, LAB),
    "Worksheets": worksheets,
    "Live poll": partial(live_poll, {"Lecture plan": LECTURE.polls}),
}


def handed_out(parameter: str) -> None:
    title, draw = SCREENS[parameter]
    shell.dress("classroom")
    st.title(title, anchor=False)
    try:
        draw(st.query_params[parameter])
    except ValueError as error:
        controls.problem(str(error))
        tab = "Worksheets" if parameter == "sheet" else "Live poll"
        navigation.link(Link("classroom", {"classroom_tab": tab}), f"Go to the classroom: {tab}")


def for_instructors() -> None:
    shell.open_page("classroom", "All that a lecture and a lab need, and nobody needs an account.")
    controls.tabs("classroom_tab", TABS)


if parameter := next((name for name in SCREENS if name in st.query_params), None):
    handed_out(parameter)
else:
    for_instructors()
