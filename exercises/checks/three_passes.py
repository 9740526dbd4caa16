"""The check of "The three-pass multiply"."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from exercises.checks.results import Mismatch, as_numbers, compare
from exercises.checks.stages import CheckStage, run_stages
from numerics.chips.split import as_float32, get_split, one_pass, pieces_of, split_matmul
from numerics.core.arrays import Array
from numerics.core.rounding import Rounding, quantize

__all__ = ["bf16_matmul", "check", "chop", "nearest"]

_SLACK = 2.0**-21  # of |a| @ |b|: room for FP32 sums in any order, and far less than MM


def chop(x: Any) -> Any:
    """Each value's first eight binary digits, as float32."""
    return quantize(as_float32(x), "bf16", "toward_zero")


def nearest(x: Any) -> Any:
    """The nearest BF16 values, as float32."""
    return quantize(as_float32(x), "bf16")


def bf16_matmul(a: Any, b: Any) -> Any:
    """One pass: rounds both matrices to BF16, multiplies them, and returns float32."""
    return split_matmul(a, b, passes=1)


def check(three_passes: Callable[..., Any]) -> None:
    run_stages(three_passes, _stages(), _examine, answer_key=["split_matmul"])


def _stages() -> list[CheckStage]:
    rng = np.random.default_rng(0)

    def matrices(rows: int, inner: int, columns: int, size: float = 1) -> tuple[Array, Array]:
        a, b = rng.normal(0, size, (rows, inner)), rng.normal(0, 1, (inner, columns))
        return as_float32(a), as_float32(b)

    return [
        CheckStage(
            "one number times another",
            "Print the pieces. H + M should be almost the number, and every pass takes pieces.",
            [(as_float32([[a]]), as_float32([[b]])) for a, b in [(1.2401, 1.0999), (519, 3)]],
        ),
        CheckStage(
            "square matrices",
            "Order matters: in every pass, a's piece is on the left and b's is on the right.",
            [matrices(2, 2, 2) for _ in range(5)],
        ),
        CheckStage(
            "other shapes and sizes",
            "Every pass is a matrix product, of a piece of a with a piece of b.",
            [matrices(2, 3, 4, size) for size in (1, 1e-20, 1e20)] + [matrices(4, 6, 1)],
        ),
    ]


def _examine(three_passes: Callable[..., Any], a: Array, b: Array) -> None:
    got, expected = as_numbers(three_passes(a, b), "a matrix"), split_matmul(a, b, passes=3)
    if got.shape != expected.shape:
        raise Mismatch(f"shape {expected.shape}", f"shape {got.shape}")
    slack = _SLACK * one_pass(np.abs(a), np.abs(b))

    def agree(one: Array, other: Array) -> bool:
        return bool((np.abs(one - other) <= slack).all())

    # A TPU chops the high piece, but rounding it is as good a three-pass product.
    if not agree(got, _product(a, b, "HH HM MH", high="nearest_even")):
        compare(got, expected, lambda: _mistakes(a, b, expected), agree)


def _product(
    a: Array,
    b: Array,
    terms: str,
    high: Rounding = "toward_zero",
    middle: Rounding = "nearest_even",
    multiply: Callable[[Array, Array], Array] = one_pass,
) -> Any:
    split = replace(get_split(3), roundings=(high, middle))
    left, right = pieces_of(a, split), pieces_of(b, split)
    return sum(multiply(left[term[0]], right[term[1]]) for term in terms.split())


def _mistakes(a: Array, b: Array, right: Array) -> list[tuple[str, Array]]:
    by_terms = {
        "HH": "That is HH alone. M is what chopping left behind: the number minus H.",
        "HH HM": "The pass MH is missing: a's middle piece times b's high piece.",
        "HH MH": "The pass HM is missing: a's high piece times b's middle piece.",
        "HH MM": "MM is the corner that we skip. The two strips, HM and MH, are missing.",
        "HH HM HM": "HM is added twice. The other strip is MH.",
        "HH MH MH": "MH is added twice. The other strip is HM.",
    }
    highs: tuple[Rounding, ...] = ("toward_zero", "nearest_even")
    found = [
        (text, _product(a, b, terms, high)) for terms, text in by_terms.items() for high in highs
    ]
    too_good = "That is more than three passes can give. Skip MM, and do not use a @ b."
    found += [
        (too_good, one_pass(a, b)),
        *((too_good, _product(a, b, "HH HM MH MM", high)) for high in highs),
        ("The sum is rounded to BF16. Add the passes in FP32.", nearest(right)),
        (
            "M is chopped. Round it to the nearest.",
            _product(a, b, "HH HM MH", middle="toward_zero"),
        ),
    ]
    if a.shape == b.shape == right.shape:
        elementwise = _product(a, b, "HH HM MH", multiply=np.multiply)
        found.append(("* multiplies element by element. Use bf16_matmul.", elementwise))
    return found
