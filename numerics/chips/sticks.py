"""How IBM's Spyre lays a tensor out: in sticks of 128 bytes, one column of sticks after another."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import LIBRARY_NAMES

STICK_BYTES = 128
MAX_RANK = 6
NO_HOST_DIMENSION = -1

# The device keeps booleans as 16-bit floats, and int64 as int32.
_DEVICE_BYTES = {"fp32": 4, "fp16": 2, "bf16": 2, "dlfloat16": 2, "e4m3": 1, "e5m2": 1, "bool": 2}
_DEVICE_BYTES |= {"int64": 4, "int32": 4, "int16": 2, "int8": 1, "uint8": 1}
_SHORT_NAMES = {long: short for short, long in LIBRARY_NAMES.items()} | {"fp8": "e4m3"}


@dataclass(frozen=True)
class Place:
    """One element, on both sides. Offsets count elements."""

    host_index: tuple[int, ...]
    host_offset: int
    device_coordinates: tuple[int, ...]
    device_offset: int


@dataclass(frozen=True)
class StickLayout:
    """Device memory is row-major over `device_size`, whose last entry is one stick.

    `stride_map` says how far one step along each device dimension moves in host memory, and
    `host_dims` which host dimension it belongs to. In both, -1 means none.
    """

    shape: tuple[int, ...]
    host_stride: tuple[int, ...]
    dim_order: tuple[int, ...]
    stick_elements: int
    device_size: tuple[int, ...]
    stride_map: tuple[int, ...]
    host_dims: tuple[int, ...]

    @property
    def device_stride(self) -> tuple[int, ...]:
        return row_major(self.device_size)

    @property
    def stick_axis(self) -> int:
        """The device dimension that counts sticks."""
        return max(0, len(self.device_size) - 3)

    @property
    def stick_length(self) -> int:
        """How many real elements lie along the dimension that is cut into sticks."""
        return 1 if self.host_dims[-1] == NO_HOST_DIMENSION else self.shape[self.host_dims[-1]]

    @property
    def last_stick_elements(self) -> int:
        return (self.stick_length - 1) % self.stick_elements + 1

    @property
    def device_bytes(self) -> int:
        return STICK_BYTES * math.prod(self.device_size[:-1])

    @property
    def padding_elements(self) -> int:
        return math.prod(self.device_size) - math.prod(self.shape)

    @property
    def wasted_bytes(self) -> int:
        return self.padding_elements * STICK_BYTES // self.stick_elements

    @property
    def wasted_share(self) -> float:
        return self.wasted_bytes / self.device_bytes

    def locate(self, index: Sequence[int]) -> Place:
        """Where a host element is. Negative indices count from the end."""
        index = whole_numbers(index, "An index")
        if len(index) != len(self.shape) or not all(
            -size <= place < size for place, size in zip(index, self.shape, strict=True)
        ):
            raise ValueError(f"A tensor of shape {self.shape} has no element {list(index)}.")
        index = tuple(place % size for place, size in zip(index, self.shape, strict=True))
        coordinates = [0 if dim == NO_HOST_DIMENSION else index[dim] for dim in self.host_dims]
        coordinates[self.stick_axis], coordinates[-1] = divmod(coordinates[-1], self.stick_elements)
        return Place(
            index,
            dot(index, self.host_stride),
            tuple(coordinates),
            dot(coordinates, self.device_stride),
        )

    def to_device(self, x: Any) -> Array:
        """A copy of shape `device_size`, padded with zeros. The values and their type are kept."""
        x = np.asarray(x)
        if x.shape != self.shape:
            raise ValueError(f"This layout is for shape {self.shape}, not {x.shape}.")
        device = np.zeros(self.device_size, x.dtype)
        for sticks, part in self._matching_parts(device, x):
            sticks[...] = part
        return device

    def to_host(self, buffer: Any) -> Array:
        """The host tensor, from device memory that is flat or of shape `device_size`."""
        buffer = np.asarray(buffer)
        if buffer.shape not in (self.device_size, (math.prod(self.device_size),)):
            raise ValueError(f"The device buffer is {self.device_size}, not {buffer.shape}.")
        x = np.empty(self.shape, buffer.dtype)
        for sticks, part in self._matching_parts(buffer.reshape(self.device_size), x):
            part[...] = sticks
        return x

    def _matching_parts(self, device: Array, host: Array) -> list[tuple[Array, Array]]:
        """Views of the same elements on both sides: the full sticks, then the partly filled."""
        rows = host.transpose(self.dim_order[: host.ndim])
        rows = rows[..., None] if self.host_dims[-1] == NO_HOST_DIMENSION else rows
        sticks = np.moveaxis(device, -2, 0) if device.ndim > 2 else device
        full, rest = divmod(self.stick_length, self.stick_elements)
        whole = sticks[..., :full, :]
        parts = [(whole, rows[..., : full * self.stick_elements].reshape(whole.shape))]
        return [*parts, (sticks[..., full, :rest], rows[..., -rest:])] if rest else parts


def stick_layout(
    shape: Sequence[int] | int,
    dtype: Any = "fp16",
    dim_order: Sequence[int] | None = None,
    *,
    host_stride: Sequence[int] | None = None,
) -> StickLayout:
    """The device layout of a host tensor, by formula: nothing is allocated.

    The last entry of `dim_order` is the dimension that is cut into sticks, and the first is the
    one along which sticks follow each other in memory. An extra -1 at the end gives a sparse
    layout, with one value in each stick. `host_stride` counts elements; the default is row-major.
    """
    shape = whole_numbers(shape, "A shape")
    rank = len(shape)
    if rank > MAX_RANK:
        raise ValueError(f"A tensor can have up to {MAX_RANK} dimensions; this has {rank}.")
    if any(size < 1 for size in shape):
        raise ValueError(f"Every size must be at least 1, but the shape is {shape}.")
    order = whole_numbers(range(rank) if dim_order is None else dim_order, "A dimension order")
    if sorted(order[:-1] if order[-1:] == (NO_HOST_DIMENSION,) else order) != list(range(rank)):
        raise ValueError(
            f"The order must name each of {list(range(rank))} once, and may end with an extra -1 "
            f"for one value in each stick. This is {list(order)}."
        )
    strides = row_major(shape) if host_stride is None else whole_numbers(host_stride, "A stride")
    if len(strides) != rank or any(stride < 0 for stride in strides):
        raise ValueError(f"Shape {shape} needs {rank} strides, none negative, not {strides}.")
    elements = STICK_BYTES // _device_bytes(dtype)

    *others, cut = order or (NO_HOST_DIMENSION,)
    dims = (*others[1:], cut, *others[:1], cut)
    sizes = [1 if dim == NO_HOST_DIMENSION else shape[dim] for dim in dims]
    steps = [strides[dim] if size > 1 else -1 for dim, size in zip(dims, sizes, strict=True)]
    stick_axis = len(others[1:])
    if sizes[-1] > 1:
        steps[stick_axis] *= elements
    sizes[stick_axis], sizes[-1] = -(-sizes[-1] // elements), elements
    return StickLayout(shape, strides, order, elements, tuple(sizes), tuple(steps), dims)


def row_major(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape)))


def dot(coordinates: Sequence[int], strides: Sequence[int]) -> int:
    return sum(place * stride for place, stride in zip(coordinates, strides, strict=True))


def whole_numbers(values: Any, what: str) -> tuple[int, ...]:
    """Python integers, so that no size can overflow."""
    try:
        return tuple(map(operator.index, values if np.iterable(values) else [values]))
    except TypeError:
        raise ValueError(f"{what} is made of whole numbers, not {values!r}.") from None


def _device_bytes(dtype: Any) -> int:
    name = np.dtype(dtype).name if isinstance(dtype, type) else str(getattr(dtype, "name", dtype))
    name = name.strip().lower().removeprefix("torch.")
    try:
        return _DEVICE_BYTES[_SHORT_NAMES.get(name, name)]
    except KeyError:
        known = ", ".join(_DEVICE_BYTES)
        raise ValueError(f"The device has no type {name!r}. Choose from {known}.") from None
