"""A lesson's article: Markdown with computed numbers, typeset formulas and small live figures.

ui/lessons/NAME/article.md is a Jinja template. Besides the helpers in `_HELPERS`, it sees every
name in the figures.py beside it, whose FIGURES it places with `{{ figure("name") }}`.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from html import escape
from importlib import import_module
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import numerics
from ui import number_text
from ui.markup import Html, rich, tag, with_tooltips
from ui.scene import Scene, drawing, packed

N = TypeVar("N", bound=float | Fraction)
Deck = list[tuple[str, Html]]  # every stop's label and frame
LESSONS = Path(__file__).with_name("lessons")

_INSIDE_A_NUMBER = re.compile(r"(?<=\d) (?=× 10\D|[GT]B|dB|µs|ms)|(?<=×) (?=10[^\d ])")

_HELPERS = {
    "nm": numerics,
    "math": math,
    "commas": "{:,.0f}".format,
    **{
        name: getattr(number_text, name)
        for name in ("short", "exact", "rounded", "percent", "power", "byte_size", "decibels")
    },
}


@dataclass(frozen=True)
class Figure:
    """A scene with one control. `stops` maps what the control reads to the scene's argument."""

    control: str
    stops: Mapping[str, Any]
    draw: Callable[[Any], Scene]
    start: str = ""  # the first stop, unless given


@dataclass(frozen=True)
class Article:
    html: Html
    decks: list[Deck]  # for each figure


def counting(first: int, last: int, step: int = 1) -> dict[str, int]:
    """Stops for a figure."""
    return labelled(range(first, last + 1, step))


def labelled(values: Iterable[N]) -> dict[str, N]:
    return {number_text.short(value): value for value in values}


def build_article(name: str) -> bytes:
    article = write_article(name)
    return packed([article.html, article.decks])


def write_article(name: str, drawn: bool = False) -> Article:
    """If `drawn`, each figure holds its first frame, and needs no script to be seen."""
    # Only the worker writes articles, so the server does without these.
    from jinja2 import Environment, StrictUndefined

    lesson = import_module(f"ui.lessons.{name}.figures")
    decks: list[Deck] = []
    places: list[Html] = []

    def place(key: str) -> str:
        figure = lesson.FIGURES[key]
        decks.append([(label, _frame(figure.draw(at))) for label, at in figure.stops.items()])
        start = list(figure.stops).index(figure.start) if figure.start else 0
        places.append(slider_figure(figure.control, decks, start, drawn))
        return f"<figure {len(places) - 1}></figure>"  # Markdown must not read what is inside

    templates = Environment(undefined=StrictUndefined, finalize=_as_read)
    template = templates.from_string((LESSONS / name / "article.md").read_text("utf-8"))
    html = _typeset(template.render(_HELPERS | vars(lesson), figure=place))
    filled = re.sub(r"<figure (\d+)></figure>", lambda found: places[int(found[1])], html)
    return Article(Html(filled), decks)


def _as_read(value: object) -> object:
    if isinstance(value, Fraction):
        return number_text.short(value, 8)
    return number_text.short(float(value), 8) if isinstance(value, Real) else value


def _frame(scene: Scene) -> Html:
    caption = tag("p", rich(scene.sentence, tooltips=False), class_="pl-caption")
    origin = tag("small", rich(scene.origin, tooltips=False))
    return tag("div", drawing(scene.picture, scene.alt), caption, origin)


def slider_figure(control: str, decks: list[Deck], start: int, drawn: bool) -> Html:
    """For the last of the decks. assets/figure.js runs it."""
    label, frame = decks[-1][start] if drawn else ("", "")
    slider = tag("input", type="range", max=len(decks[-1]) - 1, value=start, aria_label=control)
    above = tag("label", tag("span", f"{control}: ", tag("b", label)), slider)
    return tag("figure", above, tag("div", frame), data_deck=len(decks) - 1)


def _typeset(markdown: str) -> Html:
    from latex2mathml.converter import convert
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    def formula(latex: str, options: Mapping[str, Any]) -> str:
        latex = re.sub(r"(?<=\d),(?=\d{3})", "{,}", latex)
        return convert(latex, display="block" if options["display_mode"] else "inline")

    explained: set[str] = set()

    def text(_: object, tokens: list[Any], at: int, *__: object) -> str:
        token = tokens[at]
        words = _INSIDE_A_NUMBER.sub("\xa0", token.content)
        return escape(words) if token.meta else with_tooltips(words, explained)

    parser = MarkdownIt("commonmark").enable("table").use(dollarmath_plugin, renderer=formula)
    parser.add_render_rule("text", text)
    blocks = parser.parse(markdown)
    for opening, inside in pairwise(blocks):
        if opening.type == "heading_open":
            for token in inside.children or ():
                token.meta["in_heading"] = True
    return Html(parser.renderer.render(blocks, parser.options, {}))
