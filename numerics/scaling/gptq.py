"""GPTQ (Frantar et al., 2022): round one column, and let the later ones make up for its error.

Inputs that rise and fall together can stand in for each other. So after each column of weights is
rounded, those that are still free move to wherever least squares says that the outputs of some
sample inputs are best restored. One Cholesky factor holds the answers to all those problems.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from numerics.core.arrays import Array
from numerics.scaling.integers import grid_over


def gptq_steps(
    weights: Array, inputs: Array, bits: int, group: int, damping: float = 0.01
) -> Iterator[Array]:
    """The weights [output, channel] after each column, given sample inputs [token, channel].

    It is one array, changed in place, and ends on grids with a zero point for each `group` of a
    row. `damping` is a price on moving any weight, as a share of the mean channel's sum of squares.
    """
    weights, inputs = weights.astype(np.float64), inputs.astype(np.float64)
    hessian = inputs.T @ inputs
    hessian += damping * hessian.diagonal().mean() * np.eye(len(hessian))
    factor = np.linalg.cholesky(np.linalg.inv(hessian)).T
    # Row c says how far each later column moves for a unit of error in column c.
    responses = factor / factor.diagonal()[:, None]

    for column in range(weights.shape[1]):
        if column % group == 0:
            members = weights[:, column : column + group]
            grid = grid_over(members.min(axis=1), members.max(axis=1), bits, symmetric=False)
        rounded = grid.rounded(weights[:, column])
        error = rounded - weights[:, column]
        weights[:, column] = rounded
        weights[:, column + 1 :] += np.outer(error, responses[column, column + 1 :])
        yield weights
