"""Worksheets. A class code and a student's ID seed the numbers, so nothing has to be stored."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from course.catalog import LESSONS, PAGES, Link
from course.question import Question
from course.questions import QUESTION_NAMES, make_question
from numerics.core.exact import Number
from numerics.reading.parse import parse_number

MAX_ID_LENGTH = 64
MAX_ANSWER_LENGTH = 200
MAX_STUDENTS = 500

LESSON_OF = {name: lesson for lesson, names in QUESTION_NAMES.items() for name in names}

_UNIT_SPELLINGS = {
    "%": ("％", "percent", "per cent"),
    "dB": ("decibels",),
    "bytes": ("B",),
    "MB": ("megabytes",),
    "GB": ("gigabytes",),
    "µs": ("us", "usec", "microseconds"),
    "TFLOP/s": ("TFLOPS", "TFLOPS/s", "teraflops"),
}
_MULTIPLIERS = {"hundred", "thousand", "million", "billion", "trillion", "half"}


@dataclass(frozen=True)
class Worksheet:
    class_code: str
    lessons: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [name for lesson in self.lessons for name in QUESTION_NAMES[lesson]]

    @property
    def link(self) -> Link:
        return Link("classroom", {"sheet": self.class_code, "lessons": ",".join(self.lessons)})

    def questions(self, student: str) -> dict[str, Question]:
        """A student's own questions, by name. `student` comes from `student_id`."""
        # Saved answer files are marked from this seed, so its form must never change.
        return {name: _question(name, f"{self.class_code}/{student}") for name in self.names}


_question = lru_cache(maxsize=4096)(make_question)


def topic(name: str) -> str:
    """A question's name as an instructor sees it in a list."""
    return f"{PAGES[LESSON_OF[name]].title}: {name.replace('_', ' ')}"


def make_worksheet(code: str, lessons: Iterable[str]) -> Worksheet:
    chosen = {lesson.strip() for lesson in lessons} - {""}
    if unknown := chosen - QUESTION_NAMES.keys():
        raise ValueError(f"There is no lesson called {min(unknown)[:40]!r}. Is the link complete?")
    if not chosen:
        raise ValueError("A worksheet needs at least one lesson.")
    return Worksheet(class_code(code), tuple(page.name for page in LESSONS if page.name in chosen))


def class_code(typed: str) -> str:
    return _identifier(typed, "class code")


def student_id(typed: str) -> str:
    return _identifier(typed, "student ID")


def student_ids(pasted: str) -> list[str]:
    """IDs on their own lines or between commas, in order, each once."""
    lines = [line.strip() for line in pasted.splitlines() if line.strip()]
    if len(lines) > 1 and any("\t" in line for line in lines):
        raise ValueError("That has several columns. Paste only the column of IDs.")
    typed = [part for line in lines for part in re.split("[,;\t]", line) if part.strip()]
    if len(typed) > MAX_STUDENTS:
        raise ValueError(f"That is {len(typed):,} IDs, and the limit is {MAX_STUDENTS}.")
    return list(dict.fromkeys(map(student_id, typed)))


def read_answer(typed: str, question: Question) -> Number:
    """A typed answer, in the question's own unit, which may follow the number."""
    text = re.sub(r"(?i)^(about|approx\.?|[~≈]|n ?=)", "", typed.strip()).rstrip(". ")
    unit = "|".join(re.escape(re.sub(r"(?<=\w\w)s$", "", word)) for word in _units(question))
    try:
        return parse_number(re.sub(rf"(?i)(?<=[\d\s)∞⁰¹²³⁴-⁹])(?:{unit})s?$", "", text))
    except ValueError as error:
        raise ValueError(
            f"{error} Answer in {question.unit}." if question.unit else error
        ) from None


def _units(question: Question) -> Iterable[str]:
    if question.unit:
        return question.unit, *_UNIT_SPELLINGS.get(question.unit, ())
    # A bare count may be followed by what it counts: "How many passes?" "6 passes".
    return set(re.findall("[a-z]{4,}", question.prompt)) - _MULTIPLIERS


def _identifier(typed: str, what: str) -> str:
    """The same for any case, spacing or kind of dash. Seeds depend on it: it must never change."""
    plain = "".join(
        "-" if unicodedata.category(letter) == "Pd" else letter
        for letter in unicodedata.normalize("NFKC", typed).casefold().upper()
        if letter.isprintable() and not letter.isspace()
    )
    if not plain:
        raise ValueError(f"The {what} is empty.")
    if len(plain) > MAX_ID_LENGTH:
        raise ValueError(f"The {what} '{plain[:20]}…' is longer than {MAX_ID_LENGTH} characters.")
    return unicodedata.normalize("NFKC", plain)
