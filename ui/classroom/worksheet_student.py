"""The worksheet as a student sees it. What they type is in the URL, so a reload keeps it."""

from collections import Counter
from datetime import UTC, datetime
from functools import partial

import streamlit as st

from course import marking
from course.answer_file import AnswerFile
from course.catalog import PAGES, Link
from course.question import Question
from course.questions import QUESTION_NAMES
from course.worksheet import MAX_ANSWER_LENGTH, Worksheet, read_answer, student_id
from ui import controls, shell
from ui.classroom import printable, sharing
from ui.markup import rich, tag, verbatim
from ui.number_text import counted


def worksheet(sheet: Worksheet) -> None:
    shell.prose(
        f"Class **{verbatim(sheet.class_code)}**. Your ID gives you your own numbers, so check it "
        f"before you start. {printable.PRACTICE}"
    )
    _work(sheet)


@st.fragment
def _work(sheet: Worksheet) -> None:
    student = controls.text(
        "Your student ID",
        "student",
        "",
        lambda typed: student_id(typed) if typed.strip() else None,
        placeholder="Type it and press Enter",
        width=320,
    )
    with st.expander("Go on from a saved answer file"):
        st.file_uploader(
            "Your answer file",
            key="saved_answers",
            max_upload_size=1,
            on_change=_load,
            args=[sheet],
        )
        if message := st.session_state.pop("_load_message", ""):
            controls.problem(message)
    if not student:
        return

    shell.prose("Type numbers in any usual way: `0.25`, `1/4`, `6e-8`, `2^-24`, `inf` or `NaN`.")
    questions = sheet.questions(student)
    numbers = {name: number for number, name in enumerate(questions, 1)}
    for lesson in sheet.lessons:
        title = PAGES[lesson].title
        st.header(title, anchor=False)
        st.html(sharing.new_tab(Link(lesson, {}), f"Open {title} in a new tab"))
        for name in QUESTION_NAMES[lesson]:
            _ask(numbers[name], name, questions[name])

    with st.container(horizontal=True):
        if st.button("Save my answers", key="save_answers", type="primary", icon=":material/save:"):
            _save(sheet, student)
        printable.download(
            "Copy to print", "worksheet.html", lambda: printable.worksheets(sheet, [student])
        )


def _ask(number: int, name: str, question: Question) -> None:
    st.html(tag("p", tag("b", f"{number}. "), rich(question.prompt), class_="pl-prose cr-ask"))
    controls.text(
        f"{printable.how_to_answer(question)} (question {number})",
        _key(name),
        "",
        partial(_check, question),
        max_chars=MAX_ANSWER_LENGTH,
        autocomplete="off",
        persist_state="page",
        width=320,
    )


def _check(question: Question, typed: str) -> None:
    if typed.strip():
        read_answer(typed, question)


# A download button beside the boxes would miss an answer that was typed just before the click.
@st.dialog("Save your answers")
def _save(sheet: Worksheet, student: str) -> None:
    questions = sheet.questions(student)
    answers = {name: st.session_state.get(_key(name), "") for name in questions}
    verdicts = Counter(marking.judge(answers[name], questions[name]) for name in questions)
    shell.prose(
        f"**{verbatim(student)}** has answered **{verdicts['right'] + verdicts['wrong']} of "
        f"{len(questions)}**. Hand this file to your instructor, or load it later to go on."
    )
    if unread := verdicts["unreadable"]:
        controls.problem(f"{counted(unread, 'answer')} cannot be read, and would earn no mark.")
    file = AnswerFile(sheet.class_code, student, datetime.now(UTC), answers)
    st.download_button(
        "Download the file", file.text(), file.file_name, type="primary", on_click="ignore"
    )


def _load(sheet: Worksheet) -> None:
    state = st.session_state
    if not (upload := state["saved_answers"]):
        return
    try:
        file = marking.open_for(sheet, upload.getvalue())
    except ValueError as error:
        state["_load_message"] = f"{upload.name} was not loaded. {error}"
        return
    state["student"] = file.student
    for name in sheet.names:
        if typed := file.answers.get(name):  # a blank in the file does not wipe out newer work
            state[_key(name)] = typed
    state["_load_message"] = marking.differences(sheet, file)


def _key(name: str) -> str:
    return f"my_{name}"
