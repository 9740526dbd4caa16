"""Pythia's network, GPT-NeoX, in NumPy. In transformers it takes 500 MB of a 690 MB host."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from numerics.core.arrays import Array
from numerics.scaling.schemes import Scheme

_erf = np.frompyfunc(math.erf, 1, 1)


class SmallModel:
    def __init__(
        self,
        config: Mapping[str, Any],
        weights: Mapping[str, Array],
        scheme: Scheme | None = None,
        activations: bool = False,
    ) -> None:
        """With a `scheme`, the linear layers are rounded as `evaluate` rounds them."""
        self.config, self.weights = config, dict(weights)
        self.input_scheme = scheme if activations else None
        for name, weight in weights.items():
            if scheme and ".layers." in name and weight.ndim == 2:
                self.weights[name] = scheme.quantize(weight)

    def likeliest(self, prompt: Sequence[int]) -> Iterator[tuple[int, Array]]:
        """Each next token, with the odds that it was chosen from, until those are not finite."""
        tokens, seen = list(prompt), 0
        notes: dict[str, Array] = {}  # the KV cache
        while True:
            with np.errstate(all="ignore"):
                odds = _softmax(self._logits(tokens[seen:], seen, notes))
            if not np.isfinite(odds).all():
                return
            seen = len(tokens)
            tokens.append(int(odds.argmax()))
            yield tokens[-1], odds

    def _logits(self, tokens: list[int], seen: int, notes: dict[str, Array]) -> Array:
        x = self.weights["gpt_neox.embed_in.weight"][tokens]  # [token, channel]
        for stage in range(self.config["num_hidden_layers"]):
            at = f"gpt_neox.layers.{stage}"
            attended = self._attention(self._norm(x, f"{at}.input_layernorm"), at, seen, notes)
            wide = self._linear(
                self._norm(x, f"{at}.post_attention_layernorm"), f"{at}.mlp.dense_h_to_4h"
            )
            wide *= (1 + np.asarray(_erf(wide / math.sqrt(2)), np.float32)) / 2  # GELU
            x = x + attended + self._linear(wide, f"{at}.mlp.dense_4h_to_h")
        last = self._norm(x[-1], "gpt_neox.final_layer_norm")
        return np.asarray(self.weights["embed_out.weight"] @ last)

    def _attention(self, x: Array, at: str, seen: int, notes: dict[str, Array]) -> Array:
        mixed = self._linear(x, f"{at}.attention.query_key_value")
        parts = mixed.reshape(len(x), self.config["num_attention_heads"], 3, -1)
        query, key, value = parts.transpose(2, 1, 0, 3)  # each [head, token, channel]
        places = seen + np.arange(len(x))
        fresh = np.stack([self._turned(key, places), value])
        keys, values = notes[at] = np.concatenate([notes[at], fresh], 2) if seen else fresh
        is_later = np.arange(seen + len(x)) > places[:, None]
        heads = (
            _softmax(np.where(is_later, -np.inf, q @ k.T / math.sqrt(k.shape[1]))) @ v
            for q, k, v in zip(self._turned(query, places), keys, values, strict=True)
        )
        return self._linear(np.concatenate(list(heads), 1), f"{at}.attention.dense")

    def _turned(self, x: Array, places: Array) -> Array:
        """Pairs of the first channels turn by an angle that grows with the token's place."""
        half = int(x.shape[-1] * self.config["rotary_pct"]) // 2
        angles = places[:, None] * float(self.config["rotary_emb_base"]) ** (
            -np.arange(half) / half
        )
        cos, sin = np.cos(angles, dtype=np.float32), np.sin(angles, dtype=np.float32)
        a, b, rest = np.split(x, [half, 2 * half], -1)
        return np.concatenate([a * cos - b * sin, b * cos + a * sin, rest], -1)

    def _linear(self, x: Array, name: str) -> Array:
        x = self.input_scheme.quantize(x) if self.input_scheme else x
        return np.asarray(x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"])

    def _norm(self, x: Array, name: str) -> Array:
        spread = np.sqrt(x.var(-1, keepdims=True) + self.config["layer_norm_eps"])
        unit = (x - x.mean(-1, keepdims=True)) / spread
        return np.asarray(unit * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"])


def _softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))
