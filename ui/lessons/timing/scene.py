"""A timing script, and what the host and the device do while it runs."""

from functools import partial
from typing import get_args

from numerics.experiments.timeline import Synchronise, Timeline, simulate_timeline
from ui import markup
from ui.common import device_recording
from ui.lessons.timing import pictures
from ui.lessons.timing.time_text import compared, microseconds
from ui.number_text import percent
from ui.scene import Scene


def stopwatch(
    launch: int, kernel: int, calls: int, place: str, guess_ms: float | None, revealed: bool
) -> Scene:
    """`place` says where the script synchronises. Its facts are the timeline for every place."""
    timelines = {at: simulate_timeline(launch, kernel, calls, at) for at in get_args(Synchronise)}
    timeline, origin = timelines[place], "**Simulated** timeline"
    parts = [pictures.script_and_lanes(timeline, place)]
    if revealed:
        real = device_recording.shipped().trial(warm_up=True, synchronise=False)
        parts.append(pictures.readings(timelines, place, guess_ms, real))
        origin += ". The H100's times were **recorded** on a large matmul"
    return Scene(
        markup.tag("div", *parts),
        _what_happened(timeline, timelines["before_clock"], kernel, revealed),
        "A timing script, and a timeline of its stopwatch, host, queue and device",
        partial(pictures.spans, timeline),
        origin,
        facts=timelines,
    )


def _what_happened(timeline: Timeline, right: Timeline, kernel: int, revealed: bool) -> str:
    calls = len(timeline.kernels)
    done = f"**{timeline.finished} of {calls}** {'kernel' if calls == 1 else 'kernels'}"
    state = f"When the clock stops, the device has finished {done}"
    if not revealed:
        return f"{state}. What time for one call do you think the script prints?"
    prints = (
        f"{state}. The clock reads {microseconds(timeline.clock_stops)}, so the script prints "
        f"**{microseconds(timeline.reading)}**"
    )
    if timeline.finished < calls:
        return f"{prints}, which is {compared(timeline.reading, right.reading)}."
    idle = percent(timeline.idle_share, 0)
    return f"{prints} for a {microseconds(kernel)} kernel; the device idled {idle} of the time."
