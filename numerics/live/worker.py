"""The process in which live jobs run: `python -m numerics.live.worker`.

It reads a request, runs that generator, and sends each frame. After a frame it waits to be told
whether to go on. Only the app that started it is on the other end of the pipes.
"""

import ctypes
import gc
import os
import pickle
import pkgutil
import platform
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

from numerics.live.host import require_torch

_WORTH_COLLECTING = 0.1  # seconds. A shorter job leaves little, and would cost half as much again


def send(pipe: Any, message: object) -> None:
    pipe.write(pickle.dumps(message))  # whole or not at all
    pipe.flush()


def cause_of(error: Exception) -> str:
    """One line for a reader. PyTorch reports a failed allocation in several ways."""
    line = str(error).partition("\n")[0]
    if isinstance(error, MemoryError) or "out of memory" in line or "can't allocate" in line:
        return "there is not enough free memory."
    return line[:200] or type(error).__name__


def release_freed_memory() -> None:
    """glibc keeps freed arrays of up to 32 MB for later, so that one job's peak stays for good."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def once(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Iterator[Any]:
    """A plain function as a job of one frame."""
    yield function(*arguments)


def _generator(target: str) -> Any:
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, OSError):
        require_torch()  # the usual cause
        raise


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    while True:
        target, arguments = pickle.load(requests)
        started = time.process_time()
        try:
            with closing(_generator(target)(**arguments)) as frames:
                for frame in frames:
                    send(replies, ("frame", frame))
                    release_freed_memory()
                    if not pickle.load(requests):
                        break
            send(replies, ("done", None))
        except (EOFError, BrokenPipeError):
            raise
        except ValueError as error:
            send(replies, ("failed", str(error)))
        except Exception as error:
            traceback.print_exc()
            send(replies, ("failed", f"The run could not finish: {cause_of(error)}"))
        del arguments
        if time.process_time() - started > _WORTH_COLLECTING:
            gc.collect()
        release_freed_memory()


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # visitors' sliders come first
    with suppress(OSError):  # if Linux runs out of memory, it should end this and not the server
        Path("/proc/self/oom_score_adj").write_text("1000")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the replies
    try:
        serve(sys.stdin.buffer, replies)
    except (EOFError, BrokenPipeError, KeyboardInterrupt):
        os._exit(0)


if __name__ == "__main__":
    main()
