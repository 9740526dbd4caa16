"""The histogram of a room's guesses."""

from collections.abc import Sequence

from course.poll import RoomView
from ui.markup import Html, tag

_LONGEST_BESIDE_A_BAR = 16  # characters


def histogram(stage: RoomView, counts: Sequence[int]) -> Html:
    """One bar an option. Until the reveal, nothing in it tells the right one from the others."""
    question, longest = stage.question, max(*counts, 5)
    is_marked = stage.revealed and question.right is not None
    rows = []
    for place, (option, count) in enumerate(zip(question.options, counts, strict=True)):
        is_right = is_marked and place == question.right
        bar = tag("i", style=f"width:{count / longest:.1%}")
        rows.append(
            tag(
                "div",
                tag("b", option),
                tag("span", bar),
                tag("span", count, " ✓ right" if is_right else ""),
                class_="cr-right" if is_right else "cr-wrong" if is_marked else None,
            )
        )
    is_wordy = max(map(len, question.options)) > _LONGEST_BESIDE_A_BAR
    return tag("div", *rows, class_="cr-bars cr-wordy" if is_wordy else "cr-bars")
