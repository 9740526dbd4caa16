"""A call to an accelerator returns before the work is done, so a careless clock times the call."""

from functools import partial

import streamlit as st

from numerics.experiments.timeline import Timeline
from numerics.measurements.timings import parse_ms
from ui import controls, shell, stage
from ui.lessons.timing import (
    published_peaks,
    scene,
    size_sweep,
    three_rules,
    your_recording,
)
from ui.lessons.timing.time_text import microseconds
from ui.number_text import equals
from ui.shell import Preset

PLACES = {
    "Never": "never",
    "After the clock stops": "after_clock",
    "Before the clock stops": "before_clock",
    "After every call": "every_call",
}
WAITING = {"sync": "Before the clock stops", "reveal": True}
PRESETS = (
    Preset(
        "Never wait", "A call only puts a kernel in a queue. Guess, and then try the others.", {}
    ),
    Preset(
        "Wait too late",
        "The script now takes as long as the work, but the clock has already been read.",
        {"sync": "After the clock stops", "reveal": True},
    ),
    Preset("Wait, then read", "The clock now runs until the last kernel has ended.", WAITING),
    Preset(
        "A tiny kernel",
        "The device outruns the host. Even a correct timing now measures mostly the launch.",
        WAITING | {"kernel_us": 10, "launch_us": 40},
    ),
    Preset(
        "Wait every time",
        "Launches no longer overlap with work, so each call pays for both.",
        {"sync": "After every call", "reveal": True, "kernel_us": 60, "launch_us": 40},
    ),
)


@st.fragment
def lesson() -> None:
    with controls.row("timing"):
        kernel = controls.slider("Kernel time", "kernel_us", 5, 500, 200, 5, format="%d µs")
        launch = controls.slider("Launch cost", "launch_us", 5, 100, 20, 5, format="%d µs")
        calls = controls.slider("Calls", "calls", 1, 8, 5)
        place = controls.choice("Wait for the GPU", "sync", PLACES)
    with shell.main_picture():
        picture = st.container()
        guess_ms, revealed = ask_for_a_guess()
    with picture:
        follow = {"kernel_us": "kernel", "launch_us": "launch", "calls": "calls"}
        settings = {"launch": launch, "kernel": kernel, "calls": calls, "place": place}
        timelines = stage.show(
            "timeline", scene.stopwatch, follow, **settings, guess_ms=guess_ms, revealed=revealed
        ).facts
    timeline = timelines[place]
    shell.try_this("timing", PRESETS, also_reset=["calls"])
    shell.article()
    shell.deeper(
        "timing_tab",
        {
            "The formula": partial(the_formula, timelines, launch, kernel, revealed),
            "Three rules": three_rules.show,
            "Size sweep": size_sweep.show,
            "Published peaks": published_peaks.show,
            "Your own GPU": your_recording.show,
        },
    )
    reading = f'print(f"{{host / calls:g}} µs a call")  # {timeline.reading:g} µs a call'
    shell.in_your_code(
        f"""
        launch_us, kernel_us, calls = {launch}, {kernel}, {calls}
        synchronise = "{place}"

        host = device = 0  # the time at which each is next free
        ends = []
        for _ in range(calls):
            host += launch_us  # the call returns as soon as its kernel is queued
            device = max(device, host) + kernel_us
            ends.append(device)
            if synchronise == "every_call":
                host = device
        if synchronise == "before_clock":
            host = device
        print(sum(end <= host for end in ends), "finished")  # {timeline.finished} finished
        {reading if revealed else "# Now guess: what is host / calls?"}
        """,
        "In PyTorch, have the device stamp two events. `numerics.live.harness.bench` does this, or "
        "what another back end needs. In JAX, call `.block_until_ready()` on the result.",
        """
        for _ in range(10):  # warm up
            work()
        start = torch.cuda.Event(enable_timing=True)
        end = torch.cuda.Event(enable_timing=True)
        times_ms = []
        for _ in range(50):
            start.record()
            work()
            end.record()
            torch.cuda.synchronize()
            times_ms.append(start.elapsed_time(end))
        print(statistics.median(times_ms))
        """,
    )


def ask_for_a_guess() -> tuple[float | None, bool]:
    """The guess, and whether to show the readings."""
    state = st.session_state
    with st.container(horizontal=True, vertical_alignment="center", key="guess_row"):
        skipped = controls.switch("Show without a guess", "reveal")
        if skipped and not state.get("guess", st.query_params.get("guess")):
            return None, True
        guess_ms = controls.text(
            "Your guess at what the script prints",
            "guess",
            "",
            lambda typed: parse_ms(typed, bare_unit="µs") if typed.strip() else None,
            placeholder="Your guess, in µs or with a unit",
            label_visibility="collapsed",
        )
        # The button need do nothing: leaving the box sends its text.
        pressed = guess_ms is None and st.button("Commit my guess", type="primary")
    if pressed and not state["guess"].strip():
        controls.problem("Type a time first, such as 50 µs.")
    return guess_ms, skipped or guess_ms is not None


def the_formula(timelines: dict[str, Timeline], launch: int, kernel: int, revealed: bool) -> None:
    if not revealed:
        shell.prose("The formula would give the answer away. **Commit a guess** above to see it.")
        return
    shell.prose(
        "The host and the device work at the same time, like two stages of a production line. The "
        "first launch and the last kernel are paid in full. In between, the slower stage sets the "
        "pace. A real queue is finite, so in a long enough loop even a careless clock must wait."
    )
    calls = len(timelines["never"].kernels)
    reads = {name: microseconds(timeline.reading) for name, timeline in timelines.items()}
    shell.formula(
        f"never waiting      = one launch = {reads['never']}",
        f"waiting at the end = ({launch} + ({calls} − 1) × max({launch}, {kernel}) + {kernel}) "
        f"/ {calls} {equals(timelines['before_clock'].reading)} µs",
        f"waiting every time = {launch} + {kernel} = {reads['every_call']}",
    )
    shell.prose(
        "To check a time, turn it into a rate. A product of two n × n matrices counts as 2n³ "
        "operations, so TFLOP/s = 2n³ / (seconds × 10¹²). No chip beats its own peak."
    )


shell.open_page(
    "timing",
    "Python, on the host, only puts each piece of work, or kernel, in a queue for the GPU.",
)
lesson()
shell.close_lesson(
    "timing",
    takeaways=(
        "A call to an accelerator only queues work. Synchronise before you read the clock.",
        "Warm up, repeat, and report the median with its spread.",
        "Speed depends on size. A small kernel is limited by its launch, not by arithmetic.",
        "Turn every time into TFLOP/s. A rate above the chip's peak is a bug in the benchmark.",
    ),
    sources={
        "PyTorch, CUDA semantics": "https://docs.pytorch.org/docs/stable/notes/cuda.html",
        "Machine Learning Engineering, accelerators": "https://github.com/stas00/ml-engineering",
        "PyTorch Lightning, table of peak rates": "https://github.com/Lightning-AI/pytorch-lightning",
        "How to Scale Your Model, TPUs": "https://github.com/jax-ml/scaling-book",
    },
)
