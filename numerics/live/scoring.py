"""Perplexity, and how far a changed model's odds are from the original's, on some text."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from numerics.live.language_model import LanguageModel
from numerics.measurements.evaluation import Score

WINDOW = 512  # tokens that are read together
_AT_ONCE = 8  # tokens, whose odds fit a cache
_RUN = 64  # tokens. Neighbours are alike, so the error bars count runs of them as one sample


def windows_of(model: LanguageModel, tokens: torch.Tensor) -> list[torch.Tensor]:
    """Each starts as a text does: some models are lost without their opening token."""
    length = min(WINDOW, model.context)
    opening = model.encode("")[:1]
    opening = opening if torch.equal(opening, model.encode("a")[:1]) else opening[:0]
    text = tokens[len(opening) :] if torch.equal(opening, tokens[:1]) else tokens
    parts = text.split(length - len(opening))  # type: ignore[no-untyped-call]
    return [window for part in parts if len(window := torch.cat([opening, part])) > 1]


@dataclass(frozen=True)
class TokenScores:
    """One entry for each token that was predicted."""

    surprise: torch.Tensor  # minus the log of the odds that the changed model gave it
    original_surprise: torch.Tensor
    kl: torch.Tensor


class Scorer:
    """Keeps what the original model gave its output head, which is never rounded.

    That is a hundredth the size of its odds for every token of the vocabulary.
    """

    def __init__(self, model: LanguageModel, windows: list[torch.Tensor]) -> None:
        self.model, self.windows = model, windows
        self._head_inputs: list[torch.Tensor] = []
        self._surprises: list[torch.Tensor] = []

    @property
    def tokens(self) -> int:
        return sum(map(len, self.windows))

    @property
    def perplexity(self) -> float:
        return _perplexity(torch.cat(self._surprises))

    def read_original(self) -> Iterator[None]:
        """Yields after each window."""
        for window in self.windows:
            hook = self.model.head.register_forward_pre_hook(
                lambda _, inputs: self._head_inputs.append(inputs[0])
            )
            with torch.no_grad(), hook:
                logits = self.model.logits(window)[0, :-1]
                targets = window[1:].to(logits.device)
                surprise = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
            self._surprises.append(surprise.cpu().double())
            yield

    def score(self, size: int) -> Generator[None, None, Score]:
        """Of the model as it is now, which takes `size` bytes. Yields after each window."""
        parts = []
        for each in zip(self.windows, self._head_inputs, self._surprises, strict=True):
            parts.append(self._compare(*each))
            yield
        return score_of(parts, size)

    @torch.no_grad()
    def _compare(
        self, window: torch.Tensor, original: torch.Tensor, original_surprise: torch.Tensor
    ) -> TokenScores:
        def beside_original(_: Any, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
            return torch.cat([original, inputs[0]])

        # Through the model's own head, so that any scaling or capping after it applies to both.
        with self.model.head.register_forward_pre_hook(beside_original):
            both = self.model.logits(window)[:, :-1]
        surprises, kls = [], []
        for start in range(0, len(window) - 1, _AT_ONCE):
            before, after = both[:, start : start + _AT_ONCE].log_softmax(-1)
            targets = window[start + 1 : start + 1 + _AT_ONCE, None].to(both.device)
            surprises.append(-after.gather(-1, targets)[:, 0])
            kls.append(torch.linalg.vecdot(before.exp(), before - after))
        surprise, kl = (torch.cat(parts).cpu().double() for parts in (surprises, kls))
        return TokenScores(surprise, original_surprise, kl)


def score_of(parts: list[TokenScores], size: int) -> Score:
    surprise, kl = torch.cat([p.surprise for p in parts]), torch.cat([p.kl for p in parts])
    rise = surprise - torch.cat([part.original_surprise for part in parts])
    perplexity = _perplexity(surprise)
    if not (math.isfinite(perplexity) and kl.isfinite().all()):
        return Score(None, None, size)
    error = perplexity * _standard_error(rise)
    return Score(perplexity, max(float(kl.mean()), 0), size, _standard_error(kl), error)


def _perplexity(surprise: torch.Tensor) -> float:
    return float(surprise.mean().exp())


def _standard_error(values: torch.Tensor) -> float:
    runs = values.tensor_split(max(2, len(values) // _RUN))
    return float(torch.stack([run.mean() for run in runs]).std()) / math.sqrt(len(runs))
