"""A linear layer whose three matrix products see only what a recipe's formats can hold.

Operands are rounded, multiplied and summed in float32, and the result is rounded. That is what a
tensor core does, up to the last bits of its sum.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from numerics.core.arrays import Array
from numerics.core.rounding import quantize
from numerics.scaling.schemes import Scheme
from numerics.training.recipes import FP32, OPERANDS, Recipe, result_format


@dataclass
class Tally:
    """How many values rounding was given, and how many of them it wiped out."""

    given: int = 0
    wiped: int = 0

    def add(self, given: Array, wiped: Array) -> None:
        self.given += int(np.count_nonzero(given))
        self.wiped += int(np.count_nonzero(given & wiped))

    def take_share(self) -> float:
        """The share since it was last taken, or NaN if there was nothing to round."""
        share = self.wiped / self.given if self.given else math.nan
        self.given = self.wiped = 0
        return share


def stored(
    values: torch.Tensor, scheme: Scheme, rng: np.random.Generator | None = None
) -> torch.Tensor:
    """As they travel between the products that use `scheme`."""
    fmt = result_format(scheme)
    if fmt is FP32:
        return values
    return torch.from_numpy(quantize(values.detach().numpy(), fmt, _rounding(rng), rng=rng))


def _rounding(rng: np.random.Generator | None) -> str:
    return "stochastic" if rng else "nearest_even"


class RoundedMatrix:
    """One matrix, as a product sees it. Blocks have to run along the axis that is summed over.

    With `rng`, the rounding to the scheme's element is stochastic.
    """

    def __init__(
        self,
        values: torch.Tensor,
        scheme: Scheme,
        rng: np.random.Generator | None = None,
        is_stored: bool = False,
    ) -> None:
        self.scheme, self.rng = scheme, rng
        is_wide = result_format(scheme) is scheme.element
        self.stored = values if is_stored else stored(values, scheme, rng if is_wide else None)
        self.along_rows = self.stored if is_wide else self._narrowed(axis=1)

    @property
    def along_columns(self) -> torch.Tensor:
        return self.along_rows if self.scheme.group == "tensor" else self._narrowed(axis=0)

    def _narrowed(self, axis: int) -> torch.Tensor:
        narrow = self.scheme.quantize(self.stored.numpy(), axis, _rounding(self.rng), self.rng)
        return torch.from_numpy(narrow).float()


class RoundedLinear(torch.nn.Module):
    """With `follows_another`, the input is a rounded result already, which saves a rounding."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        recipe: Recipe,
        flushed: Tally,
        rng: np.random.Generator,
        follows_another: bool = False,
    ) -> None:
        super().__init__()
        self.follows_another = follows_another
        self.weight = torch.nn.Parameter(torch.zeros(outputs, inputs))
        self.bias = torch.nn.Parameter(torch.zeros(outputs))
        self.recipe, self.flushed = recipe, flushed
        self.gradient_rng = rng if recipe.stochastic_gradients else None

    def forward(self, x: torch.Tensor) -> Any:
        return _RoundedProducts.apply(x, self.weight, self.bias, self)  # type: ignore[no-untyped-call]


class _RoundedProducts(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, layer: RoundedLinear
    ) -> torch.Tensor:
        activations, weights = OPERANDS[layer.recipe.activations], OPERANDS[layer.recipe.weights]
        ctx.x = RoundedMatrix(
            x.detach(), activations, is_stored=layer.follows_another
        )  # [pixel, input]
        ctx.weight = RoundedMatrix(weight.detach(), weights)  # [output, input]
        ctx.layer = layer
        y = torch.addmm(stored(bias, weights), ctx.x.along_rows, ctx.weight.along_rows.T)
        return stored(y, activations)

    @staticmethod
    def backward(ctx: Any, *from_above: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        layer, gradients = ctx.layer, OPERANDS[ctx.layer.recipe.gradients]
        dy = RoundedMatrix(from_above[0], gradients, layer.gradient_rng)  # [pixel, output]
        layer.flushed.add(from_above[0].numpy() != 0, dy.along_rows.numpy() == 0)

        # The layer below rounds dx as it arrives, and so can count what that wipes out.
        dx = dy.along_rows @ ctx.weight.along_columns if ctx.needs_input_grad[0] else None
        d_weight = dy.along_columns.T @ ctx.x.along_columns
        return dx, stored(d_weight, gradients), stored(dy.stored.sum(0), gradients), None
