"""The Mandelbrot set with every operation rounded: a picture of precision running out."""

import numpy as np

from numerics.core.arrays import CHUNK, Array
from numerics.core.formats import Format
from numerics.core.rounding import quantize

CENTRE, WIDTH, MOST_STEPS = (-0.745, 0.186), 0.11, 90


def escape_times(fmt: Format, columns: int, rows: int) -> Array:
    """How many times z becomes z² + c before it leaves the circle of radius 2, for each pixel."""
    across = (np.arange(columns) - columns / 2) * WIDTH / columns + CENTRE[0]
    down = (rows / 2 - np.arange(rows)) * WIDTH / columns + CENTRE[1]
    # With few bits, many pixels round to the same c, which need only be followed once.
    xs, column_of = np.unique(quantize(across, fmt), return_inverse=True)
    ys, row_of = np.unique(quantize(down, fmt), return_inverse=True)
    points = np.stack(np.meshgrid(xs, ys)).reshape(2, -1)
    pieces = np.array_split(points, -(-points.size // (CHUNK // 2)), axis=1)
    times = np.concatenate([_follow(piece, fmt) for piece in pieces])
    return times.reshape(ys.size, xs.size)[np.ix_(row_of, column_of)]


def _follow(c: Array, fmt: Format) -> Array:
    z, inside, times = c, np.arange(c.shape[1]), np.full(c.shape[1], MOST_STEPS, np.uint8)
    for step in range(MOST_STEPS):
        squares = quantize(z * z, fmt)
        stays = squares[0] + squares[1] <= 4
        times[inside[~stays]] = step
        z_squared = quantize(np.stack([squares[0] - squares[1], 2 * z[0] * z[1]]), fmt)
        z = quantize(z_squared + c, fmt)
        if not stays.all():
            z, c, inside = z.compress(stays, 1), c.compress(stays, 1), inside[stays]
    return times
