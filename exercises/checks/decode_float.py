"""The check of "Decode a float"."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from exercises.checks.results import as_number, compare, compare_zeros
from exercises.checks.stages import CheckStage, run_stages
from numerics.core.codes import decode
from numerics.core.formats import FORMATS, Format

__all__ = ["check"]

_TOY = Format("toy", 3, 2)
_REAL = [FORMATS[name] for name in ("e5m2", "fp16", "bf16", "fp32")]


def check(decode_float: Callable[..., Any]) -> None:
    def describe(code: int, fmt: Format) -> str:
        bits, cut = f"{code:0{fmt.bits}b}", 1 + fmt.exponent_bits
        fields = f"0b{bits[0]}_{bits[1:cut]}_{bits[cut:]}"
        return f"decode_float({fields}, {fmt.exponent_bits}, {fmt.mantissa_bits})"

    run_stages(decode_float, _stages(), _examine, answer_key=["decode"], describe=describe)


def _stages() -> list[CheckStage]:
    rng = np.random.default_rng(0)

    def both_signs(codes_of: Callable[[Format], Iterable[int]]) -> list[tuple[int, Format]]:
        formats = [_TOY, *_REAL]
        return [(int(c) | s, f) for f in formats for c in codes_of(f) for s in (0, f.sign_mask)]

    def normal(fmt: Format) -> list[int]:
        lowest = 1 << fmt.mantissa_bits
        one_and_a_bit = (fmt.bias << fmt.mantissa_bits) + 1
        return [one_and_a_bit, lowest, fmt.max_code, *rng.integers(lowest, fmt.max_code, 20)]

    return [
        CheckStage(
            "positive numbers in the toy format",
            "Print e and m. The mantissa is the lowest bits, and the exponent lies just above it.",
            [(code, _TOY) for code in (0b0_101_11, *range(0b0_001_00, 0b0_111_00))],
        ),
        CheckStage(
            "negative numbers",
            "The top bit is the sign. Mask it off, or it becomes a part of the exponent.",
            [(code, _TOY) for code in range(0b1_001_00, 0b1_111_00)],
        ),
        CheckStage(
            "FP8, FP16, BF16 and FP32",
            "Work the shifts, the masks and the bias out from exponent_bits and mantissa_bits.",
            both_signs(normal),
        ),
        CheckStage(
            "subnormals",
            "When e is 0, the leading 1 becomes a 0, and the power is the same as for e = 1.",
            both_signs(lambda fmt: [1, 2, (1 << fmt.mantissa_bits) - 1]),
        ),
        CheckStage("the two zeros", "Zero is the subnormal with m = 0.", both_signs(lambda _: [0])),
        CheckStage(
            "infinity and NaN",
            "When the exponent bits are all 1, m = 0 is infinity, and any other m is NaN.",
            both_signs(lambda fmt: [fmt.max_code + 1, fmt.max_code + 2, fmt.sign_mask - 1]),
        ),
    ]


def _examine(decode_float: Callable[..., Any], code: int, fmt: Format) -> None:
    got = as_number(decode_float(code, fmt.exponent_bits, fmt.mantissa_bits))
    expected = float(decode(code, fmt))
    compare(got, expected, lambda: _mistakes(code, fmt, expected))
    compare_zeros(got, expected)


def _mistakes(code: int, fmt: Format, right: float) -> dict[str, float]:
    sign = {"The sign is wrong. A top bit of 1 means negative, and 0 means positive.": -right}
    if not math.isfinite(right):
        ordinary = decode(code, replace(fmt, specials="none"))
        return sign | {
            "An exponent of all 1s is read as a number. It is kept for infinity and NaN.": ordinary,
            "Only a mantissa of 0 is infinity. Any other is NaN.": math.copysign(math.inf, right),
            "A mantissa of 0 under an exponent of all 1s is infinity, not NaN.": math.nan,
        }
    if abs(right) < fmt.min_normal:
        leading_one = math.copysign(fmt.min_normal, right)
        return sign | {
            "A subnormal is read as a normal number. When e is 0, there is no leading 1, and the "
            "power is 1 - bias.": (right + leading_one) / 2,
            "A subnormal has no leading 1.": right + leading_one,
            "A subnormal's power is 1 - bias, the same as for e = 1, and not 0 - bias.": right / 2,
            "Subnormals are flushed to zero. Only m = 0 is zero.": 0.0,
        }
    power = math.copysign(2.0 ** (math.frexp(right)[1] - 1), right)
    return sign | {
        "The leading 1 is missing. It is not stored, so you must add it.": right - power,
        "The bias is not subtracted from the exponent.": right * 2.0**fmt.bias,
        "The bias is one too large. It is 2 ** (exponent_bits - 1) - 1.": right / 2,
        "The bias is the toy's 3. Each format has its own.": right * 2.0 ** (fmt.bias - _TOY.bias),
        "The mantissa is a fraction: divide m by 2 ** mantissa_bits.": (
            power + (right - power) / fmt.eps
        ),
        "The sign bit is read as a part of the exponent. Mask it off.": (
            right * 2.0 ** (1 << fmt.exponent_bits)
        ),
    }
