"""An explanation of a product in words, as a list of modes, and entry by entry."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from numerics.report.explain import Explanation, Trial
from ui.markup import Html, tag
from ui.number_text import counted, rounded, short

_FAMILIES_NAMED = 4
_EVERY_DIGIT = "Paste A, B and the result from `print(x.tolist())`, which gives every digit."


def verdict(explanation: Explanation) -> str:
    words = {"match": _match, "undecided": _undecided, "none": _none}[explanation.verdict]
    sentence = words(explanation)
    if (checked := len(explanation.places)) < explanation.entries:
        sentence += (
            f" This rests on {checked} of the {explanation.entries:,} entries, among them those "
            "that are furthest off."
        )
    return sentence


def _match(explanation: Explanation) -> str:
    best = explanation.trials[0]
    how = "reproduces every digit of" if best.is_bit_exact else "fits"
    sentence = f"**{best.mode.full_name}** {how} your result."
    if len(explanation.modes) > 1:
        sentence += (
            f" The other modes that fit also have {best.mode.family}, and the rest are ruled out."
        )
    else:
        sentence += " The other modes are ruled out."
    if best.mode.inputs.fmt in ("e4m3", "e5m2"):
        sentence += " No library does that unasked: unless your code casts to FP8, suspect a bug."
    elif explanation.entries == 1:
        sentence += " One number can fit by luck, so try a larger product too."
    return sentence


def _undecided(explanation: Explanation) -> str:
    families, opening = explanation.families, "**These digits cannot decide.**"
    named = list(families[:_FAMILIES_NAMED])
    if rest := len(families) - len(named):
        named.append(counted(rest, "more kind") + " of arithmetic")
    fits = f"{opening} They fit {', '.join(named[:-1])}{' and ' * (len(named) > 1)}{named[-1]}."
    if explanation.slip:
        return f"{fits} But they are also what you get if {explanation.slip}. Try other numbers."
    if explanation.is_coarse:
        fits += " They are so few that a small bug would fit too."
    if explanation.rounded_inputs or explanation.result.lacks_digits():
        return f"{fits} {_EVERY_DIGIT}"
    if all(trial.fits for trial in explanation.trials):
        return "**Every mode** gives this result. Try numbers with more digits."
    return f"{fits} Try a larger product, of random numbers."


def _none(explanation: Explanation) -> str:
    if explanation.slip:
        return f"**This looks like a bug.** No mode fits, and it seems that {explanation.slip}."
    nearest = explanation.trials[0]
    if not explanation.near_miss:
        return (
            "**No mode fits,** and the result is further off than rounding takes it. Check that "
            "these are the A and B that were multiplied, then look for a bug in the code."
        )
    gap = nearest.gaps.max()
    by = f", is off by {rounded(float(gap), 2)}" if gap else ", cannot store these very numbers"
    return (
        f"**A near miss.** No mode here fits: the nearest, {nearest.mode.full_name}{by}. An error "
        "of this size can come from a chip or an order of addition that is not simulated here, so "
        "it does not show that your code is wrong."
    )


def ranking(explanation: Explanation, least: int) -> Html:
    """A row for each family that fits, and for the nearest others until there are `least`."""
    families: dict[str, list[Trial]] = {}
    for trial in explanation.trials:
        families.setdefault(trial.mode.family, []).append(trial)

    def row(trials: list[Trial]) -> Html:
        best = trials[0]
        first, *others = _names([trial for trial in trials if trial.fits] or [best])
        count, total = int(best.fitting.sum()), len(best.fitting)
        score = f"fits {count} of {counted(total, 'entry', 'entries')}{' ✓' * best.fits}"
        note = f"Also {'; '.join(others)}" if others else _why_not(best)
        bar = tag("div", tag("i", style=f"width:{count / total:.0%}"), class_="cf-bar")
        return tag(
            "li",
            tag("div", tag("b", first), tag("small", note) if note else ""),
            tag("div", score, bar),
            class_="cf-right" if best.fits else None,
        )

    shown = list(families.values())[: max(least, len(explanation.families))]
    return tag("ol", *map(row, shown), class_="cf-ranking")


def ranking_rows(explanation: Explanation) -> Iterator[Sequence[object]]:
    yield "mode", "tensor core", "fits", "entries that fit", "entries checked", "largest difference"
    for trial in explanation.trials:
        counts = int(trial.fitting.sum()), len(trial.fitting)
        fits = "yes" if trial.fits else "no"
        yield trial.mode.name, trial.mode.gpu, fits, *counts, float(trial.gaps.max())


def compared_with(explanation: Explanation) -> Trial:
    """The best mode. Beside a bug it would be arbitrary, so that gets a plain product."""
    best = explanation.trials[0]
    if best.fitting.any() or explanation.near_miss:
        return best
    return next((trial for trial in explanation.trials if trial.mode.inputs.fmt == "fp32"), best)


def side_by_side(explanation: Explanation) -> tuple[Sequence[str], list[Sequence[object]]]:
    """The header and rows of a table of entries, with the worst explained ones first."""
    best = compared_with(explanation)
    rows: list[Sequence[object]] = [
        (
            "[{}, {}]".format(*explanation.places[at]),
            rounded(float(explanation.result.values[at]), 17),
            _range(float(best.low[at]), float(best.high[at])),
            "yes" if best.fitting[at] else "no",
        )
        for at in np.lexsort((-best.gaps, best.fitting))
    ]
    return ("Entry", "Yours", best.mode.full_name, "Fits"), rows


def _names(trials: Iterable[Trial]) -> list[str]:
    """Tensor cores share a name: "TF32, cut off (A100, H100 tensor cores)"."""
    gpus: dict[str, list[str]] = {}
    for trial in trials:
        gpus.setdefault(trial.mode.name, []).append(trial.mode.gpu)
    return [
        f"{name} ({'as on ' * ('' in on)}{', '.join(filter(None, on))} tensor cores)"
        if any(on)
        else name
        for name, on in gpus.items()
    ]


def _why_not(trial: Trial) -> str:
    if trial.fits:
        return ""
    if not (gap := float(trial.gaps.max())):
        return "Close, but it cannot store these very numbers"
    if np.isinf(gap):
        return "It differs on what is infinite or NaN"
    return f"Off by up to {rounded(gap, 2)}"


def _range(low: float, high: float) -> str:
    if not low < high:
        return short(low, 9)
    # Enough digits for the ends to differ.
    digits = next(n for n in range(5, 18) if rounded(low, n) != rounded(high, n) or n == 17)
    return f"{short(low, digits + 1, 0)} to {short(high, digits + 1, 0)}"
