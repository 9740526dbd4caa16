"""What the tensors of a file are for, as far as their names and shapes tell."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Literal

Shapes = Mapping[str, tuple[int, ...]]
Kind = Literal["checkpoint", "step", "tensors"]

_CAPTURED = re.compile(r"(?:^|:)(weight|gradient|activation|activation_gradient)/")
_WEIGHT = re.compile(r"weight|kernel|embedding|_proj$", re.IGNORECASE)
_NO_OPERAND = re.compile(
    r"(^|[._/])(bias|mask|scales?|scale_inv|absmax|zeros|zero_point)$"
    r"|optim|exp_avg|momentum_buffer",
    re.IGNORECASE,
)
_CODES = re.compile(r"(.*)\.q?weight(_packed)?")
_SCALES = re.compile(r"(.*?)\.(\w*scale\w*|weight\.\w+|SCB)")
_GPT2_LAYER = re.compile(r"(c_attn|q_attn|c_fc|c_proj)\.weight$")
_WIDEST_FILTER = 32
_SMALLEST_THAT_MATTERS = 1e-4  # of the largest matrix


def captured_as(name: str) -> str:
    """weight, gradient, activation or activation_gradient, or "" outside a capture."""
    found = _CAPTURED.search(name)
    return found[1] if found else ""


def gradient_of(name: str) -> str:
    """Of a capture's weight or activation."""
    role, _, module = name.partition("/")
    return f"gradient/{module}" if role == "weight" else f"{role}_gradient/{module}"


def without_call(name: str) -> str:
    """A capture numbers the later calls of a module."""
    return re.sub(r"#\d+", "", name)


def kind_of(shapes: Shapes, file: str) -> Kind:
    """Gradients that are saved under their weights' names are told by the file's name alone."""
    if any(captured_as(name) not in ("", "weight") for name in shapes):
        return "step"
    has_weights = any(_WEIGHT.search(name) and _is_matrix(name, shapes[name]) for name in shapes)
    about_gradients = any(re.search(r"grad(s|ients?)?(\b|_)", x.lower()) for x in (file, *shapes))
    return "checkpoint" if has_weights and len(shapes) > 1 and not about_gradients else "tensors"


def large_matrices(shapes: Shapes, sizes: Mapping[str, int]) -> set[str]:
    """A checkpoint without its norms, biases, masks, scales and optimiser state."""
    matrices = {name: sizes[name] for name, shape in shapes.items() if _is_matrix(name, shape)}
    least = _SMALLEST_THAT_MATTERS * max(matrices.values(), default=0)
    return {name for name, size in matrices.items() if size >= least}


def scales_of(codes: Iterable[str], names: Iterable[str]) -> set[str]:
    """Those that lie beside a layer's integer weights, as in GPTQ, bitsandbytes and NVFP4."""
    layers = {found[1] for name in codes if (found := _CODES.fullmatch(name))}
    return {name for name in names if (found := _SCALES.fullmatch(name)) and found[1] in layers}


def _is_matrix(name: str, shape: tuple[int, ...]) -> bool:
    return sum(length > 1 for length in shape) > 1 and not _NO_OPERAND.search(name)


def summed_axes(shapes: Shapes, axis: int | None = None) -> dict[str, tuple[int, ...]]:
    """The axes that a product sums over in each tensor. `axis` overrides all but vectors."""
    # GPT-2 stores [inputs, outputs]. Other models use the same names the usual way round.
    is_gpt2 = any(
        name.endswith(("c_attn.weight", "c_fc.weight")) and len(shape) == 2 and shape[1] > shape[0]
        for name, shape in shapes.items()
    )
    has_images = any(
        captured_as(name) == "weight" and len(shape) == 4 for name, shape in shapes.items()
    )

    def of(name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
        every = tuple(range(len(shape)))
        if len(shape) < 2:
            return every
        if axis is not None:
            if not -len(shape) <= axis < len(shape):
                raise ValueError(f"{name[:60]} has {len(shape)} axes, so it has no axis {axis}.")
            return (every[axis],)
        if captured_as(name).startswith("activation"):
            return (1,) if has_images and len(shape) == 4 else every[-1:]
        if name.endswith("kernel"):  # Flax and Keras put the outputs last
            return every[:-1]
        if len(shape) == 2:
            return (0,) if is_gpt2 and _GPT2_LAYER.search(name) else (1,)
        is_filter = max(shape[2:]) <= _WIDEST_FILTER and "expert" not in name
        return every[1:] if is_filter or "conv" in name.lower() else every[-1:]

    return {name: of(name, shape) for name, shape in shapes.items()}
