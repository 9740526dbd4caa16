"""The screens that a class sees: a student's phone, and the projector."""

import secrets
from pathlib import Path

import streamlit as st

from course.catalog import Link
from course.plan import presented
from course.poll import RoomView
from course.poll_question import PollQuestion
from ui import controls, navigation
from ui.classroom import sharing
from ui.classroom.poll_parts import (
    attempt,
    needing_the_store,
    refusal,
    show_question,
    show_results,
)
from ui.classroom.poll_rooms import rerun_after, rooms
from ui.markup import markdown_text, rich, tag

_VOTER_SCRIPT = Path(__file__).with_name("voter.js").read_text("utf-8")


@needing_the_store()
def phone(code: str) -> None:
    voter = _voter()
    stage = rooms().stage(code)
    show_question(stage)
    if voter:
        _ballot(stage, voter)
    rerun_after(stage)


@needing_the_store()
def projector(code: str) -> None:
    stage = rooms().stage(code)
    join = Link("classroom", {"room": stage.code})
    with st.container(key="poll_projector"):
        left, right = st.columns([5, 2], gap="medium")
    with left:
        show_question(stage)
        show_results(stage)
        if stage.revealed:
            _answer(stage.question, projected=True)
    with right:
        qr_code = sharing.qr_code(join, f"QR code of the link to room {stage.code}")
        st.html(tag("div", qr_code, tag("p", sharing.address(join)), class_="cr-join"))
        sharing.warn_if_out_of_reach()


@st.fragment
def _ballot(stage: RoomView, voter: str) -> None:
    with needing_the_store():
        question, mine = stage.question, rooms().vote_of(stage, voter)
        if rooms().showing(stage.code) != stage:
            st.rerun()
        if (refused := refusal()) and mine is None:
            controls.problem(refused)
        if stage.revealed and mine is None:
            _answer(question, "You did not vote. ")
        elif stage.revealed and mine is not None:
            _answer(question, "You said ", question.options[mine], ". ", _reply(question, mine))
        elif mine is not None:
            coming = "" if question.right is None else " The answer will appear here."
            _say("Your vote for ", tag("b", question.options[mine]), f" is in.{coming}")
        else:
            _options(stage, voter)


def _options(stage: RoomView, voter: str) -> None:
    with st.container(key="poll_options", gap="xsmall"):
        for place, option in enumerate(stage.question.options):
            st.button(
                markdown_text(option),
                key=f"vote_{stage.turn}_{place}",
                width="stretch",
                wrap=True,
                on_click=attempt,
                args=[rooms().vote, stage, voter, place],
            )
    st.caption("You have one vote, and it is anonymous.")


def _reply(question: PollQuestion, chosen: int) -> str:
    if question.replies:
        return rich(f"{question.replies[chosen]} ")
    return "Right. " if chosen == question.right else ""


def _answer(question: PollQuestion, *first: str, projected: bool = False) -> None:
    if question.right is None:
        _say(*first, "Voting has closed.")
    else:
        right = tag("b", question.options[question.right])
        _say(*first, "The answer is ", right, ". ", rich(question.why))
    if question.link:
        link = presented(question.link) if projected else question.link
        navigation.link(link, "See it in the lesson", "visibility")


def _say(*words: str) -> None:
    st.html(tag("p", *words, class_="pl-finding cr-said", role="status"))


def _voter() -> str:
    """This browser's random token, once it has sent it. It is tied to nothing else about them."""
    offered = st.session_state.setdefault("_token", secrets.token_hex(8))
    known = str(st.session_state.get("voter", {}).get("token") or "")[:16]
    mount = st.components.v2.component("voter", js=_VOTER_SCRIPT)
    with st.container(key="poll_voter"):
        mount(key="voter", data=[offered, known], on_token_change=lambda: None)
    return known
