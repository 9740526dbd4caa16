"""Opening a poll's room, or joining one by its code."""

import streamlit as st

from course.catalog import Link
from course.plans import LECTURE
from course.poll import IDLE_HOURS, MAX_ROOMS, MAX_VOTES, ROOMS, RoomView
from course.questions import QUESTION_NAMES
from ui import controls, shell
from ui.classroom import sharing
from ui.classroom.poll_screens import projector_link
from ui.classroom.worksheet_instructor import LESSONS_BY_TITLE
from ui.number_text import counted

_SECRET = "_poll_secret"


def live_poll() -> None:
    shell.prose(
        "Students scan a code and answer on their phones. Their guesses grow on the projector, "
        "and then you reveal the answer.",
        f"Votes are anonymous and held only in memory. A room ends {IDLE_HOURS} hours after you "
        f"last use it, or when the app restarts. The app holds {MAX_ROOMS} rooms, and takes "
        f"{MAX_VOTES} votes on a question: one from each browser.",
    )
    sharing.warn_if_out_of_reach()
    secret = st.session_state.get(_SECRET, "")
    try:
        stage = ROOMS.controlled_by(secret)
    except ValueError:
        _open_a_room()
    else:
        _hand_over(stage, secret)

    st.header("Joining as a student?", anchor=False)
    if code := controls.text("Room code", "join_code", "", _room_code, width=200):
        st.query_params.from_dict({"room": code})
        st.rerun()


def _open_a_room() -> None:
    st.header("Open a room", anchor=False)
    names = LECTURE.polls
    if controls.choice("Questions", "poll_from", {"Lecture plan": False, "By lesson": True}):
        lessons = controls.several("Lessons", "poll_lessons", LESSONS_BY_TITLE, ["Bit layouts"])
        names = [name for lesson in lessons for name in QUESTION_NAMES[lesson]]
    label = f"Open a room with {counted(len(names), 'question')}"
    if st.button(label, key="open_room", type="primary", icon=":material/how_to_vote:"):
        try:
            st.session_state[_SECRET] = ROOMS.open(names)
        except ValueError as error:
            controls.problem(str(error))
        else:
            st.rerun()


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
    return ROOMS.stage(typed).code if typed.strip() else ""
