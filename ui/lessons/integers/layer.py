"""The shipped layer, and the remedies' results on it. A worker can compute all of these."""

from functools import cache
from typing import NamedTuple

import numpy as np

from numerics.core.arrays import Array
from numerics.experiments.remedies import (
    CalibratedLayer,
    GptqStage,
    InputScale,
    OutputErrors,
    gptq_stages,
)
from numerics.scaling.awq import STRENGTHS, awq, best_strength
from numerics.scaling.schemes import integers_in_groups
from numerics.scaling.smoothquant import smoothing_factors
from ui.common import samples
from ui.lessons.integers.pictures import MAP_ROWS

FITTED_TOKENS = 96
GPTQ_STRIDE = 16


class AwqSearch(NamedTuple):
    errors: list[OutputErrors]  # at each of STRENGTHS
    best: float


@cache
def tensor(name: str) -> Array:
    """128 rows of 256 channels. The weights have a row for each output, as PyTorch keeps them."""
    values = samples.sample(name)
    return np.ascontiguousarray(values.T) if name == "weights" else values


def real_layer() -> CalibratedLayer:
    return CalibratedLayer(tensor("weights"), *np.split(tensor("activations"), [FITTED_TOKENS]))


def smoothed(strength: float) -> CalibratedLayer:
    layer = real_layer()
    return layer.rescaled(smoothing_factors(layer.weights, layer.fitted, strength))


def smoothing_errors(input_scale: InputScale) -> list[float]:
    return [smoothed(strength).int8_error(input_scale) for strength in STRENGTHS]


def awq_weights(bits: int, strength: float) -> Array:
    layer = real_layer()
    return awq(layer.weights, layer.fitted, integers_in_groups(bits), strength)


def awq_search(bits: int) -> AwqSearch:
    layer = real_layer()
    return AwqSearch(
        [layer.errors(awq_weights(bits, strength)) for strength in STRENGTHS],
        best_strength(layer.weights, layer.fitted, integers_in_groups(bits)),
    )


def gptq_run(bits: int, damping: float) -> list[GptqStage]:
    return gptq_stages(real_layer(), integers_in_groups(bits), damping, GPTQ_STRIDE, MAP_ROWS)
