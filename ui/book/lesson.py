"""One lesson as the body of a static page, with the frames that its sliders swap in."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from course.addresses import address
from course.catalog import LESSONS, PAGES, Link
from course.glossary import GLOSSARY
from course.question import Question
from course.questions import QUESTION_NAMES, other_numbers
from exercises.catalog import EXERCISE_OF
from ui import quiz
from ui.article import Deck, slider_figure, write_article
from ui.book.visit import SceneSlider, Visit
from ui.markup import Html, rich, tag
from ui.scene import packed

_VARIANTS = 4  # of each question
_MOST_BYTES = 250_000  # of packed frames, which keeps a page under 480 kB
_TERM_OF = {meaning: term for term, meaning in GLOSSARY.items()}


@dataclass(frozen=True)
class Chapter:
    body: list[Html]
    data: dict[str, object]  # for assets/book.js


def lesson(name: str, app: str) -> Chapter:
    """`app` is the address of a running app to link to, or ""."""
    visit, article = Visit(Link(name, {})), write_article(name, drawn=True)
    first, *checks = QUESTION_NAMES[name]
    above = [tag("h1", PAGES[name].title), *visit.parts("pl-lead")]
    prediction = (
        tag("summary", "Predict first: one question before you look"),
        _question(first, app),
    )
    below = [
        tag("article", article.html, id="article", class_="pl-article"),
        *_going_deeper(visit, app),
        *_in_your_code(visit),
        tag("h2", "Check yourself"),
        *(_question(check, app) for check in checks),
        *_exercise(name),
        tag("h2", "Takeaways"),
        *visit.parts("pl-takeaways"),
        *_words_in(article.html),
        *visit.parts("pl-sources"),
        *_next_after(name),
    ]
    presets, scenes = visit.presets, [visit.scene()]
    for place in range(len(presets)):
        visit.choose(place)
        scenes.append(visit.scene())
    buttons = (tag("button", preset.label, aria_pressed="false") for preset in presets)
    points = (tag("p", rich(preset.point), class_="pl-point", hidden="") for preset in presets)
    trying = tag("div", tag("b", "Try this"), *buttons, *points, class_="bk-presets")
    main = main_scene(scenes, article.decks, app)
    body = [*above, tag("details", *prediction, class_="bk-predict"), *main.body, trying, *below]
    return Chapter(body, main.data)


def main_scene(scenes: list[SceneSlider], decks: list[Deck], app: str) -> Chapter:
    """The first is shown, and the others are the presets'. Those that are alike share a deck."""
    scenes = _within_budget(scenes)
    figure = slider_figure(scenes[0].control, [scenes[0].deck], scenes[0].start, drawn=True)
    decks, states = list(decks), []
    for scene in scenes:
        decks += [scene.deck] if scene.deck not in decks else []
        links = [address(app, link) for link in scene.links] if app else []
        deck = decks.index(scene.deck)
        states.append(
            {"control": scene.control, "deck": deck, "start": scene.start, "links": links}
        )
    in_lab = _in_lab(app, scenes[0].links[scenes[0].start], "Open this in the lab")
    style = "pl-scene bk-scene" + " bk-still" * (len(scenes[0].deck) == 1)
    return Chapter([tag("div", figure, in_lab, class_=style)], {"decks": decks, "states": states})


def _within_budget(scenes: list[SceneSlider]) -> list[SceneSlider]:
    """Frames that hold photographs are large. The presets give up their stops first."""
    scenes = list(scenes)
    while len(packed(list({str(each.deck): each.deck for each in scenes}.values()))) > _MOST_BYTES:
        stops = [len(scene.deck) for scene in scenes]
        longest = max(stops[1:], default=1)
        if max(stops) == 1:
            break
        for at in range(1, len(scenes)) if longest > 1 else [0]:
            scenes[at] = scenes[at].thinned()
    return scenes


def _in_lab(app: str, link: Link, words: str) -> Html:
    if not app:
        return Html("")
    return tag(
        "a", words, href=address(app, link), target="_blank", rel="noopener", class_="bk-lab"
    )


def _going_deeper(visit: Visit, app: str) -> Iterator[Html]:
    if tabs := visit.tabs:
        yield tag("h2", "Going deeper")
        where = "These are in the lab" if app else "These are in the Precision Lab app"
        items = (tag("li", _in_lab(app, link, label) or label) for label, link in tabs.items())
        yield tag(
            "p", f"{where}, where you can also change every setting and use your own numbers."
        )
        yield tag("ul", *items, class_="bk-tabs")


def _in_your_code(visit: Visit) -> Iterator[Html]:
    snippet, switch = (tag("pre", tag("code", code)) for code in visit.code)
    yield from (tag("h2", "In your code"), snippet, *visit.parts("pl-switch"), switch)


def _question(name: str, app: str) -> Html:
    """Radio buttons and a style rule show the reply, so that it needs no script."""
    variants, seed, last = [], -1, None
    for place in range(_VARIANTS):
        seed, last = other_numbers(name, count(seed + 1), last)
        variants.append(_variant(last, f"{name}_{place}", app, hidden=place > 0))
    return tag("div", *variants, tag("button", "Ask me with other numbers"), class_="bk-question")


def _variant(question: Question, group: str, app: str, hidden: bool) -> Html:
    options, replies = [], []
    for option in question.options:
        options.append(
            tag("label", tag("input", type="radio", name=group), question.label(option.value))
        )
        replies.append(tag("div", quiz.answer(question, quiz.reply_to(question, option.value))))
    return tag(
        "fieldset",
        tag("legend", rich(question.prompt)),
        tag("div", *options, class_="bk-options"),
        tag("div", *replies, class_="bk-replies", aria_live="polite"),
        _in_lab(app, question.link, "See it in the lab"),
        hidden="" if hidden else None,
    )


def _exercise(name: str) -> Iterator[Html]:
    if exercise := EXERCISE_OF.get(name):
        link = tag(
            "a", "Download the notebook", href=f"exercises/{exercise.file_name()}", download=""
        )
        yield from (
            tag("h2", "Write it yourself"),
            tag("p", rich(exercise.invitation), " ", link, class_="pl-prose"),
        )


def _words_in(article: Html) -> Iterator[Html]:
    terms = {_TERM_OF[html.unescape(tip)] for tip in re.findall(r'data-tip="([^"]*)"', article)}
    yield from (tag("h2", "Words in this lesson"), glossary(sorted(terms, key=str.casefold)))


def glossary(terms: list[str]) -> Html:
    entries = (tag("div", tag("dt", term), tag("dd", GLOSSARY[term])) for term in terms)
    return tag("dl", *entries, class_="bk-terms")


def _next_after(name: str) -> Iterator[Html]:
    for page in LESSONS[LESSONS.index(PAGES[name]) + 1 :][:1]:
        words = "Next: ", tag("b", page.title), f" {page.question}"
        yield tag("p", tag("a", *words, href=f"{page.name}.html"), class_="bk-next")
