"""The worksheet as a student sees it. What they type is in the URL, so a reload keeps it."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import streamlit as st

from course import marking
from course.answer_file import AnswerFile
from course.catalog import PAGES, Link
from course.question import Question
from course.questions import QUESTION_NAMES
from course.worksheet import MAX_ANSWER_LENGTH, Worksheet, read_answer, student_id
from ui import controls, shell, uploads
from ui.classroom import printable, sharing
from ui.classroom.downloads import download
from ui.markup import rich, tag, verbatim
from ui.number_text import counted
from ui.scratch import ScratchFile

_OWNER, _SET_ASIDE = "_sheet_owner", "_sheets_set_aside"
_MOST_SET_ASIDE = 20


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
        on_change=_typed_id,
        args=[sheet],
        width=320,
    )
    with st.expander("Go on from a saved answer file"):
        uploads.box("Your answer file", "saved_answers", partial(_load, sheet), max_upload_size=1)
    if not student:
        return
    st.session_state[_OWNER] = sheet.class_code, student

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
        download("Copy to print", "worksheet.html", lambda: printable.worksheets(sheet, [student]))


def _ask(number: int, name: str, question: Question) -> None:
    st.html(tag("p", tag("b", f"{number}. "), rich(question.prompt), class_="pl-prose cr-ask"))
    controls.text(
        f"{printable.how_to_answer(question)} (question {number})",
        _key(name),
        "",
        partial(_check, question),
        max_chars=MAX_ANSWER_LENGTH,
        autocomplete="off",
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


def _typed_id(sheet: Worksheet) -> None:
    with suppress(ValueError):  # the box says what is wrong with it
        _hand_to(sheet, student_id(st.session_state["student"]))


def _hand_to(sheet: Worksheet, student: str) -> None:
    """Another ID has other numbers. The last one's answers wait, in case that was a slip."""
    state, newcomer = st.session_state, (sheet.class_code, student)
    owner = state.get(_OWNER, newcomer)
    if owner != newcomer:
        set_aside = state.setdefault(_SET_ASIDE, {})
        set_aside[owner] = {name: controls.value(_key(name)) for name in sheet.names}
        theirs = set_aside.pop(newcomer, {})
        controls.change({_key(name): theirs.get(name) or "" for name in sheet.names})
        if len(set_aside) > _MOST_SET_ASIDE:
            del set_aside[next(iter(set_aside))]
    state[_OWNER] = newcomer


def _load(sheet: Worksheet, upload: ScratchFile) -> None:
    try:
        file = marking.open_for(sheet, upload.path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{error} It was not loaded.") from None
    _hand_to(sheet, file.student)
    # A blank in the file does not wipe out the same student's newer work.
    answers = {_key(name): typed for name in sheet.names if (typed := file.answers.get(name))}
    controls.change({"student": file.student, **answers})
    if difference := marking.differences(sheet, file):
        raise ValueError(f"Loaded. {difference}")


def _key(name: str) -> str:
    return f"my_{name}"
