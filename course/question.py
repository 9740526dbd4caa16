"""A question with a computed answer. Lessons, worksheets and polls all show these."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from course.catalog import Link
from numerics.core.exact import Number

SLIP = "That is not it."


@dataclass(frozen=True)
class Option:
    value: float
    reply: str  # for someone who chose it; empty for the right answer


@dataclass(frozen=True)
class Question:
    prompt: str
    answer: float
    why: str
    link: Link  # the state that shows the answer
    mistakes: Sequence[tuple[float, str]]  # what a misconception gives, and the reply to it
    unit: str = ""
    within: float = 0.0  # how far off a typed answer may be; such answers show as whole numbers

    @property
    def options(self) -> list[Option]:
        """The answer and the mistakes in rising order, so that its place gives nothing away."""
        options = [Option(float(self.answer), "")]
        for value, reply in self.mistakes:
            spellings = [value, round(value)] if self.within else [value]
            if not any(self._agree(x, option.value) for option in options for x in spellings):
                options.append(Option(float(value), reply))
        return sorted(options, key=lambda option: (option.value != option.value, option.value))

    def label(self, value: float) -> str:
        """A value as the options show it, and as a student could type it."""
        digits = (
            format(value, ".0f" if self.within else ".12g")
            .replace("nan", "NaN")
            .replace("inf", "∞")
        )
        return digits + (self.unit if self.unit in ("", "%") else f" {self.unit}")

    def is_right(self, given: Number) -> bool:
        return self._agree(float(given), self.answer)

    def reply_to(self, given: Number) -> str:
        matches = (option for option in self.options if self._agree(float(given), option.value))
        return next((option.reply or "Right." for option in matches), SLIP)

    def _agree(self, given: float, value: float) -> bool:
        """The key shows a whole number, so `within` counts from that as well as from the value."""
        if not (math.isfinite(given) and math.isfinite(value)):
            return bool(given == value or (math.isnan(given) and math.isnan(value)))
        gap = abs(given - value)
        if self.within:
            gap = min(gap, abs(given - round(value)))
        return bool(gap <= self.within + 1e-10 * abs(value))
