"""A reproduction as a chain of cards."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from numerics.experiments.reproductions import Curve, Intermediate
from ui import charts, palette
from ui.markup import Html, tag
from ui.number_text import short

_DIGITS = 8


def numbers(values: Any) -> str:
    return ", ".join(short(value, _DIGITS) for value in np.ravel(values).tolist())


def chain(stages: Sequence[Intermediate], revealed: bool) -> Html:
    """Until the cause is revealed, only the symptom shows."""
    hidden = tag(
        "li",
        tag("span", "Inside"),
        tag("b", "?"),
        tag("small", "Guess, to see this step"),
        class_="cf-stage cf-hidden",
    )
    inner = (_card(stage) if revealed else hidden for stage in stages[:-1])
    return tag("ol", *inner, _card(stages[-1]), class_="cf-chain")


def stage_rows(stages: Sequence[Intermediate]) -> Iterator[Sequence[object]]:
    yield "step", "value", "should be"
    for stage in stages:
        for got, wanted in np.broadcast(stage.got, stage.wanted):
            yield stage.label, float(got), "" if wanted is None else float(wanted)


def _card(stage: Intermediate) -> Html:
    parts, style = [tag("span", stage.label), tag("b", _block(stage.got))], ""
    if stage.wrong.any():
        hopeless = np.isnan(stage.wanted).all()
        note = ["✗ NaN even in FP64"] if hopeless else ["✗ should be ", _block(stage.wanted)]
        parts.append(tag("small", *note))
        style = " cf-wrong"
    elif stage.wanted is not None:
        parts.append(tag("small", "✓ right" if stage.is_exact else "✓ right, but for rounding"))
        style = " cf-right"
    return tag("li", *parts, class_=f"cf-stage{style}")


def _block(values: Any) -> Html:
    if np.size(values) == 1:
        return tag("span", numbers(values))
    rows = np.atleast_2d(values).tolist()
    lines = (tag("div", *(tag("span", f"{short(x, _DIGITS)} ") for x in row)) for row in rows)
    return tag("div", *lines, class_="cf-numbers")


def over_steps(curve: Curve, fixed: bool) -> charts.Chart:
    name, colour = ("with the fix", palette.KEPT) if fixed else ("with the bug", palette.OVERFLOWED)
    return charts.Chart(
        [
            charts.line(curve.x, curve.got, name, colour, line={"width": 4, "shape": "hvh"}),
            charts.line(curve.x, curve.wanted, "as it should be", palette.NEUTRAL, "dash"),
        ],
        charts.axis(curve.x_label),
        charts.axis(curve.y_label),
        height=250,
    )
