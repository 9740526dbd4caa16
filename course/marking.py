"""Marking a pile of answer files, by making each student's questions again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from course.answer_file import MAX_BYTES, AnswerFile, read_answer_file
from course.catalog import PAGES
from course.question import Question
from course.worksheet import LESSON_OF, Worksheet, read_answer
from numerics.report.csv_text import csv_text

MAX_FILES = 1000

Verdict = Literal["right", "wrong", "blank", "unreadable"]
Row = Sequence[object]


@dataclass(frozen=True)
class Marked:
    file_name: str
    file: AnswerFile
    verdicts: dict[str, Verdict]

    @property
    def score(self) -> int:
        return sum(verdict == "right" for verdict in self.verdicts.values())


@dataclass(frozen=True)
class Notice:
    file_name: str
    marked: bool
    reason: str


@dataclass(frozen=True)
class Marks:
    sheet: Worksheet
    students: dict[str, Marked]
    notices: list[Notice]

    def tally(self, name: str) -> Counter[Verdict]:
        return Counter(marked.verdicts[name] for marked in self.students.values())

    def csv(self, roster: Iterable[str]) -> str:
        return csv_text(self.rows(roster))

    def rows(self, roster: Iterable[str] = ()) -> Iterator[Row]:
        """One row a student. Anyone on the roster who handed in nothing gets a row with no mark."""
        names = self.sheet.names
        each = (f"{name}{part}" for name in names for part in ("", " (typed)"))
        yield "student", "class", "mark", "out of", "file", "saved", *each
        for student in sorted({*self.students, *roster}):
            start = student, self.sheet.class_code
            if marked := self.students.get(student):
                file = marked.file
                pairs = ((marked.verdicts[name], file.answers.get(name, "")) for name in names)
                cells = (cell for pair in pairs for cell in pair)
                when = file.saved.isoformat()
                yield *start, marked.score, len(names), marked.file_name, when, *cells
            else:
                yield *start, "", len(names), "no file", "", *[""] * (2 * len(names))


def check_count(files: int) -> None:
    if files > MAX_FILES:
        raise ValueError(f"That is {files:,} files, and the limit is {MAX_FILES:,} at a time.")


def mark_paths(sheet: Worksheet, files: Sequence[tuple[str, Path]]) -> Marks:
    def start_of(path: Path) -> bytes:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)  # enough to refuse one that is too large

    return mark_files(sheet, [(name, start_of(path)) for name, path in files])


def mark_files(sheet: Worksheet, files: Sequence[tuple[str, bytes]]) -> Marks:
    """Mark each student's last saved file. Any other file gets a notice, and spoils nothing."""
    check_count(len(files))
    readable, notices = [], []
    for file_name, data in files:
        try:
            readable.append((file_name, open_for(sheet, data)))
        except ValueError as error:
            notices.append(Notice(file_name, False, str(error)))

    students: dict[str, Marked] = {}
    # Among equals the shortest name wins, which is "answers.json" and not "answers (1).json".
    readable.sort(key=lambda entry: (-entry[1].saved.timestamp(), len(entry[0]), entry[0]))
    for file_name, file in readable:
        if kept := students.get(file.student):
            notices.append(Notice(file_name, False, _duplicate(file, kept)))
            continue
        verdicts = {
            name: judge(file.answers.get(name, ""), question)
            for name, question in sheet.questions(file.student).items()
        }
        students[file.student] = Marked(file_name, file, verdicts)
        if difference := differences(sheet, file):
            notices.append(Notice(file_name, True, difference))
    return Marks(sheet, students, sorted(notices, key=lambda notice: notice.file_name))


def open_for(sheet: Worksheet, data: bytes) -> AnswerFile:
    """Read an answer file, and refuse one that has nothing to do with this worksheet."""
    file = read_answer_file(data)
    if file.class_code != sheet.class_code:
        raise ValueError(f"It is for class {file.class_code}, not {sheet.class_code}.")
    if file.answers.keys().isdisjoint(sheet.names):
        raise ValueError(f"It is for another worksheet, on {_titles(file.answers)}.")
    return file


def differences(sheet: Worksheet, file: AnswerFile) -> str:
    """How a file's questions differ from the worksheet's; empty if they do not."""
    said = []
    if missing := set(sheet.names) - file.answers.keys():
        said.append(f"It lacks questions on {_titles(missing)}, which count as blank.")
    if extra := file.answers.keys() - set(sheet.names):
        said.append(f"It also has questions on {_titles(extra)}, which are left out.")
    return " ".join(said)


def judge(typed: str, question: Question) -> Verdict:
    if not typed.strip():
        return "blank"
    try:
        return "right" if question.is_right(read_answer(typed, question)) else "wrong"
    except ValueError:
        return "unreadable"


def key_csv(sheet: Worksheet, students: Iterable[str]) -> str:
    return csv_text(key_rows(sheet, students))


def key_rows(sheet: Worksheet, students: Iterable[str]) -> Iterator[Row]:
    yield "student", "number", "name", "question", "answer", "within", "why"
    for student in students:
        for number, (name, asked) in enumerate(sheet.questions(student).items(), 1):
            answer = asked.label(asked.answer)
            yield student, number, name, asked.prompt, answer, asked.within, asked.why


def _duplicate(file: AnswerFile, kept: Marked) -> str:
    if file.answers == kept.file.answers:
        return f"It repeats {file.student}'s answers in {kept.file_name}, which was marked."
    when = "later" if kept.file.saved > file.saved else "at the same time"
    return f"It differs from {file.student}'s {kept.file_name}, which was saved {when} and marked."


def _titles(names: Iterable[str]) -> str:
    known = {
        PAGES[LESSON_OF[name]].title if name in LESSON_OF else "unknown topics" for name in names
    }
    return ", ".join(sorted(known)) or "nothing"
