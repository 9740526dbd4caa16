"""Trying a student's code on harder and harder inputs, and reporting the first that fails."""

import copy
import dis
import linecache
import sys
import time
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType, FunctionType
from typing import Any

import numpy as np

from exercises.checks.results import Mismatch, shown

MOST_SECONDS = 5.0  # for one input


@dataclass(frozen=True)
class CheckStage:
    name: str
    hint: str  # for a failure here that matches no known mistake
    inputs: Sequence[tuple[Any, ...]]


class NotYet(AssertionError):
    """A failed check. It is an error, so that "Run all" and a marking script stop at it."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback through the check."""
        return str(self).splitlines()


class _Stopped(BaseException):
    """Not an Exception, so that the student's own `except Exception` lets it through."""


def run_stages(
    subject: Any,
    stages: Sequence[CheckStage],
    examine: Callable[..., None],
    *,
    answer_key: Collection[str] = (),
    describe: Callable[..., str] | None = None,
) -> None:
    """`examine(subject, *input)` raises Mismatch. `answer_key` names functions of `numerics`."""
    if not callable(subject):
        raise NotYet("Give check the name alone, with no brackets or quotes, and it will call it.")
    lines = []
    for stage in stages:
        for arguments in stage.inputs:
            try:
                with np.errstate(all="ignore"), _watched(subject.__module__, answer_key):
                    examine(_on_copies(subject), *arguments)
            except NotImplementedError:
                raise NotYet(
                    "Nothing to check yet. Replace the line `raise NotImplementedError` with your "
                    "code, run that cell, and then run this one again."
                ) from None
            except (Exception, _Stopped) as error:
                given = describe(*arguments) if describe else call_text(subject, *arguments)
                lines += [f"✗ {stage.name}", "", f"Input:    {given}"]
                lines += _explanation(error, subject, stage.hint)
                raise NotYet("\n".join(lines)) from None
        lines.append(f"✓ {stage.name}")
    count = sum(len(stage.inputs) for stage in stages)
    print(*lines, "", f"Passed: all {count:,} inputs agree with numerics.", sep="\n")


def call_text(subject: Any, *arguments: Any) -> str:
    """A call that the student can paste into a cell."""
    texts = (f"np.array({shown(x)})" if isinstance(x, np.ndarray) else shown(x) for x in arguments)
    return f"{getattr(subject, '__name__', 'function')}({', '.join(texts)})"


def _on_copies(subject: Any) -> Callable[..., Any]:
    """Code that works in place must not change the input that it is judged on."""
    return lambda *arguments: subject(*map(copy.copy, arguments))


def _explanation(error: BaseException, subject: Any, stage_hint: str) -> Iterator[str]:
    hint = stage_hint
    if isinstance(error, Mismatch):
        yield f"Expected: {error.expected}"
        yield f"Yours:    {error.got}"
        hint = error.mistake or hint
    else:
        is_stopped = isinstance(error, _Stopped)
        yield f"Stopped:  {error}" if is_stopped else f"Error:    {type(error).__name__}: {error}"
        own_lines = [
            f"At line {number}: {linecache.getline(frame.f_code.co_filename, number).strip()}"
            for frame, number in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") == subject.__module__
        ]
        yield from own_lines[-1:]
    yield ""
    yield f"{'Likely mistake' if hint != stage_hint else 'Hint'}: {hint}"
    if isinstance(subject, FunctionType) and any(
        step.argrepr == "^" for step in dis.get_instructions(subject)
    ):
        yield "Your code uses ^, which in Python is exclusive or. A power is written 2 ** n."


@contextmanager
def _watched(own_module: str, answer_key: Collection[str]) -> Iterator[None]:
    """Stops an endless loop, and a student's call of the function that they were to write."""
    deadline = time.monotonic() + MOST_SECONDS

    def on_line(frame: FrameType, event: str, _: object) -> Any:
        if event == "line" and time.monotonic() > deadline:
            raise _Stopped(f"it ran for {MOST_SECONDS:g} s. Can a loop go on for ever here?")
        return on_line

    def on_call(frame: FrameType, *_: object) -> Any:
        if _is_in(frame, "numerics"):
            if frame.f_code.co_name in answer_key and not _is_in(
                frame.f_back, "checks", "numerics"
            ):
                raise _Stopped(f"numerics' {frame.f_code.co_name} is the answer. Write your own.")
            return None
        return on_line if frame.f_globals.get("__name__") == own_module else None

    earlier = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(earlier)


def _is_in(frame: FrameType | None, *packages: str) -> bool:
    module = frame.f_globals.get("__name__", "") if frame else ""
    return any(part in packages for part in module.split("."))
