"""Setting a worksheet, printing it and marking it."""

from collections.abc import Sequence

import streamlit as st

from course import marking
from course.catalog import LESSONS
from course.plans import LAB_LESSONS
from course.worksheet import MAX_STUDENTS, Worksheet, make_worksheet, student_ids, topic
from numerics.report.csv_text import csv_text
from ui import controls, figures, shell
from ui.classroom import printable, sharing
from ui.markup import table, tag
from ui.number_text import counted, percent

LESSONS_BY_TITLE = {page.title: page.name for page in LESSONS}
_VERDICTS: tuple[marking.Verdict, ...] = ("right", "wrong", "unreadable", "blank")


@st.fragment
def worksheets() -> None:
    shell.prose(
        f"Each student's ID gives them their own numbers. **{printable.PRACTICE}** Nothing is "
        "stored here: to mark later, bookmark this page or enter the same code and lessons again."
    )
    st.header("1. Set it", anchor=False)
    default = [title for title, name in LESSONS_BY_TITLE.items() if name in LAB_LESSONS]
    titles = st.pills(
        "Lessons",
        list(LESSONS_BY_TITLE),
        selection_mode="multi",
        default=default,
        key="sheet_lessons",
        bind="query-params",
        persist_state="page",  # a look at the lab's tab must not change the worksheet
    )
    sheet = controls.text(
        "Class code: any name that you choose",
        "class_code",
        "PRACTICE",
        lambda code: make_worksheet(code, (LESSONS_BY_TITLE[title] for title in titles)),
        persist_state="page",
        width=320,
    )

    st.header("2. Hand it out", anchor=False)
    if sheet:
        shell.prose(f"Send students this link to its {counted(len(sheet.names), 'question')}.")
        st.code(sharing.address(sheet.link), language=None, wrap_lines=True)
        sharing.warn_if_out_of_reach()
        st.html(sharing.new_tab(sheet.link, "See it as a student"))
    roster = _roster()
    if sheet and roster:
        with st.container(horizontal=True):
            printable.download(
                "Worksheets to print",
                "worksheets.html",
                lambda: printable.worksheets(sheet, roster),
            )
            printable.download(
                "Answer key to print",
                "key.html",
                lambda: printable.worksheets(sheet, roster, key=True),
            )

    st.header("3. Mark it", anchor=False)
    uploads = st.file_uploader(
        f"Drop in all the answer files at once (up to {marking.MAX_FILES:,})",
        accept_multiple_files=True,
        key="answer_files",
        max_upload_size=1,
    )
    if sheet and uploads:
        _mark(sheet, [(upload.name, upload.getvalue()) for upload in uploads], roster)


def _roster() -> list[str]:
    # Unlike other controls this is not in the URL: a class list should not travel with a link.
    pasted = st.text_area(
        f"For paper copies, paste the students' IDs: one on each line, up to {MAX_STUDENTS}",
        key="roster",
        persist_state="page",
    )
    try:
        roster = student_ids(pasted)
    except ValueError as error:
        controls.problem(str(error))
        return []
    if roster:
        first = ", ".join(roster[:5]) + (", …" if roster[5:] else "")
        st.html(tag("p", f"{counted(len(roster), 'student')}: {first}", role="status"))
    return roster


def _mark(sheet: Worksheet, files: Sequence[tuple[str, bytes]], roster: Sequence[str]) -> None:
    try:
        with st.spinner("Marking"):
            marks = marking.mark_files(sheet, files)
    except ValueError as error:
        controls.problem(str(error))
        return
    students = sorted({*marks.students, *roster})
    absent = len(students) - len(marks.students)
    shell.finding(
        f"Marked **{counted(len(marks.students), 'student')}** from {counted(len(files), 'file')}."
        + (f" No file came from {absent} of those on your list." if absent else "")
    )
    if marks.students:
        with st.container(horizontal=True):
            printable.download("Marks (CSV)", "marks.csv", lambda: csv_text(marks.rows(roster)))
            printable.download(
                "Answer key (CSV)", "key.csv", lambda: csv_text(marking.key_rows(sheet, students))
            )
    else:
        shell.prose("Are the class code and the lessons above the ones that you handed out?")
    if marks.notices:
        st.subheader("Files to look at", anchor=False)
        rows = [(n.file_name, "Yes" if n.marked else "No", n.reason) for n in marks.notices]
        st.html(tag("div", table(("File", "Marked", "Why it is here"), rows), class_="cr-notices"))
    if marks.students:
        _by_question(marks)


def _by_question(marks: marking.Marks) -> None:
    st.subheader("What to go over again", anchor=False)
    rows = []
    for number, name in enumerate(marks.sheet.names, 1):
        tally = marks.tally(name)
        share = percent(tally["right"] / tally.total(), 0)
        rows.append((f"{number}. {topic(name)}", share, *(tally[verdict] for verdict in _VERDICTS)))
    header = ("Question", "Share right", *map(str.capitalize, _VERDICTS))
    origin = "**Measured** from these files, with each answer computed again"
    figures.table(header, rows, "by_question", "How the class did on each question", origin)
