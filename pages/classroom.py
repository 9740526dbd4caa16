"""For instructors: plans, worksheets and polls. The links that they hand out open here too."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from course.catalog import Link
from course.plans import LAB, LECTURE, QUANTISATION
from course.worksheet import make_worksheet
from ui import controls, navigation, shell
from ui.classroom import poll_remote, poll_screens
from ui.classroom.plans import own_plan, show_plan, your_plan
from ui.classroom.poll_setup import live_poll
from ui.classroom.worksheet_instructor import worksheets
from ui.classroom.worksheet_student import worksheet


def student_worksheet(code: str) -> None:
    worksheet(make_worksheet(code, st.query_params.get("lessons", "").split(",")))


def polls() -> None:
    plans = {"Lecture plan": LECTURE, "Second lecture": QUANTISATION, "Your plan": own_plan()}
    live_poll({label: plan.polls for label, plan in plans.items() if plan and plan.polls})


# The parameter in a handed-out link, and the title and the screen that it leads to.
SCREENS: dict[str, tuple[str, Callable[[str], None]]] = {
    "room": ("Live poll", poll_screens.phone),
    "screen": ("Live poll", poll_screens.projector),
    "remote": ("Private remote", poll_remote.remote),
    "sheet": ("Worksheet", student_worksheet),
}
TABS: dict[str, Callable[[], None]] = {
    "Lecture": partial(show_plan, LECTURE),
    "Second lecture": partial(show_plan, QUANTISATION),
    "Lab": partial(show_plan, LAB),
    "Your plan": your_plan,
    "Worksheets": worksheets,
    "Live poll": polls,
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
    shell.open_page(
        "classroom", "All that two lectures and a lab need, and nobody needs an account."
    )
    controls.tabs("classroom_tab", TABS)


if parameter := next((name for name in SCREENS if name in st.query_params), None):
    handed_out(parameter)
else:
    for_instructors()
