"""Every format's scores, a budget of bits, and the measures worked out by hand."""

import math
from collections import Counter

from numerics.experiments import token_odds
from numerics.measurements.evaluation import Budget, Evaluation
from numerics.reading.parse_table import parse_numbers
from ui import charts, controls, figures, palette, shell
from ui.common.score_text import kl_text, perplexity_text
from ui.lessons.language_model import scene
from ui.markup import verbatim
from ui.number_text import byte_size, equals, percent, rounded, short

_MOST_ODDS = 12
_SIDES = {  # for the labels of dots that lie close together
    **dict.fromkeys(("INT4", "INT3", "MXFP8"), "middle right"),
    **dict.fromkeys(("NF4", "MXFP4", "FP8 per row"), "middle left"),
    "INT6": "bottom right",
}


def every_format(evaluation: Evaluation, origin: str, key: str = "model_formats") -> None:
    names = scene.formats_by_size(evaluation)
    has_both = all(score.with_activations for score in evaluation.formats.values())
    header = ["Format", "Size", "Perplexity", "KL"]
    header += ["Perplexity with activations", "KL with activations"] if has_both else []
    rows = []
    for name in names:
        score = evaluation.formats[name]
        both = [score.with_activations] if has_both and score.with_activations else []
        cells = (text(each) for each in (score, *both) for text in (perplexity_text, kl_text))
        rows.append((name, byte_size(score.bytes), *cells))
    figures.table(header, rows, key, "Each format's size, perplexity and KL", origin)
    shell.prose(
        f"The original's perplexity is {evaluation.perplexity:.2f}. After each ± is one standard "
        "error: two scores closer than twice that might swap places on other text. INT8 has a "
        "scale for each row. The narrower integers have a scale and a zero point for every 64 "
        "weights, and sizes include those. " + verbatim(" ".join(evaluation.notes))
    )


def perplexity_by_size() -> None:
    evaluation, traces = scene.recorded(), []
    for activations, label, colour, symbol in (
        (False, "Weights only", palette.SERIES[0], "circle"),
        (True, "With activations", palette.SERIES[1], "diamond"),
    ):
        scores = scene.scores_of(evaluation, activations)
        near = {
            n: s
            for n, s in scores.items()
            if (s.perplexity or math.inf) < 4 * evaluation.perplexity
        }
        traces.append(
            charts.dots(
                [score.bytes / 1e6 for score in near.values()],
                [score.perplexity or 0 for score in near.values()],
                label,
                colour,
                symbol,
                text=list(near),
                mode="markers" if activations else "markers+text",
                textposition=[_SIDES.get(name, "bottom center") for name in near],
                cliponaxis=False,
                error_y={"array": [score.perplexity_error for score in near.values()]},
                hovertemplate="%{text}: %{y:.2f} at %{x:.0f} MB<extra></extra>",
            )
        )
    axes = charts.axis("Size of the model (MB)"), charts.axis("Perplexity", log=True, dtick="L10")
    chart = charts.Chart(traces, *axes, 420, shapes=[charts.rule(y=evaluation.perplexity)])
    figures.chart(chart, "model_perplexity", "Perplexity against size", scene.origin())
    shell.finding(
        "The dotted line is the original. Down to INT6 the model stays near it, and then each "
        "bit costs far more than the one before. Scores over four times the original's are left "
        "off."
    )


def budget(found: Budget, origin: str, key: str = "model_budget") -> None:
    shell.prose(
        f"Suppose that the layers may have {found.bits:g} bits a weight on average. Start each in "
        "its narrowest format, and keep widening whichever layer gains the most for the bits that "
        "it adds. The gain can be reckoned from a layer's damage to the model, or from its "
        f"decibels. Both plans are then measured on {found.tokens:,} tokens that neither was "
        "chosen on."
    )
    rows = [
        (
            label,
            _mixture(each.formats),
            f"{each.bits:.2f}",
            perplexity_text(each.score),
            kl_text(each.score),
        )
        for label, each in (("Damage", found.by_damage), ("Decibels", found.by_decibels))
    ]
    rows.append(("The original", "", "", f"{found.perplexity:.2f}", "0"))
    header = ("Spent by", "Layers in each format", "Bits", "Perplexity", "KL")
    figures.table(header, rows, key, "Two ways to spend one budget of bits", origin)
    if found.ratio is not None:
        shell.finding(
            f"Spending by damage leaves **{percent(found.ratio, 0)}** of the KL that spending by "
            "decibels does."
        )


def _mixture(formats: dict[str, str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(formats.values()).most_common(20))


def by_hand() -> None:
    shell.prose("Type odds as shares, fractions or percentages: 0.25, 1/4 or 25%.")
    with controls.row("hand_perplexity"):
        came = controls.text("Odds given to the tokens that came", "odds_came", "1/2, 1/8", _odds)
    if came:
        surprises = ", ".join(rounded(token_odds.surprise(each)) for each in came)
        mean = math.fsum(map(token_odds.surprise, came)) / len(came)
        shell.finding(
            f"The surprises are {surprises}. Their mean is {rounded(mean)}, and e to that power is "
            f"the perplexity: **{short(round(token_odds.perplexity(came), 9))}**."
        )
    with controls.row("hand_kl"):
        first = controls.text("The original's odds", "odds_original", "50%, 50%", _whole_odds)
        second = controls.text("The rounded model's", "odds_rounded", "80%, 20%", _whole_odds)
    if first and second and len(first) != len(second):
        controls.problem(
            f"One list has {len(first)} odds and the other {len(second)}. Give both models the "
            "same tokens."
        )
    elif first and second:
        terms = token_odds.kl_terms(first, second)
        kl = math.fsum(terms)
        shell.finding(
            f"The weighted extra surprises are {', '.join(map(rounded, terms))}. Their sum is the "
            f"KL: **{rounded(kl)}**, or {rounded(1000 * kl)} thousandths."
        )
    with controls.row("hand_bits"):
        wide = controls.slider("Weights kept in 16 bits", "share_wide", 0, 100, 10, format="%d%%")
    bits = round(token_odds.average_bits(4, 16, wide / 100), 9)
    shell.finding(
        f"With the rest in 4 bits, the average is 4 + {wide}% × 12 **{equals(bits)}** bits."
    )


def _odds(text: str) -> list[float]:
    odds = [float(number) for number in parse_numbers(text, _MOST_ODDS)]
    if not all(0 <= each <= 1 for each in odds):
        raise ValueError("Odds are from 0 to 1. Write 0.25, 1/4 or 25%.")
    if any(0 < each < 1e-300 for each in odds):
        raise ValueError("Odds below 1e-300 are too small to work with here.")
    return odds


def _whole_odds(text: str) -> list[float]:
    odds = _odds(text)
    if not math.isclose(sum(odds), 1, abs_tol=1e-6):
        raise ValueError(
            f"These add up to {short(100 * sum(odds))}%, and a model's odds make 100%."
        )
    return odds
