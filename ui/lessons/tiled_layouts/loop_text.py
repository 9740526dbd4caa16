"""Loop nests, written out as Python that runs."""

from collections.abc import Iterable, Sequence

from numerics.chips.stick_views import Access, Loop
from numerics.chips.sticks import StickLayout


def nest(loops: Sequence[tuple[str, int]], *body: str) -> list[str]:
    """`loops` holds each variable and its range, outermost first."""
    heads = [f"for {name} in range({size}):" for name, size in loops]
    return ["  " * min(depth, len(heads)) + line for depth, line in enumerate([*heads, *body])]


def offset(terms: Iterable[tuple[str, int]]) -> str:
    """Each variable times its stride. A stride of -1 belongs to a variable that stays at zero."""
    written = (name + f"*{stride}" * (stride > 1) for name, stride in terms if stride > 0)
    return " + ".join(written) or "0"


def host_offset(loops: Sequence[Loop]) -> str:
    return offset((loop.name, loop.stride) for loop in loops)


def copy_loops(layout: StickLayout) -> list[str]:
    names = "abcdefgh"[: len(layout.device_size)]
    device, host = (
        offset(zip(names, steps, strict=True))
        for steps in (layout.device_stride, layout.stride_map)
    )
    body = [f"device[{device}] = host[{host}]"]
    if layout.padding_elements:
        along = offset([(names[layout.stick_axis], layout.stick_elements), (names[-1], 1)])
        body = [f"if {along} < {layout.stick_length}:  # not padding", f"  {body[0]}"]
    return nest(list(zip(names, layout.device_size, strict=True)), *body)


def host_loops(loops: Sequence[Loop]) -> list[str]:
    ranges = [(loop.name, loop.size) for loop in loops]
    return nest(ranges, f"i = {host_offset(loops)}", "out[i] = x[i] + y[i]")


def device_loops(loops: Sequence[Loop], accesses: Sequence[Access]) -> list[str]:
    """x and y have the accesses' sizes, and the result is laid out like y."""
    in_x, in_y = (", ".join(map(str, access.coordinates)) for access in accesses)
    needs_offset = [f"i = {host_offset(loops)}"] * ("i" in in_x + in_y)
    body = [f"left  = x[{in_x}]", f"right = y[{in_y}]", f"out[{in_y}] = left + right"]
    return nest([(loop.name, loop.size) for loop in loops], *needs_offset, *body)
