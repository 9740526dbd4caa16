"""The deeper sections of the diagnosis: one tensor from each side, and then all of them."""

import math
from decimal import Decimal

import streamlit as st

from course.catalog import Link
from numerics.report.diagnosis import CANDIDATES, LEARNING_RATES, Diagnosis, Outcome
from numerics.report.roles import captured_as
from numerics.report.step_verdict import StepVerdict
from numerics.report.verdict import Verdict
from numerics.scaling.loss_scaling import TOLERATED_LOSS
from ui import controls, figures, markup, navigation, shell
from ui.common.mx_walkthrough import show_block
from ui.common.verdict_text import about_the_step, scale_window
from ui.lessons.your_tensors import pictures
from ui.markup import quoted
from ui.number_text import byte_size, counted, decibels, format_label, harmed, percent, short

_MX_SCHEMES = {name: CANDIDATES[name] for name in ("MXFP4", "MXFP6", "MXFP8", "MXINT8")}
_RATES = {f"{rate:.0e}".replace("e-0", "e-"): rate for rate in LEARNING_RATES}
_ROWS_A_PAGE = 40
_SUMMARY = (
    "Worst first",
    "Stored as",
    "NaN / Inf",
    "Largest",
    "Smallest that passes",
    "Flushed",
)


def exponents(tensor: Diagnosis, origin: str) -> None:
    figures.drawing(
        pictures.exponents(tensor),
        "tensor_exponents",
        "Histogram of the tensor's exponents above the range of each format",
        lambda: [("above 2 to the", "values"), *pictures.bins(tensor)],
        origin,
    )
    if tensor.histogram.size:
        shell.finding(
            f"The values of {quoted(tensor.name)} span "
            f"**{counted(tensor.histogram.size, 'binade')}**, up to {short(tensor.largest, 3)}. A "
            "shared scale slides a format's range under them, but cannot widen it."
        )
    else:
        shell.finding(f"{quoted(tensor.name)} holds no finite value other than zero.")
    counts = {
        "Values": tensor.size,
        "Exact zeros": tensor.zeros,
        "NaN": tensor.nans,
        "Infinite": tensor.infinities,
    }
    st.html(markup.stats(*(markup.stat(label, f"{count:,}") for label, count in counts.items())))


def formats(tensor: Diagnosis, best: Outcome | None, origin: str) -> None:
    outcomes = sorted(tensor.outcomes.values(), key=lambda outcome: outcome.bytes)
    rows = [
        (
            f"{outcome.scheme}{' ✓' * (outcome is best)}",
            f"{outcome.bytes:,}",
            decibels(outcome.signal_to_noise),
            decibels(outcome.quality),
            *map(harmed, (outcome.flushed, outcome.subnormal, outcome.clipped)),
        )
        for outcome in outcomes
    ]
    header: tuple[str, ...] = (
        "Format",
        "Bytes",
        "Signal-to-noise (dB)",
        "Lowest without outliers (dB)",
    )
    header += ("Flushed", "Subnormal", "Clipped")
    axes = " and ".join(map(str, tensor.summed_axes)) or "0"
    chosen = next((at for at, outcome in enumerate(outcomes) if outcome is best), None)
    figures.table(header, rows, "tensor_formats", "What each format does", origin, chosen)
    shell.prose(
        f"Shares are of the finite values of {quoted(tensor.name)} that are not zero. Bytes "
        f"include the scales, and rows and blocks run along axis {axes}. A clipped value would "
        "round past the largest element: with a scale it stops there, and without one it "
        "overflows."
    )


def loss_scale(tensor: Diagnosis, step: StepVerdict | None, origin: str) -> None:
    """One scale serves a whole step, so its verdict comes before any one tensor's."""
    if step:
        shell.finding(" ".join(about_the_step(step)) or "This capture has no gradients.")
        if not captured_as(tensor.name).endswith("gradient"):
            return
    shell.prose(
        f"If {quoted(tensor.name)} holds gradients, a safe loss scale lets none overflow and "
        f"flushes at most {TOLERATED_LOSS:.1%}. It multiplies any scale that they were saved with."
    )
    rows = [(fmt.upper(), scale_window(window)) for fmt, window in tensor.loss_scales.items()]
    figures.table(("Format", "Safe loss scales"), rows, "tensor_scales", "Safe loss scales", origin)
    if step:
        return
    if tensor.is_broken:
        cause = "This **overflowed: lower the scale**" if tensor.infinities else "It **holds NaN**"
        shell.finding(
            f"{cause}. The lost values' sizes are unknown, so no scale is known to be safe."
        )
    elif not tensor.histogram.size:
        shell.finding("There is no finite value other than zero, so the scale changes nothing.")
    elif window := tensor.loss_scales["fp16"]:
        need = "no scale" if window[0] <= 0 <= window[1] else "a scale"
        shell.finding(
            f"FP16 is safe from **{scale_window(window)}**, so this tensor **needs {need}**."
        )
    else:
        shell.finding("**No loss scale** fits these values into FP16. BF16 has far more range.")


def updates(tensor: Diagnosis, origin: str) -> None:
    shell.prose(
        f"If {quoted(tensor.name)} holds weights, Adam moves each by about the learning rate. "
        "Here that step is subtracted from every weight, and counts as lost if the stored value "
        "stays put."
    )
    with controls.row("tensor_updates"):
        rate = controls.stops("Learning rate", "tensor_rate", _RATES, "1e-4")
    lost = tensor.lost_updates
    rows = [(label, *(percent(lost[fmt][each]) for fmt in lost)) for label, each in _RATES.items()]
    header = ("Learning rate", *(f"Lost in {fmt.upper()}" for fmt in lost))
    alt = "Shares of updates lost"
    figures.table(header, rows, "tensor_updates", alt, origin, LEARNING_RATES.index(rate))
    shell.finding(
        f"Without a master copy, BF16 loses **{percent(lost['bf16'][rate])}** of updates of "
        f"{short(rate)}, and FP16 loses **{percent(lost['fp16'][rate])}**."
    )


def worst_block(tensor: Diagnosis, origin: str) -> None:
    with controls.row("worst_block"):
        scheme = controls.choice("Block format", "worst_in", _MX_SCHEMES)
    block = tensor.outcomes[scheme.name].worst_block
    if block is None or not block.share_of_noise:
        shell.finding(
            f"{scheme.name} stores every finite value of {quoted(tensor.name)} **exactly**."
        )
        return
    zeroed = " NaN and infinity are shown as zero." if tensor.nans or tensor.infinities else ""
    shell.prose(
        f"The block of {quoted(tensor.name)} that starts at {list(block.start)} adds the most "
        f"noise in {scheme.name}: **{percent(block.share_of_noise)}** of the whole "
        f"tensor's.{zeroed}"
    )
    show_block(block.values, scheme.element, "worst_block", origin=origin)
    typed = ", ".join(map(_as_typed, block.values.tolist()))
    link = Link("mx_blocks", {"block": typed, "element": format_label(scheme.element)})
    navigation.link(link, "Open this block in **MX blocks**, and change it")


def _as_typed(value: float) -> str:
    """A value with few bits may be a tie, which a shortened decimal would miss."""
    return str(Decimal(value)) if (math.frexp(value)[0] * 2**9).is_integer() else repr(value)


def all_tensors(verdict: Verdict, skipped: dict[str, str], origin: str) -> None:
    total, start = len(verdict.ranked) + len(skipped), 0
    if total > _ROWS_A_PAGE:
        start = st.selectbox(
            "Rows",
            range(0, total, _ROWS_A_PAGE),
            format_func=lambda at: f"{at + 1} to {min(at + _ROWS_A_PAGE, total)} of {total}",
            width=240,
        )

    def rows(first: int, count: int) -> list[tuple[str, ...]]:
        found = [_summary(*pair) for pair in verdict.ranked[first : first + count]]
        rest = list(skipped.items())[max(0, first - len(verdict.ranked)) :][: count - len(found)]
        return found + [(name, f"Skipped: {why}", *[""] * 4) for name, why in rest]

    page = [(pictures.name_label(name), *cells) for name, *cells in rows(start, _ROWS_A_PAGE)]
    body = markup.table(_SUMMARY, page)
    figures.drawing(
        body, "all_tensors", "Every tensor", lambda: [_SUMMARY, *rows(0, total)], origin
    )


def _summary(tensor: Diagnosis, best: Outcome | None) -> tuple[str, ...]:
    return (
        tensor.name,
        f"{tensor.dtype}, {pictures.shape_text(tensor)}",
        f"{tensor.nans:,} / {tensor.infinities:,}",
        short(tensor.largest, 3),
        f"{best.scheme}, {byte_size(best.bytes)}" if best else "none",
        harmed(best.flushed) if best else "",
    )
