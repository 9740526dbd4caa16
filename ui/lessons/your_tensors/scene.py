"""Every format's score on a few tensors, and the smallest that meets a goal."""

from functools import cache, partial

from numerics.reading.tensor_files import SAMPLES
from numerics.report.diagnosis import Diagnosis, Outcome
from numerics.report.file_report import Report, report_frames
from numerics.report.verdict import Goal, judge
from ui.common.verdict_text import about_the_file
from ui.lessons.your_tensors import pictures
from ui.markup import quoted
from ui.number_text import harmed
from ui.scene import Named, Scene

ROWS_SHOWN = 6


def scoreboard(
    report: Named[Report], quality: float, most_flushed: float, chosen: str | None, origin: str
) -> Scene:
    """Around the tensor that is `chosen`, or the worst. Its facts: the verdict, and that place."""
    verdict = judge(report.value, Goal(quality, most_flushed))
    names = [tensor.name for tensor, _ in verdict.ranked]
    place = names.index(chosen) if chosen in names else 0
    start = place - place % ROWS_SHOWN
    shown = verdict.ranked[start : start + ROWS_SHOWN]
    if len(shown) < len(names):
        origin += f": {start + 1} to {start + len(shown)} of {len(names):,}"
    return Scene(
        pictures.scoreboard(shown, verdict.goal, verdict.ranked[place][0]),
        " ".join([*about_the_file(verdict), _about(*verdict.ranked[place])]),
        "Signal-to-noise of each tensor in each format",
        partial(pictures.scores, verdict.ranked),
        origin,
        facts=(verdict, place),
    )


def _about(tensor: Diagnosis, best: Outcome | None) -> str:
    name = quoted(tensor.name)
    if best is None:
        return "" if tensor.is_void else f"{name} needs more range than FP32 has."
    flushes = f", which flushes **{harmed(best.flushed)}** of it to zero" if best.flushed else ""
    return f"For {name} alone it is **{best.scheme}**{flushes}."


@cache
def sample_report() -> Report:
    *_, last = report_frames(SAMPLES)
    assert last.result
    return last.result
