"""What a case file holds, and how its editable numbers are read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from course.catalog import Link
from numerics.core.arrays import Array
from numerics.experiments.reproductions import Reproduction
from numerics.reading.parse import parse_number
from numerics.reading.parse_shape import parse_count
from numerics.reading.parse_table import parse_numbers
from numerics.reading.pasted_matrix import read_matrix


@dataclass(frozen=True)
class Field:
    """One argument of a reproduction. It is typed and goes through `read`, or is chosen."""

    name: str
    label: str
    default: str
    read: Callable[[str], Any] | Mapping[str, Any] = parse_number


@dataclass(frozen=True)
class Case:
    key: str  # starts each of its URL parameters
    title: str
    report: str  # owner/repository#number
    symptom: str
    cause: str  # the right guess
    why: str
    wrong_guesses: Mapping[str, str]  # each with its reply
    fix: str
    fields: tuple[Field, ...]
    numbers_from: str
    arithmetic: Callable[..., Reproduction]
    lesson: Link

    @property
    def address(self) -> str:
        # GitHub forwards this address if the number is a pull request's.
        return "https://github.com/" + self.report.replace("#", "/issues/")

    @property
    def guesses(self) -> list[str]:
        """In alphabetical order, which gives nothing away."""
        return sorted([self.cause, *self.wrong_guesses])

    def reproduce(self, arguments: Mapping[str, Any], fixed: bool) -> Reproduction:
        with np.errstate(all="ignore"):  # infinity and NaN are the point
            return self.arithmetic(**arguments, fixed=fixed)


REPORTED = "The starting numbers are the report's own."
MADE_UP = "The mechanism is the report's. We chose the starting numbers to show it."


def whole(least: int, most: int) -> Callable[[str], int]:
    return partial(parse_count, least=least, most=most)


def few_numbers(text: str) -> Array:
    return np.array(parse_numbers(text, 8), dtype=object)


def small_matrix(text: str) -> Array:
    return read_matrix(text, 16)
