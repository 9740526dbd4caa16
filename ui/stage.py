"""A lesson's main scene on the page, and the frames that let it follow a drag.

A slider tells the server nothing until it is let go. So when one is about to be used, the browser
asks for the scene at all its stops, and assets/stage.js swaps them in as it moves.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import streamlit as st
from cachetools import LRUCache

from numerics.live.jobs import CHORES
from ui import controls, figures
from ui.markup import tag
from ui.paths import ASSETS
from ui.scene import Scene, draw_frames, frame

_SCRIPT = (ASSETS / "stage.js").read_text("utf-8")
ORDERS = "_frame_orders"
# The visitor's next move waits behind this. If the frames take longer, the browser asks again.
_PATIENCE_SECONDS = 0.15
_LONGEST_LINE = 4  # beyond this the worker is behind, and sliders just answer when let go

_decks: LRUCache[str, bytes] = LRUCache(16_000_000, getsizeof=len)
_decks_lock = threading.Lock()


def show(
    key: str, draw: Callable[..., Scene], follow: Mapping[str, str], **settings: object
) -> Scene:
    """Draw `draw(**settings)`. `follow` maps each slider's key to the setting that it gives."""
    scene, sliders, orders = draw(**settings), {}, {}
    for slider, moving in follow.items():
        stops, place = controls.stops_of(slider)
        others = {name: value for name, value in settings.items() if name != moving}
        described = repr((draw.__module__, draw.__name__, others, moving, stops))
        name = hashlib.blake2b(described.encode(), digest_size=8).hexdigest()
        sliders[slider] = place, name
        orders[name] = draw, key, others, moving, stops
    st.session_state[ORDERS] = orders
    body = tag("div", frame(scene, key), class_="pl-scene", data_sliders=json.dumps(sliders))
    figures.html(body, key, scene.rows)
    return scene


@st.fragment
def send_frames() -> None:
    """Call this outside the lesson's fragment, so that it costs a move nothing."""
    name = st.session_state.get("frames", {}).get("wanted")
    reply = name.encode() + _deck(name) if isinstance(name, str) else None
    # Registered on each run, because a registry lasts only as long as its server.
    mount = st.components.v2.component("stage", js=_SCRIPT)
    mount(key="frames", data=reply, on_wanted_change=lambda: None)


def _deck(name: str) -> bytes:
    """Nothing, if the scene has changed or the frames are not ready yet."""
    order = st.session_state.get(ORDERS, {}).get(name)
    if order is None:
        return b""
    with _decks_lock:
        deck = _decks.get(name, b"")
    if not deck and CHORES.length() <= _LONGEST_LINE:
        with suppress(ValueError, TimeoutError):
            deck = CHORES.call(partial(draw_frames, *order), share_as=name, wait=_PATIENCE_SECONDS)
            with _decks_lock:
                _decks[name] = deck
    return deck
