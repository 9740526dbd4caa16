"""The deeper sections of the loss scaling lesson."""

import math

import numpy as np

from numerics.core.fates import zone_edges
from numerics.scaling import loss_scaling
from ui import controls, figures, shell
from ui.common import samples
from ui.lessons.loss_scaling import pictures
from ui.lessons.loss_scaling.scene import Workshop, gradients
from ui.number_text import counted, harmed, percent, power, short

SCALES = range(41)
LAYERS = {
    "Output layer": "logit_gradients",
    "Hidden layer": "activation_gradients",
    "Weights": "weight_gradients",
}


def the_formula(workshop: Workshop) -> None:
    zero, _, overflow = zone_edges(workshop.fmt)
    shell.prose(
        f"A value rounds to zero at or below {short(zero, 3)}, which is **half** the smallest "
        f"subnormal. Overflow starts at {short(overflow)}, half a step past the largest value."
    )
    if not workshop.bell or not (expected := workshop.expected):
        shell.prose("Real gradients follow no formula, so the shares above are simply counted.")
        return
    centre, spread = workshop.bell
    shell.prose("These gradients' logarithms follow a bell curve, so each share is one tail, Φ.")
    scale, middle = power(2, workshop.log2_scale), f"({short(centre)})) / {spread:g})"
    shell.formula(
        f"lost     =     Φ((log₁₀({short(zero, 3)} / {scale}) − {middle}"
        f" ≈ {percent(expected.lost, 2)}",
        f"overflow = 1 − Φ((log₁₀({short(overflow)} / {scale}) − {middle}"
        f" ≈ {percent(expected.overflowed, 2)}",
    )
    shell.prose(
        "A sample of 4,000 usually lands within a point or two. To draw another, change the seed "
        "under More settings."
    )


def every_scale(workshop: Workshop) -> None:
    shell.prose(
        "Too small a scale loses gradients, and too large a one overflows them. The dotted line is "
        "the scale that you chose."
    )
    sweep = loss_scaling.sweep_scales(workshop.gradients, workshop.fmt, SCALES)
    alt = "Shares lost and overflowed at every loss scale"
    figures.chart(
        pictures.every_scale(sweep, workshop.log2_scale), "every_scale", alt, workshop.origin
    )
    goal = f"nothing overflows and at most {loss_scaling.TOLERATED_LOSS:.1%} is lost"
    if window := sweep.safe_window:
        shell.finding(f"From **{power(2, window[0])} to {power(2, window[1])}**, {goal}.")
    else:
        shell.finding(f"There is **no scale** up to {power(2, SCALES[-1])} at which {goal}.")


def real_gradients(workshop: Workshop) -> None:
    shell.prose(
        "These come from a backward pass of a real language model, at the format and scale above. "
        "Training averages the loss over more tokens, which makes each token's gradient smaller. "
        "Choose a layer under **More settings**, and the whole lesson works on it."
    )
    if workshop.bell:
        shell.prose("Here is the output layer.")
        real = gradients(workshop.fmt, workshop.log2_scale, 0, 1, 0, LAYERS["Output layer"])
        figures.still(real, "real_gradients")
    rows = []
    for label, name in LAYERS.items():
        sweep = loss_scaling.sweep_scales(samples.sample(name), workshop.fmt, SCALES)
        window, at = sweep.safe_window, workshop.log2_scale
        safe = " to ".join(power(2, end) for end in window) if window else "none"
        rows.append((label, harmed(sweep.lost[at]), harmed(sweep.overflowed[at]), safe))
    header = ("Gradients of", "Lost", "Overflowed", "Safe scales")
    figures.table(header, rows, "layers", "Each layer at this format and scale", samples.ORIGIN)


def dynamic_scaling(workshop: Workshop, seed: int) -> None:
    shell.prose(
        "Gradients change as training goes on, so the scale is found by trial. After an overflow, "
        "skip the step and halve it. After a run of good steps, double it. PyTorch starts at 2¹⁶ "
        "and waits 2,000 steps; this made-up run starts at your scale and is less patient."
    )
    with controls.row("dynamic_scaling"):
        interval = controls.slider("Good steps before doubling", "patience", 5, 100, 15, 5)
    start = loss_scaling.DynamicScale(2.0**workshop.log2_scale, interval)
    run = loss_scaling.run_dynamic_scale(
        float(np.abs(workshop.gradients).max()),
        workshop.fmt,
        start,
        800,
        np.random.default_rng(seed),
    )
    alt = "The loss scale over time, under the scale that would overflow"
    figures.chart(pictures.over_time(run), "dynamic_scale", alt)
    shell.finding(
        f"The scale ends at **{power(2, int(run.log2_scale[-1]))}**, at the cost of "
        f"**{counted(int(run.skipped.sum()), 'skipped step')}** in {run.skipped.size}."
    )


def by_hand() -> None:
    shell.prose(
        "Follow PyTorch's GradScaler yourself. It starts at 2¹⁶, doubles after 2,000 good steps in "
        "a row, and halves at each overflow, which also starts that count again."
    )
    with controls.row("scaler_by_hand"):
        before = controls.count("Good steps", "good_before", 4500, 0, 100_000)
        overflows = controls.count("Then overflows", "overflows", 3, 0, 100)
        after = controls.count("Then good steps", "good_after", 1900, 0, 100_000)
    if before is None or overflows is None or after is None:
        return
    states = loss_scaling.through_overflows(before, overflows, after)
    exponents = [round(math.log2(state.scale)) for state in states]
    stretches = [(before, "good step"), (overflows, "overflow"), (after, "good step")]
    moments = ["At the start", *(f"After {counted(*stretch)}" for stretch in stretches)]
    rows = [
        (moment, power(2, exponent), f"{state.good_steps:,}")
        for moment, exponent, state in zip(moments, exponents, states, strict=True)
    ]
    header = ("When", "Scale", "Good steps counted")
    figures.table(header, rows, "scaler_by_hand", "The scale after each stretch of steps")
    shell.finding(f"The scale ends at 2ⁿ with **n = {short(exponents[-1])}**.")
