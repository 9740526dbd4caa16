"""Times and rates as readers see them."""

from numerics.measurements.peaks import Chip
from numerics.measurements.timings import RuleTrial
from ui.number_text import rounded, short


def duration(ms: float) -> str:
    if ms < 0.9995:
        return f"{rounded(ms * 1000)} µs"
    return f"{rounded(ms)} ms" if ms < 999.5 else f"{rounded(ms / 1000)} s"


def microseconds(count: float) -> str:
    """A simulated time, which a reader can work out."""
    return f"{short(count, 3)} µs"


def rate(tflops: float) -> str:
    figures = f"{tflops:,.0f}" if 1000 <= tflops < 1e6 else rounded(tflops)
    return f"{figures} TFLOP/s"


def compared(time: float, reference: float) -> str:
    """Words for how a time stands to the true one, such as "3 times too short"."""
    ratio = max(time / reference, reference / time)
    if ratio < 1.15:
        return "about right"
    return f"{rounded(ratio, 2)} times too {'short' if time < reference else 'long'}"


def judged(trial: RuleTrial) -> str:
    """How a measured median stands to the careful one."""
    if not trial.rules_differ:
        return "as good: the rules are the same, so any gap is noise"
    if not trial.stands_apart:
        return "about right: the gap is within the samples' own spread"
    return compared(trial.chosen.median_ms, trial.honest.median_ms)


def multiple(time: float, reference: float) -> str:
    return f"{rounded(time / reference, 2)} times"


def impossible(chip: Chip | None, fmt: str, tflops: float) -> str:
    """A sentence that calls out a rate above the chip's peak, or nothing."""
    if not chip or not chip.is_impossible(fmt, tflops):
        return ""
    share = chip.share_of_peak(fmt, tflops)
    unless = " unless it runs above its rated clock" if share < 1.15 else ""
    return (
        f" A rate of {rate(tflops)} is **impossible** on the {chip.name}{unless}: it is "
        f"{rounded(share)} times the peak of {rate(chip.peak(fmt))}."
    )
