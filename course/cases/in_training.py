"""Bugs in training: the optimiser and the loss scale."""

from course.cases.case import MADE_UP, REPORTED, Case, Field, whole
from course.catalog import Link
from numerics.experiments import reproductions

_TO_BF16 = {"Rounded": "nearest_even", "Cut off": "toward_zero"}

CASES = (
    Case(
        key="adam",
        title="NaN from Adam",
        report="pytorch/pytorch#147437",
        symptom="A model held in FP16 has NaN weights after its very first Adam step. The loss and "
        "every gradient were finite.",
        cause="The guard against zero is itself zero",
        why="Adam divides by √v + ε, and ε is there to keep that above zero. But the usual 10⁻⁸ is "
        "too small for FP16 and rounds to 0. A gradient of 0 then gives 0/0, and a small one, "
        "whose square underflows, gives infinity.",
        wrong_guesses={
            "A squared gradient overflows": "It can, for large gradients. But here it is the "
            "weights with no gradient at all that turn to NaN.",
            "The learning rate is too high": "Try a rate of 0. The weight still becomes NaN.",
        },
        fix="Keep the optimiser's state, and do its arithmetic, in FP32.",
        fields=(
            Field("gradient", "Gradient", "0"),
            Field("eps", "ε", "1e-8"),
            Field("rate", "Learning rate", "1e-3"),
        ),
        numbers_from=MADE_UP,
        arithmetic=reproductions.adam_first_step,
        lesson=Link("bit_layouts", {"format": "FP16", "value": "1e-8"}),
    ),
    Case(
        key="beta",
        title="No decay",
        report="tenstorrent/tt-metal#55935",
        symptom="Adam's second moment should forget the past a little at each step. In one BF16 "
        "optimiser it never goes down, however small the gradients become.",
        cause="The decay factor is stored as 1",
        why="Just below 1, BF16's steps are 1/256 wide, so the nearest value to 0.999 is 1. "
        "Cutting it off instead gives 0.99609375, which forgets four times too fast.",
        wrong_guesses={
            "The moment has overflowed": "An overflowed moment would be infinite. This one is an "
            "ordinary number.",
            "Squared gradients underflow": "Then nothing new would come in, and the moment would "
            "fall all the faster.",
        },
        fix="Keep β₂, and the moment that it multiplies, in FP32.",
        fields=(
            Field("beta", "Decay factor, β₂", "0.999"),
            Field("steps", "Steps", "1000", whole(1, 100_000)),
            Field("rounding", "On the way to BF16", "Rounded", _TO_BF16),
        ),
        numbers_from=REPORTED,
        arithmetic=reproductions.decay,
        lesson=Link("bit_layouts", {"format": "BF16", "value": 0.999}),
    ),
    Case(
        key="norm",
        title="Untrained norms",
        report="vllm-project/speculators#765",
        symptom="After a full training run in BF16, every weight of every normalisation layer is "
        "exactly 1.0, where it began. The other layers have learned.",
        cause="Each update is rounded away",
        why="Adam moves a weight by about the learning rate. Just below 1, BF16's steps are 0.0039 "
        "wide, so an update under half of that changes nothing. The other layers start near 0, "
        "where the steps are far finer. Try a weight of 0.02.",
        wrong_guesses={
            "Their gradients underflow": "BF16 has nearly FP32's range, and Adam scales small "
            "gradients up. The updates are there.",
            "Those layers were left frozen": "Worth checking first. But the same code trains them "
            "in FP32.",
        },
        fix="Apply the updates to an FP32 master copy of the weights.",
        fields=(
            Field("weight", "Starting weight", "1"),
            Field("rate", "Learning rate", "1e-4"),
            Field("steps", "Steps", "1000", whole(1, 100_000)),
        ),
        numbers_from=MADE_UP,
        arithmetic=reproductions.frozen_weight,
        lesson=Link("weight_stalling", {"update": "1e-4"}),
    ),
    Case(
        key="scaler",
        title="Falling scale",
        report="deepspeedai/DeepSpeedExamples#418",
        symptom="An FP16 run reports an overflow, skips the step and halves its loss scale. Then "
        "it does so again, and again. No scale is ever small enough.",
        cause="The forward pass overflows",
        why="The loss scale acts only on the backward pass. If an activation is already infinite "
        "on the way forward, every gradient is spoilt at any scale, and the scaler keeps halving.",
        wrong_guesses={
            "The first scale was too large": "Then a few halvings would cure it. That is normal "
            "at the start of a run.",
            "The gradients underflow": "Underflow gives zeros, which the scaler never sees. It "
            "reacts only to infinity and NaN.",
        },
        fix="No loss scale helps. Give that layer more range: FP32, as here, or BF16.",
        fields=(
            Field("a", "Input", "300"),
            Field("b", "Times weight", "300"),
            Field("steps", "Steps", "16", whole(1, 100)),
        ),
        numbers_from="This is one possible cause, with our numbers. The report's own was never "
        "established.",
        arithmetic=reproductions.falling_scale,
        lesson=Link("loss_scaling", {"scaling_tab": "Dynamic scaling"}),
    ),
)
