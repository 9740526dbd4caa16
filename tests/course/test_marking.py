import csv
import io
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from course.answer_file import AnswerFile, read_answer_file
from course.marking import MAX_FILES, key_rows, mark_files
from course.worksheet import LESSON_OF, make_worksheet
from numerics.report.csv_text import csv_text

VERSION_1 = Path(__file__).with_name("answers_version_1.json").read_bytes()
SHEET = make_worksheet("CS101", ["rounding", "timing"])
NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


def work(student, right=6, sheet=SHEET):
    """A student's file, whose first answers are right."""
    answers = {
        name: question.label(question.answer) if index < right else "-7"
        for index, (name, question) in enumerate(sheet.questions(student).items())
    }
    return AnswerFile(sheet.class_code, student, NOON, answers)


def saved(file, **changes):
    return json.dumps(json.loads(file.text()) | changes).encode()


def table(rows):
    return list(csv.DictReader(io.StringIO(csv_text(rows))))


def test_a_version_1_file_still_opens_and_earns_the_same_marks():
    """Students hold files like this one. If it fails, change the code and not the file."""
    file = read_answer_file(VERSION_1)
    sheet = make_worksheet("CS101", {LESSON_OF[name] for name in file.answers})
    verdicts = mark_files(sheet, [("old.json", VERSION_1)]).students["S1234567"].verdicts
    assert len(file.answers) == 36
    assert {name: verdicts[name] for name in file.answers if verdicts[name] != "right"} == {
        "tie": "wrong",
        "spacing": "blank",
        "one_pass": "unreadable",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_survives_an_editor(encoding):
    file = work("RENÉ")
    assert read_answer_file(file.text().replace("\n", "\r\n").encode(encoding)) == file


def test_answers_edited_into_bare_numbers_keep_their_digits():
    data = saved(work("A"), student=1234, answers={"tie": 0.1, "rate": None, "stopwatch": 12})
    file = read_answer_file(data)
    assert (file.student, file.answers) == ("1234", {"tie": "0.1", "rate": "", "stopwatch": "12"})


def test_a_class_is_marked_and_each_bad_file_is_named():
    good = [(f"{n}.json", saved(work(f"S{n}", n % 7))) for n in range(120)]
    spare = work("SPARE")
    bad = {
        "copy of 3.json": (good[3][1], "repeats S3's answers in 3.json"),
        "0 draft.json": (saved(replace(work("S0"), saved=NOON - timedelta(1))), "saved later"),
        "class.json": (saved(replace(spare, class_code="EE2")), "class EE2, not CS101"),
        "week 2.json": (saved(work("S1", 3, make_worksheet("CS101", ["mx_blocks"]))), "MX blocks"),
        "future.json": (saved(spare, version=2.0, answers=[]), "version 2 file, from a newer"),
        "version.json": (saved(spare, version="one"), "unknown version"),
        "cut.json": (spare.text().encode()[:90], "damaged at line"),
        "empty.json": (b"", "empty"),
        "word.docx": (b"PK\x03\x04", "Office"),
        "textedit.rtf": (b"{\\rtf1 " + saved(spare), "not an answer file"),
        "photo.jpg": (b"\xff\xd8\xff\xe0JFIF", "not an answer file"),
        "list.json": (b"[1]", "not a Precision Lab"),
        "deep.json": (b"[" * 50_000, "not an answer file"),
        "huge.json": (b" " * 100_001, "too large"),
        "nobody.json": (saved(spare, student=" "), "student ID is empty"),
        "date.json": (saved(spare, saved="yesterday"), "has been changed"),
        "shape.json": (saved(spare, answers={"tie": [1]}), "no readable 'tie'"),
        "twice.json": (saved(spare).replace(b'"rate"', b'"tie"'), "'tie' more than once"),
    }
    files = [(name, data) for name, (data, _) in bad.items()] + good
    for order in (files, files[::-1]):
        marks = mark_files(SHEET, order)
        assert {row["student"]: row["mark"] for row in table(marks.rows())} == {
            f"S{n}": str(n % 7) for n in range(120)
        }
        assert [notice.file_name for notice in marks.notices] == sorted(bad)
        for notice in marks.notices:
            assert not notice.marked
            assert bad[notice.file_name][1] in notice.reason


def test_marks_come_from_the_seeds_and_not_from_the_file():
    borrowed = saved(work("A"), student="b", mark=6)
    assert mark_files(SHEET, [("b.json", borrowed)]).students["B"].score <= 2


def test_a_file_from_an_overlapping_worksheet_is_marked_with_a_notice():
    other = make_worksheet("CS101", ["rounding", "mx_blocks"])
    marks = mark_files(SHEET, [("a.json", saved(work("A", sheet=other)))])
    assert marks.students["A"].score == 3
    (notice,) = marks.notices
    assert notice.marked
    assert "lacks questions on Honest timing" in notice.reason
    assert "also has questions on MX blocks" in notice.reason


def test_the_csv_lists_absent_students_and_holds_no_formula():
    file = replace(work("=A1"), answers=dict.fromkeys(SHEET.names, "=SUM(A:A)"))
    first, absent = table(mark_files(SHEET, [("@a.json", saved(file))]).rows(["Z"]))
    assert (first["student"], first["file"]) == ("'=A1", "'@a.json")
    assert (first["tie"], first["tie (typed)"]) == ("unreadable", "'=SUM(A:A)")
    assert (absent["student"], absent["mark"], absent["file"]) == ("Z", "", "no file")


def test_the_key_earns_full_marks():
    answers = {row["name"]: row["answer"] for row in table(key_rows(SHEET, ["K"]))}
    file = AnswerFile("CS101", "K", NOON, answers)
    assert mark_files(SHEET, [("k.json", saved(file))]).students["K"].score == 6


def test_too_many_files_are_refused():
    with pytest.raises(ValueError, match="limit is 1,000"):
        mark_files(SHEET, [("a", b"")] * (MAX_FILES + 1))
