"""Setting a worksheet, printing it and marking it."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from course import marking
from course.catalog import LESSONS
from course.plans import LAB_LESSONS
from course.worksheet import MAX_STUDENTS, Worksheet, make_worksheet, student_ids, topic
from numerics.live.jobs import CHORES
from ui import controls, figures, shell, uploads
from ui.classroom import printable, sharing
from ui.classroom.downloads import download
from ui.markup import table, tag
from ui.number_text import counted, percent
from ui.scratch import ScratchFile

LESSONS_BY_TITLE = {page.title: page.name for page in LESSONS}
_LAB_TITLES = [title for title, name in LESSONS_BY_TITLE.items() if name in LAB_LESSONS]
_FILES, _MARKS = "_answer_files", "_marks"
_VERDICTS: tuple[marking.Verdict, ...] = ("right", "wrong", "unreadable", "blank")


@st.fragment
def worksheets() -> None:
    shell.prose(
        f"Each student's ID gives them their own numbers. **{printable.PRACTICE}** Nothing "
        "outlasts your visit: to mark later, bookmark this page or enter the same code and "
        "lessons again."
    )
    st.header("1. Set it", anchor=False)
    controls.several("Lessons", "sheet_lessons", LESSONS_BY_TITLE, _LAB_TITLES)
    sheet = ask_for_class_code()
    st.header("2. Hand it out", anchor=False)
    if sheet:
        shell.prose(f"Send students this link to its {counted(len(sheet.names), 'question')}.")
        st.code(sharing.address(sheet.link), language=None, wrap_lines=True)
        sharing.warn_if_out_of_reach()
        qr_code = sharing.qr_code(sheet.link, "QR code of the worksheet's link")
        see_it = tag("p", sharing.new_tab(sheet.link, "See it as a student"))
        st.html(tag("div", qr_code, see_it, class_="cr-sheet-link"))
    roster = _roster()
    if sheet and roster:
        with st.container(horizontal=True):
            download(
                "Worksheets to print",
                "worksheets.html",
                partial(CHORES.call, printable.worksheets, sheet, roster),
            )
            download(
                "Answer key to print",
                "key.html",
                partial(CHORES.call, printable.worksheets, sheet, roster, True),
            )

    st.header("3. Mark it", anchor=False)
    uploads.box(
        f"Drop in the answer files, all at once or a few at a time (up to {marking.MAX_FILES:,})",
        "answer_files",
        _add_files,
        accept_multiple_files=True,
        max_upload_size=1,
    )
    if sheet and (files := st.session_state.get(_FILES)):
        _mark(sheet, files, roster)
        st.button("Forget these files", on_click=st.session_state.update, args=[{_FILES: ()}])


def ask_for_class_code() -> Worksheet | None:
    """The worksheet on the lessons that are chosen under Worksheets, whichever tab is open."""
    linked = st.query_params.get_all("sheet_lessons") or _LAB_TITLES
    titles = st.session_state.get("sheet_lessons", linked)
    lessons = [name for title, name in LESSONS_BY_TITLE.items() if title in titles]
    return controls.text(
        "Class code: any name that you choose",
        "class_code",
        "PRACTICE",
        partial(make_worksheet, lessons=lessons),
        width=320,
    )


def settings_of(sheet: Worksheet) -> dict[str, str | list[str]]:
    """What a link to this tab needs, to open on this worksheet."""
    titles = [title for title, name in LESSONS_BY_TITLE.items() if name in sheet.lessons]
    return {"class_code": sheet.class_code, "sheet_lessons": titles}


def _roster() -> list[str]:
    # Unlike other controls this is not in the URL: a class list should not travel with a link.
    pasted = st.text_area(
        f"For paper copies, paste the students' IDs: one on each line, up to {MAX_STUDENTS}",
        key="roster",
        persist_state="session",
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


def _add_files(*added: ScratchFile) -> None:
    files = (*st.session_state.get(_FILES, ()), *added)
    marking.check_count(len(files))
    st.session_state[_FILES] = files


def _mark(sheet: Worksheet, files: tuple[ScratchFile, ...], roster: Sequence[str]) -> None:
    asked, marks = st.session_state.get(_MARKS, (None, None))
    if asked != (sheet, [file.path for file in files]):
        try:
            with st.spinner("Marking"):
                named = [(file.name, file.path) for file in files]
                marks = CHORES.call(marking.mark_paths, sheet, named)
        except ValueError as error:
            controls.problem(str(error))
            return
        st.session_state[_MARKS] = (sheet, [file.path for file in files]), marks
    students = sorted({*marks.students, *roster})
    absent = len(students) - len(marks.students)
    shell.finding(
        f"Marked **{counted(len(marks.students), 'student')}** from {counted(len(files), 'file')}."
        + (f" No file came from {absent} of those on your list." if absent else "")
    )
    if marks.students:
        with st.container(horizontal=True):
            download("Marks (CSV)", "marks.csv", partial(CHORES.call, marks.csv, roster))
            download(
                "Answer key (CSV)",
                "key.csv",
                partial(CHORES.call, marking.key_csv, sheet, students),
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
