"""The histogram of a room's guesses."""

from collections.abc import Sequence

from course.poll import RoomView
from ui.markup import Html, tag


def histogram(stage: RoomView, counts: Sequence[int]) -> Html:
    """One bar an option. Until the reveal, nothing in it tells the right one from the others."""
    question, longest = stage.question, max(*counts, 5)
    rows = []
    for option, count in zip(question.options, counts, strict=True):
        is_right = stage.revealed and not option.reply
        bar = tag("i", style=f"width:{count / longest:.1%}")
        rows.append(
            tag(
                "div",
                tag("b", question.label(option.value)),
                tag("span", bar),
                tag("span", count, " ✓ right" if is_right else ""),
                class_="cr-right" if is_right else "cr-wrong" if stage.revealed else None,
            )
        )
    return tag("div", *rows, class_="cr-bars")
