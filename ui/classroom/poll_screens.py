"""A poll's three screens: a student's phone, the projector, and the instructor's private remote."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import streamlit as st

from course.catalog import Link
from course.plan import presented
from course.poll import ROOMS, RoomView
from course.worksheet import topic
from ui import controls, figures, quiz, shell
from ui.classroom import sharing
from ui.classroom.poll_pictures import histogram
from ui.markup import rich, tag
from ui.number_text import counted, percent

_PHONE_SECONDS = 4
_PROJECTOR_SECONDS = 1
_VOTER_SCRIPT = Path(__file__).with_name("voter.js").read_text("utf-8")


def projector_link(stage: RoomView) -> Link:
    return presented(Link("classroom", {"screen": stage.code}))


def phone(code: str) -> None:
    stage = ROOMS.stage(code)
    voter = _voter()
    _question(stage)
    if voter:
        _ballot(stage, voter)
    _wait(stage)


def projector(code: str) -> None:
    stage = ROOMS.stage(code)
    join = Link("classroom", {"room": stage.code})
    with st.container(key="poll_projector"):
        left, right = st.columns([5, 2], gap="medium")
    with left:
        _question(stage)
        _results(stage)
        if stage.revealed:
            quiz.explain(replace(stage.question, link=presented(stage.question.link)))
    with right:
        qr_code = sharing.qr_code(join, f"QR code of the link to room {stage.code}")
        st.html(tag("div", qr_code, tag("p", sharing.address(join)), class_="cr-join"))
        sharing.warn_if_out_of_reach()


def remote(secret: str) -> None:
    stage = ROOMS.controlled_by(secret)
    st.html(tag("p", "Keep this tab and its address off the projector.", class_="cr-warning"))
    _question(stage)
    with st.container(horizontal=True):
        st.button(
            "Reveal the answer",
            key=f"reveal_{stage.turn}",
            type="secondary" if stage.revealed else "primary",
            disabled=stage.revealed,
            on_click=_attempt,
            args=[ROOMS.reveal, secret],
        )
        st.button(
            "That was the last" if stage.is_last else "Next question",
            key=f"next_{stage.turn}",
            type="primary" if stage.revealed and not stage.is_last else "secondary",
            disabled=stage.is_last,
            on_click=_attempt,
            args=[ROOMS.ask, secret, stage.position + 1],
        )
    _results(stage)
    if stage.revealed:
        _talking_points(stage)
    st.html(sharing.new_tab(projector_link(stage), "Open the projector screen"))
    with st.expander("Ask another question, or close the room"):
        position = st.selectbox(
            "Question",
            range(len(stage.names)),
            stage.position,
            lambda at: f"{at + 1}. {topic(stage.names[at])}",
        )
        with st.container(horizontal=True):
            st.button(
                "Ask it, with new numbers", on_click=_attempt, args=[ROOMS.ask, secret, position]
            )
            if st.button("Close the room"):
                _confirm_closing(secret)


@st.dialog("Close the room?")
def _confirm_closing(secret: str) -> None:
    shell.prose("Its code stops working on every phone, and it cannot be opened again.")
    with st.container(horizontal=True):
        if st.button("Keep it open", type="primary"):
            st.rerun()
        if st.button("Yes, close it"):
            _attempt(ROOMS.close, secret)
            st.rerun()


def _question(stage: RoomView) -> None:
    place = f"Room {stage.code} · question {stage.position + 1} of {len(stage.names)}"
    st.html(tag("p", place) + tag("p", rich(stage.question.prompt), class_="cr-prompt"))


@st.fragment
def _ballot(stage: RoomView, voter: str) -> None:
    if not ROOMS.is_showing(stage):
        st.rerun()
    question, mine = stage.question, ROOMS.vote_of(stage, voter)
    if refusal := st.session_state.pop("_poll_refusal", ""):
        controls.problem(refusal)
    labels = [question.label(option.value) for option in question.options]
    if stage.revealed and mine is None:
        quiz.explain(question, "You did not vote.")
    elif stage.revealed and mine is not None:
        reply = question.reply_to(question.options[mine].value)
        quiz.explain(question, f"You said {labels[mine]}. {reply}")
    elif mine is not None:
        shell.finding(f"Your vote for **{labels[mine]}** is in. The answer will appear here.")
    else:
        with st.container(key="poll_options", gap="xsmall"):
            for option, label in enumerate(labels):
                st.button(
                    label,
                    key=f"vote_{stage.turn}_{option}",
                    width="stretch",
                    on_click=_attempt,
                    args=[ROOMS.vote, stage, voter, option],
                )
        st.caption("You have one vote, and it is anonymous.")


@st.fragment(run_every=_PHONE_SECONDS)
def _wait(stage: RoomView) -> None:
    """Draws nothing, so a waiting phone costs almost nothing."""
    if not ROOMS.is_showing(stage):
        st.rerun()


@st.fragment(run_every=_PROJECTOR_SECONDS)
def _results(stage: RoomView) -> None:
    if not ROOMS.is_showing(stage):
        st.rerun()
    question, counts = stage.question, ROOMS.counts(stage)
    votes = list(zip(question.options, counts, strict=True))
    origin = f"**Measured** in this room: {counted(sum(counts), 'vote')}"
    if stage.revealed and any(counts):
        right = sum(count for option, count in votes if not option.reply)
        origin += f", {percent(right / sum(counts), 0)} right"
    rows = [("guess", "votes"), *((question.label(option.value), count) for option, count in votes)]
    figures.drawing(histogram(stage, counts), "poll", "Votes for each guess", lambda: rows, origin)


def _talking_points(stage: RoomView) -> None:
    """Why the answer is right, and what to say to those who chose each of the others."""
    question = stage.question
    shell.prose(
        *(
            f"**{question.label(option.value)}**: {option.reply or f'Right. {question.why}'}"
            for option in question.options
        )
    )


def _attempt(action: Callable[..., None], *arguments: object) -> None:
    """The room may have moved on, filled up or ended since the button was drawn."""
    try:
        action(*arguments)
    except ValueError as error:
        st.session_state["_poll_refusal"] = str(error)


def _voter() -> str:
    """This browser's random token, once it has sent it. It is tied to nothing else about them."""
    offered = st.session_state.setdefault("_token", secrets.token_hex(8))
    known = str(st.session_state.get("voter", {}).get("token") or "")[:16]
    mount = st.components.v2.component("voter", js=_VOTER_SCRIPT)
    with st.container(key="poll_voter"):
        mount(key="voter", data=[offered, known], on_token_change=lambda: None)
    return known
