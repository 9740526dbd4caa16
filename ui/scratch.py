"""Visitors' files, on disk for just as long as something needs them."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import IO

import psutil

_PREFIX = "precision-lab-"


class ScratchFile:
    """In a private folder of its own, which is deleted when the last holder lets go of this."""

    def __init__(self, name: str, content: IO[bytes]) -> None:
        folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.name = name
        self.path = folder / (
            re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name[-60:]).strip(".") or "file"
        )
        with self.path.open("wb") as file:
            shutil.copyfileobj(content, file)

    def __reduce__(self) -> tuple[Callable[[str], Path], tuple[str]]:
        """A worker gets a plain path."""
        return Path, (str(self.path),)


def clear_leftovers() -> None:
    """Delete what a killed server left. Call it before this one has made any."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*-*"):
        owner = folder.name.removeprefix(_PREFIX).partition("-")[0]
        # In a container, a restarted server has the number that the killed one had.
        if owner.isdecimal() and (int(owner) == os.getpid() or not psutil.pid_exists(int(owner))):
            shutil.rmtree(folder, ignore_errors=True)
