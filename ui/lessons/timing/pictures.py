"""A timing script beside what the host and the device do while it runs, and what it reads."""

from collections.abc import Iterator, Mapping, Sequence

from numerics.experiments.timeline import Span, Timeline
from numerics.measurements.timings import RuleTrial
from ui.lessons.timing.time_text import duration, microseconds, multiple
from ui.markup import Html, stat, stats, tag
from ui.quick_plot import Axis

_WAIT = "torch.cuda.synchronize()"


def script_and_lanes(timeline: Timeline, synchronise: str) -> Html:
    return tag("div", _script(len(timeline.kernels), synchronise), _lanes(timeline), class_="tl")


def readings(
    timelines: Mapping[str, Timeline],
    synchronise: str,
    guess_ms: float | None,
    real: RuleTrial | None,
) -> Html:
    wrong, right = (microseconds(timelines[name].reading) for name in ("never", "before_clock"))
    cards = [
        stat("The wrong measurement", wrong, "a call, not waiting", "overflowed"),
        stat("The right measurement", right, "a call, waiting first", "kept"),
    ]
    if guess_ms:
        verdict = f"{multiple(guess_ms, timelines[synchronise].reading / 1000)} what it prints"
        cards.insert(0, stat("Your guess", duration(guess_ms), verdict))
    if real:
        careless, honest = (duration(run.median_ms) for run in (real.chosen, real.honest))
        cards.append(stat("A real H100, not waiting", careless, f"and waiting first, {honest}"))
    return stats(*cards)


def spans(timeline: Timeline) -> Iterator[Sequence[object]]:
    yield "what", "number", "start (µs)", "end (µs)"
    yield "stopwatch", 1, 0.0, timeline.clock_stops
    lanes = {"launch": timeline.launches, "wait": timeline.waits, "kernel": timeline.kernels}
    for name, lane in lanes.items():
        yield from ((name, number, *span) for number, span in enumerate(lane, 1))


def _script(calls: int, synchronise: str) -> Html:
    lines = [
        ("start = time.perf_counter()", "clock", True),
        (f"for _ in range({calls}):", "plain", True),
        ("    y = a @ b", "launch", True),
        (f"    {_WAIT}", "wait", synchronise == "every_call"),
        (_WAIT, "wait", synchronise == "before_clock"),
        ("end = time.perf_counter()", "clock", True),
        (_WAIT, "wait", synchronise == "after_clock"),
        (f"print((end - start) / {calls})", "plain", True),
    ]
    shown = (tag("div", text, class_=f"tl-{kind}") for text, kind, present in lines if present)
    return tag("div", *shown, class_="tl-script")


def _lanes(timeline: Timeline) -> Html:
    time = Axis(0, timeline.end)

    def bar(span: Span, kind: str, word: str, number: object = "") -> Html:
        words = tag("span", f"{word} "), tag("b", number)
        return tag("div", *words, class_=f"tl-bar tl-{kind}", style=time.span(*span))

    def numbered(lane: Sequence[Span], kind: str) -> list[Html]:
        return [bar(span, kind, kind, number) for number, span in enumerate(lane, 1)]

    calls = len(timeline.kernels)
    queued = [
        tag("i", style=f"{time.span(launch.end, kernel.start)}top:{(call + 0.5) / calls:.1%}")
        for call, (launch, kernel) in enumerate(
            zip(timeline.launches, timeline.kernels, strict=True)
        )
        if kernel.start > launch.end
    ]
    waits = [bar(span, "wait", "waits") for span in timeline.waits]
    lanes = {
        "Stopwatch": [bar(Span(0, timeline.clock_stops), "clock", "timed")],
        "Host": [*numbered(timeline.launches, "launch"), *waits],
        "In the queue": queued,
        "Device": numbered(timeline.kernels, "kernel"),
    }
    late = timeline.clock_stops > 0.6 * timeline.end
    stop = tag(
        "div",
        tag("b", "The clock stops", class_="tl-late" if late else None),
        class_="tl-stop",
        style=time.span(timeline.clock_stops, timeline.end),
    )
    axis = tag("span", "0"), tag("span", "Time →"), tag("span", microseconds(timeline.end))
    return tag(
        "div",
        tag("div", *(tag("div", name) for name in lanes), class_="tl-names"),
        tag(
            "div",
            *(tag("div", *bars, class_="tl-lane") for bars in lanes.values()),
            stop,
            tag("div", *axis, class_="tl-axis"),
            class_="tl-tracks",
        ),
        class_="tl-lanes",
    )
