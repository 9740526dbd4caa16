"""A plan's steps as HTML, and the notes to print, with what each link shows."""

import json
import threading
from collections.abc import Mapping
from typing import Any

from cachetools import LRUCache

from course.addresses import address
from course.catalog import LESSONS, PAGES, Link
from course.plan import Plan, Step, presented
from numerics.live.jobs import in_new_process
from ui.classroom import printable
from ui.common.styles import styles
from ui.markup import Html, rich, tag

Figures = list[Html | dict[str, Any]]  # a chart is its Plotly specification

_drawn: LRUCache[str, Figures] = LRUCache(4_000_000, getsizeof=lambda parts: len(repr(parts)))
_drawing = threading.Lock()  # one process at a time, however many teachers ask


def steps(plan: Plan, root: str, figures: Mapping[str, Html] | None = None) -> Html:
    """`root` is the app's address. `figures` are by their links' addresses within it."""
    items = (_step(plan, start, step, root, figures or {}) for start, step in plan.timed())
    return tag("ol", *items, class_="cr-steps")


def _step(plan: Plan, start: int, step: Step, root: str, figures: Mapping[str, Html]) -> Html:
    when = tag("b", f"{start // 60}:{start % 60:02}"), tag("small", f"{step.minutes} min")
    notes = [tag("p", tag("b", f"{cue}. "), rich(words)) for cue, words in plan.notes(step)]
    links = [
        tag("a", label, href=address(root, link), target="_blank", rel="noopener", class_="cr-link")
        for label, link in plan.links(step).items()
    ]
    shown = [figures.get(address("", link), "") for link in step.links.values()]
    below = tag("p", *links, class_="cr-links")
    if any(shown):
        below = tag(
            "div",
            *(tag("div", *pair) for pair in zip(links, shown, strict=True)),
            class_="cr-shown",
        )
    return tag(
        "li", tag("div", *when, class_="cr-when"), tag("div", tag("h2", step.title), *notes, below)
    )


def printed_notes(plan: Plan, root: str) -> str:
    every = (link for step in plan.steps for link in step.links.values())
    links = {address("", link): link for link in every if PAGES[link.page] in LESSONS}
    drawn = _figures_of(links)
    figures = {key: tag("figure", *map(_placed, parts)) for key, parts in drawn.items() if parts}
    sheets = styles(dict.fromkeys(link.page for link in links.values()), "plain.css")
    body = [tag("h1", plan.title), tag("p", rich(plan.before)), steps(plan, root, figures)]
    if any(isinstance(part, dict) for parts in drawn.values() for part in parts):
        body.append(_chart_scripts())
    return printable.document(plan.title, *body, styles=sheets)


def _figures_of(links: Mapping[str, Link]) -> dict[str, Figures]:
    with _drawing:
        drawn = {key: _drawn[key] for key in links if key in _drawn}
        if missing := [key for key in links if key not in drawn]:
            found = in_new_process(_draw, [presented(links[key]) for key in missing])
            drawn |= zip(missing, found, strict=True)
            _drawn.update({key: drawn[key] for key in missing})
    return drawn


def _draw(links: list[Link]) -> list[Figures]:
    from ui.book.visit import Visit  # only the new process runs pages

    return [Visit(link).figures() for link in links]


def _placed(part: Html | dict[str, Any]) -> Html:
    return part if isinstance(part, Html) else tag("div", data_chart=json.dumps(part))


def _chart_scripts() -> Html:
    from plotly.offline import get_plotlyjs

    draw = """for (const place of document.querySelectorAll("[data-chart]"))
      Plotly.newPlot(place, { ...JSON.parse(place.dataset.chart), config: {staticPlot: true}});"""
    return Html(f"<script>{get_plotlyjs()}</script><script>{draw}</script>")
