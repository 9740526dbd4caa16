"""AWQ (Lin et al., 2023): enlarge the weights that meet large inputs, before rounding them.

A weight's error reaches the output multiplied by its input. A weight that is enlarged, rounded and
shrunk again has a smaller error, until it grows enough to stretch the scale of its whole group.
This is the paper's scaling alone, without the search for a clipping range that follows it.
"""

from __future__ import annotations

import numpy as np

from numerics.core.arrays import Array
from numerics.core.measures import relative_error
from numerics.scaling.schemes import Scheme

STRENGTHS = tuple(step / 20 for step in range(21))
_LEAST = 1e-5  # a silent channel must not bring a division by zero


def awq(weights: Array, inputs: Array, scheme: Scheme, strength: float) -> Array:
    """What the weights [output, channel] come back as, given sample inputs [token, channel].

    A real model folds the division into the operation that makes the inputs. A strength of 0 is
    plain rounding.
    """
    factors = np.abs(inputs).mean(axis=0).clip(_LEAST) ** strength
    restored: Array = scheme.quantize(weights * factors) / factors
    return restored


def best_strength(weights: Array, inputs: Array, scheme: Scheme) -> float:
    """The one that changes the outputs of the sample inputs least."""
    exact = inputs @ weights.T

    def output_error(strength: float) -> float:
        return relative_error(exact, inputs @ awq(weights, inputs, scheme, strength).T)

    return min(STRENGTHS, key=output_error)
