"""A real model's answer in one format, and the layers that spoil it."""

from functools import cache, partial
from statistics import median

from numerics.measurements.evaluation import Evaluation, Prediction, Prompt, Score, read_evaluation
from ui import markup
from ui.common.score_text import kl_text, perplexity_text
from ui.lessons.language_model import pictures
from ui.markup import Html, stat, tag, verbatim
from ui.number_text import byte_size, counted, percent, rounded
from ui.paths import ASSETS
from ui.scene import Scene

ESTIMATES = ". All but the strongest shades are estimates"


@cache
def recorded() -> Evaluation:
    """scripts/record_language_model.py makes it."""
    return read_evaluation((ASSETS / "recordings" / "smollm2.json").read_bytes())


def origin() -> str:
    return (
        "**Recorded** on a CPU: SmolLM2-135M (Hugging Face, Apache 2.0) with simulated formats, "
        f"reading {recorded().tokens:,} tokens of Alice's Adventures in Wonderland"
    )


def formats_by_size(evaluation: Evaluation) -> list[str]:
    """The largest first."""
    return sorted(evaluation.formats, key=lambda name: -evaluation.formats[name].bytes)


def scores_of(evaluation: Evaluation, activations: bool) -> dict[str, Score]:
    pairs = evaluation.formats.items()
    return {name: (activations and score.with_activations) or score for name, score in pairs}


def answer(fmt: str, prompt: int, activations: bool) -> Scene:
    return answer_of(recorded(), fmt, prompt, activations, origin())


def answer_of(
    evaluation: Evaluation, fmt: str, prompt: int, activations: bool, source: str
) -> Scene:
    scores = scores_of(evaluation, activations)
    score, every = (
        scores[fmt],
        [*evaluation.formats.values(), *scores_of(evaluation, True).values()],
    )
    parts, said = [pictures.kl_by_size(scores, fmt, every)], ""
    if evaluation.prompts:
        asked, changed = evaluation.prompts[prompt], score.predictions[prompt]
        parts = [pictures.odds(asked, changed, fmt), *parts]
        parts.append(pictures.continuations(asked, changed, fmt))
        said = parting(asked, changed)
    rounded_parts = "weights and activations" if activations else "weights"
    against = f" of the original's {byte_size(evaluation.bytes)}" if evaluation.bytes else ""
    return Scene(
        tag("div", *parts, class_="lm-answer"),
        f"With its {rounded_parts} in {verbatim(fmt)}, the model takes **{byte_size(score.bytes)}**"
        f"{against}. Perplexity goes from {evaluation.perplexity:.2f} to "
        f"**{perplexity_text(score)}**, and KL is **{kl_text(score)}**. {said}",
        "A model's odds and continuation beside the original's, and KL against size",
        partial(pictures.score_rows, evaluation),
        source,
    )


def parting(prompt: Prompt, changed: Prediction) -> str:
    place = pictures.first_difference(prompt.original, changed)
    if place is None:
        return "It writes the same words."
    return (
        f"Its words differ after {counted(place, 'token')}."
        if place
        else "Its first token differs."
    )


def beside_original(prompt: Prompt, changed: Prediction, fmt: str) -> Html:
    parts = pictures.odds(prompt, changed, fmt), pictures.continuations(prompt, changed, fmt)
    return tag("div", *parts, class_="lm-pair")


def kept_wide_scores(evaluation: Evaluation) -> dict[int, Score]:
    """By the number of layers that are left as they are stored."""
    none = evaluation.formats.get(evaluation.ranked_in)
    return ({0: none} if none else {}) | {kept.layers: kept.score for kept in evaluation.kept_wide}


def worst_over_middling() -> str:
    damages = [layer.kl for layer in recorded().layers]
    return rounded(max(damages) / median(damages), 2)


def layers(kept: int) -> Scene:
    evaluation = recorded()
    scores, fmt = kept_wide_scores(evaluation), evaluation.ranked_in
    score, narrow = scores[kept], scores[0]
    assert score.kl is not None and narrow.kl
    sentence = (
        f"All {len(evaluation.layers)} layers are in {fmt}, but they do not hurt alike: the worst "
        "does "
        f"**{worst_over_middling()} "
        "times** the damage of a middling one."
    )
    if kept:
        sentence = (
            f"Leaving the worst **{kept}** of {len(evaluation.layers)} layers in 16 bits removes "
            f"**{percent(1 - score.kl / narrow.kl, 0)}** of {fmt}'s KL, and makes the model "
            f"**{percent(score.bytes / narrow.bytes - 1)}** larger."
        )
    figures = markup.stats(
        stat("Size", byte_size(score.bytes), f"{byte_size(evaluation.bytes)} as stored"),
        stat("Perplexity", perplexity_text(score), f"{evaluation.perplexity:.2f} as stored"),
        stat("KL", kl_text(score), "0 as stored", "overflowed"),
    )
    return Scene(
        pictures.layer_map(evaluation.layers, kept),
        sentence,
        "A map of the layers, shaded by the damage that each does",
        partial(pictures.layer_rows, evaluation.layers),
        origin() + ESTIMATES,
        figures,
    )
