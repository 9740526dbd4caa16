"""A real tensor in integer codes: one group on a line, and the errors of its first rows."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from numerics.experiments.integer_steps import Coding, IntegerSteps, integer_steps
from numerics.scaling.blocks import Group
from ui import markup
from ui.common import samples
from ui.lessons.integers import pictures
from ui.lessons.integers.layer import tensor
from ui.markup import Html, stat, tag
from ui.number_text import percent, short
from ui.scene import Scene

BITS = range(2, 9)
GROUPS: dict[str, Group] = {"The tensor": "tensor", "Each row": "row"}
GROUPS |= {f"{length} values": length for length in (128, 64, 32, 16)}
SHOWN = 5 * 256 + 138  # an ordinary row, in the column of the activations' outlier


def quantised(name: str, bits: int, group: Group, covered: int, zero_point: bool) -> Scene:
    """`covered` is a percentage of each group's range. Its facts are the whole tensor's steps."""
    steps = integer_steps(tensor(name), Coding(bits, group, not zero_point, covered / 100))
    one, error = steps.group_at(SHOWN), percent(steps.error)
    picture = tag(
        "div",
        line(name, one),
        pictures.key(
            f"Each value's error, in the first {pictures.MAP_ROWS} rows. "
            "Those in the box share that scale.",
            {"accent": "stronger is larger"},
        ),
        error_map(name, steps, SHOWN),
    )
    harms = f"{percent(steps.share_of(steps.lost))} become zero"
    if clipped := steps.share_of(steps.clipped):
        harms += f", and {percent(clipped)} are clipped"
    below = markup.stats(
        stat("Scale", short(one.grid.scales.item(), 3, 0), "the gap between the codes shown"),
        stat(
            "Zero point",
            short(one.grid.zero_points.item()) if zero_point else "none",
            "the code that means zero" if zero_point else "code 0 means zero",
        ),
        stat("Bits a value", short(steps.bits_per_value), "with its share of the scales"),
        stat("Error", error, "of the values' typical size", "accent"),
    )
    return Scene(
        picture,
        f"In {bits} bits, with a scale for {sharing(group)}, these real {name} are off by "
        f"**{error}**. Of all {steps.values.size:,}, {harms}.",
        f"Real {name} over evenly spaced codes, and a map of their errors",
        partial(_rows, one),
        samples.ORIGIN,
        below,
        steps,
    )


def sharing(group: Group) -> str:
    return {"tensor": "the whole tensor", "row": "each row"}.get(str(group), f"every {group}")


def line(name: str, one: IntegerSteps) -> Html:
    # The axis stays put, so that the codes are seen to close in, until they would be a smudge.
    reach = 1.15 * min(_sizes(name)[0], 2 * np.abs(one.values).max().item())
    title = f"{one.values.size:,} {name} that share a scale. A taller bar is more of them."
    return tag("div", pictures.key(title), pictures.crowd_on_line(one, reach))


def error_map(name: str, steps: IntegerSteps, outlined: int | None = None) -> Html:
    return pictures.error_map(steps, _sizes(name)[1] / 2, outlined)


@cache
def _sizes(name: str) -> tuple[float, float]:
    """The largest, and the typical."""
    return float(np.abs(tensor(name)).max()), float(tensor(name).std())


def _rows(one: IntegerSteps) -> Iterator[tuple[object, ...]]:
    yield "value", "code", "read back"
    yield from zip(
        *(each[0].tolist() for each in (one.values, one.codes, one.decoded)), strict=True
    )
