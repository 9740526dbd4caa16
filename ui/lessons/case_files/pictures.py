"""A reproduction as a chain of cards, and a product with its matching digits marked."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from numerics.experiments.reproductions import Curve, Intermediate
from numerics.report.explain import Candidate, Explanation, Mode
from ui import charts, palette
from ui.markup import Html, tag
from ui.number_text import counted, rounded, short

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


def mode_names(modes: Sequence[Mode]) -> list[str]:
    """Tensor cores that agree share a name: "BF16 inputs on A100, H100 tensor cores"."""
    on_gpus = sorted((mode for mode in modes if mode.gpu), key=lambda mode: mode.name)
    return [mode.name for mode in modes if not mode.gpu] + [
        f"{name} on {', '.join(mode.gpu for mode in group)} tensor cores"
        for name, group in groupby(on_gpus, lambda mode: mode.name)
    ]


def ranking(explanation: Explanation, count: int) -> Html:
    def row(candidate: Candidate) -> Html:
        first, *others = mode_names(candidate.modes)
        whole = candidate.digits == explanation.digits
        alike = "; ".join(others) if whole else counted(len(candidate.modes) - 1, "more mode")
        same = tag("small", f"The same bits from {alike}") if others else ""
        score = f"{candidate.digits} of {explanation.digits} digits{' ✓' * whole}"
        bar = tag("i", style=f"width:{candidate.digits / explanation.digits:.0%}")
        return tag(
            "li",
            tag("div", tag("b", first), same),
            tag("div", score, tag("div", bar, class_="cf-bar")),
            class_="cf-right" if whole else None,
        )

    return tag("ol", *map(row, explanation.ranking[:count]), class_="cf-ranking")


def ranking_rows(explanation: Explanation) -> Iterator[Sequence[object]]:
    yield "mode", "tensor core", "digits reproduced", "digits printed", "largest difference"
    for candidate in explanation.ranking:
        for mode in candidate.modes:
            yield mode.name, mode.gpu, candidate.digits, explanation.digits, candidate.largest_gap


def side_by_side(explanation: Explanation) -> tuple[Sequence[str], list[Sequence[object]]]:
    """The header and rows of a table of entries, with the worst explained ones first."""
    printed, best = explanation.printed, explanation.ranking[0]
    places = sorted(
        np.ndindex(best.result.shape), key=lambda at: best.matched[at] - printed.digits[at]
    )
    rows: list[Sequence[object]] = [
        (
            f"[{at[0]}, {at[1]}]",
            rounded(float(printed.values[at]), min(17, int(printed.digits[at]))),
            short(float(best.result[at]), min(17, max(9, int(printed.digits[at])))),
            f"{best.matched[at]} of {printed.digits[at]}",
        )
        for at in places
    ]
    return ("Entry", "Yours", mode_names(best.modes)[0], "Digits"), rows
