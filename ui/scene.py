"""A scene is a picture and its sentence. A pure function of the settings makes it.

The live page, the frames that follow a drag and the articles' figures all call the same function.
Nothing here imports Streamlit, so a worker can draw them.
"""

import json
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ui.markup import Html, rich, tag

T = TypeVar("T")
Rows = Iterable[Sequence[object]]

SIMULATED = "**Simulated** bit for bit"
EXACT = "**Simulated** in exact arithmetic"


@dataclass(frozen=True)
class Scene:
    picture: Html
    sentence: str
    alt: str
    rows: Callable[[], Rows] = tuple  # its data, header first
    origin: str = SIMULATED  # starts with **Simulated**, **Measured** or **Recorded**
    below: object = ""  # figures that follow the sentence
    facts: Any = None  # the record that it was drawn from, for the rest of the page


@dataclass(frozen=True)
class Named(Generic[T]):
    """A setting that is too large to spell out. Frames are filed under the settings' reprs."""

    name: str
    value: T = field(repr=False)


def drawing(picture: Html, alt: str) -> Html:
    return tag("div", picture, role="figure", aria_label=alt, class_="pl-drawing")


def finding(sentence: str) -> Html:
    return tag("p", rich(sentence), class_="pl-finding", role="status")


def origin_line(key: str, origin: str) -> Html:
    # save_png.js turns the figure into an image in the browser, at no cost to the server.
    image_button = tag("button", "PNG", class_="pl-png", data_name=key)
    return tag("p", tag("span", rich(origin)), image_button, class_="pl-origin")


def frame(scene: Scene, key: str) -> Html:
    parts = drawing(scene.picture, scene.alt), finding(scene.sentence), scene.below
    return tag("div", *parts, origin_line(key, scene.origin))


def draw_frames(
    draw: Callable[..., Scene],
    key: str,
    settings: Mapping[str, object],
    moving: str,
    stops: Sequence[object],
) -> bytes:
    """A frame for each stop of one setting."""
    return packed([frame(draw(**{**settings, moving: stop}), key) for stop in stops])


def packed(content: object, level: int = 4) -> bytes:
    """Frames are nearly alike, so they shrink tenfold. The browser unpacks them by itself."""
    return zlib.compress(json.dumps(content, ensure_ascii=False).encode(), level)
