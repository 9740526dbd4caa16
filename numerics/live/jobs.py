"""One live job at a time, for all visitors, in a process of its own.

A separate process keeps torch's memory, its global settings and its hold on the interpreter lock
away from the pages. It is also the only way to stop a kernel that has begun.
"""

from __future__ import annotations

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from numerics.live.host import thread_limit
from numerics.live.worker import cause_of, send

T = TypeVar("T")

MAX_WAITING = 100
MAX_SHARED_RESULTS = 24
ABANDONED_AFTER = 6.0  # seconds without a visitor
KILLED_AFTER = 3.0  # further seconds for an abandoned job to reach its next frame
HUNG_AFTER = 180.0  # seconds without a frame, after which a job is holding up everyone else
IDLE_EXIT_AFTER = 900.0

# Taken now, because Streamlit has the app's folder on the path only while a script runs.
_IMPORT_PATH = os.pathsep.join(sys.path)
_ONCE = "numerics.live.worker:once"

State = Literal["waiting", "running", "done", "stopped", "failed"]


@dataclass(eq=False)
class Job:
    """A generator, named as "module:function", and the frames that it has yielded so far.

    Frames are pickled, so their classes must live in modules that do not import torch.
    """

    target: str
    arguments: dict[str, Any]
    cold: bool = False  # it needs a process in which nothing has run yet
    state: State = "waiting"
    frames: list[Any] = field(default_factory=list)
    message: str = ""
    # When each visitor was last there, and how to ask whether they still are.
    watchers: dict[Hashable, tuple[float, Callable[[], bool]]] = field(default_factory=dict)
    ended: threading.Event = field(default_factory=threading.Event)
    _watching: threading.Lock = field(default_factory=threading.Lock)

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    @property
    def wanted(self) -> bool:
        return self.audience > 0

    @property
    def audience(self) -> int:
        now = time.monotonic()
        with self._watching:
            for visitor, (_, is_there) in self.watchers.items():
                if is_there():
                    self.watchers[visitor] = now, is_there
            return sum(now - seen < ABANDONED_AFTER for seen, _ in self.watchers.values())

    def watch(self, visitor: Hashable, is_there: Callable[[], bool] = lambda: False) -> None:
        """A job goes on until a few seconds after its last visitor was there, or called this."""
        with self._watching:
            self.watchers[visitor] = time.monotonic(), is_there

    def leave(self, visitor: Hashable) -> None:
        with self._watching:
            self.watchers.pop(visitor, None)

    def fail(self, message: str) -> None:
        self.message, self.state = message, "failed"

    def result(self) -> Any:
        """The one frame of a plain function. ValueError says why there is none."""
        if not self.frames:
            raise ValueError(self.message)
        return self.frames[0]


class JobQueue:
    def __init__(self, idle_exit_after: float = IDLE_EXIT_AFTER) -> None:
        self._idle_exit_after = idle_exit_after
        self._changed = threading.Condition()
        self._line: deque[Job] = deque()  # the first is running
        self._shared: OrderedDict[Hashable, Job] = OrderedDict()
        self._serving = False
        self.in_this_process = False  # for `call`, where there are no visitors to hold up

    def submit(
        self,
        visitor: Hashable,
        target: str,
        arguments: dict[str, Any],
        share_as: Hashable = None,
        *,
        repeatable: bool = True,
        cold: bool = False,
    ) -> Job:
        """Queue a job. Visitors who give the same `share_as` get the same run.

        That includes a finished run, unless it is not `repeatable`, as a timing is not.
        """
        with self._changed:
            job = self._shared.get(share_as)
            if not job or not (job.wanted if job.active else repeatable and job.state == "done"):
                if sum(waiting.wanted for waiting in self._line) >= MAX_WAITING:
                    raise ValueError(f"{MAX_WAITING} runs are already waiting. Try again shortly.")
                job = Job(target, arguments, cold)
                self._line.append(job)
            if job.active:
                job.watch(visitor)
            if share_as is not None:
                self._shared[share_as] = job
                self._shared.move_to_end(share_as)
                if len(self._shared) > MAX_SHARED_RESULTS:
                    self._shared.popitem(last=False)
            if job.active and not self._serving:
                self._serving = True
                threading.Thread(target=self._serve, daemon=True).start()
            self._changed.notify()
            return job

    def call(
        self,
        function: Callable[..., T],
        *arguments: Any,
        share_as: Hashable = None,
        wait: float | None = None,
    ) -> T:
        """A plain function's result. ValueError says why there is none.

        After `wait` seconds it raises TimeoutError. The run goes on, for whoever asks again.
        """
        if self.in_this_process:
            return function(*arguments)
        call = {"function": function, "arguments": arguments}
        job = self.submit(self, _ONCE, call, share_as)
        job.watch(self, lambda: True)
        if not job.ended.wait(wait):
            raise TimeoutError
        result: T = job.result()
        return result

    def length(self) -> int:
        return len(self._line)

    def ahead_of(self, job: Job) -> int:
        with self._changed:
            line = list(self._line)
        return sum(other.wanted for other in line[: line.index(job)]) if job in line else 0

    def audience(self) -> int:
        """How many visitors are following a job, running or waiting."""
        with self._changed:
            return sum(job.audience for job in self._line)

    def _serve(self) -> None:
        worker: _Worker | None = None
        while self._wait_for_work():
            job = self._line[0]
            try:
                if job.wanted:
                    if worker and (job.cold or not worker.alive):
                        worker.close()
                        worker = None
                    worker = worker or _Worker()
                    worker.run(job)
                else:
                    job.state = "stopped"
            except Exception as error:  # the line must move on, whatever was wrong with one job
                job.fail(f"The run could not start: {cause_of(error)}")
            with self._changed:
                self._line.popleft().arguments = {}  # they may hold a visitor's upload
            job.ended.set()
            del job
        if worker:
            worker.close()

    def _wait_for_work(self) -> bool:
        with self._changed:
            self._serving = self._changed.wait_for(lambda: bool(self._line), self._idle_exit_after)
            return self._serving


def in_new_process(function: Callable[..., T], *arguments: Any) -> T:
    """A plain function's result, from a process that has ended by the time this returns."""
    job = Job(_ONCE, {"function": function, "arguments": arguments})
    job.watch("the caller", lambda: True)
    with closing(_Worker()) as worker:
        worker.run(job)
    result: T = job.result()
    return result


class _TorchFreeUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "torch":
            raise TypeError(f"a frame holds {module}.{name}, which would load PyTorch here.")
        return super().find_class(module, name)


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", "numerics.live.worker"],
            cwd=Path(__file__).resolve().parents[2],
            env=os.environ | thread_limit() | {"PYTHONPATH": _IMPORT_PATH},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def run(self, job: Job) -> None:
        job.state = "running"
        self._send((job.target, job.arguments))
        going_on = True
        last_wanted = last_frame = time.monotonic()
        while job.active:
            if job.wanted:
                last_wanted = time.monotonic()
            try:
                kind, content = self._replies.get(timeout=0.1)
            except queue.Empty:
                if time.monotonic() - last_wanted > KILLED_AFTER:
                    self.kill()
                    job.state = "stopped"
                elif time.monotonic() - last_frame > HUNG_AFTER:
                    self.kill()
                    job.fail("The run stopped answering, so it was ended.")
                continue
            if kind == "frame":
                last_frame = time.monotonic()
                job.frames.append(content)
                self._send(going_on := job.wanted)
            elif kind == "done":
                job.state = "done" if going_on else "stopped"
            else:
                job.fail(content)

    def _send(self, message: object) -> None:
        with suppress(OSError):  # the listener reports a worker that has died
            send(self._process.stdin, message)

    def _listen(self) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as replies:
                while True:
                    self._replies.put(_TorchFreeUnpickler(replies).load())
        except (EOFError, pickle.UnpicklingError):
            message = "The run was ended, most likely for lack of memory."
        except Exception as error:
            message = f"The run could not finish: {cause_of(error)}"
        self.kill()
        self._replies.put(("failed", message))


QUEUE = JobQueue()
# For work without torch that is too slow for the server, but should not wait behind a training run.
CHORES = JobQueue()
