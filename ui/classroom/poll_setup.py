"""Opening a poll's room, or joining one by its code."""

from collections.abc import Mapping, Sequence

import streamlit as st

from course.catalog import Link
from course.poll import IDLE_HOURS, MAX_ROOMS, MAX_VOTES, Listed, NoRoom, RoomView
from course.questions import QUESTION_NAMES
from ui import controls, shell
from ui.classroom import poll_typing, sharing
from ui.classroom.poll_parts import needing_the_store, projector_link
from ui.classroom.poll_rooms import IN_MEMORY, rooms
from ui.classroom.worksheet_instructor import LESSONS_BY_TITLE
from ui.number_text import counted

_SECRET = "_poll_secret"
_BY_LESSON, _MY_OWN = "By lesson", "My own"


@needing_the_store()
def live_poll(plans: Mapping[str, Sequence[Listed]]) -> None:
    """`plans` holds the questions of each plan on offer, by its label."""
    restart = ", or when the app restarts" if IN_MEMORY else ""
    shell.prose(
        "Students scan a code and answer on their phones. Their guesses grow on the projector, "
        "and then you reveal the answer. In any room you can also type questions of your own, and "
        "download the results.",
        f"Votes are anonymous. A room ends {IDLE_HOURS} hours after you last use it{restart}. The "
        f"app holds {MAX_ROOMS} rooms, and takes {MAX_VOTES:,} votes on a question: one from each "
        "browser.",
    )
    sharing.warn_if_out_of_reach()
    secret = st.session_state.get(_SECRET, "")
    try:
        stage = rooms().controlled_by(secret)
    except NoRoom:
        _open_a_room(plans)
    else:
        _hand_over(stage, secret)

    st.header("Joining as a student?", anchor=False)
    if code := controls.text("Room code", "join_code", "", _room_code, width=200):
        st.query_params.from_dict({"room": code})
        st.rerun()


def _open_a_room(plans: Mapping[str, Sequence[Listed]]) -> None:
    st.header("Open a room", anchor=False)
    sources = {label: label for label in (*plans, _BY_LESSON, _MY_OWN)}
    source = controls.choice("Questions", "poll_from", sources, width=260)
    if source == _MY_OWN:
        shell.prose("Type the first one here, and any others on your remote.")
        poll_typing.form({"Open a room with this question": lambda question: _open([question])})
        return
    names = plans.get(source, [])
    if source == _BY_LESSON:
        lessons = controls.several("Lessons", "poll_lessons", LESSONS_BY_TITLE, ["Bit layouts"])
        names = [name for lesson in lessons for name in QUESTION_NAMES[lesson]]
    label = f"Open a room with {counted(len(names), 'question')}"
    if st.button(label, key="open_room", type="primary", icon=":material/how_to_vote:"):
        try:
            _open(names)
        except ValueError as error:
            controls.problem(str(error))
        else:
            st.rerun()


def _open(questions: Sequence[Listed]) -> None:
    st.session_state[_SECRET] = rooms().open(questions)


def _hand_over(stage: RoomView, secret: str) -> None:
    """This tab may be on the projector already, so it shows the secret only when asked to."""
    private = Link("classroom", {"remote": secret})
    st.header(f"Room {stage.code} is open", anchor=False)
    remote, projector = st.columns(2, border=True)
    with remote:
        st.subheader("1. Take your remote", anchor=False)
        shell.prose(
            "Only this private link can reveal or advance. Open it **now**, where the class cannot "
            "see, and keep it: it survives a reload, but this page does not."
        )
        st.link_button("Open my private remote", sharing.address(private), icon=":material/lock:")
        box = st.expander(
            "Use my phone (cover the projector first)", key="remote_qr", on_change="rerun"
        )
        if box.open:
            box.html(sharing.qr_code(private, "QR code of your private link"))
    with projector:
        st.subheader("2. Project the room", anchor=False)
        shell.prose(
            "It shows the question, the students' link and their guesses. "
            "It has no controls, so its address is safe to show."
        )
        st.link_button(
            "Open the projector screen",
            sharing.address(projector_link(stage)),
            type="primary",
            icon=":material/cast:",
        )
    st.button("Set up another room", on_click=st.session_state.pop, args=[_SECRET])


def _room_code(typed: str) -> str:
    return rooms().stage(typed).code if typed.strip() else ""
