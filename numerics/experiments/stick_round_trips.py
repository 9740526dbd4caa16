"""Sending real arrays through a stick layout, to show that the formulas hold."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from numerics.chips.stick_views import Alignment, add_on_device
from numerics.chips.sticks import StickLayout, row_major
from numerics.core.arrays import Array
from numerics.core.rounding import quantize
from numerics.core.updates import rounded_add

MOST_SLOTS = 1 << 18  # larger tensors are never allocated


@dataclass(frozen=True)
class RoundTrip:
    expected: Array
    found: Array

    @property
    def matches(self) -> int:
        return int(np.count_nonzero(self.expected == self.found))


def round_trip(layout: StickLayout) -> RoundTrip | None:
    """Number every element, and send the tensor to the device and back."""
    if math.prod(layout.device_size) > MOST_SLOTS:
        return None
    x = np.arange(math.prod(layout.shape)).reshape(layout.shape)
    return RoundTrip(x.ravel(), layout.to_host(layout.to_device(x)).ravel())


def device_sum(alignment: Alignment) -> RoundTrip | None:
    """sin(i) + cos(i) in fp16, on the host and on the device buffers."""
    first, second = alignment.layouts
    if max(math.prod(first.device_size), math.prod(second.device_size)) > MOST_SLOTS:
        return None
    angles = np.arange(math.prod(first.shape), dtype=np.float32)
    x, y = quantize(np.sin(angles), "fp16"), quantize(np.cos(angles), "fp16")
    out = add_on_device(
        alignment,
        first.to_device(x.reshape(first.shape)),
        second.to_device(y.reshape(second.shape)),
    )
    return RoundTrip(rounded_add(x, y, "fp16"), second.to_host(out).ravel())


def row_starts(alignment: Alignment, most: int = 100) -> list[list[int]]:
    """For each tensor, the device offset at which each of the view's first rows begins."""
    length = alignment.loops[-1].size
    starts = range(0, math.prod(alignment.layouts[0].shape), length)[:most]
    found = []
    for layout in alignment.layouts:
        digits = list(zip(row_major(layout.shape), layout.shape, strict=True))
        indices = ([start // stride % size for stride, size in digits] for start in starts)
        found.append([layout.locate(index).device_offset for index in indices])
    return found
