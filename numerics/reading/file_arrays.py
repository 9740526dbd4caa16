"""Arrays that stay in their file until a part is asked for, and limits on what a file may hold."""

from __future__ import annotations

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from numerics.core.arrays import Array

Tile = tuple[slice, ...]

_MOST_MAPPED_BYTES = 1 << 23


class LazyArray(ABC):
    """A tensor of which only the part that is asked for is read."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def __getitem__(self, tile: Tile) -> Array:
        """A copy of some slices of the first axes. `array[()]` is all of it."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """What it takes as it is stored."""

    @property
    def stored_as(self) -> str:
        return self.dtype.name

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def ranges(self, tile: Tile) -> list[range]:
        """The indices that a tile takes along every axis."""
        ranges = [range(length) for length in self.shape]
        ranges[: len(tile)] = (whole[part] for whole, part in zip(ranges, tile, strict=False))
        return ranges


@dataclass(frozen=True)
class FileArray(LazyArray):
    path: Path
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...] = ()  # in bytes; row-major if not given

    def __post_init__(self) -> None:
        if not self.strides:
            later = (math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))
            object.__setattr__(self, "strides", tuple(self.dtype.itemsize * n for n in later))
        if self.size and self.end > self.path.stat().st_size:
            raise ValueError("The file is cut short: it ends before its tensors do.")

    @property
    def end(self) -> int:
        return self.offset + self._span(self.shape)

    @property
    def nbytes(self) -> int:
        """A row that is repeated by a stride of zero is stored once."""
        lengths = (n for n, step in zip(self.shape, self.strides, strict=True) if step or not n)
        return math.prod(lengths) * self.dtype.itemsize

    def __getitem__(self, tile: Tile) -> Array:
        ranges = self.ranges(tile)
        out = np.empty([len(part) for part in ranges], self.dtype.newbyteorder("="))
        skipped = sum(part.start * step for part, step in zip(ranges, self.strides, strict=True))
        if out.size:
            self._copy_into(out, self.offset + skipped)
        return out

    def _span(self, shape: tuple[int, ...]) -> int:
        steps = zip(shape, self.strides, strict=True)
        return sum((length - 1) * step for length, step in steps) + self.dtype.itemsize

    def _copy_into(self, out: Array, offset: int) -> None:
        # Mapped pages count as the process's memory, so each map is small and soon dropped.
        span = self._span(out.shape)
        if span <= _MOST_MAPPED_BYTES:
            mapped = np.memmap(self.path, np.uint8, "r", offset, (span,))
            out[...] = np.ndarray(out.shape, self.dtype, mapped, 0, self.strides)
            return
        axis = int(np.argmax((np.array(out.shape) > 1) * self.strides))
        first, second = np.array_split(out, 2, axis)
        self._copy_into(first, offset)
        self._copy_into(second, offset + first.shape[axis] * self.strides[axis])


def tiles(shape: tuple[int, ...], most: int) -> Iterator[Tile]:
    """Slices of at most `most` values, in row-major order. Only a longer row is ever split."""
    if math.prod(shape) <= most:
        yield ()
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    step = most // math.prod(shape[axis + 1 :])
    for outer in np.ndindex(shape[:axis]):
        for start in range(0, shape[axis], step):
            yield (*(slice(at, at + 1) for at in outer), slice(start, start + step))


@dataclass
class Contents:
    arrays: dict[str, LazyArray]
    skipped: dict[str, str]  # by name, why it is not among the arrays
    notes: tuple[str, ...] = ()  # choices made in reading it
    skipped_bytes: int = 0  # as far as they are known
    metadata: dict[str, str] = field(default_factory=dict)

    def skip(self, name: str, why: str, stored_bytes: int = 0) -> None:
        self.skipped[name] = why
        self.skipped_bytes += stored_bytes


@dataclass(frozen=True)
class Limits:
    values: float = math.inf  # in all, after decompression
    tensors: float = math.inf

    def check(self, tensors: int = 0, values: int = 0) -> None:
        for count, most, what in (
            (tensors, self.tensors, "tensors"),
            (values, self.values, "values"),
        ):
            if count > most:
                raise ValueError(
                    f"The file holds at least {count:,} {what}, and the limit here is {most:,}. "
                    "On your own computer, the precision-lab command takes any size."
                )


UNLIMITED = Limits()


def upload_limits() -> Limits:
    """Sized so that one upload holds a small host's worker for only a few seconds."""
    limits = []
    for name, default in ("PRECISION_LAB_MAX_VALUES", 30e6), ("PRECISION_LAB_MAX_TENSORS", 1000):
        try:
            limits.append(int(float(os.environ.get(name, default))))
        except (ValueError, OverflowError):
            raise ValueError(f"{name} must be a number, not {os.environ[name]!r}.") from None
    return Limits(*limits)
