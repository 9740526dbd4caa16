"""Trying formats on a real language model: all its layers at once, and then each of them."""

from __future__ import annotations

import datetime
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

import numpy as np

from numerics.core.measures import signal_to_noise
from numerics.live.device import Device, find_device
from numerics.live.language_model import LanguageModel, LayerFormats
from numerics.live.layer_damage import damage_by_layer, layers_to_try, passes_for
from numerics.live.model_files import load_language_model
from numerics.live.scoring import WINDOW, Scorer, windows_of
from numerics.measurements.evaluation import (
    Budget,
    Evaluation,
    KeptWide,
    LayerDamage,
    Proposal,
    Score,
)
from numerics.measurements.evaluation_request import (
    DEFAULT_TEXT_NAME,
    FEWEST_TOKENS,
    EvaluationRequest,
    checked_prompt,
)
from numerics.scaling.bit_budget import spend
from numerics.scaling.schemes import SCHEMES, Scheme


@dataclass(frozen=True)
class EvaluatingProgress:
    progress: float
    result: Evaluation | None = None  # in the last frame


def evaluation_frames(request: EvaluationRequest) -> Iterator[EvaluatingProgress]:
    """ValueError says what cannot be done, before the long part if that can be known."""
    text, device = request.read_text(), find_device()
    with device.float32_precision(device.full_precision):
        run = _Run(request, load_language_model(request.model, device, WINDOW), text)
        steps, done = run.steps(device), 0
        while True:
            try:
                next(steps)
            except StopIteration as end:
                yield EvaluatingProgress(1.0, end.value)
                return
            done += 1
            yield EvaluatingProgress(min(done / run.passes, 1))


class _Run:
    """Its generators yield after each pass through the model, and return what they found."""

    def __init__(self, request: EvaluationRequest, model: LanguageModel, text: str) -> None:
        self.request, self.model, tokens = request, model, model.encode(text)
        # A budget is tested on other text than it was chosen on, so a short text is halved.
        count = min(request.tokens, len(tokens) // (2 if request.bits else 1))
        if count < FEWEST_TOKENS:
            needed = FEWEST_TOKENS * (2 if request.bits else 1)
            raise ValueError(
                f"The text has {len(tokens)} tokens, and at least {needed} are needed."
            )
        self.scorer = Scorer(model, windows_of(model, tokens[:count]))
        self.unseen = Scorer(model, windows_of(model, tokens[count : 2 * count]))
        narrowest = min(request.schemes, key=lambda scheme: model.bytes(model.all_in(scheme)))
        self.ranked_in = request.rank_in or narrowest
        self.weights = sum(layer.original.numel() for layer in model.layers.values())
        self.originals = {
            text: model.continued(text) for text in map(checked_prompt, request.prompts)
        }
        self.choices = list(dict.fromkeys([*request.schemes, self.ranked_in, SCHEMES["INT8"]]))
        self.bits = np.array([[x.bits(s) for s in self.choices] for x in model.layers.values()])
        if request.bits and request.bits * self.weights < (least := self.bits.min(axis=1).sum()):
            raise ValueError(
                f"These formats take at least {math.ceil(100 * least / self.weights) / 100} bits "
                f"a weight, which is over {request.bits:g}. Add a narrower one, such as INT3."
            )
        self.tried = len(model.layers) if request.try_each else layers_to_try(len(model.layers))
        passes = 1 + len(request.schemes) * (1 + request.activations) + len(request.keep_wide)
        passes += passes_for(model, count, self.tried) + 3 * bool(request.bits)
        self.passes = passes * len(self.scorer.windows)

    def steps(self, device: Device) -> Generator[None, None, Evaluation]:
        request, model, formats = self.request, self.model, {}
        yield from self.scorer.read_original()
        if not math.isfinite(self.scorer.perplexity):
            raise ValueError(f"{request.model} gives NaN or infinity even in FP32.")
        for scheme in request.schemes:
            formats[scheme.name] = score = yield from self._described(scheme, False)
            if request.activations:
                both = yield from self._described(scheme, True)
                formats[scheme.name] = replace(score, with_activations=both)

        layers = yield from self._ranked_layers()
        kept_wide = []
        for count in sorted(set(request.keep_wide)):
            narrow = {layer.name: self.ranked_in for layer in layers[count:]}
            score = yield from self._score(narrow, self.scorer)
            kept_wide.append(KeptWide(min(count, len(layers)), score))
        budget = (yield from self._budget(layers, request.bits)) if request.bits else None
        return Evaluation(
            self.scorer.perplexity,
            formats,
            tuple(layers),
            request.model,
            device.name,
            datetime.datetime.now(datetime.UTC).date().isoformat(),
            request.text.name if request.text else DEFAULT_TEXT_NAME,
            self.scorer.tokens,
            model.bytes({}),
            self.ranked_in.name,
            tuple(original.as_original(text) for text, original in self.originals.items()),
            tuple(kept_wide),
            budget,
            tuple(filter(None, [device.fallback, self._coverage()])),
        )

    def _coverage(self) -> str:
        return (
            f"{len(self.model.layers)} linear layers were rounded, which hold "
            f"{self.weights / self.model.parameters:.0%} of the weights. Sizes count the rest, "
            f"such as embeddings and the output head, at the {self.model.stored_bits} bits that "
            "its config names."
        )

    def _score(self, formats: LayerFormats, scorer: Scorer) -> Generator[None, None, Score]:
        with self.model.rounded(formats):
            return (yield from scorer.score(self.model.bytes(formats)))

    def _described(self, scheme: Scheme, activations: bool) -> Generator[None, None, Score]:
        formats = self.model.all_in(scheme)
        with self.model.rounded(formats, activations):
            score = yield from self.scorer.score(self.model.bytes(formats))
            said = (
                self.model.continued(text).prediction(original.candidates)
                for text, original in self.originals.items()
            )
            return replace(score, predictions=tuple(said))

    def _ranked_layers(self) -> Generator[None, None, list[LayerDamage]]:
        kl, tried = yield from damage_by_layer(self.scorer, self.ranked_in, self.tried)
        layers = []
        for name, layer in self.model.layers.items():
            decibels = self._decibels(name, self.ranked_in)
            finite = decibels if math.isfinite(decibels) else None
            layers.append(
                LayerDamage(name, kl[name], layer.original.numel(), finite, name in tried)
            )
        return sorted(layers, key=lambda layer: -layer.kl)

    def _decibels(self, name: str, scheme: Scheme) -> float:
        layer = self.model.layers[name]
        return signal_to_noise(layer.original.numpy(), layer.rounded(scheme).numpy())

    def _budget(self, layers: list[LayerDamage], bits: float) -> Generator[None, None, Budget]:
        """A layer's damage in another format is taken to follow the noise in its weights."""
        names, kl = list(self.model.layers), {layer.name: layer.kl for layer in layers}
        decibels = np.array([[self._decibels(name, s) for s in self.choices] for name in names])
        noise = 10 ** (-decibels.clip(-100, 300) / 10)
        per_noise = [kl[name] for name in names] / noise[:, self.choices.index(self.ranked_in)]

        yield from self.unseen.read_original()
        proposals = []
        for damage in noise * per_noise[:, None], noise:
            chosen = spend(self.bits, damage, bits * self.weights)
            formats = {name: self.choices[at] for name, at in zip(names, chosen, strict=True)}
            score = yield from self._score(formats, self.unseen)
            used = float(self.bits[np.arange(len(names)), chosen].sum() / self.weights)
            proposals.append(Proposal({n: s.name for n, s in formats.items()}, used, score))
        return Budget(bits, self.unseen.tokens, self.unseen.perplexity, *proposals)
