"""A poll's question as plain data, whether it was computed or a teacher typed it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from course.catalog import Link
from course.question import Question

MAX_PROMPT = 600  # characters
MAX_OPTION = 200
MAX_OPTIONS = 10


@dataclass(frozen=True)
class PollQuestion:
    prompt: str
    options: tuple[str, ...]
    right: int | None  # None for a matter of opinion
    # Only the course's own questions have these.
    replies: tuple[str, ...] = ()  # to those who chose each option
    why: str = ""
    link: Link | None = None

    @property
    def is_typed(self) -> bool:
        """Then its words are a visitor's, and hold no markup."""
        return self.link is None


def from_course(question: Question) -> PollQuestion:
    options = question.options
    return PollQuestion(
        question.prompt,
        tuple(question.label(option.value) for option in options),
        next(place for place, option in enumerate(options) if not option.reply),
        tuple(option.reply or "Right." for option in options),
        question.why,
        question.link,
    )


def from_typing(prompt: str, options_text: str, right: int | None = None) -> PollQuestion:
    """The options come one a line, and `right` counts from 0. ValueError says what to mend."""
    prompt = prompt.strip()
    options = tuple(" ".join(line.split()) for line in options_text.splitlines() if line.strip())
    if not prompt:
        raise ValueError("Type the question first.")
    if len(prompt) > MAX_PROMPT:
        raise ValueError(f"The question has {len(prompt)} characters. The most is {MAX_PROMPT}.")
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise ValueError(
            f"Give 2 to {MAX_OPTIONS} options, each on a line of its own. You have {len(options)}."
        )
    for number, option in enumerate(options, 1):
        if len(option) > MAX_OPTION:
            raise ValueError(
                f"Option {number} has {len(option)} characters. The most is {MAX_OPTION}."
            )
    commonest, times = Counter(options).most_common(1)[0]
    if times > 1:
        raise ValueError(f"“{commonest}” is among the options more than once.")
    if right is not None and right >= len(options):
        raise ValueError(f"Option {right + 1} cannot be right, as there are only {len(options)}.")
    return PollQuestion(prompt, options, right)


def from_json(fields: Mapping[str, Any]) -> PollQuestion:
    """The inverse of `dataclasses.asdict`, once that has been through JSON."""
    return PollQuestion(
        fields["prompt"],
        tuple(fields["options"]),
        fields["right"],
        tuple(fields["replies"]),
        fields["why"],
        fields["link"] and Link(**fields["link"]),
    )
