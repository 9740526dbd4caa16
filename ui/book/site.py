"""Every file of the book. Each page holds all that it needs, and asks no host for anything."""

import base64
import tomllib
from collections.abc import Iterator
from itertools import groupby

from course.catalog import ABOUT_PART, LESSONS, Link, Page
from course.glossary import GLOSSARY
from exercises.catalog import EXERCISE_OF
from exercises.notebooks import notebook_bytes
from ui.book.lesson import Chapter, glossary, lesson, main_scene
from ui.book.visit import Visit
from ui.common.styles import scripts, styles
from ui.markup import Html, data_uri, tag
from ui.paths import ASSETS, ICON, ROOT
from ui.scene import packed

TITLE = "Precision Lab"
MARK = f'<meta name="generator" content="{TITLE}">'


def book_files(app: str) -> Iterator[tuple[str, bytes]]:
    """Each file's path and bytes. `app` is the address of a running app to link to, or ""."""
    yield "index.html", _page("home", TITLE, _contents(app))
    for page in LESSONS:
        title = f"{page.title} · {TITLE}"
        yield f"{page.name}.html", _page(page.name, title, lesson(page.name, app))
    terms = Chapter([tag("h1", "Glossary"), glossary(list(GLOSSARY))], {})
    yield "glossary.html", _page("glossary", f"Glossary · {TITLE}", terms)
    for exercise in EXERCISE_OF.values():
        yield f"exercises/{exercise.file_name()}", notebook_bytes(exercise)
    for page in LESSONS:
        for card in (ASSETS / "cards").glob(f"{page.name}-*.webp"):
            yield f"cards/{card.name}", card.read_bytes()
    yield ".nojekyll", b""  # GitHub Pages then serves the files as they are


def _contents(app: str) -> Chapter:
    visit = Visit(Link("home", {}))
    example = main_scene([visit.scene()], [], app)
    start = tag("p", tag("a", tag("b", "Start here"), href=f"{LESSONS[0].name}.html"))
    body = [tag("h1", TITLE), *visit.opening(), start, *example.body]
    for part, pages in groupby(LESSONS, lambda page: page.part):
        cards = tag("div", *map(_card, pages), class_="bk-cards")
        body += [tag("h2", part), tag("p", ABOUT_PART[part]), cards]
    return Chapter(body, example.data)


def _card(page: Page) -> Html:
    dark = tag(
        "source", srcset=f"cards/{page.name}-dark.webp", media="(prefers-color-scheme: dark)"
    )
    light = tag("img", src=f"cards/{page.name}-light.webp", alt="", loading="lazy")
    words = tag("span", tag("b", page.title), f" {page.question}")
    return tag("a", tag("picture", dark, light), words, href=f"{page.name}.html")


def _page(name: str, title: str, chapter: Chapter) -> bytes:
    """The frames come last, so that the page is painted while they are still arriving."""
    head = tag(
        "head",
        Html(f'<meta charset="utf-8">{MARK}'),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", title),
        tag("link", rel="icon", href=data_uri(ICON.read_bytes(), "svg+xml")),
        tag("style", _theme()),
        styles([name], "plain.css", "book.css"),
    )
    menu = tag(
        "nav", tag("a", TITLE, href="index.html"), tag("a", "Glossary", href="glossary.html")
    )
    parts = [menu, tag("main", *chapter.body)]
    if chapter.data:
        frames = base64.b64encode(packed(chapter.data, level=9)).decode()
        parts.append(tag("script", Html(frames), id="frames", type="text/plain"))
        parts.append(tag("script", Html(scripts("figure.js", "book.js"))))
    return ("<!doctype html>" + tag("html", head, tag("body", *parts), lang="en")).encode()


def _theme() -> Html:
    """The app's own colours."""
    themes = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text("utf-8"))["theme"]
    names = {"text": "textColor", "paper": "backgroundColor", "link": "primaryColor"}
    pairs = (
        f"--pl-{name}:light-dark({themes['light'][key]},{themes['dark'][key]});"
        for name, key in names.items()
    )
    return Html(f":root{{color-scheme:light dark;{''.join(pairs)}}}")
