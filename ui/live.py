"""A button that starts a live job, and a panel that follows it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from numerics.live.host import NO_TORCH, has_torch
from numerics.live.jobs import QUEUE, Job
from ui import controls
from ui.markup import markdown_text
from ui.number_text import counted
from ui.streamlit_internals import connection

# By the most visitors following jobs. A whole class refreshing quickly would swamp the server.
_REFRESH_SECONDS = {8: 0.4, 25: 1.0}
_SLOWEST_REFRESH = 2.5


@dataclass
class _Run:
    job: Job
    settings: Hashable
    visitor: object = field(default_factory=object)
    stopped_at: int | None = None  # a shared job goes on for the others


def panel(
    key: str,
    label: str,
    target: str,
    arguments: dict[str, Any],
    draw: Callable[[list[Any]], None],
    *,
    settings: Hashable = None,
    shared: bool = False,
    repeatable: bool = True,
    cold: bool = False,
    idle: Callable[[], None] = lambda: None,
) -> None:
    """Run the generator `target` ("module:function") on request, and `draw` its frames so far.

    `settings` identifies the request, and defaults to the arguments. The latest run is kept, and is
    shown whenever they are its own. `idle` is drawn while there is no frame. With `shared`, those
    who ask for the same settings share one run, so never set it for anything that was uploaded.
    A run that is not `repeatable` is shared only until it ends. A `cold` one gets a new process.
    A frame with a `progress` between 0 and 1 moves the progress bar, and its `fallback` says why
    the CPU stood in for an accelerator.
    """
    button = partial(
        st.button, label, key=f"run_{key}", type="primary", icon=":material/play_arrow:"
    )
    if target.startswith("numerics.live.") and not has_torch():
        button(disabled=True)
        st.caption(NO_TORCH)
        idle()
        return
    slot = f"_run_{key}"
    settings = tuple(arguments.items()) if settings is None else settings
    latest: _Run | None = st.session_state.get(slot)
    run = latest if latest and latest.settings == settings else None

    def show(frames: list[Any]) -> None:
        if frames:
            explain_fallback(getattr(frames[-1], "fallback", ""))
            draw(frames)
        else:
            idle()

    if run and run.job.active and run.stopped_at is None:
        follow(run.job, "Running", show, partial(_offer_stop, key, run))
        return
    if button():
        visitor, share_as = object(), (target, settings) if shared else None
        try:
            job = QUEUE.submit(
                visitor, target, arguments, share_as, repeatable=repeatable, cold=cold
            )
        except ValueError as error:
            controls.problem(str(error))
        else:
            job.watch(visitor, connection())
            if latest:
                latest.job.leave(latest.visitor)
            st.session_state[slot] = _Run(job, settings, visitor)
            st.rerun()

    if run and run.job.state == "failed":
        controls.problem(run.job.message)
    elif run and (run.job.state == "stopped" or run.stopped_at is not None):
        st.caption("Stopped before the end.")
    show(run.job.frames[: run.stopped_at] if run else [])


def explain_fallback(reason: str) -> None:
    if reason:
        st.warning(markdown_text(reason), icon=":material/warning:")


def follow(
    job: Job,
    doing: str,
    show: Callable[[list[Any]], None] = lambda frames: None,
    beside: Callable[[], None] = lambda: None,
) -> None:
    """A progress bar for an active job, and its frames so far. The page reruns when it ends."""
    seconds = _refresh_seconds()

    @st.fragment(run_every=seconds)
    def refresh() -> None:
        frames = list(job.frames)
        with st.container(horizontal=True, vertical_alignment="center"):
            beside()
            if not job.active or _refresh_seconds() > seconds:
                st.rerun()  # only a whole rerun ends the refreshing or slows it
            if ahead := QUEUE.ahead_of(job):
                status = f"Waiting: {counted(ahead, 'run')} ahead of yours. One runs at a time."
            else:
                status = doing if frames else "Starting. The first run takes a little longer."
            done = min(1.0, getattr(frames[-1], "progress", 0.0)) if frames else 0.0
            st.progress(done, markdown_text(status))
        show(frames)

    refresh()


def _refresh_seconds() -> float:
    audience = QUEUE.audience()
    fitting = (seconds for most, seconds in _REFRESH_SECONDS.items() if audience <= most)
    return next(fitting, _SLOWEST_REFRESH)


def _offer_stop(key: str, run: _Run) -> None:
    if st.button("Stop", key=f"stop_{key}", icon=":material/stop:"):
        run.stopped_at = len(run.job.frames)
        run.job.leave(run.visitor)
        st.rerun()
