"""Questions inside a lesson: a prediction before it, and a self-check after."""

import itertools

import streamlit as st

from course.question import Question
from course.questions import QUESTION_NAMES, make_question, other_numbers
from ui import navigation
from ui.markup import Html, rich, tag
from ui.scene import finding


@st.fragment
def predict_first(lesson: str) -> None:
    box = st.expander(
        "Predict first: one question before you look",
        key=f"predict_{lesson}",
        icon=":material/psychology_alt:",
        on_change="rerun",
    )
    if box.open:
        with box:
            _ask(QUESTION_NAMES[lesson][0])


def self_check(lesson: str) -> None:
    st.header("Check yourself", anchor=False)
    for name in QUESTION_NAMES[lesson][1:]:
        with st.container(border=True):
            st.fragment(_ask)(name)


def explain(question: Question, reply: str = "") -> None:
    """The answer, why, and a link to the state that shows it."""
    st.html(answer(question, reply))
    navigation.link(question.link, "See it in the lesson", "visibility")


def answer(question: Question, reply: str) -> Html:
    return finding(f"{reply} The answer is **{question.label(question.answer)}**. {question.why}")


def reply_to(question: Question, given: float) -> str:
    return ("" if question.is_right(given) else "**Not quite.** ") + question.reply_to(given)


def _ask(name: str) -> None:
    state, slot = st.session_state, f"_question_{name}"
    seed, given = state.get(slot, (0, None))
    question = make_question(name, seed)
    values = {question.label(option.value): option.value for option in question.options}
    key = f"answer_{name}_{seed}"

    st.html(tag("p", rich(question.prompt), class_="pl-prose"))
    st.pills(
        "Your answer",
        list(values),
        default=given,
        key=key,
        on_change=lambda: state.update({slot: (seed, state[key])}),
        disabled=given is not None,
        label_visibility="collapsed",
        wrap=True,
    )
    if given is not None:
        explain(question, reply_to(question, values[given]))
        again = {slot: (other_numbers(name, itertools.count(seed + 1), question)[0], None)}
        st.button(
            "Ask me with other numbers", key=f"again_{name}", on_click=state.update, args=[again]
        )
