"""Training recipes: which format holds what, and what is done about the damage."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal, get_args

from numerics.core.formats import FORMATS, Format
from numerics.scaling.schemes import EVERY_SCHEME, Float32Scaled, Scheme

Update = Literal["nearest_even", "kahan", "stochastic"]

FP32, BF16, FP16, E5M2, E4M3 = (FORMATS[name] for name in ("fp32", "bf16", "fp16", "e5m2", "e4m3"))

KEPT_FORMATS = ("fp32", "bf16", "fp16")  # for the weights and Adam's state, between steps

# What a matrix product can be given.
OPERANDS = {
    scheme.name: scheme
    for scheme in (
        *(EVERY_SCHEME[name] for name in ("FP32", "BF16", "FP16", "E5M2", "E4M3")),
        Float32Scaled("E5M2 per tensor", E5M2, "tensor"),
        Float32Scaled("E4M3 per tensor", E4M3, "tensor"),
        *(
            EVERY_SCHEME[name]
            for name in ("MXFP8", "MXFP6", "MXFP4", "NVFP4", "INT8", "INT4", "NF4")
        ),
    )
}


@dataclass(frozen=True)
class Recipe:
    """`weights`, `activations` and `gradients` name the OPERANDS of the matrix products.

    Between steps, the weights are kept in the format `master` and Adam's averages in `state`.
    With a loss scale other than 1, or a dynamic one, a step whose gradients overflow is skipped.
    """

    name: str
    weights: str = "FP32"
    activations: str = "FP32"
    gradients: str = "FP32"
    master: str = "fp32"
    state: str = "fp32"
    update: Update = "nearest_even"
    loss_scale: float = 1.0
    dynamic: bool = False
    stochastic_gradients: bool = False

    def __post_init__(self) -> None:
        allowed = dict.fromkeys(("weights", "activations", "gradients"), tuple(OPERANDS))
        allowed |= {"master": KEPT_FORMATS, "state": KEPT_FORMATS, "update": get_args(Update)}
        for part, choices in allowed.items():
            if (chosen := getattr(self, part)) not in choices:
                raise ValueError(f"{part} cannot be {chosen!r}. Choose from {', '.join(choices)}.")
        if not 0 < self.loss_scale < math.inf:
            raise ValueError(f"A loss scale is a positive number, not {self.loss_scale}.")

    @property
    def scales_loss(self) -> bool:
        return self.dynamic or self.loss_scale != 1

    @property
    def bytes_per_weight(self) -> int:
        """What is kept between steps: the weight, Adam's two averages, and any Kahan carry."""
        copies = 2 if self.update == "kahan" else 1
        return (copies * FORMATS[self.master].bits + 2 * FORMATS[self.state].bits) // 8


def result_format(operand: Scheme) -> Format:
    """Products of 8 bits and fewer hand their result on in BF16, as Transformer Engine's do."""
    return operand.element if operand.element.bits >= 16 else BF16


def _all_in(operand: str, name: str) -> Recipe:
    return Recipe(name, operand, operand, operand)


def _pure_bf16(name: str, update: Update) -> Recipe:
    return replace(_all_in("BF16", name), master="bf16", state="bf16", update=update)


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("FP32"),
        _all_in("FP16", "FP16 unscaled"),
        replace(_all_in("FP16", "FP16 static"), loss_scale=2.0**16),
        replace(_all_in("FP16", "FP16 dynamic"), loss_scale=2.0**16, dynamic=True),
        replace(_all_in("FP16", "FP16 pure"), master="fp16", state="fp16", loss_scale=2.0**16),
        _all_in("BF16", "BF16 master"),
        _pure_bf16("BF16 pure", "nearest_even"),
        _pure_bf16("BF16 Kahan", "kahan"),
        _pure_bf16("BF16 stochastic", "stochastic"),
        Recipe("FP8 unscaled", "E4M3", "E4M3", "E5M2"),
        Recipe("FP8 scaled", "E4M3 per tensor", "E4M3 per tensor", "E5M2 per tensor"),
        _all_in("MXFP8", "MXFP8"),
        _all_in("MXFP4", "MXFP4"),
        replace(_all_in("NVFP4", "NVFP4"), stochastic_gradients=True),
    )
}


def get_recipe(recipe: Recipe | str) -> Recipe:
    """Look a recipe up by name, in any letter case."""
    if isinstance(recipe, Recipe):
        return recipe
    for name, known in RECIPES.items():
        if name.lower() == str(recipe).strip().lower():
            return known
    raise ValueError(f"Unknown recipe {recipe!r}. Choose from {', '.join(RECIPES)}.")
