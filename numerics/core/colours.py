"""Colours as numbers, for the pictures that are painted from arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from numerics.core.arrays import Array


def rgb(code: str) -> Array:
    """Red, green and blue from 0 to 255, for a code such as "#1f4b8f"."""
    return np.array(list(bytes.fromhex(code.removeprefix("#"))), float)


def blend(place: Any, *codes: str) -> Array:
    """Pass through evenly spaced colours as `place` goes from 0 to 1. Adds an axis of three."""
    stops, channels = np.linspace(0, 1, len(codes)), np.transpose([*map(rgb, codes)])
    return np.stack([np.interp(place, stops, channel) for channel in channels], axis=-1)
