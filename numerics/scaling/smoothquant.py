"""SmoothQuant (Xiao et al., 2022): move the activations' outliers into the weights.

A layer computes `inputs @ weights.T`. Dividing a column of the inputs by a factor, and multiplying
that column of the weights by it, changes no output. It does change what rounding costs each side.
"""

from __future__ import annotations

import numpy as np

from numerics.core.arrays import Array

_LEAST = 1e-5  # a silent channel must not bring a division by zero


def smoothing_factors(weights: Array, inputs: Array, strength: float) -> Array:
    """One for each channel, from weights [output, channel] and sample inputs [token, channel].

    At a strength of 1 all channels of the inputs end up with the same largest size, and at 0 all
    those of the weights do. At 0.5 each channel is as large on one side as on the other.
    """
    input_peaks = np.abs(inputs).max(axis=0).clip(_LEAST)
    weight_peaks = np.abs(weights).max(axis=0).clip(_LEAST)
    factors: Array = input_peaks**strength / weight_peaks ** (1 - strength)
    return factors
