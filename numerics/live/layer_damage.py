"""How much each layer, rounded alone, would move a model's odds, without trying them one by one.

Rounding a layer adds a small error to its output. Draw a label for each token from the model's own
odds, and take the gradient of its log-likelihood at that output. To second order, the KL divergence
is half the mean square of gradient · error. One backward pass gives the gradients of every layer.

That can be several times off where the damage is large, so the few worst are then really tried.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch

from numerics.live.language_model import LanguageModel
from numerics.live.scoring import Scorer
from numerics.scaling.schemes import Scheme

_FEW_LAYERS = 24  # trying so many costs little more than estimating them
MOST_DRAWS = 16
_SAMPLES = 20_000  # tokens times draws
# The errors of neighbouring tokens push the same way, so they are added before the square is
# taken. Longer runs would miss less of that, but give fewer samples.
_RUN = 128


def draws_for(tokens: int) -> int:
    """How many backward passes each window gets. A longer text needs fewer."""
    return min(max(_SAMPLES // tokens, 4), MOST_DRAWS)


def layers_to_try(count: int) -> int:
    return count if count <= _FEW_LAYERS else max(2, count // 25)


def passes_for(model: LanguageModel, tokens: int, tried: int) -> int:
    return tried + (draws_for(tokens) if tried < len(model.layers) else 0)


def damage_by_layer(
    scorer: Scorer, scheme: Scheme, tried: int
) -> Generator[None, None, tuple[dict[str, float], list[str]]]:
    """Each layer's KL, and the layers that were tried. Yields after each pass through a window."""
    model = scorer.model
    kl = dict.fromkeys(model.layers, 0.0)
    if tried < len(kl):
        estimate = _Estimate(model, scheme, draws_for(scorer.tokens))
        for window in scorer.windows:
            yield from estimate.read(window)
        kl = estimate.kl
        del estimate  # it holds an error for every weight
    worst = sorted(kl, key=lambda name: -kl[name])[:tried]
    for name in worst:
        with model.rounded({name: scheme}):
            score = yield from scorer.score(model.bytes({name: scheme}))
        kl[name] = math.inf if score.kl is None else score.kl
    if broken := [name for name in kl if not math.isfinite(kl[name])]:
        raise ValueError(f"{broken[0]} overflows in {scheme.name}. Rank in another format.")
    return kl, worst


class _Estimate:
    def __init__(self, model: LanguageModel, scheme: Scheme, draws: int) -> None:
        self.model, self._draws, self._tokens = model, draws, 0
        self._squares = dict.fromkeys(model.layers, 0.0)
        self._random = torch.Generator().manual_seed(0)
        self._weight_errors = {  # [inputs, outputs]
            name: (layer.rounded(scheme) - layer.original).movedim(layer.input_axis, 0)
            for name, layer in model.layers.items()
        }

    @property
    def kl(self) -> dict[str, float]:
        samples = self._draws * self._tokens
        return {name: total / samples / 2 for name, total in self._squares.items()}

    def read(self, window: torch.Tensor) -> Iterator[None]:
        """Yields after each backward pass."""
        with ExitStack() as hooks, torch.enable_grad():
            for name, layer in self.model.layers.items():
                hooks.enter_context(layer.module.register_forward_hook(partial(self._watch, name)))
            logits = self.model.logits(window)[0, :-1]
        odds = logits.detach().softmax(-1)
        self._tokens += len(odds)
        chances = torch.rand(len(odds), self._draws, generator=self._random).to(odds.device)
        labels = torch.searchsorted(odds.cumsum(-1), chances).clamp(max=odds.shape[1] - 1)
        for drawn in labels.T:
            gradient = -odds
            gradient[torch.arange(len(odds)), drawn] += 1
            logits.backward(gradient, retain_graph=True)  # type: ignore[no-untyped-call]
            yield

    def _watch(
        self, name: str, _: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor
    ) -> torch.Tensor:
        error = inputs[0].detach() @ self._weight_errors[name].to(output.device)

        def add_squares(gradient: torch.Tensor) -> None:
            by_token = torch.linalg.vecdot(gradient, error).flatten()
            runs = torch.nn.functional.pad(by_token, (_RUN, _RUN)).unfold(0, _RUN, 1)
            self._squares[name] += float(runs.sum(-1).square().sum()) / _RUN  # they overlap

        # No weight needs a gradient, so the graph has to be started here.
        watched = (output if output.requires_grad else output.detach().requires_grad_()).clone()
        watched.register_hook(add_squares)  # type: ignore[no-untyped-call]
        return watched
