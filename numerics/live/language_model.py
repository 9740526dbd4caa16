"""A causal language model in FP32, whose linear layers can be rounded and put back."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

import torch
from transformers import GenerationConfig
from transformers.pytorch_utils import Conv1D

from numerics.experiments.predictions import NEW_TOKENS, Continued
from numerics.scaling.schemes import Scheme

LayerFormats = Mapping[str, Scheme]  # by layer. The others stay as they are


@dataclass(frozen=True)
class LinearLayer:
    module: Any
    original: torch.Tensor  # in the host's memory
    input_axis: int  # GPT-2's Conv1D is transposed

    def rounded(self, scheme: Scheme) -> torch.Tensor:
        return torch.from_numpy(scheme.quantize(self.original.numpy(), self.input_axis)).float()

    def bits(self, scheme: Scheme) -> int:
        return scheme.bits(tuple(self.original.shape), self.input_axis)


class LanguageModel:
    def __init__(self, network: Any, tokenizer: Any, stored_bits: int) -> None:
        """`stored_bits` is the width of each number in the model's own files."""
        self.network, self.tokenizer = network.eval().requires_grad_(False), tokenizer
        self.stored_bits, self.head = stored_bits, network.get_output_embeddings()
        network.generation_config = GenerationConfig(  # the model's own may sample, or penalise
            max_new_tokens=NEW_TOKENS,
            do_sample=False,
            eos_token_id=tokenizer.eos_token_id,
            pad_token_id=tokenizer.eos_token_id,
            output_logits=True,
            return_dict_in_generate=True,
        )
        self.context: int = getattr(network.config, "max_position_embeddings", None) or 2**31
        self.parameters = sum(parameter.numel() for parameter in network.parameters())
        self.layers = {
            name: LinearLayer(module, module.weight.data.cpu(), int(type(module) is not Conv1D))
            for name, module in network.named_modules()
            if isinstance(module, torch.nn.Linear | Conv1D) and module is not self.head
        }

    def bytes(self, formats: LayerFormats) -> int:
        """What is not rounded counts as it is stored."""
        rounded = sum(self.layers[name].original.numel() for name in formats)
        bits = sum(self.layers[name].bits(scheme) for name, scheme in formats.items())
        return math.ceil((bits + (self.parameters - rounded) * self.stored_bits) / 8)

    def all_in(self, scheme: Scheme) -> LayerFormats:
        return dict.fromkeys(self.layers, scheme)

    @contextmanager
    def rounded(self, formats: LayerFormats, activations: bool = False) -> Iterator[None]:
        """With `activations`, each of those layers also rounds its input in the same way."""
        with ExitStack() as undo:
            for name, scheme in formats.items():
                layer = self.layers[name]
                undo.callback(_set_weight, layer.module, layer.original)
                _set_weight(layer.module, layer.rounded(scheme))
                if activations:
                    hook = partial(_round_input, scheme)
                    undo.enter_context(layer.module.register_forward_pre_hook(hook))
            yield

    def logits(self, tokens: torch.Tensor) -> torch.Tensor:
        """[batch, token, vocabulary], for one row of tokens."""
        output = self.network(tokens[None].to(self.network.device), use_cache=False)
        logits: torch.Tensor = output.logits
        return logits

    def encode(self, text: str) -> torch.Tensor:
        return torch.tensor(self.tokenizer(text, verbose=False)["input_ids"], dtype=torch.long)

    @torch.no_grad()
    def continued(self, text: str) -> Continued:
        """By the model as it is now, always taking the likeliest token."""
        tokens, most = self.encode(text).tolist(), self.context - NEW_TOKENS
        if not 0 < len(tokens) <= most:
            raise ValueError(f"This model takes a prompt of 1 to {most} tokens, not {len(tokens)}.")
        row = torch.tensor([tokens], device=self.network.device)
        output = self.network.generate(row, attention_mask=torch.ones_like(row))
        sound = sum(1 for _ in takewhile(lambda logits: logits.isfinite().all(), output.logits))
        new = output.sequences[0, len(tokens) :][:sound].tolist()
        odds = output.logits[0][0].softmax(-1).cpu().numpy()
        return Continued(tokens, new, odds, self.tokenizer.decode)


def _set_weight(module: Any, values: torch.Tensor) -> None:
    module.weight.data = values.to(module.weight.device)


def _round_input(scheme: Scheme, _module: Any, inputs: tuple[torch.Tensor, ...]) -> torch.Tensor:
    return torch.from_numpy(scheme.quantize(inputs[0].cpu().numpy())).to(inputs[0])
