"""Spending a budget of bits on the layers where they prevent the most damage."""

from __future__ import annotations

import numpy as np

from numerics.core.arrays import Array


def spend(bits: Array, damage: Array, budget: float) -> Array:
    """The chosen format of each layer. Both tables are [layer, format].

    Every layer starts in its smallest format. Then, again and again, make the one change that
    removes the most damage for each bit that it adds, of those that the budget still allows.
    """
    layers = np.arange(len(bits))
    chosen = np.lexsort((damage, bits))[:, 0]
    while True:
        held = bits[layers, chosen]
        cost, gain = bits - held[:, None], damage[layers, chosen][:, None] - damage
        possible = (cost > 0) & (cost <= budget - held.sum()) & (gain > 0)
        if not possible.any():
            return np.asarray(chosen)
        worth = np.where(possible, gain / np.maximum(cost, 1), 0)
        layer, fmt = np.unravel_index(worth.argmax(), worth.shape)
        chosen[layer] = fmt
