"""This process's way to the rooms, and to the screens that are waiting for one to change."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import streamlit as st

from course.poll import Rooms, RoomView
from course.poll_store import MemoryStore, StoreDown
from ui.streamlit_internals import connection, rerun_trigger, session_id

_REDIS_URL = os.environ.get("PRECISION_LAB_REDIS_URL", "")
IN_MEMORY = not _REDIS_URL

_LOOK_SECONDS = 0.25
_WAKE_SECONDS = 0.01  # about what it costs to draw a phone, so a full room holds up nobody else


@st.cache_resource(show_spinner=False)
def _tables() -> dict[str, dict[str, str]]:
    """Streamlit keeps this when the app's own modules are loaded afresh."""
    return {}


_opening = threading.Lock()
_rooms: Rooms | None = None


def rooms() -> Rooms:
    global _rooms
    with _opening:
        if _rooms is None and IN_MEMORY:
            _rooms = Rooms(MemoryStore(_tables()))
        elif _rooms is None:
            from course.poll_redis import RedisStore  # its client is slow to import

            _rooms = Rooms(RedisStore(_REDIS_URL))
        return _rooms


@dataclass(eq=False)
class _Screen:
    stage: RoomView | None  # None if it is waiting for the store to come back
    is_there: Callable[[], bool]
    rerun: Callable[[], None]


class _Lookout:
    """One thread looks at each room on behalf of all its screens, which ask for nothing."""

    def __init__(self) -> None:
        self._screens: dict[str, _Screen] = {}
        self._lock = threading.Lock()
        self._looking = False

    def add(self, visitor: str, screen: _Screen) -> None:
        with self._lock:
            self._screens[visitor] = screen
            if not self._looking:
                self._looking = True
                threading.Thread(target=self._look, daemon=True).start()

    def _look(self) -> None:
        while screens := self._still_waiting():
            with suppress(StoreDown):  # the screens stay as they are
                codes = {screen.stage.code for screen in screens.values() if screen.stage}
                now = {code: rooms().showing(code) for code in codes or {""}}
                for visitor, screen in screens.items():
                    if not screen.stage or screen.stage != now[screen.stage.code]:
                        self._wake(visitor, screen)
            time.sleep(_LOOK_SECONDS)

    def _still_waiting(self) -> dict[str, _Screen]:
        with self._lock:
            self._screens = {key: one for key, one in self._screens.items() if one.is_there()}
            self._looking = bool(self._screens)
            return dict(self._screens)

    def _wake(self, visitor: str, screen: _Screen) -> None:
        with self._lock:
            if self._screens.get(visitor) is not screen:
                return
            del self._screens[visitor]
        screen.rerun()
        time.sleep(_WAKE_SECONDS)


_LOOKOUT = _Lookout()


def rerun_after(stage: RoomView | None) -> None:
    """Draw this page again when the room leaves this stage or, given None, when the store is up."""
    _LOOKOUT.add(session_id(), _Screen(stage, connection(), rerun_trigger()))
