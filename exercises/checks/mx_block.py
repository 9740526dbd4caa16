"""The check of "An MX block"."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from exercises.checks.results import as_number, as_numbers, as_parts, compare
from exercises.checks.stages import CheckStage, run_stages
from numerics.core.arrays import Array
from numerics.core.codes import decode
from numerics.core.formats import FORMATS, Format
from numerics.core.rounding import quantize
from numerics.scaling.mx import SCALE, mx_encode

__all__ = ["check"]

_ELEMENT = FORMATS["e2m1"]


def check(mx_block: Callable[..., Any]) -> None:
    run_stages(mx_block, _stages(), _examine, answer_key=["mx_encode", "mx_quantize"])


def _stages() -> list[CheckStage]:
    rng = np.random.default_rng(0)

    def stage(name: str, hint: str, *blocks: Any) -> CheckStage:
        return CheckStage(name, hint, [(np.array(block, float),) for block in blocks])

    return [
        stage(
            "a small block",
            "Print the largest size and the scale. Their ratio must be at least 4, and under 8.",
            [88, 23, 45, 7],
            [4, 3, 1, 0],
        ),
        stage(
            "negative values",
            "The scale follows the largest size, whatever its sign. Elements keep their signs.",
            [-88, 23, -45, 7],
        ),
        stage(
            "values below 1",
            "The power of two at or below 0.3 is 0.25, which is 2 ** -2.",
            [0.3, -0.1, 0.02, 0.18],
        ),
        stage("clipping", "A size above 6 is stored as 6.", [7.5, -6.9, 1.1, 0.1]),
        stage(
            "ties",
            "A tie goes to the even neighbour: 0, 1, 2 or 4.",
            [6, 0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5],
            [-6, -0.25, -0.75, -1.25, -1.75, -2.5, -3.5, -5],
        ),
        stage(
            "just under a power of two",
            "math.frexp gives the exponent exactly.",
            [math.nextafter(1024, 0), 300, 100, 1],
        ),
        stage(
            "zeros, and the ends of the byte",
            "A block of zeros gets byte 0. Keep the byte from 0 to 254, and divide by its scale.",
            [0, 0, 0, 0],
            [1e-38, 3e-39, 0, 1e-45],
            [1e45, -1e38, 1, 0],
        ),
        stage(
            "full blocks",
            "Do not assume the block's length.",
            *(rng.normal(size=(30, 32)) * 10 ** rng.uniform(-9, 9, (30, 1))),
        ),
    ]


def _examine(mx_block: Callable[..., Any], x: Array) -> None:
    byte, elements = as_parts(mx_block(x), "scale_byte", "elements")
    right = mx_encode(x, _ELEMENT)
    expected = int(right.scales[0])
    got = as_number(byte)
    got = int(got) if got.is_integer() else got
    compare(got, expected, lambda: _scale_mistakes(x, expected), label="scale_byte = ")
    compare(
        as_numbers(elements, "an array of elements"),
        right.elements(),
        lambda: _element_mistakes(x / decode(expected, SCALE), right.elements(), right.decode()),
        label="elements = ",
    )


def _scale_mistakes(x: Array, right: int) -> dict[str, float]:
    if not x.any():
        return {}
    largest, to_byte = np.abs(x).max(), SCALE.bias - _ELEMENT.max_exponent
    logarithm = math.log2(largest)
    if right in (0, 254):
        return {"The byte must stay from 0 to 254.": math.floor(logarithm) + to_byte}
    found = {
        "That is the scale itself. Store its exponent, plus 127.": decode(right, SCALE),
        "The bias of 127 is not added.": right - SCALE.bias,
        "The power of two is not divided by 4, E2M1's largest power of two.": right + 2,
        "The largest value is used, where it should be the largest size. Take abs first.": (
            mx_encode(x.max(), _ELEMENT).scales[0]
        ),
    }
    if logarithm.is_integer() and largest < 2**logarithm:
        one_more = "log2 has rounded up to a whole number. math.frexp gives the exponent exactly."
    elif logarithm < 0:
        one_more = "int() rounds a negative logarithm up. Use math.floor, or math.frexp."
    else:
        one_more = (
            "The exponent is one too high. Take the power of two at or below the largest size: "
            "math.frexp(x)[1] is one more than its exponent."
        )
    return found | {
        one_more: right + 1,
        "The exponent is one too low. Divide the power of two by 4, not by 6 or 8.": right - 1,
    }


def _element_mistakes(scaled: Array, right: Array, decoded: Array) -> dict[str, Array]:
    def rounded(way: str) -> Any:
        return quantize(scaled, _ELEMENT, way)

    return {
        "The elements are not rounded to E2M1's values.": scaled,
        "Those are the values read back. Return the elements, without the scale.": decoded,
        "The signs are lost.": np.abs(right),
        "Nothing is clipped. E2M1 has no size above 6.": quantize(scaled, Format("", 3, 1, bias=1)),
        "Ties go to the larger size. They must go to 0, 1, 2 or 4.": rounded("nearest_away"),
        "Ties go to the smaller size, since min and argmin take the first. They must go to 0, 1, "
        "2 or 4.": quantize(np.nextafter(scaled, 0), _ELEMENT),
        "The elements are chopped. Take the nearest size.": rounded("toward_zero"),
        "The elements are rounded to whole numbers, but E2M1's sizes are uneven.": np.rint(scaled),
    }
