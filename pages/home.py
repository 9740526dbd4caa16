"""Who the course is for, one live example, and the map of the lessons."""

from itertools import groupby

import streamlit as st

from course.catalog import ABOUT_PART, CORE, LESSONS, PAGES, Link, Page
from numerics.training.runs import STEPS, STEPS_PER_FRAME
from ui import controls, navigation, shell, stage
from ui.lessons.home import cards, scene
from ui.markup import tag

MINUTES_A_LESSON = 20
CORE_LESSONS = sum(page.part == CORE for page in LESSONS)


@st.fragment
def example() -> None:
    step = controls.slider(
        "Steps of practice: drag to watch the learning",
        "home_step",
        0,
        STEPS,
        STEPS,
        STEPS_PER_FRAME,
    )
    with shell.main_picture():
        stage.show("learning", scene.learning, {"home_step": "step"}, step=step)


def card(page: Page) -> None:
    with st.container(key=f"card_{page.name}", gap=None):
        if picture := cards.picture(page.name, st.context.theme.type or "light"):
            st.html(tag("img", src=picture, alt=""))
        navigation.link(Link(page.name, {}), f"**{page.title}** {page.question}", page.icon)


shell.dress("home")
st.title("Precision Lab", anchor=False)
shell.prose(
    "**The chips that run AI get their speed by throwing bits away.** Find out which ones, what it "
    "costs, and how to get them back."
)
if not shell.presenting():
    st.html(
        tag(
            "p",
            "For students and engineers. You need a little Python, whole numbers in binary, and a "
            f"browser. The core path is {CORE_LESSONS} lessons of about {MINUTES_A_LESSON} "
            "minutes.",
        )
    )
    with st.container(key="start_here"):
        navigation.link(Link(LESSONS[0].name, {}), "**Start here**", "play_arrow")
example()
stage.send_frames()
if not shell.presenting():
    for place, (part, pages) in enumerate(groupby(PAGES.values(), lambda page: page.part)):
        st.header(part, anchor=False)
        if part in ABOUT_PART:
            st.html(tag("p", ABOUT_PART[part]))
        with st.container(horizontal=True, key=f"map_{place}"):
            for page in pages:
                card(page)
