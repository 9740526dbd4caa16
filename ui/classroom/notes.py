"""A plan's steps as HTML, and the notes to print, with what each link shows."""

import json
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

from cachetools import LRUCache

from course.addresses import address
from course.catalog import LESSONS, PAGES, Link
from course.plan import Plan, Step, presented
from numerics.live.jobs import in_new_process
from ui.classroom import printable
from ui.common.styles import styles
from ui.markup import Html, rich, tag


class Slide(NamedTuple):
    """What a link shows."""

    figures: list[Html | dict[str, Any]]  # a chart is its Plotly specification
    complaints: list[str]


_drawn: LRUCache[str, Slide] = LRUCache(4_000_000, getsizeof=lambda slide: len(repr(slide)))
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
    drawn = {key: slide.figures for key, slide in _slides(plan).items()}
    figures = {key: tag("figure", *map(_placed, parts)) for key, parts in drawn.items() if parts}
    sheets = styles(dict.fromkeys(link.page for link in _to_lessons(plan).values()), "plain.css")
    body = [tag("h1", plan.title), tag("p", rich(plan.before)), steps(plan, root, figures)]
    if any(isinstance(part, dict) for parts in drawn.values() for part in parts):
        body.append(_chart_scripts())
    return printable.document(plan.title, *body, styles=sheets)


def faulty_links(plan: Plan) -> list[str]:
    """Only its lesson can say whether a link's settings are right, so each is opened."""
    try:
        slides = _slides(plan)
    except ValueError as error:
        return [f"Its links could not be tried. {error}"]
    return [
        f"Line {step.lines[label]}: {complaint}"
        for step in plan.steps
        for label, link in step.links.items()
        if (slide := slides.get(address("", link)))
        for complaint in slide.complaints
    ]


def _to_lessons(plan: Plan) -> dict[str, Link]:
    every = (link for step in plan.steps for link in step.links.values())
    return {address("", link): link for link in every if PAGES[link.page] in LESSONS}


def _slides(plan: Plan) -> dict[str, Slide]:
    links = _to_lessons(plan)
    with _drawing:
        drawn = {key: _drawn[key] for key in links if key in _drawn}
        if missing := [key for key in links if key not in drawn]:
            found = in_new_process(_draw, [presented(links[key]) for key in missing])
            drawn |= zip(missing, found, strict=True)
            _drawn.update({key: drawn[key] for key in missing})
    return drawn


def _draw(links: list[Link]) -> list[Slide]:
    from ui.book.visit import Visit  # only the new process runs pages

    visits = ((Visit(link), link) for link in links)
    return [Slide(visit.figures(), visit.complaints(link)) for visit, link in visits]


def _placed(part: Html | dict[str, Any]) -> Html:
    return part if isinstance(part, Html) else tag("div", data_chart=json.dumps(part))


def _chart_scripts() -> Html:
    from plotly.offline import get_plotlyjs

    draw = """for (const place of document.querySelectorAll("[data-chart]"))
      Plotly.newPlot(place, { ...JSON.parse(place.dataset.chart), config: {staticPlot: true}});"""
    return Html(f"<script>{get_plotlyjs()}</script><script>{draw}</script>")
