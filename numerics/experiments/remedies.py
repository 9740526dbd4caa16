"""SmoothQuant, AWQ and GPTQ on one layer: fitted to some tokens, and judged on the others."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from numerics.core.arrays import Array
from numerics.core.measures import relative_error
from numerics.scaling.gptq import gptq_steps
from numerics.scaling.integers import grid_over
from numerics.scaling.schemes import SCHEMES, Integers

# What shares a scale among the inputs. A fixed scale is set by the sample tokens, once.
InputScale = Literal["fixed", "token"]


class OutputErrors(NamedTuple):
    fitted: float
    unseen: float


@dataclass(frozen=True)
class CalibratedLayer:
    weights: Array  # [output, channel]
    fitted: Array  # [token, channel]: the inputs that a remedy may look at
    unseen: Array  # and those that judge it

    def errors(self, weights: Array) -> OutputErrors:
        """With other weights, and exact inputs."""
        return OutputErrors(
            *(relative_error(x @ self.weights.T, x @ weights.T) for x in (self.fitted, self.unseen))
        )

    def rescaled(self, factors: Array) -> CalibratedLayer:
        """The same outputs, from larger weights and smaller inputs."""
        return CalibratedLayer(self.weights * factors, self.fitted / factors, self.unseen / factors)

    def loudest(self, count: int) -> Array:
        """The channels in which the sample inputs reach furthest."""
        return np.argsort(-channel_peaks(self.fitted))[:count]

    def int8_error(self, input_scale: InputScale, wide: int = 0) -> float:
        """On the unseen tokens, with weights and inputs in symmetric INT8.

        The `wide` loudest channels are multiplied apart with no rounding, as in LLM.int8().
        """
        apart = self.loudest(wide)
        weights, fitted, unseen = (
            np.delete(matrix, apart, axis=1) for matrix in (self.weights, self.fitted, self.unseen)
        )
        if input_scale == "token":
            inputs = SCHEMES["INT8"].quantize(unseen)
        else:
            peak = np.abs(fitted).max(keepdims=True)
            inputs = grid_over(-peak, peak, 8, symmetric=True).rounded(unseen)
        outputs = inputs @ SCHEMES["INT8"].quantize(weights).T
        outputs += self.unseen[:, apart] @ self.weights[:, apart].T
        return relative_error(self.unseen @ self.weights.T, outputs)

    def channel_errors(self, weights: Array) -> Array:
        """The output error on the unseen tokens, if each channel's weights alone were changed."""
        changes = np.linalg.norm(weights - self.weights, axis=0)
        lengths = changes * np.linalg.norm(self.unseen, axis=0)
        return np.asarray(lengths / np.linalg.norm(self.unseen @ self.weights.T))


def channel_peaks(matrix: Array) -> Array:
    return np.asarray(np.abs(matrix).max(axis=0))


@dataclass(frozen=True)
class GptqStage:
    columns: int  # rounded so far
    changes: Array  # to the first few rows of weights
    errors: OutputErrors
    plain: OutputErrors  # had those columns been rounded with no correction


def gptq_stages(
    layer: CalibratedLayer, scheme: Integers, damping: float, every: int, rows: int
) -> list[GptqStage]:
    """A look at the work after `every` so many columns."""
    plain, stages = scheme.quantize(layer.weights), []
    steps = gptq_steps(layer.weights, layer.fitted, scheme.element.bits, int(scheme.group), damping)
    for done, weights in enumerate(steps, 1):
        if done % every == 0:
            uncorrected = np.hstack([plain[:, :done], layer.weights[:, done:]])
            stages.append(
                GptqStage(
                    done,
                    (weights - layer.weights)[:rows].astype(np.float16),
                    layer.errors(weights),
                    layer.errors(uncorrected),
                )
            )
    return stages
