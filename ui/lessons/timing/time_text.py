"""Times and rates as readers see them."""

from numerics.measurements.peaks import Chip
from ui.number_text import short


def duration(ms: float) -> str:
    if ms < 0.9995:
        return f"{short(ms * 1000, 3)} µs"
    return f"{short(ms, 3)} ms" if ms < 999.5 else f"{short(ms / 1000, 3)} s"


def microseconds(count: float) -> str:
    return duration(count / 1000)


def rate(tflops: float) -> str:
    figures = f"{tflops:,.0f}" if 1000 <= tflops < 1e6 else short(tflops, 3)
    return f"{figures} TFLOP/s"


def compared(time: float, reference: float) -> str:
    """Words for how a time stands to the true one, such as "3 times too short"."""
    ratio = max(time / reference, reference / time)
    if ratio < 1.15:
        return "about right"
    return f"{short(ratio, 2)} times too {'short' if time < reference else 'long'}"


def multiple(time: float, reference: float) -> str:
    return f"{short(time / reference, 2)} times"


def impossible(chip: Chip | None, fmt: str, tflops: float) -> str:
    """A sentence that calls out a rate above the chip's peak, or nothing."""
    if not chip or not chip.is_impossible(fmt, tflops):
        return ""
    share = chip.share_of_peak(fmt, tflops)
    unless = " unless it runs above its rated clock" if share < 1.15 else ""
    return (
        f" A rate of {rate(tflops)} is **impossible** on the {chip.name}{unless}: it is "
        f"{short(share, 3)} times the peak of {rate(chip.peak(fmt))}."
    )
