"""The article's figures and numbers."""

from dataclasses import replace

from numerics.experiments.timeline import simulate_timeline
from numerics.measurements.peaks import CHIPS
from numerics.measurements.timings import REPEATS, WARM_UPS, matmul_tflops
from ui.article import Figure, counting
from ui.common import device_recording
from ui.common.small_pictures import Bar, bars
from ui.lessons.timing import pictures, scene
from ui.lessons.timing.sweep_pictures import LABELS
from ui.lessons.timing.time_text import duration
from ui.number_text import rounded
from ui.scene import Scene

LAUNCH, KERNEL, CALLS = 20, 100, 4
READS = {
    place: simulate_timeline(LAUNCH, KERNEL, CALLS, place).clock_stops
    for place in ("never", "before_clock")
}
RULES = {"warm_ups": WARM_UPS, "repeats": REPEATS}
PEAK = CHIPS["H100 SXM"].peak("fp16")
RECORDING = device_recording.shipped()
COLD, HASTY = RECORDING.trial(False, True), RECORDING.trial(True, False)
_ORIGIN = device_recording.recorded(RECORDING)


def tflops(size: int, ms: float) -> str:
    return f"{matmul_tflops(size, ms):,.0f}"


def _timeline(calls: int, place: str) -> Scene:
    """The lesson's scene without its table of readings."""
    whole = scene.stopwatch(LAUNCH, KERNEL, calls, place, None, revealed=True)
    lanes = pictures.script_and_lanes(whole.facts[place], place)
    return replace(whole, picture=lanes, origin="**Simulated** timeline")


def _first_calls(skipped: int) -> Scene:
    assert COLD
    times = COLD.chosen.samples_ms[skipped : skipped + 5]
    rows = [
        Bar(f"Call {n}", {"accent": ms}, duration(ms)) for n, ms in enumerate(times, skipped + 1)
    ]
    sentence = f"The average of these five is **{duration(sum(times) / len(times))}**."
    return Scene(bars(rows), sentence, "The times of five calls in a row", origin=_ORIGIN)


def _at_size(size: int) -> Scene:
    points = [point for point in RECORDING.sweep.points if point.size == size]
    rates = {LABELS[point.fmt]: point.tflops for point in points if point.fmt in _COMPARED}
    rows = [Bar(name, {"kept": rate}, f"{rounded(rate)} TFLOP/s") for name, rate in rates.items()]
    fastest = max(point.tflops for point in RECORDING.sweep.points)
    sentence = f"BF16 runs at **{rates['BF16'] / rates['FP32']:.1f} times** FP32's speed."
    return Scene(bars(rows, fastest), sentence, "Three formats' rates at one size", origin=_ORIGIN)


_COMPARED = ("fp32", "bf16", "e4m3")
_PLACES = {
    "never": "never",
    "after the clock stops": "after_clock",
    "before the clock stops": "before_clock",
    "after every call": "every_call",
}
FIGURES = {
    "queue": Figure("Jobs sent", counting(1, 8), lambda n: _timeline(n, "never"), str(CALLS)),
    "wait": Figure("Wait", _PLACES, lambda place: _timeline(CALLS, place)),
    "warm": Figure("Untimed at the start", counting(0, 4), _first_calls),
    "size": Figure("Matrix side", {f"{2**n:,}": 2**n for n in range(7, 14)}, _at_size),
}
