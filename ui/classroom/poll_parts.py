"""What a poll's screens have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from course.catalog import Link
from course.plan import presented
from course.poll import RoomView
from course.poll_store import StoreDown
from ui import controls, figures
from ui.classroom.poll_pictures import histogram
from ui.classroom.poll_rooms import rerun_after, rooms
from ui.markup import rich, tag
from ui.number_text import counted, percent

_RESULTS_SECONDS = 1
_REFUSAL = "_poll_refusal"


def projector_link(stage: RoomView) -> Link:
    return presented(Link("classroom", {"screen": stage.code}))


@contextmanager
def needing_the_store() -> Iterator[None]:
    try:
        yield
    except StoreDown as error:
        controls.problem(f"{error} This page will carry on by itself when it can.")
        rerun_after(None)


def attempt(action: Callable[..., object], *arguments: object) -> None:
    """The room may have moved on, filled up or ended since the button was drawn."""
    try:
        action(*arguments)
    except ValueError as error:
        st.session_state[_REFUSAL] = reason(error)


def reason(error: ValueError) -> str:
    """It may be read only once the store is back."""
    lost = "The polls' database did not take that. Try it again."
    return lost if isinstance(error, StoreDown) else str(error)


def refusal() -> str:
    """Why the last attempt failed, once."""
    return str(st.session_state.pop(_REFUSAL, ""))


def show_question(stage: RoomView) -> None:
    question = stage.question
    place = f"question {stage.position + 1} of {len(stage.questions)}"
    prompt = question.prompt if question.is_typed else rich(question.prompt)
    st.html(
        tag("p", f"Room {stage.code} · {'an extra question' if stage.is_extra else place}")
        + tag("p", prompt, class_="cr-prompt")
    )


@st.fragment(run_every=_RESULTS_SECONDS)
def show_results(stage: RoomView) -> None:
    try:
        counts = rooms().counts(stage)
        if rooms().showing(stage.code) != stage:
            st.rerun()
    except StoreDown as error:
        controls.problem(str(error))
        return
    question = stage.question
    origin = f"**Measured** in this room: {counted(sum(counts), 'vote')}"
    if stage.revealed and any(counts) and question.right is not None:
        origin += f", {percent(counts[question.right] / sum(counts), 0)} right"
    rows = [("guess", "votes"), *zip(question.options, counts, strict=True)]
    figures.drawing(histogram(stage, counts), "poll", "Votes for each guess", lambda: rows, origin)
