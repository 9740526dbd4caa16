"""The check of "Round to nearest even"."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from exercises.checks.results import as_number, compare, compare_zeros
from exercises.checks.stages import CheckStage, call_text, run_stages
from numerics.core.formats import FORMATS, Format
from numerics.core.rounding import quantize

__all__ = ["check"]

_TOY = Format("toy", 3, 2)
_FORMATS = [_TOY, *(FORMATS[name] for name in ("e5m2", "fp16", "bf16"))]


def check(round_to_even: Callable[..., Any]) -> None:
    def describe(x: float, fmt: Format) -> str:
        return call_text(round_to_even, x, fmt.exponent_bits, fmt.mantissa_bits)

    run_stages(
        round_to_even, _stages(), _examine, answer_key=["quantize", "encode"], describe=describe
    )


def _stages() -> list[CheckStage]:
    rng = np.random.default_rng(0)

    def both_signs(sizes_of: Callable[[Format], Iterable[float]]) -> list[tuple[float, Format]]:
        return [(s * float(x), f) for f in _FORMATS for x in sizes_of(f) for s in (1, -1)]

    def ties(fmt: Format) -> list[float]:
        return [2 + fmt.eps, 2 + 3 * fmt.eps, 4 - fmt.eps, (1 + 5 * fmt.eps / 2) / 2]

    def near_overflow(fmt: Format) -> list[float]:
        edge = (fmt.max + 2.0 ** (fmt.max_exponent + 1)) / 2
        return [fmt.max, math.nextafter(edge, 0), 3 * fmt.max, edge, 1e300]

    return [
        CheckStage(
            "positive numbers in the toy format",
            "Print the gap. It is the power of two at or below x, over 2 ** mantissa_bits.",
            [(x, _TOY) for x in (2.7, 2.4, 1.2, 10.8, 3.9, 1.0, 4.0, 14.0, 0.64, 0.33, 0.45)],
        ),
        CheckStage(
            "negative numbers, and real formats",
            "Round the size, abs(x), and put the sign back at the end.",
            both_signs(lambda f: [2.7, *2 ** rng.uniform(f.min_exponent, f.max_exponent, 20)]),
        ),
        CheckStage("ties", "At a tie, choose the even number of gaps.", both_signs(ties)),
        CheckStage(
            "numbers just beside a tie",
            "Only an exact half is a tie. Use no tolerance, and do not round x twice.",
            both_signs(lambda f: [math.nextafter(x, to) for x in ties(f) for to in (0, math.inf)]),
        ),
        CheckStage(
            "subnormals",
            "Below the smallest normal number, 2 ** (1 - bias), the gap stops shrinking.",
            both_signs(lambda f: [n * f.min_positive for n in (1.3, 2.75, 1, 1.5, 2.5, 0.75)]),
        ),
        CheckStage(
            "underflow and zero",
            "Zero has no logarithm and no power of two below it, so deal with it first.",
            both_signs(lambda f: [f.min_positive / 4, f.min_positive / 2, 1e-300, 0]),
        ),
        CheckStage(
            "overflow",
            "Round first. Then a result above the format's largest value becomes infinity.",
            both_signs(near_overflow),
        ),
        CheckStage(
            "infinity and NaN",
            "These come back as they are. Test for them first, with math.isfinite.",
            both_signs(lambda _: [math.inf, math.nan]),
        ),
    ]


def _examine(round_to_even: Callable[..., Any], x: float, fmt: Format) -> None:
    got = as_number(round_to_even(x, fmt.exponent_bits, fmt.mantissa_bits))
    expected = float(quantize(x, fmt))
    compare(got, expected, lambda: _mistakes(x, fmt, expected))
    compare_zeros(got, expected)


def _mistakes(x: float, fmt: Format, right: float) -> dict[str, float]:
    if not math.isfinite(x):
        return {}
    inward, outward = (quantize(x, fmt, way) for way in ("toward_zero", "up" if x > 0 else "down"))
    unbounded = quantize(x, Format("wide", 11, fmt.mantissa_bits))
    found = {"The sign is lost. Put it back at the end.": -right}
    if abs(x) > fmt.max:
        return found | {
            "It overflows too soon. Less than half a gap past the largest value still rounds down "
            "to it, so round before you compare.": math.copysign(math.inf, x),
            "Overflow is missing. A result above the largest value becomes infinity.": unbounded,
            "It saturates. This cast overflows to infinity.": math.copysign(fmt.max, x),
        }
    if abs(x) < fmt.min_normal:
        return found | {
            "Subnormals are missing. Below 2 ** (1 - bias), the gap stops shrinking.": unbounded,
            "Subnormals are flushed to zero. They are values too, with an even gap.": 0.0,
            "The subnormals' gap is half what it should be. Their power is 1 - bias.": quantize(
                x, replace(fmt, bias=fmt.bias + 1)
            ),
        }
    past_halfway = abs(x - (inward + outward) / 2)
    if past_halfway == 0:
        return found | {
            "Ties go away from zero, as at school. They must go to the even neighbour.": outward,
            "Ties go toward zero. They must go to the even neighbour.": inward,
        }
    if past_halfway < 1e-12:
        return found
    finer, coarser = (
        quantize(x, replace(fmt, mantissa_bits=fmt.mantissa_bits + n)) for n in (1, -1)
    )
    return found | {
        "The gap is half what it should be.": finer,
        "It chops, as int() and floor() do, where the other neighbour is nearer.": inward,
        "The gap is twice what it should be. math.frexp(x)[1] is one more than the exponent, and "
        "int() rounds a negative logarithm up.": coarser,
    }
