"""Running totals that round at every step, without a Python loop over every step.

Each step needs the total before it. But how far a step moves the total seldom depends on more
than the total's binade. So guess many totals, take all their steps at once, and keep the results
up to the first wrong guess. The moves that were seen make the next guesses. A bad guess costs
time and never changes the answer.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import Format
from numerics.core.rounding import quantize

# Many totals side by side already share the cost of a step, and one is always guessed wrong.
_WIDEST_WORTH_GUESSING = 4
_MOST_GUESSES = 4096


def scan(
    step: Callable[[Array, slice], Array],
    start: Array,
    count: int,
    fmt: Format,
    steady: bool = False,
) -> Array:
    """`start`, then the total after each of `count` steps, along a new first axis.

    `step(totals, which)` takes the steps numbered `which`, each from its own total. `steady`
    says that all the steps are alike, so that the best guess is the last move, repeated.
    """
    totals = np.empty((count + 1, *start.shape))
    totals[:] = start
    if start.size > _WIDEST_WORTH_GUESSING or start.size == 0:
        for done in range(count):
            totals[done + 1] = step(totals[done : done + 1], slice(done, done + 1))[0]
        return totals

    done, ahead = 0, 64
    while done < count:
        end = min(count, done + ahead)
        before = totals[done:end]
        after = step(before, slice(done, end))
        wrong = np.flatnonzero(after[:-1].view(np.int64) != before[1:].view(np.int64))
        right = 1 + int(wrong[0]) // start.size if wrong.size else len(after)
        ahead = min(_MOST_GUESSES, max(64, 4 * right))

        with np.errstate(invalid="ignore"):
            moves = after[right:] - before[right:]
            if steady:
                end = min(count, done + right + ahead)
                moves = (after - before)[right - 1 : right].repeat(end - done - right, axis=0)
        # A total that has stuck on a tie would otherwise keep inheriting its wrong guesses' moves.
        moves[~np.isfinite(moves) | (after[right - 1] == before[0])] = 0
        totals[done + 1 : done + right + 1] = after[:right]
        done += right
        if done < count:
            totals[done + 1 : end + 1] = quantize(totals[done] + moves.cumsum(axis=0), fmt)
            totals[end + 1 : done + ahead] = totals[end]
    return totals
