"""The article's figures and numbers."""

from numerics.experiments.token_odds import kl_terms, perplexity, surprise
from numerics.scaling.schemes import SCHEMES
from ui import markup
from ui.article import Figure
from ui.common.small_pictures import Bar, bars
from ui.lessons.language_model import pictures, scene
from ui.markup import stat
from ui.number_text import percent, rounded, short
from ui.scene import EXACT, Scene

MODEL = scene.recorded()
STORY = MODEL.prompts[0]
FIRST, SECOND = 1 / 2, 1 / 8
PERPLEXITY = round(perplexity([FIRST, SECOND]), 9)
EVEN, TILTED = (0.5, 0.5), (0.8, 0.2)
KL = sum(kl_terms(EVEN, TILTED))
SCORES = [layer.decibels for layer in MODEL.layers if layer.decibels is not None]
GROUP = SCHEMES["INT4"].group
BLOCKS = 1 + max(pictures.place_of(layer.name)[1] for layer in MODEL.layers)
KEPT = scene.kept_wide_scores(MODEL)


def _odds(fmt: str) -> Scene:
    changed = MODEL.formats[fmt].predictions[0]
    return Scene(
        scene.beside_original(STORY, changed, fmt),
        scene.parting(STORY, changed),
        "A model's odds and words, beside the original's",
        origin=scene.origin(),
    )


def _perplexity(second: float) -> Scene:
    surprises = surprise(FIRST), surprise(second)
    picture = markup.stats(
        stat("First surprise", rounded(surprises[0]), f"−log(1/{1 / FIRST:g})"),
        stat("Second surprise", rounded(surprises[1]), f"−log(1/{1 / second:g})"),
        stat("Their mean", rounded(sum(surprises) / 2), "half their sum", "accent"),
    )
    found = short(round(perplexity([FIRST, second]), 9))
    sentence = f"e to the power of the mean is the perplexity: **{found}**."
    return Scene(picture, sentence, "Two surprises, and the perplexity", origin=EXACT)


def _kl(share: float) -> Scene:
    changed = share, 1 - share
    rows = [
        Bar(
            name,
            {"accent": first, "neutral": second},
            f"{percent(first, 0)} and {percent(second, 0)}",
        )
        for name, (first, second) in (("Original", EVEN), ("Rounded", changed))
    ]
    extra = (rounded(surprise(q) - surprise(p)) for p, q in zip(EVEN, changed, strict=True))
    kl = rounded(sum(kl_terms(EVEN, changed)))
    sentence = f"The extra surprises are {' and '.join(extra)}. "
    sentence += f"Times 0.5 each, they add up to the KL: **{kl}**."
    return Scene(bars(rows), sentence, "Two models' odds for two tokens", origin=EXACT)


def _by_decibels(shown: int) -> Scene:
    worst = MODEL.layers[:shown]
    share = sum(layer.kl for layer in worst) / sum(layer.kl for layer in MODEL.layers)
    size = sum(layer.weights for layer in worst) / sum(layer.weights for layer in MODEL.layers)
    return Scene(
        pictures.damage_by_decibels(MODEL.layers, shown),
        f"The large dots hold {percent(size, 0)} of the layers' weights, and do "
        f"**{percent(share, 0)}** of the damage.",
        "Each layer's damage against the signal-to-noise of its weights",
        origin=f"{scene.origin()}. All but the highest dots are estimates",
    )


FIGURES = {
    "odds": Figure(
        "Weights in",
        {f: f for f in ("BF16", "INT8", "INT6", "INT5", "INT4", "INT3", "INT2")},
        _odds,
    ),
    "perplexity": Figure(
        "Odds given to the second token",
        {f"1/{n}": 1 / n for n in (2, 8, 18, 32, 50, 200, 5000)},
        _perplexity,
        "1/8",
    ),
    "kl": Figure(
        "The rounded model's odds for the first",
        {f"{n}%": n / 100 for n in (50, 55, 60, 70, 80, 90, 99)},
        _kl,
        "80%",
    ),
    "decibels": Figure("Mark the worst", {str(n): n for n in (2, 4, 8, 16, 32)}, _by_decibels, "4"),
    "wide": Figure("Worst layers left in 16 bits", {str(n): n for n in KEPT}, scene.layers),
}
