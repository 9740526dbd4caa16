"""A model's odds and chosen tokens as text, however the model was run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from numerics.core.arrays import Array
from numerics.measurements.evaluation import Prediction, Prompt

CANDIDATES, NEW_TOKENS = 5, 20


@dataclass(frozen=True)
class Continued:
    prompt: Sequence[int]
    new_tokens: Sequence[int]
    odds: Array  # of every token, for the first new one
    decode: Callable[[list[int]], str]

    @property
    def candidates(self) -> list[int]:
        likeliest: list[int] = np.argsort(-self.odds, kind="stable")[:CANDIDATES].tolist()
        return likeliest

    def as_original(self, text: str) -> Prompt:
        words = tuple(self.decode([token]) for token in self.candidates)
        return Prompt(text, words, self.prediction(self.candidates))

    def prediction(self, candidates: list[int]) -> Prediction:
        pieces, said = [], self.decode([*self.prompt])
        for count in range(1, len(self.new_tokens) + 1):
            # A token may be part of a character, which is no text until the rest has come.
            whole = self.decode([*self.prompt, *self.new_tokens[:count]]).rstrip("\ufffd")
            pieces.append(whole[len(said) :])
            said = max(said, whole, key=len)
        odds = np.nan_to_num(self.odds[candidates]).tolist()
        return Prediction(tuple(round(share, 6) for share in odds), tuple(pieces))
