"""The boxes in which a teacher types a question."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from course.poll_question import MAX_OPTIONS, PollQuestion, from_typing
from ui import controls
from ui.classroom.poll_parts import reason

Use = Callable[[PollQuestion], None]

_SENT, _PROBLEM = "_typed_questions", "_typing_problem"


def form(buttons: Mapping[str, Use]) -> None:
    """A button's ValueError is shown, and leaves the text. The address never holds the answer."""
    # Each question gets new boxes, since a slow browser would send the old ones' text back.
    sent = st.session_state.get(_SENT, 0)
    keys = prompt, options, right = [
        f"own_{part}_{sent}" for part in ("prompt", "options", "right")
    ]
    box = partial(st.text_area, persist_state="session")  # through a failure of the store
    box("Your question", key=prompt, height=100, placeholder="Which format would you train in?")
    box("Options, one a line", key=options, placeholder="FP16\nBF16\nFP8")
    # By number, because the server hears of the options only once their box is left.
    st.pills(
        "Which option is right? Choose none for a matter of opinion",
        range(MAX_OPTIONS),
        format_func=lambda place: str(place + 1),
        key=right,
        persist_state="session",
        wrap=True,
    )
    with st.container(horizontal=True):
        for place, (label, use) in enumerate(buttons.items()):
            st.button(
                label,
                key=f"own_send_{sent}_{place}",
                type="secondary" if place else "primary",
                on_click=_send,
                args=[use, keys],
            )
    if problem := st.session_state.pop(_PROBLEM, ""):
        controls.problem(problem)


def _send(use: Use, keys: list[str]) -> None:
    state = st.session_state
    try:
        use(from_typing(*(state[key] for key in keys)))
    except ValueError as error:
        state[_PROBLEM] = reason(error)
    else:
        state[_SENT] = state.get(_SENT, 0) + 1
