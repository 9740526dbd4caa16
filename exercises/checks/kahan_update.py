"""The check of "A Kahan update"."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from exercises.checks.results import Mismatch, as_number, as_parts, shown
from exercises.checks.stages import CheckStage, run_stages
from numerics.core.formats import FORMATS
from numerics.core.rounding import quantize
from numerics.core.updates import kahan_add

__all__ = ["bf16", "check"]

_BF16 = FORMATS["bf16"]
_SMALL = 2.0**-10  # an eighth of the gap above 1


def bf16(x: float) -> float:
    """The nearest BF16 value."""
    return float(quantize(x, _BF16))


def check(kahan_update: Callable[..., Any]) -> None:
    sign = 1.0

    def examine(function: Callable[..., Any], weight: float, carry: float, update: float) -> None:
        nonlocal sign
        result = function(weight, sign * carry + 0.0, update)
        got_weight, got_carry = map(as_number, as_parts(result, "weight", "carry"))
        # Many books keep the carry negated. The first input shows which way this one goes.
        if (weight, carry, update, got_carry) == (1, 0, _SMALL, -_SMALL):
            sign = -1.0
        _compare(weight, carry, update, got_weight, sign * got_carry, sign)

    def describe(weight: float, carry: float, update: float) -> str:
        return f"kahan_update{shown((weight, sign * carry + 0.0, update))}"

    run_stages(kahan_update, _stages(), examine, answer_key=["kahan_add"], describe=describe)


def _stages() -> list[CheckStage]:
    def run(weight: float, updates: Iterable[float]) -> list[tuple[float, float, float]]:
        inputs, carry = [], 0.0
        for update in map(bf16, updates):
            inputs.append((weight, carry, update))
            weight, carry = map(float, kahan_add(weight, carry, update, _BF16))
        return inputs

    return [
        CheckStage(
            "an update that is too small",
            "The weight cannot move, so the whole update goes into the carry.",
            [(1.0, 0.0, _SMALL)],
        ),
        CheckStage(
            "a carry that builds up",
            "Add the old carry to the update before anything else.",
            run(1.0, [_SMALL, _SMALL / 4, _SMALL, _SMALL]),
        ),
        CheckStage(
            "a carry that tips the weight over",
            "The new carry is what was owed, less how far the weight really moved.",
            run(1.0, [_SMALL] * 20),
        ),
        CheckStage(
            "long runs, up and down",
            "Put every sum and difference through bf16.",
            run(4.0, [0.01] * 60)
            + run(-1.0, [-0.003] * 60)
            + run(0.25, np.random.default_rng(0).normal(0, 0.004, 100)),
        ),
    ]


def _compare(
    weight: float, carry: float, update: float, got_weight: float, got_carry: float, sign: float
) -> None:
    """Rounding only what is stored, as a fused kernel does, is as right as rounding every sum."""
    right_weight, right_carry = map(float, kahan_add(weight, carry, update, _BF16))
    owed, moved = carry + update, got_weight - weight
    slack = _BF16.eps / 2 * (abs(owed) + abs(moved) + abs(right_carry))
    moves_right = got_weight in (right_weight, bf16(weight + owed))
    if moves_right and abs(got_carry - (owed - moved)) <= slack and got_carry == bf16(got_carry):
        return
    mistakes = {
        "The weight is not a BF16 value. Put the sum through bf16.": got_weight != bf16(got_weight),
        "The carry is not a BF16 value. Put it through bf16.": got_carry != bf16(got_carry),
        "The two results are swapped. Return the weight first.": sign * got_carry == right_weight,
        "The carry is cleared when the weight moves. Keep what is left over.": (
            moved != 0 and got_carry == 0
        ),
        "The carry is always zero. On paper nothing is left over, so measure how far the weight "
        "moved after it was rounded.": got_carry == 0,
        "The old carry is dropped. Add it to the update.": carry != 0 and got_carry == update,
        "The carry is stored with one sign and used with the other.": (
            carry != 0 and got_carry == update - carry
        ),
        "The carry is collected but never paid. Add it to the weight with the update.": (
            not moves_right and got_weight == bf16(weight + update)
        ),
        "The weight moved, but the carry was not reduced by that much.": (
            moved != 0 and got_carry == bf16(owed)
        ),
    }
    raise Mismatch(
        shown((right_weight, sign * right_carry)),
        shown((got_weight, sign * got_carry)),
        next((mistake for mistake, fits in mistakes.items() if fits), None),
    )
