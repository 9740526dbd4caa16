"""A block's terms as aligned rows of bits, every GPU's answer, and sums that go wrong."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from numerics.chips.tensor_core_units import GPUS, Unit
from numerics.experiments.sum_errors import Growth
from numerics.experiments.tensor_core_steps import Addend, AlignedBlock, Answer, Comparison, LongDot
from ui import charts, palette
from ui.markup import Html, tag
from ui.number_text import counted, equals, exact, power, short

METHOD_LABELS = {
    "sequential": "Sequential",
    "pairwise": "Pairwise",
    "kahan": "Kahan",
    "wide": "Wide accumulator",
}
ROUNDING_WORDS = {"toward_zero": "toward zero", "nearest_even": "to nearest"}
DIGITS = 9  # enough to tell any two fp32 values apart

# The same columns on every GPU, so that the window's edge is seen to move.
_COLUMNS, _LEAST_CARRY_COLUMNS = 39, 2


def adder(answer: Answer) -> Html:
    count = len(answer.blocks)
    return tag(
        "div",
        *(
            _block(block, answer.unit, f", block {n + 1} of {count}" * (count > 1))
            for n, block in enumerate(answer.blocks)
        ),
        class_="tc-adder",
    )


def _block(block: AlignedBlock, unit: Unit, which: str) -> Html:
    carries = block.total.first - block.top if _has_bits(block.total) else 0
    left = block.top + max(_LEAST_CARRY_COLUMNS, carries + 1)
    columns = range(left, left - _COLUMNS, -1)
    edge = block.top - unit.window
    ruler = tag(
        "div",
        tag("b", unit.gpu, which),
        tag(
            "div",
            tag(
                "span",
                tag("span", power(2, block.top)),
                tag("span", tag("em", "window: "), f"{unit.window} more bits"),
                tag("span", power(2, edge)),
                class_="tc-window",
            ),
            tag("span", "cut off", class_="tc-beyond"),
            class_="tc-bits",
        ),
        class_="tc-row tc-ruler",
    )
    rows = [
        _row(label, term, columns, edge, "cut")
        for label, term in zip(_labels(block), (block.c, *block.products), strict=True)
    ]
    rounding = f"Rounded {ROUNDING_WORDS[unit.rounding]}"
    return tag(
        "div",
        ruler,
        *rows,
        _row("Sum of what is left", block.total, columns, block.result.last, "off", " tc-sum"),
        _row(rounding, block.result, columns, block.result.last, "", " tc-result"),
        class_="tc-block",
        style=f"--columns:{_COLUMNS};--top:{left - block.top};--edge:{left - edge + 1}",
    )


def _labels(block: AlignedBlock) -> list[str]:
    products = (f"{_factor(a)} × {_factor(b)}" for a, b in block.factors)
    return [f"c {equals(block.c.value, 8)}", *products]


def _factor(value: float) -> str:
    fraction, exponent = math.frexp(value)
    if abs(fraction) == 0.5 and exponent < -3:
        return "−" * (value < 0) + power(2, exponent - 1)
    text = short(value)
    return f"({text})" if "×" in text else text


def _has_bits(term: Addend) -> bool:
    return term.value != 0 and math.isfinite(term.value)


def _row(label: str, term: Addend, columns: range, edge: int, loss: str, kind: str = "") -> Html:
    shown = [place for place in columns if term.last <= place <= term.first]
    if _has_bits(term) and shown:
        bits = [term.bit(place) for place in shown]
        cells = "".join(
            f'<i class="b{bit} {loss * (place < edge)}">{bit}</i>'
            for place, bit in zip(shown, bits, strict=True)
        )
        start = f"grid-column:{columns.index(shown[0]) + 1}"
        body = Html(cells.replace("<i ", f'<i style="{start}" ', 1))
    else:
        body = tag(
            "span", "far below →" if _has_bits(term) else short(term.value), class_="tc-word"
        )
    aside = tag("span", "← rounded off", class_="tc-aside") if loss == "off" else ""
    runs_on = _has_bits(term) and bool(shown) and term.value % 2.0 ** columns[-1] != 0
    return tag(
        "div",
        tag("span", tag("span", label), tag("b", "−" if term.value < 0 else "+")),
        tag("div", body, aside if term.loses_bits else "", class_="tc-bits" + " tc-more" * runs_on),
        class_=f"tc-row{kind}" + " tc-negative" * (term.value < 0),
    )


def adder_rows(answer: Answer) -> Iterator[Sequence[object]]:
    yield "block", "term", "exact value", "kept"
    for number, block in enumerate(answer.blocks, 1):
        terms = (block.c, *block.products, block.total)
        for label, term in zip([*_labels(block), "sum"], terms, strict=True):
            yield number, label, term.value, term.kept


def side_by_side(comparison: Comparison, chosen: str) -> Html:
    cards = [_card("Correctly rounded", comparison.correctly_rounded, "the best possible", "best")]
    for gpu in GPUS:
        kind = "chosen" * (gpu == chosen)
        if answer := comparison.answers.get(gpu):
            cards.append(_card(gpu, answer.value, _distance(answer.ulps_off), kind))
        else:
            cards.append(_card(gpu, None, "has no such mode", kind))
    return tag("div", *cards, class_="tc-cards")


def _card(name: str, value: float | None, note: str, kind: str) -> Html:
    figure = "–" if value is None else short(value, DIGITS)
    title = None if value is None else exact(value)
    parts = tag("span", name), tag("b", figure, title=title), tag("small", note)
    return tag("div", *parts, class_=f"tc-card {kind}", aria_current=kind == "chosen" or None)


def _distance(ulps: int | None) -> str:
    if not ulps:
        return "not comparable" if ulps is None else "= the best"
    return f"▲ {counted(ulps, 'gap')} high" if ulps > 0 else f"▼ {counted(-ulps, 'gap')} low"


def error_against_length(growth: Growth) -> charts.Chart:
    symbols = ("circle", "square-open", "x", "diamond-open")
    traces = [
        charts.line(
            growth.lengths[errors > 0],
            errors[errors > 0].astype(np.float32),
            METHOD_LABELS[method],
            colour,
            dash,
            mode="lines+markers",
            marker={"symbol": symbol, "size": 6},
        )
        for (method, errors), colour, dash, symbol in zip(
            growth.errors.items(), palette.SERIES, palette.DASHES, symbols, strict=False
        )
    ]
    exact_to = growth.exact_up_to
    wide_enough = exact_to >= 16
    marked = [4**n for n in range(7)]
    return charts.Chart(
        traces,
        charts.axis(
            "Number of terms",
            log=True,
            range=[0, math.log10(growth.lengths[-1]) + 0.05],
            **charts.ticks(marked, [f"{length:,}" for length in marked]),
        ),
        charts.axis("Relative error", log=True, dtick=1),
        height=300,
        shapes=[charts.band(1, exact_to, palette.KEPT)] * wide_enough,
        notes=[charts.note("every sum is exact", math.log10(exact_to) / 2, 0.5, yref="paper")]
        * wide_enough,
    )


def stall(run: LongDot, every: int) -> charts.Chart:
    return charts.Chart(
        [
            charts.line(
                run.lengths,
                run.exact,
                "exact",
                palette.tint(palette.NEUTRAL, 0.4),
                line={"width": 9},
            ),
            charts.line(run.lengths, run.inside, "left in the tensor core", palette.LOST),
            charts.line(
                run.lengths, run.promoted, f"moved to FP32 every {every:,}", palette.KEPT, "dash"
            ),
        ],
        charts.axis("Products added"),
        charts.axis("Running total"),
    )
