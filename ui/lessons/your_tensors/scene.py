"""Every format's score on a few tensors, and the smallest that meets a goal."""

from functools import cache, partial

from numerics.reading.tensor_files import SAMPLES
from numerics.report.diagnosis import Diagnosis, Outcome
from numerics.report.file_report import (
    Goal,
    Report,
    Verdict,
    judge,
    report_frames,
)
from ui.lessons.your_tensors import pictures
from ui.markup import verbatim
from ui.number_text import byte_size, counted, harmed
from ui.scene import Named, Scene

ROWS_SHOWN = 6


def scoreboard(
    report: Named[Report], quality: float, most_flushed: float, chosen: str | None, origin: str
) -> Scene:
    """Around the tensor that is `chosen`, or the worst. Its facts: the verdict, and that place."""
    verdict = judge(report.value, Goal(quality, most_flushed))
    names = [tensor.name for tensor, _ in verdict.ranked]
    place = 0 if chosen is None else names.index(chosen)
    start = place - place % ROWS_SHOWN
    shown = verdict.ranked[start : start + ROWS_SHOWN]
    if len(shown) < len(names):
        origin += f": {start + 1} to {start + len(shown)} of {len(names):,}"
    return Scene(
        pictures.scoreboard(shown, verdict.goal, verdict.ranked[place][0]),
        f"{_overall(verdict)} {_about(*verdict.ranked[place])}",
        "Signal-to-noise of each tensor in each format",
        partial(pictures.scores, verdict.ranked),
        origin,
        facts=(verdict, place),
    )


def quoted(tensor: Diagnosis) -> str:
    return f"`{verbatim(tensor.name[:200]) or ' '}`"


def _overall(verdict: Verdict) -> str:
    warning = ""
    if verdict.broken:
        holds = f"{counted(verdict.broken, 'tensor')} already hold{'s' * (verdict.broken == 1)}"
        warning = f"**{holds} NaN or infinity**, which the scores leave out. "
    if not verdict.common:
        return f"{warning}**No one format** {verdict.goal} in every tensor."
    return (
        f"{warning}The smallest format that {verdict.goal} in every tensor is "
        f"**{verdict.common}**: {byte_size(verdict.common_bytes)}, against "
        f"{byte_size(verdict.stored_bytes)} now."
    )


def _about(tensor: Diagnosis, best: Outcome | None) -> str:
    if best is None:
        return f"{quoted(tensor)} needs more range than FP32 has."
    flushes = f", which flushes **{harmed(best.flushed)}** of it to zero" if best.flushed else ""
    return f"For {quoted(tensor)} it is **{best.scheme}**{flushes}."


@cache
def sample_report() -> Report:
    *_, last = report_frames(SAMPLES)
    assert last.report
    return last.report
