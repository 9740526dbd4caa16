"""The check of "INT4 in groups"."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exercises.checks.results import Mismatch, as_numbers, as_parts, close, compare, shown
from exercises.checks.stages import CheckStage, run_stages
from numerics.core.arrays import Array
from numerics.scaling.blocks import spread
from numerics.scaling.integers import IntegerTensor, int_encode

__all__ = ["check"]

_PARTS = ("scales", "zero_points", "codes")


def check(int4_encode: Callable[..., Any]) -> None:
    run_stages(int4_encode, _stages(), _examine, answer_key=["int_encode"])


def _stages() -> list[CheckStage]:
    rng = np.random.default_rng(0)

    def stage(name: str, hint: str, *rows: Any, group: int = 4) -> CheckStage:
        return CheckStage(name, hint, [(np.array(row, float), group) for row in rows])

    return [
        stage(
            "one group",
            "Print the low end, the high end and the scale, and follow the steps by hand.",
            [-1.4, 0.4, 2.3, 6.1],
            [-6.1, -0.9, 0.1, 1.4],
        ),
        stage(
            "several groups",
            "Each group has its own scale and zero point, from its own values alone.",
            [-1.4, 0.4, 2.3, 6.1, -0.22, 0.025, 0.08, -0.135],
        ),
        stage(
            "groups on one side of zero",
            "Widen the range so that it includes zero.",
            [1.1, 2.2, 3.1, 7.5],
            [-7.5, -3.1, -2.2, -1.1],
            [3, 3, 3, 3],
        ),
        stage(
            "ties",
            "np.round sends a tie to the even number. Round first, and then add the zero point.",
            [-3, 0.5, 1.5, 12],
            [-4, -1.5, 1.5, 11],
        ),
        stage("the last code", "Keep every code from 0 to 15.", [-3.5, 0, 1, 11.5]),
        stage(
            "a short last group",
            "What is left over at the end is a group too. A slice may run past the end.",
            [-1.4, 0.4, 2.3, 6.1, -0.2, 0.7],
        ),
        stage(
            "a group of zeros",
            "Its scale would be 0, and 0 / 0 is NaN. Use a scale of 1.",
            [0, 0, 0, 0, -1.4, 0.4, 2.3, 6.1],
        ),
        stage(
            "longer groups",
            "Use `group`, and not a fixed length.",
            *rng.normal(size=(20, 24)).round(6),
            group=8,
        ),
    ]


def _examine(int4_encode: Callable[..., Any], x: Array, group: int) -> None:
    scales, zero_points, codes = map(_flat, as_parts(int4_encode(x, group), *_PARTS))
    right = int_encode(x, 4, group)
    for name, got in zip(_PARTS, (scales, zero_points, codes), strict=True):
        if got.size != (size := getattr(right, name).size):
            raise Mismatch(f"{name} of length {size}", f"{name} = {shown(got)}")

    # Any scale and zero point will do for a group of zeros, so long as it reads back as zeros.
    is_empty = np.maximum.reduceat(np.abs(x), np.arange(0, x.size, group)) == 0
    if is_empty.any():
        steps = codes - spread(zero_points, group, x.shape)
        empty = spread(is_empty, group, x.shape)
        if (steps * spread(scales, group, x.shape))[empty].any() or (codes[empty] // 16).any():
            got_text = f"scales = {shown(scales)}, codes = {shown(codes)}"
            raise Mismatch("codes from 0 to 15 that read back as zeros", got_text)
        scales = np.where(is_empty, right.scales, scales)
        zero_points = np.where(is_empty, right.zero_points, zero_points)
        codes = np.where(empty, right.codes, codes)

    low = np.minimum.reduceat(x, np.arange(0, x.size, group))
    compare(scales, right.scales, lambda: _scale_mistakes(x, low, right), close, "scales = ")
    compare(
        zero_points,
        right.zero_points,
        lambda: {
            "The zero point is not rounded. It is a code, so a whole number.": -low / scales,
            "The zero point's sign is wrong. It counts the steps up to zero.": -1.0
            * right.zero_points,
            "The zero point is chopped. Round it to the nearest.": np.trunc(-low / scales),
        },
        close,
        "zero_points = ",
    )
    compare(codes, right.codes, lambda: _code_mistakes(x, group, right), close, "codes = ")


def _flat(part: Any) -> Array:
    """One array, or one for each group."""
    pieces = part if isinstance(part, list | tuple) and part else [part]
    return np.concatenate([as_numbers(piece, "arrays of numbers").ravel() for piece in pieces])


def _scale_mistakes(x: Array, low: Array, right: IntegerTensor) -> dict[str, Array]:
    high = np.maximum.reduceat(x, np.arange(0, x.size, int(right.group)))
    return {
        "16 codes have only 15 steps between them. Divide by 15.": right.scales * 15 / 16,
        "The range must be widened to include zero, or zero has no code.": (high - low) / 15,
        "That is the symmetric scale. With a zero point, spread the codes from the low end to "
        "the high end.": int_encode(x, 4, right.group, symmetric=True).scales,
        "One scale is shared by all the groups. Take each group's own ends.": np.full(
            low.shape, int_encode(x, 4, "tensor").scales
        ),
    }


def _code_mistakes(x: Array, group: int, right: IntegerTensor) -> list[tuple[str, Array]]:
    steps = x / spread(right.scales, group, x.shape)
    zero = spread(right.zero_points, group, x.shape).astype(float)
    unclipped = {
        "The codes are not rounded.": steps + zero,
        "The zero point is not added to the codes.": np.rint(steps),
        "The zero point is subtracted. Add it to store, and subtract it to read.": (
            np.rint(steps) - zero
        ),
        "A code of 16 does not fit in four bits. Clip the codes to 0 and 15.": np.rint(steps)
        + zero,
        "The zero point is added before rounding, which moves the ties.": np.rint(steps + zero),
        "Ties go up. They must go to even, as np.round does.": np.floor(steps + 0.5) + zero,
        "The codes are chopped, as int() and astype(int) do. Round them.": np.trunc(steps) + zero,
        "The codes are rounded down. Round them to the nearest.": np.floor(steps) + zero,
    }
    return [
        (text, form) for text, codes in unclipped.items() for form in (codes, codes.clip(0, 15))
    ]
