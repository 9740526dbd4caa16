"""Adding two tiled tensors through a view, as a compiler does: by changing loops, not moving data.

A row-major offset is a number in mixed radix, and every dimension, of the view or of either
tensor, is a run of its digits. Cutting the loops at every boundary between runs leaves each device
coordinate equal to one loop variable. That works if each cut divides the next.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from numerics.chips.sticks import StickLayout, row_major, stick_layout
from numerics.core.arrays import Array
from numerics.core.updates import rounded_add


@dataclass(frozen=True)
class Loop:
    name: str
    size: int
    stride: int  # in host elements


@dataclass(frozen=True)
class Term:
    """times * (variable % each modulus in turn // divisor)"""

    variable: str
    moduli: tuple[int, ...] = ()
    divisor: int = 1
    times: int = 1

    def __str__(self) -> str:
        text = " % ".join([self.variable, *map(str, self.moduli)])
        text += f" // {self.divisor}" * (self.divisor > 1)
        return text if self.times == 1 else f"{text} * {self.times}"


@dataclass(frozen=True)
class Coordinate:
    """Its text is Python."""

    terms: tuple[Term, ...] = ()
    constant: int = 0

    def __str__(self) -> str:
        return " + ".join(map(str, [*self.terms, *filter(None, [self.constant])])) or "0"

    def at(self, variables: Mapping[str, Any]) -> Any:
        total = self.constant
        for term in self.terms:
            value = variables[term.variable]
            for modulus in term.moduli:
                value = value % modulus
            total = total + value // term.divisor * term.times
        return total


@dataclass(frozen=True)
class Access:
    """A device buffer seen with some shape, and the coordinates that the loops use in it."""

    size: tuple[int, ...]
    coordinates: tuple[Coordinate, ...]


@dataclass(frozen=True)
class Alignment:
    layouts: tuple[StickLayout, ...]
    loops: tuple[Loop, ...]
    before: tuple[Access, ...]
    splits: dict[str, tuple[Loop, ...]]  # each loop's parts, outermost first
    after: tuple[Access, ...]
    obstacle: str | None  # why a copy is needed; then there are no splits

    @property
    def split_loops(self) -> tuple[Loop, ...]:
        return tuple(part for parts in self.splits.values() for part in parts)


def device_coordinates(
    size: Sequence[int], stride_map: Sequence[int], loops: Sequence[Loop], offset: int = 0
) -> tuple[Coordinate, ...] | None:
    """Read the stride map backwards, a loop at a time. None if their shares carry into each other.

    The host offset is `offset` plus each loop's variable times its stride.
    """
    live = [step if extent > 1 else 0 for extent, step in zip(size, stride_map, strict=True)]
    coordinates = []
    for extent, step in zip(size, live, strict=True):
        if step <= 0:
            coordinates.append(Coordinate())
            continue
        larger = sorted((other for other in live if other > step), reverse=True)
        shares = [_share(loop, larger, step) for loop in loops if loop.size > 1]
        constant = Coordinate((Term("", tuple(larger), step),)).at({"": offset})
        if constant + sum(reach for _, reach in shares) >= extent:
            return None
        coordinates.append(Coordinate(tuple(term for term, reach in shares if reach), constant))
    return tuple(coordinates)


def _share(loop: Loop, larger: Sequence[int], step: int) -> tuple[Term, float]:
    """One loop's part of a coordinate, and its largest value: infinite if there is no such part."""
    moduli: list[int] = []
    size, plain = loop.size, Term(loop.name)
    for modulus in larger:
        if loop.stride % modulus == 0:
            return plain, 0
        if loop.stride * size > modulus:
            if modulus % loop.stride:
                return plain, math.inf
            size = modulus // loop.stride
            while moduli and moduli[-1] % size == 0:
                moduli.pop()
            moduli.append(size)
    if loop.stride * size <= step:
        return plain, 0
    if loop.stride % step and step % loop.stride:
        return plain, math.inf
    term = Term(loop.name, tuple(moduli), max(1, step // loop.stride), max(1, loop.stride // step))
    return term, (size - 1) // term.divisor * term.times


def align(shapes: Sequence[Sequence[int]], view: Sequence[int], dtype: str = "fp16") -> Alignment:
    """Split the loops over `view` to suit tensors of these shapes, each in its default layout."""
    layouts = tuple(stick_layout(shape, dtype) for shape in shapes)
    view = stick_layout(view, dtype).shape or (1,)
    for layout in layouts:
        if math.prod(layout.shape) != math.prod(view):
            raise ValueError(
                f"A view keeps the number of elements, but {layout.shape} has "
                f"{math.prod(layout.shape):,} and {view} has {math.prod(view):,}."
            )
    loops = tuple(map(Loop, [*"pqrtu"[: len(view) - 1], "s"], view, row_major(view)))
    before = tuple(_access(layout, loops) for layout in layouts)

    spans = [_digit_runs(layout) for layout in layouts]
    ends = {end for runs in spans for run in runs for end in run}
    cuts = sorted({*ends, *row_major(view), math.prod(view)})
    if obstacle := _obstacle(layouts, spans, cuts, loops):
        return Alignment(layouts, loops, before, {}, (), obstacle)

    splits = {loop.name: _split(loop, cuts) for loop in loops}
    parts = [part for split in splits.values() for part in split if part.size > 1]
    after = tuple(_simple_access(*side, parts) for side in zip(layouts, spans, strict=True))
    return Alignment(layouts, loops, before, splits, after, None)


def _access(layout: StickLayout, loops: Sequence[Loop]) -> Access:
    """In terms of the loops if it can be, otherwise of the whole host offset, i."""
    size, steps = layout.device_size, layout.stride_map
    whole = [Loop("i", math.prod(layout.shape), 1)]
    coordinates = device_coordinates(size, steps, loops) or device_coordinates(size, steps, whole)
    assert coordinates  # a single loop has nothing to carry into
    return Access(size, coordinates)


def _digit_runs(layout: StickLayout) -> list[tuple[int, int]]:
    """The host strides (from, up to) that each device dimension spans, with neighbours merged.

    The run that starts at 1, which is cut into sticks, stands for the stick number.
    """
    runs: list[tuple[int, int]] = []
    for axis, dim in enumerate(layout.host_dims[:-1] if layout.shape else ()):
        low, high = layout.host_stride[dim], layout.host_stride[dim] * layout.shape[dim]
        padded = axis == layout.stick_axis and layout.stick_length % layout.stick_elements
        if high > low and runs and runs[-1][0] == high and not padded:
            runs[-1] = low, runs[-1][1]
        elif high > low:
            runs.append((low, high))
    return runs


def _obstacle(
    layouts: Sequence[StickLayout],
    spans: Sequence[Sequence[tuple[int, int]]],
    cuts: Sequence[int],
    loops: Sequence[Loop],
) -> str | None:
    lengths = [layout.stick_length for layout in layouts]
    innermost, elements = cuts[min(1, len(cuts) - 1)], layouts[0].stick_elements
    if 1 in lengths:
        fits = max(lengths) == 1
    else:
        sticked = {high for runs in spans for low, high in runs if low == 1}
        fits = sticked == {innermost} or innermost % elements == 0
    if not fits:
        rows = " and ".join(f"{n:,}" for n in sorted({*lengths, loops[-1].size}))
        return f"rows of {rows} do not start at the same places in a stick of {elements}"
    for low, high in pairwise(cuts):
        if high % low:
            return (
                f"one shape needs the loops cut every {low:,} elements and another every "
                f"{high:,}, and neither divides the other"
            )
    return None


def _split(loop: Loop, cuts: Sequence[int]) -> tuple[Loop, ...]:
    inside = [cut for cut in cuts if loop.stride <= cut <= loop.stride * loop.size]
    if len(inside) <= 2:
        return (loop,)
    parts = enumerate(pairwise(inside))
    return tuple(Loop(f"{loop.name}{n}", high // low, low) for n, (low, high) in parts)[::-1]


def _simple_access(
    layout: StickLayout, runs: Sequence[tuple[int, int]], parts: Sequence[Loop]
) -> Access:
    elements, in_stick = layout.stick_elements, Coordinate()
    sizes, coordinates = [], []
    for low, high in runs:
        for part in (part for part in parts if low <= part.stride < high):
            divisor = 1
            if part.stride == 1 and layout.stick_length > 1:
                divisor, in_stick = elements, Coordinate((Term(part.name, (elements,)),))
            sizes.append(-(-part.size // divisor))
            coordinates.append(Coordinate((Term(part.name, (), divisor),)))
    return Access((*sizes, elements), (*coordinates, in_stick))


def add_on_device(alignment: Alignment, x: Array, y: Array) -> Array:
    """Run the split loops over two device buffers, in fp16. The result is laid out like `y`."""
    if alignment.obstacle:
        raise ValueError(f"A copy is needed first: {alignment.obstacle}.")
    loops, (from_x, from_y) = alignment.split_loops, alignment.after
    grid = np.indices([loop.size for loop in loops], sparse=True)
    variables = {loop.name: values for loop, values in zip(loops, grid, strict=True)}
    in_x, in_y = (tuple(c.at(variables) for c in side.coordinates) for side in (from_x, from_y))
    out = np.zeros(from_y.size, y.dtype)
    out[in_y] = rounded_add(x.reshape(from_x.size)[in_x], y.reshape(from_y.size)[in_y], "fp16")
    return out.reshape(y.shape)
