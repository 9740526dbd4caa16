"""The built-in pictures, each painted from a formula."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from numerics.core.arrays import Array
from numerics.core.colours import blend, rgb

SIDE = 64
LONGEST_SIDE = 512  # of an array that is passed to `train`
_SAMPLES = 4  # along each side of a pixel, for smooth edges


def _balloon(x: Array, y: Array) -> Array:
    canvas = blend(y / 0.85, "16307a", "3f7fd0", "a9d3ee", "ffd9a0")
    canvas[np.hypot(x - 0.83, y - 0.66) < 0.085] = rgb("fff6d0")
    for height, pace, shift, code in (
        (0.76, 9, 1.0, "7a6fae"),
        (0.85, 7, 3.6, "3d5a80"),
        (0.93, 5, 0.4, "17403f"),
    ):
        ridge = height + 0.04 * np.sin(pace * x + shift) + 0.015 * np.sin(2.7 * pace * x)
        canvas[y > ridge] = rgb(code)

    across, down = x - 0.42, y - 0.33
    dome = np.sqrt((0.27**2 - down**2).clip(1e-9))
    half_width = np.where(down > 0.17, 0.21 - 0.9 * (down - 0.17), dome)
    envelope = (np.abs(across) < half_width) & (down < 0.34)
    turn = np.arcsin((across / half_width)[envelope]) / np.pi + 0.5
    gores = np.array([*map(rgb, ("e5322d", "ffd23f", "e5322d", "fffaf0"))])
    canvas[envelope] = gores[(turn * 7).astype(int) % 4] * (0.72 + 0.28 * turn[:, None] ** 0.5)
    canvas[(np.abs(np.abs(across) - 0.04) < 0.006) & (np.abs(down - 0.37) < 0.03)] = 50
    canvas[(np.abs(across) < 0.05) & (np.abs(down - 0.43) < 0.035)] = rgb("5a3214")
    return canvas


def _test_card(x: Array, y: Array) -> Array:
    bars = ("f0f0f0", "f0d820", "20c8d8", "28b848", "d040c0", "e03028", "2838d0", "181818")
    canvas: Array = np.array([*map(rgb, bars)])[(x * len(bars)).astype(int)]
    canvas[y > 0.8] = blend(x[y > 0.8], "000000", "ffffff")
    radius = np.hypot(x - 0.5, y - 0.42)
    canvas[radius < 0.3] = 128 + 120 * np.cos(175 * radius[radius < 0.3, None] ** 2)
    return canvas


def _mandelbrot(x: Array, y: Array) -> Array:
    start = 2.7 * (x - 0.77) + 2.7j * (y - 0.5)
    orbit, lifetime = np.zeros_like(start), np.zeros_like(x)
    for _ in range(24):
        inside = np.abs(orbit) < 2
        orbit[inside] = orbit[inside] ** 2 + start[inside]
        lifetime += inside
    return blend(lifetime / 24, "0a1045", "2a6fd6", "fdf6d8", "ffa51f", "a3201c", "120818")


_PAINTERS = {"Balloon": _balloon, "Test card": _test_card, "Mandelbrot": _mandelbrot}
BUILT_IN = tuple(_PAINTERS)


@cache  # bounded by the number of painters
def built_in(name: str) -> Array:
    """A read-only uint8 array of [row, column, colour]."""
    if name not in _PAINTERS:
        raise ValueError(f"Unknown picture {name!r}. Choose from {', '.join(BUILT_IN)}.")
    y, x = (np.indices((SIDE * _SAMPLES,) * 2) + 0.5) / (SIDE * _SAMPLES)
    samples = _PAINTERS[name](x, y).reshape(SIDE, _SAMPLES, SIDE, _SAMPLES, 3)
    picture: Array = samples.mean(axis=(1, 3)).round().astype(np.uint8)
    picture.flags.writeable = False
    return picture


def as_target(picture: Any) -> Array:
    """A built-in picture by name, or whole colour levels from 0 to 255 as [row, column, colour]."""
    if isinstance(picture, str):
        return built_in(picture)
    levels = np.asarray(picture)
    if levels.ndim != 3 or levels.shape[2] != 3 or not levels.size:
        raise ValueError(f"A picture has the shape [rows, columns, 3], not {list(levels.shape)}.")
    if max(levels.shape) > LONGEST_SIDE:
        raise ValueError(f"A picture to learn has at most {LONGEST_SIDE} pixels along a side.")
    if levels.dtype.kind not in "iu" or levels.min() < 0 or levels.max() > 255:
        raise ValueError("A picture's colours are integers from 0 to 255.")
    return levels.astype(np.uint8)
