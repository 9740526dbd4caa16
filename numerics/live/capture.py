"""Saving what a PyTorch model holds during one training step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from numerics.live.torch_files import named_tensors
from numerics.reading.captures import MODEL_OUTPUT, capture_metadata


@contextmanager
def capture(model: torch.nn.Module, path: str | Path, *, weights: bool = True) -> Iterator[None]:
    """Write the tensors of the forward and backward pass inside the block to a .safetensors file.

        with capture(model, "step.safetensors"):
            loss_function(model(x), y).backward()

    Names start with `weight/`, `gradient/`, `activation/` or `activation_gradient/`. Activations
    are the outputs of the innermost modules that run, and what the model returns, as `(output)`.
    A module that runs again adds `#2`, `#3` and so on, and one with several outputs adds their
    keys. Gradients are saved as the backward passes made them, summed, so they include any loss
    scale. Without `weights`, they and their gradients are left out. The order in which the tensors
    appeared is saved too. An exception writes no file.
    """
    saved: dict[str, torch.Tensor] = {}
    calls: Counter[str] = Counter()
    calls_at_entry: list[int] = []

    def keep(name: str, tensor: torch.Tensor) -> None:
        dense = tensor.detach().to_dense()
        copy = dense.to("cpu", copy=True, memory_format=torch.contiguous_format)
        saved[name] = saved[name] + copy if name in saved else copy

    def keep_with_gradient(name: str, gradient_name: str, tensor: torch.Tensor) -> None:
        keep(name, tensor)
        if tensor.requires_grad:
            hooks.enter_context(tensor.register_hook(partial(keep, gradient_name)))  # type: ignore[no-untyped-call]

    def enter(_module: Any, _inputs: Any) -> None:
        calls_at_entry.append(calls.total())

    def outputs_of(name: str, output: Any) -> list[tuple[str, torch.Tensor]]:
        calls[name] += 1
        label = name if calls[name] == 1 else f"{name}#{calls[name]}"
        found = list(named_tensors(output, ""))
        # The model's keys are always added, since labels or a cache may change how many it has.
        is_keyed = len(found) > 1 or (name == MODEL_OUTPUT and not torch.is_tensor(output))
        return [(f"{label}.{key}" if is_keyed else label, tensor) for key, tensor in found]

    def keep_output(name: str, module: Any, inputs: Any, output: Any) -> Any:
        if calls_at_entry.pop() != calls.total():  # a module inside this one has run
            # What it computed after that reaches the next module, unless there is none.
            if not calls_at_entry and not isinstance(module, torch.nn.Sequential):
                for part, tensor in outputs_of(MODEL_OUTPUT, output):
                    keep(f"activation/{part}", tensor)
            return output
        # An in-place operation on a view, as Linear returns for batches, would drop its hook.
        if isinstance(output, torch.Tensor) and _is_private_view(output, inputs):
            output = output.clone()
        for part, tensor in outputs_of(name, output):
            keep_with_gradient(f"activation/{part}", f"activation_gradient/{part}", tensor)
        return output

    with ExitStack() as hooks:
        for name, weight in model.named_parameters() if weights else ():
            keep_with_gradient(f"weight/{name}", f"gradient/{name}", weight)
        for name, module in model.named_modules():
            hooks.enter_context(module.register_forward_pre_hook(enter))
            hook = partial(keep_output, name or "output")
            hooks.enter_context(module.register_forward_hook(hook))
        yield
    save_file(saved, path, capture_metadata(list(saved)))


def _is_private_view(output: torch.Tensor, inputs: Any) -> bool:
    """Whether it views something that no input shares, so that a copy can stand in for it."""
    bases = (x if x._base is None else x._base for _, x in named_tensors(inputs, ""))
    return output._base is not None and all(base is not output._base for base in bases)
