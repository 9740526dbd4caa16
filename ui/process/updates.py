"""Taking up files that change under a running server, as a push to Community Cloud makes them.

Left alone, Streamlit would run new pages over old modules, and a new worker would answer an old
server. So once the files have stopped changing, everything that came from the old ones is dropped
at one moment: modules with their caches, workers, and what each session holds. The server itself
keeps running, visitors stay connected, and their addresses bring their settings back.
"""

import gc
import importlib
import os
import sys
import threading
import time
from contextlib import suppress
from functools import partial

import psutil
import streamlit as st

from ui import streamlit_internals as internals
from ui.paths import ROOT

_PACKAGES = {path.parent.name for path in ROOT.glob("*/__init__.py")}
_LOOK_SECONDS = 2
_SETTLE_SECONDS = 1
_PATIENCE_SECONDS = 10  # for runs of the old code to end


def _files() -> list[str]:
    folders = (ROOT / name for name in {*_PACKAGES, "assets", "pages"})
    found = (path for folder in folders for path in folder.rglob("[!.]*"))
    files = (path for path in found if "__pycache__" not in path.parts and path.is_file())
    return sorted(map(str, [ROOT / "app.py", *files]))


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116  # twice as fast, and each whole run does hundreds
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _stamps(files: list[str]) -> dict[str, tuple[int, int] | None]:
    return {file: _stamp(file) for file in files}


class _Version:
    """The files as they were when this module was loaded."""

    def __init__(self) -> None:
        self._files = _files()  # a new file matters only once one of these changes to use it
        self._stamps = _stamps(self._files)
        self._outdated, self._replaced = threading.Event(), threading.Event()
        self._held: dict[threading.Thread, tuple[str, internals.ClientState]] = {}
        threading.Thread(target=self._watch, daemon=True).start()

    def hold_if_outdated(self) -> None:
        if self._is_outdated():
            request = internals.session_id(), internals.present_request()
            self._held[threading.current_thread()] = request
            self._replaced.wait()
            st.stop()  # a run of the new code has taken this one's place

    def _is_outdated(self) -> bool:
        if _stamps(self._files) != self._stamps:
            self._outdated.set()
        return self._outdated.is_set()

    def _watch(self) -> None:
        while not self._is_outdated():
            self._outdated.wait(_LOOK_SECONDS)
        seen = None
        while seen != (seen := _stamps(_files())):
            time.sleep(_SETTLE_SECONDS)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._replaced.wait(0.1):
            # The next job in line starts another, so go on until there is none.
            is_late, had_workers = time.monotonic() > deadline, _kill_workers()
            if is_late or not had_workers:
                internals.between_runs(partial(self._replace, is_late))

    def _replace(self, is_late: bool) -> None:
        held = dict(self._held)
        if self._replaced.is_set() or not (is_late or internals.script_threads() <= held.keys()):
            return
        for name in [name for name in list(sys.modules) if name.partition(".")[0] in _PACKAGES]:
            del sys.modules[name]
        importlib.invalidate_caches()
        gc.unfreeze()
        internals.start_sessions_afresh(dict(held.values()))
        self._replaced.set()


def _kill_workers() -> bool:
    found = False
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "numerics.live.worker" in child.cmdline():
                child.kill()
                found = True
    return found


_FOLLOWING = os.environ.get("PRECISION_LAB_UPDATES") != "off"
_VERSION = _Version() if _FOLLOWING and not st.get_option("global.appTest") else None


def follow_updates() -> None:
    """Call this before importing the rest of the app. It never returns into outdated code."""
    if _VERSION:
        _VERSION.hold_if_outdated()
