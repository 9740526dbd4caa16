"""Whether a captured training step fits FP16, and with what loss scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from numerics.core.arrays import Array
from numerics.core.fates import first_overflow
from numerics.core.formats import FORMATS
from numerics.report.census import LOG2_SCALES, scale_sweep
from numerics.report.diagnosis import Diagnosis
from numerics.report.roles import captured_as
from numerics.scaling.loss_scaling import TOLERATED_LOSS

State = Literal[
    "forward_broken",  # NaN or infinity that no loss scale has any part in
    "overflowed",  # infinite gradients after a finite forward pass
    "nan_gradients",  # without an infinity, which leaves the cause open
    "no_gradients",
    "vanished",  # every gradient is zero
    "safe",  # one window of scales suits every gradient
    "too_wide",  # the highest scale that fits still loses too much of some
]


@dataclass(frozen=True)
class StepVerdict:
    """Scales are exponents of two, and multiply any that the step was captured with."""

    state: State
    beyond_fp16: tuple[str, ...]  # weights and activations, the largest first
    culprits: tuple[str, ...] = ()  # the tensors that the state is about
    window: tuple[int, int] | None = None
    highest: int | None = None  # at which nothing overflows
    lost: float = 0.0  # at that scale, of all the gradients' values that are not zero


def is_beyond_fp16(tensor: Diagnosis) -> bool:
    return tensor.largest >= first_overflow(FORMATS["fp16"])


def judge_step(tensors: Sequence[Diagnosis]) -> StepVerdict:
    gradients = [tensor for tensor in tensors if captured_as(tensor.name).endswith("gradient")]
    forward = [tensor for tensor in tensors if not captured_as(tensor.name).endswith("gradient")]
    by_size = sorted(forward, key=lambda tensor: -tensor.largest)
    beyond = tuple(tensor.name for tensor in by_size if is_beyond_fp16(tensor))

    # An infinity that leaves the gradients finite is an attention mask, or was clamped.
    if not gradients or any(tensor.is_broken for tensor in gradients):
        suspects: dict[State, list[str]] = {
            "forward_broken": [tensor.name for tensor in forward if tensor.is_broken],
            "overflowed": [tensor.name for tensor in gradients if tensor.infinities],
            "nan_gradients": [tensor.name for tensor in gradients if tensor.nans],
        }
        for state, names in suspects.items():
            if names:
                return StepVerdict(state, beyond, tuple(names))
    if not any(tensor.histogram.size for tensor in gradients):
        return StepVerdict("vanished" if gradients else "no_gradients", beyond)
    gradients = [tensor for tensor in gradients if tensor.histogram.size]

    sweeps = [scale_sweep(t.first_binade, t.histogram, t.largest, "fp16") for t in gradients]
    lost = np.array([sweep.lost for sweep in sweeps])  # [tensor, scale]
    lost = np.maximum(lost, [_lost_already(tensor) for tensor in gradients])
    fits = ~np.any([sweep.overflowed for sweep in sweeps], axis=0)
    top = max(int(fits.sum()) - 1, 0)
    share = float(np.average(lost[:, top], weights=[t.histogram.sum() for t in gradients]))
    safe, highest = LOG2_SCALES[fits & (lost <= TOLERATED_LOSS).all(axis=0)], int(LOG2_SCALES[top])
    if safe.size:
        return StepVerdict("safe", beyond, (), (int(safe[0]), highest), highest, share)
    worst_first = np.argsort(-lost[:, top], kind="stable")
    losing = tuple(gradients[at].name for at in worst_first if lost[at, top] > TOLERATED_LOSS)
    return StepVerdict("too_wide", beyond, losing, None, highest, share)


def _lost_already(tensor: Diagnosis) -> Array:
    """By scale, an estimate of what a gradient that was saved in FP16 has lost unseen.

    Zero takes in a range half as wide as the smallest value does, and so about half as many.
    """
    half = FORMATS["fp16"]
    reaches_floor = tensor.first_binade + 1 == half.min_exponent - half.mantissa_bits
    share = tensor.histogram[0] / tensor.histogram.sum() / 2
    share *= tensor.dtype == "float16" and reaches_floor
    return np.asarray(np.ldexp(share, -LOG2_SCALES).clip(max=1))
