"""The article's figures and numbers."""

from fractions import Fraction
from functools import partial

from numerics.core.formats import FORMATS
from numerics.core.rounding import quantize
from numerics.core.summation import running_sums
from ui import markup
from ui.article import Figure, counting, labelled
from ui.common.toy_format import TOY, TOY_VALUES, toy_ruler
from ui.lessons.rounding.scene import on_the_line
from ui.number_text import short
from ui.scene import Scene

FP16, BF16, E4M3 = (FORMATS[name] for name in ("fp16", "bf16", "e4m3"))
TIES = (2.25, 2.75, 3.25, 3.75)
_LARGE, _SMALL, _SMALL_ONES = 8, 0.5, 8


def toy(x: float, rounding: str = "nearest_even") -> float:
    return float(quantize(x, TOY, rounding))


def _gaps(start: float) -> Scene:
    values = [value for value in TOY_VALUES if start <= value < 2 * start]
    sentence = (
        f"The values are {', '.join(map(short, values))}. The gap is **{start * TOY.eps:g}**."
    )
    return Scene(toy_ruler(values), sentence, "The toy format's values on a line")


def _on_the_line(x: Fraction, centre: float) -> Scene:
    return on_the_line(x, centre, TOY, 3)


def _ties(rounding: str) -> Scene:
    results = [toy(tie, rounding) for tie in TIES]
    moves = ["up" if result > tie else "down" for tie, result in zip(TIES, results, strict=True)]
    rows = [("goes", *moves), ("to", *map(short, results))]
    sentence = (
        f"The four ties add up to {sum(TIES):g}. Rounded, they add up to **{sum(results):g}**."
    )
    return Scene(markup.table(("Tie", *TIES), rows), sentence, "Where four ties go")


def _order(before: int) -> Scene:
    terms = [_SMALL] * before + [_LARGE] + [_SMALL] * (_SMALL_ONES - before)
    totals = running_sums(terms, TOY).tolist()
    return Scene(
        markup.table(("Add", *terms), [("Total", *map(short, totals))]),
        f"The true sum is {sum(terms):g}. In this order, the toy format gets **{totals[-1]:g}**.",
        "A running total, rounded after each addition",
    )


_RULES = {"always go up": "nearest_away", "go to the even neighbour": "nearest_even"}
FIGURES = {
    "gaps": Figure("Starting from", labelled((0.5, 1, 2, 4, 8)), _gaps, "2"),
    "nearest": Figure(
        "The number",
        labelled(Fraction(n, 20) for n in range(40, 81)),
        partial(_on_the_line, centre=3),
        "2.7",
    ),
    "ties": Figure("Ties", _RULES, _ties),
    "overflow": Figure(
        "The number",
        labelled(Fraction(n, 2) for n in range(22, 33)),
        partial(_on_the_line, centre=14),
        "13.5",
    ),
    "order": Figure("Halves added before the 8", counting(0, _SMALL_ONES), _order),
}
