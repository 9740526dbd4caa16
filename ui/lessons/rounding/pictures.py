"""Relative error over a format's range, and stochastic rounding's running mean."""

import math

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import Format
from numerics.experiments.rounding_effects import StochasticDraws
from ui import charts, palette


def relative_errors(
    worst: tuple[Array, Array], sampled: tuple[Array, Array], fmt: Format
) -> charts.Chart:
    return charts.Chart(
        [
            charts.dots(*sampled, "random numbers", palette.NEUTRAL, marker={"size": 4}),
            charts.line(*worst, "worst case", palette.ACCENT),
        ],
        charts.axis("Size of the number", log=True),
        charts.axis("Relative error", log=True, range=[math.log10(fmt.eps) - 2.5, 0.2]),
        shapes=[
            charts.band(worst[0][0], fmt.min_positive / 2, palette.LOST, 0.15),
            charts.band(fmt.min_positive / 2, fmt.min_normal, palette.SUBNORMAL, 0.2),
        ],
        notes=[charts.note(" ← subnormal", math.log10(fmt.min_normal), -0.1, xanchor="left")],
    )


def running_mean(draws: StochasticDraws, x: float, nearest: float) -> charts.Chart:
    shown = np.unique(np.geomspace(1, draws.running_mean.size, 200).astype(int))
    ends = [1, draws.running_mean.size]
    return charts.Chart(
        [
            charts.line(shown, draws.running_mean[shown - 1], "stochastic", palette.ACCENT),
            charts.line(ends, [x, x], "the number", palette.NEUTRAL, "dot"),
            charts.line(ends, [nearest, nearest], "nearest", palette.LOST, "dash"),
        ],
        charts.axis("Times rounded", log=True, dtick=1),
        charts.axis("Mean of the results", exponentformat="power"),
    )
