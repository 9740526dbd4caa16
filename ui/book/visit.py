"""Running a page without a server or a browser, and reading what it showed.

So the book and the printed notes come from the pages themselves, and nothing is written twice.
Use this in a process that serves nobody.
"""

import difflib
import html
import json
import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from streamlit.testing.v1 import AppTest

from course.catalog import Link
from numerics.live.jobs import CHORES
from ui import controls, shell, stage
from ui.article import Deck
from ui.markup import Html
from ui.paths import ROOT
from ui.scene import frame

_MOST_STEPS = 8
_PNG_BUTTON = re.compile(r'<button class="pl-png"[^>]*>PNG</button>')


@dataclass(frozen=True)
class SceneSlider:
    """The main picture at every stop of its first slider. One with no slider has a single stop."""

    control: str
    deck: Deck
    start: int
    links: list[Link]  # the exact state of each frame

    def thinned(self) -> "SceneSlider":
        """With every other stop, among them the one that it starts at."""
        kept = slice(self.start % 2, None, 2)
        return SceneSlider(self.control, self.deck[kept], self.start // 2, self.links[kept])


class Visit:
    def __init__(self, link: Link) -> None:
        CHORES.in_this_process = True
        logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True
        self.page = link.page
        self._app = AppTest.from_file(str(ROOT / "pages" / f"{link.page}.py"), default_timeout=120)
        self._app.query_params.update(link.query)
        self._app.session_state["present"] = bool(link.settings.get("present"))
        self._run()

    @property
    def link(self) -> Link:
        """The present state."""
        query = self._app.query_params.items()
        return Link(
            self.page, {key: words[0] if len(words) == 1 else words for key, words in query}
        )

    @property
    def presets(self) -> Sequence[shell.Preset]:
        presets: Sequence[shell.Preset] = self._app.session_state[shell.PRESETS_SHOWN][1]
        return presets

    @property
    def code(self) -> list[str]:
        return [element.value for element in self._app.code][-2:]

    @property
    def tabs(self) -> dict[str, Link]:
        bar = self._app.get("tab_container")
        key = bar[0].proto.tab_container.id.rpartition("-")[2] if bar else ""
        labels = [tab.label for tab in bar[0].children.values()] if bar else []  # type: ignore[union-attr]
        return {label: Link(self.page, {key: label}) for label in labels}

    def complaints(self, asked: Link) -> list[str]:
        """What the page could not use of a link. A setting of a closed tab cannot be told from a
        misspelt one, so only those that look like a control in sight are named."""
        said = [element.value for element in (*self._app.toast, *self._app.error)]
        found = [re.sub(r"\\(.)|\u2060", r"\1", message) for message in said]
        in_sight = {key for key in controls.DEFAULTS if key in self._app.session_state}
        for key in asked.settings.keys() - controls.DEFAULTS.keys() - {"present"}:
            for likely in difflib.get_close_matches(key, in_sight, 1, 0.8):
                found.append(f"There is no setting {key} in sight. Did you mean {likely}?")
        return found

    def choose(self, place: int) -> None:
        key = self._app.session_state[shell.PRESETS_SHOWN][0]
        self._app.button(key=f"try_{key}_{place}").click()
        self._run()

    def parts(self, style: str) -> list[Html]:
        """Each piece of HTML that has this class somewhere in it, in the page's order."""
        return [body for body in _bodies(self._app.main) if f'class="{style}"' in body]

    def opening(self) -> list[Html]:
        """The words above the main picture."""
        bodies = [body for body in _bodies(self._app.main) if not body.startswith("<s")]
        return bodies[: bodies.index(self.parts("pl-scene")[0])]

    def figures(self) -> list[Html | dict[str, Any]]:
        """What a slide shows: the tab that its link names, or else the main picture.

        A chart comes as its Plotly specification.
        """
        named = [tab for tab in self._app.tabs if tab.children]
        found: list[Html | dict[str, Any]] = []
        for element in named[0] if named else self._app.main:
            if element.type == "plotly_chart":
                found.append(json.loads(element.proto.spec))
            elif element.type == "html" and _is_figure(element.proto.body):
                found.append(Html(_PNG_BUTTON.sub("", element.proto.body)))
        return found

    def scene(self) -> SceneSlider:
        link, (sliders, shown) = self.link, self._main_picture()
        if not sliders:
            return self._by_stepping(shown)
        key, (start, name) = next(iter(sliders.items()))
        draw, figure, others, moving, stops = self._app.session_state[stage.ORDERS][name]
        frames = (frame(draw(**{**others, moving: stop}), figure) for stop in stops)
        widget: Any = self._app.get_by_key(key)
        words = widget.options if widget.type == "select_slider" else stops
        labels = (
            words if widget.type == "select_slider" else [widget.proto.format % x for x in words]
        )
        deck = [
            (label, Html(_PNG_BUTTON.sub("", x))) for label, x in zip(labels, frames, strict=True)
        ]
        links = [Link(self.page, {**link.settings, key: word}) for word in words]
        return SceneSlider(widget.label.replace("*", ""), deck, start, links)

    def _main_picture(self) -> tuple[dict[str, Any], Html]:
        """The sliders that it follows, and its present frame."""
        (shown,) = self.parts("pl-scene")
        opening, _, rest = shown.partition(">")
        sliders = json.loads(html.unescape(opening.partition('data-sliders="')[2].rstrip('"')))
        return sliders, Html(rest.removesuffix("</div>"))

    def _by_stepping(self, shown: Html) -> SceneSlider:
        """A page with buttons that step down and up gets a slider made of their steps."""
        stops = {0: (shown, self.link)}
        for direction in -1, 1:
            walker = Visit(self.link)
            for steps in range(direction, direction * (_MOST_STEPS + 1), direction):
                buttons = (b for b in walker._app.button if b.key == f"step_{direction}")
                if not (button := next(buttons, None)) or button.disabled:
                    break
                button.click()
                walker._run()
                stops[steps] = walker._main_picture()[1], walker.link
        order = sorted(stops)
        deck = [
            (f"{steps:+}".replace("-", "−") if steps else "0", stops[steps][0]) for steps in order
        ]
        return SceneSlider("Steps", deck, order.index(0), [stops[steps][1] for steps in order])

    def _run(self) -> None:
        if self._app.run().exception:
            raise RuntimeError(f"{self.page} failed: {self._app.exception[0].message}")


def _bodies(block: Any) -> Iterator[Html]:
    return (Html(_PNG_BUTTON.sub("", element.proto.body)) for element in block.get("html"))


def _is_figure(body: str) -> bool:
    return any(f'class="pl-{style}"' in body for style in ("drawing", "finding", "origin"))
