"""Every question, as a generator from a seed.

Saved answer files name a question and are marked by making it again. So keep each generator's name
and the numbers that it draws; to change those, add a generator with a new name.
"""

from collections.abc import Callable, Iterable
from random import Random
from typing import TypeVar

from course.catalog import LESSONS
from course.question import Question
from course.questions import (
    chip,
    integers,
    language_model,
    many_numbers,
    one_number,
    opening,
    training,
)

Seed = TypeVar("Seed", int, str)
Generator = Callable[[Random], Question]

# A lesson's first question is its "predict first"; the others are its self-check.
_ALL = (
    opening.QUESTIONS
    | one_number.QUESTIONS
    | integers.QUESTIONS
    | many_numbers.QUESTIONS
    | training.QUESTIONS
    | language_model.QUESTIONS
    | chip.QUESTIONS
)
_GENERATORS: dict[str, tuple[Generator, ...]] = {page.name: _ALL[page.name] for page in LESSONS}
_BY_NAME = {generate.__name__: generate for group in _GENERATORS.values() for generate in group}

QUESTION_NAMES = {
    lesson: tuple(generate.__name__ for generate in group) for lesson, group in _GENERATORS.items()
}


def make_question(name: str, seed: int | str) -> Question:
    if name not in _BY_NAME:
        raise ValueError(f"There is no question called {name!r}.")
    return _BY_NAME[name](Random(f"{name}/{seed}"))


def other_numbers(name: str, seeds: Iterable[Seed], last: Question | None) -> tuple[Seed, Question]:
    """The first seed whose question differs from the last one. Some have only a few variants."""
    made = ((seed, make_question(name, seed)) for seed in seeds)
    return next(pair for pair in made if last is None or pair[1].prompt != last.prompt)
