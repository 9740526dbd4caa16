"""Tensors against formats, and one tensor's exponents over the formats' ranges."""

import math
import re
from collections.abc import Iterator, Sequence

from numerics.core.fates import zone_edges
from numerics.core.formats import FORMATS
from numerics.report.diagnosis import CANDIDATES, Diagnosis, Outcome
from numerics.report.verdict import Goal
from ui import markup
from ui.markup import Html, tag
from ui.number_text import counted, decibels, percent, power
from ui.quick_plot import Axis

_RANGES = ("bf16", "fp16", "e5m2", "e4m3", "e2m3", "e2m1")
_COLUMNS = tuple(reversed(CANDIDATES))
_GROUPS = {
    "4 bits": 4,
    "6 bits": 1,
    "8 bits, no scale": 2,
    "8 bits, scaled": 6,
    "16 bits": 2,
    "32": 1,
}
_ZONES = {"lost": "flushed", "subnormal": "subnormal", "kept": "normal", "overflowed": "too large"}
_WIDEST_AXIS = 160  # binades either side of 1: all of FP32


def shape_text(tensor: Diagnosis) -> str:
    return " × ".join(map(str, tensor.shape)) or "scalar"


def name_label(name: str) -> Html:
    """A name that wraps after its dots and slashes. A very long one keeps its end."""
    parts = re.split(r"(?<=[./])", name if len(name) <= 90 else f"…{name[-89:]}")
    return tag("span", *(x for part in parts for x in (part, Html("<wbr>"))), class_="yt-name")


def scoreboard(
    ranked: Sequence[tuple[Diagnosis, Outcome | None]], goal: Goal, chosen: Diagnosis
) -> Html:
    groups = (tag("th", name, colspan=span, scope="col") for name, span in _GROUPS.items())
    head = tag(
        "thead",
        tag("tr", tag("th", "Worst first", rowspan=2, scope="col"), *groups, class_="yt-groups"),
        tag("tr", *(tag("th", name, scope="col") for name in _COLUMNS)),
    )
    rows = (
        tag(
            "tr",
            _name_cell(tensor, best),
            *(_score_cell(tensor.outcomes[name], best, goal) for name in _COLUMNS),
            class_="yt-chosen" if tensor is chosen else None,
        )
        for tensor, best in ranked
    )
    key = tag(
        "p",
        "Signal-to-noise in dB: ",
        tag("span", "✓ fewest bytes", class_="yt-best"),
        tag("span", "passes", class_="yt-pass"),
        tag("span", "flushes too much", class_="yt-flushes"),
        tag("span", "too noisy", class_="yt-fail"),
        class_="yt-key",
    )
    table = tag("table", head, tag("tbody", *rows), class_="yt-board")
    return tag("div", markup.scrolling(table), key)


def scores(ranked: Sequence[tuple[Diagnosis, Outcome | None]]) -> Iterator[Sequence[object]]:
    yield "tensor", "format", "signal-to-noise (dB)", "lowest without outliers (dB)", "flushed"
    for tensor, _ in ranked:
        for name, outcome in tensor.outcomes.items():
            yield tensor.name, name, outcome.signal_to_noise, outcome.quality, outcome.flushed


def _name_cell(tensor: Diagnosis, best: Outcome | None) -> Html:
    broken = [
        f"{n:,} {what}" for n, what in ((tensor.nans, "NaN"), (tensor.infinities, "Inf")) if n
    ]
    note = f"⚠ {', '.join(broken)}" if broken else shape_text(tensor)
    verdict = tag("small", f"{note} → {best.scheme if best else 'none'}")
    return tag("th", name_label(tensor.name), verdict, scope="row")


def _score_cell(outcome: Outcome, best: Outcome | None, goal: Goal) -> Html:
    text = decibels(outcome.quality, 0).replace("overflow", "over")
    if outcome is best:
        return Html(f'<td class="yt-best">✓ {text}</td>')
    if goal.met_by(outcome):
        return Html(f'<td class="yt-pass">{text}</td>')
    if not outcome.quality >= goal.quality:
        return Html(f'<td class="yt-fail">{text}</td>')
    lost = tag("small", f"{percent(outcome.flushed, 0)} lost")
    return tag("td", text, lost, class_="yt-flushes")


def bins(tensor: Diagnosis) -> Iterator[tuple[int, int]]:
    return enumerate(tensor.histogram.tolist(), tensor.first_binade)


def exponents(tensor: Diagnosis) -> Html:
    low = max(min(tensor.first_binade - 2, -28), -_WIDEST_AXIS)
    high = min(max(tensor.first_binade + tensor.histogram.size + 2, 20), _WIDEST_AXIS)
    counts: dict[int, int] = {}
    for binade, count in bins(tensor):
        shown = min(max(binade, low), high - 1)
        counts[shown] = counts.get(shown, 0) + count

    x = Axis(low, high)
    tallest = max(counts.values(), default=0)
    bars = "".join(
        f'<i style="{x.span(binade, binade + 1)}height:{100 * count / tallest:.1f}%" '
        f'title="{counted(count, "value")} up to {power(2, binade + 1)}"></i>'
        for binade, count in counts.items()
        if count
    )
    rows = [tag("span", "Values", tag("small", f"tallest: {tallest:,}"))]
    rows.append(tag("div", Html(bars), class_="yt-bars"))
    for name in _RANGES:
        edges = [low, *map(math.log2, zone_edges(FORMATS[name])), high]
        zones = (
            tag("i", class_=f"yt-{fate}", style=x.span(start, end))
            for fate, start, end in zip(_ZONES, edges, edges[1:], strict=False)
        )
        rows += [tag("span", name.upper()), tag("div", *zones, class_="yt-range")]
    step = 8 * math.ceil((high - low) / 56)
    marks = range(math.ceil((low + 1) / step) * step, high - 1, step)
    ticks = (tag("span", power(2, mark), style=x.span(mark, mark)) for mark in marks)
    rows += [tag("span"), tag("div", *ticks, class_="yt-axis")]
    key = tag(
        "p",
        "Size of the value. Without a scale it is:",
        *(tag("span", tag("i", class_=f"yt-{fate}"), word) for fate, word in _ZONES.items()),
        class_="yt-key",
    )
    return tag("div", tag("div", *rows, class_="yt-exponents"), key)
