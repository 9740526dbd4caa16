"""A model's odds and words beside the original's, its formats by size, and a map of its layers."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from numerics.measurements.evaluation import Evaluation, LayerDamage, Prediction, Prompt, Score
from ui import markup
from ui.markup import Html, tag
from ui.number_text import percent, power, rounded
from ui.quick_plot import Axis, plot, round_axis

_MOST_KINDS, _MOST_BLOCKS = 24, 128
_LEAST_KL = 1e-7  # below this, FP32's own rounding is heard


def token_text(token: str) -> str:
    return token.replace("\n", "↵")


def odds(prompt: Prompt, rounded_one: Prediction | None, name: str = "") -> Html:
    """The original's likeliest next tokens. Each has a bar for each model."""
    models = {"lm-original": prompt.original} | ({"lm-rounded": rounded_one} if rounded_one else {})
    longest = max((share for each in models.values() for share in each.odds), default=0) or 1
    cells = []
    for at, token in enumerate(prompt.candidates):
        shares = {style: each.odds[at] for style, each in models.items()}
        pair = (
            tag(
                "p",
                tag("i", class_=style, style=f"width:{78 * share / longest:.1f}%"),
                percent(share),
            )
            for style, share in shares.items()
        )
        cells += [tag("code", token_text(token).strip() or "␣"), tag("div", *pair)]
    labels = zip(models, ("Original", name), strict=False)
    key = [tag("span", tag("i", class_=style), label) for style, label in labels]
    return tag(
        "div",
        tag("p", "Odds of the next token after ", tag("b", token_text(prompt.text))),
        tag("div", *cells, class_="lm-odds"),
        tag("p", *key, class_="lm-key") if rounded_one else "",
    )


def first_difference(original: Prediction, changed: Prediction) -> int | None:
    pairs = enumerate(zip(original.continuation, changed.continuation, strict=False))
    shared = min(len(original.continuation), len(changed.continuation))
    at_the_end = None if original.continuation == changed.continuation else shared
    return next((at for at, (ours, theirs) in pairs if ours != theirs), at_the_end)


def continuations(prompt: Prompt, changed: Prediction, name: str) -> Html:
    """What differs from the original is underlined as well as coloured."""
    parting = first_difference(prompt.original, changed)
    cells = []
    for label, tokens, same in (
        ("Original", prompt.original.continuation, None),
        (name, changed.continuation, parting),
    ):
        kept, rest = (
            token_text("".join(part))
            for part in (tokens[:same], tokens[len(tokens) if same is None else same :])
        )
        words = tag("span", token_text(prompt.text)), kept, tag("mark", rest) if rest else ""
        cells += [tag("b", label), tag("p", *words)]
    return tag("div", *cells, class_="lm-said")


def log_axis(title: str, values: Sequence[float]) -> Axis:
    """At most five powers of ten. What is smaller lies on the lowest."""
    logs = [math.log10(max(value, _LEAST_KL)) for value in values] or [0]
    high = math.floor(max(logs)) + 1
    low = max(math.floor(min(logs)), high - 5)
    ticks = {float(n): rounded(10.0**n) if n > -5 else power(10, n) for n in range(low, high + 1)}
    ticks[low] = f"≤ {ticks[low]}" if min(logs) < low else ticks[low]
    return Axis(low, high, title, ticks)


def kl_by_size(scores: Mapping[str, Score], chosen: str, every: Sequence[Score]) -> Html:
    """The axes suit `every` score, so that they stay put while the chosen ones change."""
    sizes = [score.bytes / 1e6 for score in every]
    x = round_axis("Size of the model (MB)", min(sizes), max(sizes))
    y = log_axis("KL (higher is worse)", [score.kl for score in every if score.kl is not None])
    marks = []
    for name, score in sorted(scores.items(), key=lambda item: item[0] == chosen):
        if score.kl is None:
            continue
        low, middle, high = (
            y.at(math.log10(max(score.kl + side * score.kl_error, _LEAST_KL)))
            for side in (-1, 0, 1)
        )
        across = x.at(score.bytes / 1e6)
        style = f"lm-point{' lm-chosen' * (name == chosen)}{' lm-right' * (across > 70)}"
        marks += [
            tag("s", style=f"left:{across}%;bottom:{low}%;height:{high - low:.2f}%"),
            tag(
                "span",
                tag("b", name) if name == chosen else "",
                class_=style,
                title=name,
                style=f"left:{across}%;bottom:{middle}%",
            ),
        ]
    return tag("div", plot(x, y, *marks), class_="lm-plot")


def layer_map(layers: Sequence[LayerDamage], kept: int) -> Html:
    """A cell for each layer, by its kind and its block. The first `kept` are marked."""
    places = [place_of(layer.name) for layer in layers]
    kinds, blocks = sorted({kind for kind, _ in places}), max((at for _, at in places), default=0)
    if not layers or len(kinds) > _MOST_KINDS or blocks >= _MOST_BLOCKS:
        return tag("p", "These layers do not form a chain of like stages.", class_="pl-prose")
    worst = max(layer.kl for layer in layers) or 1
    cells = [tag("span", kind, style=f"grid-area:{row}/1") for row, kind in enumerate(kinds, 1)]
    for rank, (layer, (kind, block)) in enumerate(zip(layers, places, strict=True)):
        shade = (
            f"grid-area:{kinds.index(kind) + 1}/{block + 2};--p:{math.sqrt(layer.kl / worst):.0%}"
        )
        about = f"{layer.name}: KL {rounded(layer.kl, 2)}"
        cells.append(tag("i", "●" if rank < kept else "", style=shade, title=about))
    cells += [
        tag("small", block, style=f"grid-area:{len(kinds) + 1}/{block + 2}")
        for block in range(0, blocks + 1, 5)
    ]
    grid = tag("div", *cells, class_="lm-map", style=f"--blocks:{blocks + 1}")
    key = tag(
        "p",
        tag("span", "Stages, from the first to the last"),
        tag("span", "harmless", tag("i", class_="lm-ramp"), f"KL {rounded(worst, 2)} by itself"),
        tag("span", "● left as stored") if kept else "",
        class_="lm-key",
    )
    return tag("div", markup.scrolling(grid), key)


def place_of(name: str) -> tuple[str, int]:
    """A layer's kind, and the number of its block."""
    found = re.fullmatch(r".*?\.(\d{1,9})\.(.+)", name)
    return (found[2][-40:], int(found[1])) if found else (name[-40:], 0)


def damage_by_decibels(layers: Sequence[LayerDamage], shown: int) -> Html:
    """A dot for each layer. Those that `shown` counts to, from the worst, stand out."""
    scored = [(layer.decibels, layer.kl) for layer in layers if layer.decibels is not None]
    scores = [score for score, _ in scored]
    x = round_axis("Signal-to-noise of the layer's weights (dB)", min(scores), max(scores))
    y = log_axis("KL by itself", [kl for _, kl in scored])
    marks = (
        tag(
            "span",
            class_=f"lm-point lm-{'chosen' if rank < shown else 'small'}",
            style=f"left:{x.at(score)}%;bottom:{y.at(math.log10(max(kl, _LEAST_KL)))}%",
        )
        for rank, (score, kl) in enumerate(scored)
    )
    return tag("div", plot(x, y, *marks), class_="lm-plot")


def score_rows(evaluation: Evaluation) -> Iterator[Sequence[object]]:
    yield "format", "activations", "bytes", "perplexity", "its error", "KL", "its error"
    for name, weights_only in evaluation.formats.items():
        for score in filter(None, (weights_only, weights_only.with_activations)):
            measures = score.perplexity, score.perplexity_error, score.kl, score.kl_error
            yield name, score is not weights_only, score.bytes, *measures


def layer_rows(layers: Sequence[LayerDamage]) -> Iterator[Sequence[object]]:
    yield "layer", "KL", "weights", "signal-to-noise (dB)"
    yield from ((layer.name, layer.kl, layer.weights, layer.decibels) for layer in layers)
