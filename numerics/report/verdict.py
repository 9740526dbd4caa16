"""Which formats meet a goal in a report's tensors, and which tensors to look at first."""

from __future__ import annotations

import math
from dataclasses import dataclass

from numerics.report.diagnosis import CANDIDATES, Diagnosis, Outcome
from numerics.report.file_report import Report
from numerics.report.step_verdict import StepVerdict, is_beyond_fp16, judge_step


@dataclass(frozen=True)
class Goal:
    """What a format must do to pass.

    Signal-to-noise alone is not safe: a few large values can hold nearly all the power, and score
    well while the rest become zero. Bell-shaped values lose under a tenth even in NVFP4.
    """

    quality: float = 30  # the least signal-to-noise in dB, with the outliers or without them
    most_flushed: float = 0.1  # the share of the non-zero values that may become zero

    def __post_init__(self) -> None:
        if not 0 <= self.most_flushed <= 1:
            raise ValueError(f"most_flushed is a share from 0 to 1, not {self.most_flushed}.")

    def met_by(self, outcome: Outcome) -> bool:
        return outcome.quality >= self.quality and outcome.flushed <= self.most_flushed

    def __str__(self) -> str:
        return f"keeps {self.quality:g} dB and flushes at most {100 * self.most_flushed:g}%"


DEFAULT_GOAL = Goal()


Judged = tuple[Diagnosis, Outcome | None]  # a tensor, and its smallest format


def smallest_format(tensor: Diagnosis, goal: Goal = DEFAULT_GOAL) -> Outcome | None:
    """The fewest bytes that meet the goal; of equals, the one with less noise."""
    good = filter(goal.met_by, tensor.outcomes.values())
    return min(good, key=lambda outcome: (outcome.bytes, -outcome.quality), default=None)


@dataclass(frozen=True)
class Verdict:
    """Of a checkpoint it covers the large matrices, and the sizes count the rest as stored."""

    goal: Goal
    ranked: list[Judged]  # worst first
    covered: list[Judged]  # likewise
    common: str | None  # the smallest one format that serves every covered tensor
    common_bytes: int
    mixed_bytes: int  # each covered tensor in its own smallest format
    stored_bytes: int
    covered_share: float  # of the file's bytes
    unread_share: float  # likewise
    broken: int  # tensors that hold NaN or infinity already
    step: StepVerdict | None  # for a capture


def judge(report: Report, goal: Goal = DEFAULT_GOAL) -> Verdict:
    """Worst means NaN or infinity, then in a step what FP16 cannot hold, then the most bits a
    value, then the least quality to spare. What a checkpoint sets apart comes after the rest."""
    apart = report.apart if any(t.name not in report.apart for t in report.tensors) else frozenset()

    def badness(pair: Judged) -> tuple[float, ...]:
        tensor, best = pair
        too_large = tensor.largest if report.kind == "step" and is_beyond_fp16(tensor) else 0
        bits, spare = (best.bytes / tensor.size, best.quality) if best else (math.inf, 0)
        return tensor.is_broken, too_large, tensor.name not in apart, bits, -spare

    pairs = [(tensor, smallest_format(tensor, goal)) for tensor in report.tensors]
    ranked = sorted(pairs, key=badness, reverse=True)
    covered = [pair for pair in ranked if pair[0].name not in apart]
    totals = {
        name: sum(tensor.outcomes[name].bytes for tensor, _ in covered)
        for name in CANDIDATES
        if all(goal.met_by(tensor.outcomes[name]) for tensor, _ in covered)
    }
    common = min(totals, key=totals.__getitem__, default=None)
    stored = sum(tensor.bytes for tensor in report.tensors)
    rest = stored - sum(tensor.bytes for tensor, _ in covered)
    return Verdict(
        goal,
        ranked,
        covered,
        common,
        totals[common] + rest if common else 0,
        sum((best or tensor).bytes for tensor, best in covered) + rest,
        stored,
        (stored - rest) / report.total_bytes,
        report.skipped_bytes / report.total_bytes,
        sum(tensor.is_broken for tensor in report.tensors),
        judge_step(report.tensors) if report.kind == "step" else None,
    )
