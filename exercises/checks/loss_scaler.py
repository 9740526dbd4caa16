"""The check of "A dynamic loss scaler"."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exercises.checks.results import Mismatch, as_number, as_numbers, close, compare, shown
from exercises.checks.stages import CheckStage, run_stages
from numerics.core.arrays import Array
from numerics.scaling.loss_scaling import DynamicScale

__all__ = ["check"]

_GRADIENTS = {
    name: np.array(values, np.float16)
    for name, values in {
        "good": [512, -48, 3],
        "tiny": [2.0**-14, 0, 1],
        "large": [60000, 60000, -1],
        "inf": [512, np.inf, 3],
        "-inf": [512, -np.inf, 3],
        "nan": [512, np.nan, 3],
    }.items()
}


def check(scaler_class: Callable[..., Any]) -> None:
    run_stages(scaler_class, _stages(), _examine, answer_key=["after"], describe=_describe)


def _describe(scale: float, interval: int, steps: list[str]) -> str:
    return (
        f"LossScaler({scale}, {interval}), stepped with these gradients: {', '.join(steps)}\n"
        f"          The last is np.float16({shown(_GRADIENTS[steps[-1]])})"
    )


def _stages() -> list[CheckStage]:
    def stage(name: str, hint: str, *runs: str, scale: float = 1024.0, wait: int = 3) -> CheckStage:
        """Each run grows a step at a time, so only its last step can be the first to fail."""
        lists = [run.split() for run in runs]
        inputs = [(scale, wait, steps[: n + 1]) for steps in lists for n in range(len(steps))]
        return CheckStage(name, hint, inputs)

    mixed = np.random.default_rng(0).choice(["good"] * 6 + ["inf", "nan"], 40)
    return [
        stage("a good step", "Return the gradients divided by the scale.", "good"),
        stage("tiny gradients", "Copy them to FP32, and divide there.", "tiny", scale=32768.0),
        stage("large gradients", "Only infinity and NaN are overflows.", "large"),
        stage("overflow", "Halve self.scale, and return None.", "inf inf", "-inf", "nan"),
        stage("growth", "Double the scale after growth_interval good steps.", "good " * 7),
        stage(
            "an overflow among good steps",
            "Only good steps in a row count.",
            "good good inf good good good good",
        ),
        stage(
            "a longer run",
            "Use growth_interval, and keep the count on self.",
            " ".join(mixed),
            scale=65536.0,
            wait=5,
        ),
    ]


def _examine(make: Callable[..., Any], scale: float, interval: int, steps: list[str]) -> None:
    scaler, after = make(scale, interval), DynamicScale(scale, interval)
    for step in steps:
        gradients = _GRADIENTS[step]
        got, overflowed = scaler.step(gradients.copy()), not np.isfinite(gradients).all()
        before, after = after, after.after(overflowed)

    if overflowed and got is not None:
        unseen = {
            "inf": "The step is not skipped. Return None if even one gradient has overflowed.",
            "-inf": "Minus infinity is missed. np.isfinite is False for both infinities.",
            "nan": "NaN is missed. It follows an overflow, as in inf - inf. Use np.isfinite.",
        }
        raise Mismatch("None, to skip the step", shown(got), unseen[step])
    if not overflowed:
        if got is None and step == "large":
            mistake = "A good step is skipped. Test each gradient: their sum can overflow FP16."
            raise Mismatch("the unscaled gradients", "None", mistake)
        _compare_gradients(as_numbers(got, "the unscaled gradients"), gradients, before)
    compare(
        as_number(scaler.scale),
        after.scale,
        lambda: _scale_mistakes(before, after, steps),
        label="scale = ",
    )


def _compare_gradients(got: Array, scaled: Array, before: DynamicScale) -> None:
    wide = scaled.astype(float)
    mistakes = {
        "The gradients are still scaled. Divide the scale out.": wide,
        "The gradients are multiplied by the scale. Divide them.": wide * before.scale,
        "The division is done in FP16, where small results fall back to zero. Copy to FP32 "
        "first.": scaled / before.scale,
        "They are divided by the new scale, but they were made with the old one. Divide before "
        "you double.": wide / (2 * before.scale),
    }
    compare(got, wide / before.scale, lambda: mistakes, close)


def _scale_mistakes(
    before: DynamicScale, after: DynamicScale, steps: list[str]
) -> dict[str, float]:
    if after.scale < before.scale:
        return {"The scale is not halved after an overflow.": before.scale}
    if after.scale > before.scale:
        return {
            "The scale doubles late, or never. It is due when the count reaches growth_interval, "
            "with this step counted.": before.scale
        }
    if "inf" in steps:
        early = "The count of good steps does not go back to zero after an overflow."
    elif len(steps) > before.growth_interval:
        early = "The count of good steps does not go back to zero after the scale doubles."
    else:
        early = "The scale doubles too soon. Wait for growth_interval good steps."
    return {early: 2 * before.scale}
