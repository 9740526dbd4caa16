"""The instructor's private remote."""

from functools import partial

import streamlit as st

from course.poll import Listed, RoomView
from course.poll_question import PollQuestion
from course.poll_results import result_rows
from course.worksheet import topic
from numerics.report.csv_text import csv_text
from ui import controls, shell
from ui.classroom import poll_typing, sharing
from ui.classroom.downloads import download
from ui.classroom.poll_parts import (
    attempt,
    needing_the_store,
    projector_link,
    refusal,
    show_question,
    show_results,
)
from ui.classroom.poll_rooms import rooms
from ui.markup import tag


@needing_the_store()
def remote(secret: str) -> None:
    stage = rooms().controlled_by(secret)
    st.html(tag("p", "Keep this tab and its address off the projector.", class_="cr-warning"))
    show_question(stage)
    # One container keeps what follows in its place, so that an open box stays open.
    with st.container():
        _buttons(stage, secret)
        if refused := refusal():
            controls.problem(refused)
        show_results(stage)
        if stage.revealed and stage.question.replies:
            _talking_points(stage.question)
    with st.container(horizontal=True, vertical_alignment="center"):
        _offer_results(stage, secret, "Download the results")
        st.html(sharing.new_tab(projector_link(stage), "Open the projector screen"))
    with st.expander("Ask a question of your own"):
        _own_question(secret)
    with st.expander("Go to another question, or close the room"):
        position = st.selectbox(
            "Question",
            range(len(stage.questions)),
            stage.position,
            lambda at: f"{at + 1}. {_title(stage.questions[at])}",
        )
        is_typed = isinstance(stage.questions[position], PollQuestion)
        with st.container(horizontal=True):
            st.button(
                "Ask it" if is_typed else "Ask it, with new numbers",
                key="ask_listed",
                on_click=attempt,
                args=[rooms().ask, secret, position],
            )
            if st.button("Close the room"):
                _confirm_closing(stage, secret)


def _buttons(stage: RoomView, secret: str) -> None:
    with st.container(horizontal=True):
        st.button(
            "Close the voting" if stage.question.right is None else "Reveal the answer",
            key=f"reveal_{stage.turn}",
            type="secondary" if stage.revealed else "primary",
            disabled=stage.revealed,
            on_click=attempt,
            args=[rooms().reveal, secret],
        )
        st.button(
            "That was the last" if stage.is_last else "Next question",
            key=f"next_{stage.turn}",
            type="primary" if stage.revealed and not stage.is_last else "secondary",
            disabled=stage.is_last,
            on_click=attempt,
            args=[rooms().ask, secret, stage.position + 1],
        )


def _own_question(secret: str) -> None:
    def ask(question: PollQuestion) -> None:
        if not rooms().ask(secret, question):
            raise ValueError("A question went up a moment ago. Press again to replace it.")

    def add(question: PollQuestion) -> None:
        rooms().add(secret, question)
        st.toast("It is now the last question in the list.")

    poll_typing.form({"Ask it now": ask, "Add it to the list": add})


def _offer_results(stage: RoomView, secret: str, label: str) -> None:
    results = partial(rooms().results, secret)
    download(label, f"poll-{stage.code}.csv", lambda: csv_text(result_rows(results())))


@st.dialog("Close the room?")
def _confirm_closing(stage: RoomView, secret: str) -> None:
    shell.prose("Its code stops working on every phone, and its results are deleted.")
    with st.container(horizontal=True):
        if st.button("Keep it open", type="primary"):
            st.rerun()
        _offer_results(stage, secret, "Save the results first")
        if st.button("Yes, close it"):
            attempt(rooms().close, secret)
            st.rerun()


def _title(listed: Listed) -> str:
    return topic(listed) if isinstance(listed, str) else f"Yours: {listed.prompt[:60]}"


def _talking_points(question: PollQuestion) -> None:
    """Why the answer is right, and what to say to those who chose each of the others."""
    replies = enumerate(zip(question.options, question.replies, strict=True))
    shell.prose(
        *(
            f"**{option}**: {reply} {question.why if place == question.right else ''}"
            for place, (option, reply) in replies
        )
    )
