"""Small gradients underflow in a narrow format. A loss scale slides them back into its range."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import streamlit as st

from numerics.core.arrays import Array
from numerics.core.fates import Fates, zone_edges
from numerics.core.formats import Format
from numerics.scaling import loss_scaling
from ui import controls, figures, samples, shell
from ui.lessons.loss_scaling import pictures
from ui.number_text import counted, format_label, percent, power, short
from ui.shell import Preset

SCALES = range(41)
PRESETS = (
    Preset(
        "No scaling",
        "FP16 has nothing between zero and 6 × 10⁻⁸, and 30% of the bell lies below half that.",
        {},
    ),
    Preset(
        "Scale by 2¹⁶",
        "Multiply the loss, and every gradient grows as much. Divide again in FP32 before use.",
        {"scale": 16},
    ),
    Preset(
        "Scale too far",
        "Larger gradients and a larger scale fall off the other end. One overflow spoils the step.",
        {"centre": -3.0, "scale": 24},
    ),
    Preset("Use BF16", "BF16 has FP32's exponent, so it needs no scale.", {"grad_format": "BF16"}),
    Preset(
        "Squeeze into FP8",
        "E4M3 spans under six decades. This bell is wider, so no one scale can save all of it.",
        {"grad_format": "E4M3", "scale": 24},
    ),
)


@dataclass(frozen=True)
class Workshop:
    gradients: Array
    fmt: Format
    log2_scale: int


@st.fragment
def lesson() -> None:
    with controls.row("loss_scaling"):
        fmt = controls.format_choice(
            "Format", "grad_format", ("fp16", "bf16", "e5m2", "e4m3"), "fp16"
        )
        log2_scale = controls.slider("Loss scale", "scale", SCALES[0], SCALES[-1], 0, format="2^%d")
        centre = controls.slider(
            "Typical gradient", "centre", -12.0, 0.0, -7.0, 0.5, format="10^%g"
        )
        spread = controls.slider("Spread, in decades", "spread", 0.25, 3.0, 1.0, 0.25)
    picture = shell.main_picture()
    with st.container(horizontal=True):
        shell.try_this("loss_scaling", PRESETS)
        seed = controls.seed("grad_seed")

    gradients = loss_scaling.sample_gradients(centre, spread, np.random.default_rng(seed))
    workshop = Workshop(gradients, fmt, log2_scale)
    with picture:
        expected = loss_scaling.expected_fates(centre, spread, fmt, log2_scale)
        fates = show_fates(workshop, "gradients", expected)

    shell.deeper(
        "scaling_tab",
        {
            "The formula": partial(the_formula, workshop, centre, spread, expected),
            "Every scale": partial(every_scale, workshop),
            "Real gradients": partial(real_gradients, workshop),
            "Dynamic scaling": partial(dynamic_scaling, workshop, seed),
        },
    )
    shell.in_your_code(
        f"""
        import numpy as np
        import numerics as nm

        gradients = 10 ** np.random.default_rng({seed}).normal({centre}, {spread}, 4000)
        stored = nm.quantize(gradients * 2.0**{log2_scale}, "{fmt.name}")
        lost, overflowed = np.mean(stored == 0), np.mean(~np.isfinite(stored))
        print(f"{{lost:.2%}}, {{overflowed:.2%}}")  # {fates.lost:.2%}, {fates.overflowed:.2%}
        """,
        "In PyTorch, `GradScaler` picks the scale, unscales the gradients and skips bad steps.",
        """
        scaler = torch.amp.GradScaler()
        with torch.autocast("cuda", dtype=torch.float16):
            loss = loss_function(model(x), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        """,
    )


def show_fates(
    workshop: Workshop, key: str, expected: Fates | None, origin: str = figures.SIMULATED
) -> Fates:
    scaled = loss_scaling.scale_gradients(workshop.gradients, workshop.fmt, workshop.log2_scale)
    fates, name = scaled.fates, format_label(workshop.fmt)
    harms = [
        f"**{percent(share, 2)}** {what}"
        for share, what in (
            (fates.lost, "become exactly zero"),
            (fates.overflowed, f"overflow to {'infinity' if workshop.fmt.has_inf else 'NaN'}"),
        )
        if share
    ]
    alt = f"Histogram of gradient sizes over the zones of {name}"
    rows = partial(pictures.histogram_rows, scaled)
    figures.drawing(pictures.histogram(scaled, workshop.fmt), key, alt, rows, origin)
    outcome = " and ".join(harms) or "**none** is lost and **none** overflows"
    shell.finding(f"Of these {scaled.counts.sum():,} gradients in {name}, {outcome}.")
    st.html(pictures.shares(fates, expected))
    return fates


def the_formula(workshop: Workshop, centre: float, spread: float, expected: Fates) -> None:
    zero, _, overflow = zone_edges(workshop.fmt)
    shell.prose(
        f"A value rounds to zero at or below {short(zero, 3)}, which is **half** the smallest "
        f"subnormal. Overflow starts at {short(overflow)}, half a step past the largest value. The "
        "logarithms of these gradients follow a bell curve, so each share is one tail, Φ, of it."
    )
    scale, middle = power(2, workshop.log2_scale), f"({short(centre)})) / {spread:g})"
    shell.formula(
        f"lost     =     Φ((log₁₀({short(zero, 3)} / {scale}) − {middle}"
        f" = {percent(expected.lost, 2)}",
        f"overflow = 1 − Φ((log₁₀({short(overflow)} / {scale}) − {middle}"
        f" = {percent(expected.overflowed, 2)}",
    )
    shell.prose("A sample of 4,000 usually lands within a point or two. Change the seed and see.")


def every_scale(workshop: Workshop) -> None:
    shell.prose(
        "Too small a scale loses gradients, and too large a one overflows them. The dotted line is "
        "the scale that you chose."
    )
    sweep = loss_scaling.sweep_scales(workshop.gradients, workshop.fmt, SCALES)
    alt = "Shares lost and overflowed at every loss scale"
    figures.chart(pictures.every_scale(sweep, workshop.log2_scale), "every_scale", alt)
    goal = f"nothing overflows and at most {loss_scaling.TOLERATED_LOSS:.1%} is lost"
    if window := sweep.safe_window:
        shell.finding(f"From **{power(2, window[0])} to {power(2, window[1])}**, {goal}.")
    else:
        shell.finding(f"There is **no scale** up to {power(2, SCALES[-1])} at which {goal}.")


def real_gradients(workshop: Workshop) -> None:
    shell.prose(
        "These come from a backward pass of a real language model, at the format and scale above. "
        "Training averages the loss over more tokens, which makes each token's gradient smaller."
    )
    sources = {
        "Output layer": "logit_gradients",
        "Hidden layer": "activation_gradients",
        "Weights": "weight_gradients",
    }
    with controls.row("real_gradients"):
        gradients = samples.sample(controls.choice("Gradients of", "grad_source", sources))
    real = Workshop(gradients, workshop.fmt, workshop.log2_scale)
    show_fates(real, "real_gradients", None, samples.ORIGIN)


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
        workshop.gradients.max(), workshop.fmt, start, 800, np.random.default_rng(seed)
    )
    alt = "The loss scale over time, under the scale that would overflow"
    figures.chart(pictures.over_time(run), "dynamic_scale", alt)
    shell.finding(
        f"The scale ends at **{power(2, int(run.log2_scale[-1]))}**, at the cost of "
        f"**{counted(int(run.skipped.sum()), 'skipped step')}** in {run.skipped.size}."
    )


shell.open_page(
    "loss_scaling",
    "A gradient that rounds to zero teaches its weight nothing, and no error tells you so.",
)
lesson()
shell.close_lesson(
    "loss_scaling",
    takeaways=(
        "FP16 runs out of range before it runs out of precision: at 3 × 10⁻⁸ a gradient is gone.",
        "Multiplying the loss by a power of two shifts every gradient and adds no rounding error.",
        "The best scale is just under overflow, so dynamic scaling skips a step now and then.",
        "BF16 needs no loss scale. FP8 needs more than one: a scale for each tensor or block.",
    ),
    sources={
        "Micikevicius et al., Mixed Precision Training": "https://arxiv.org/abs/1710.03740",
        "Kalamkar et al., A Study of BFLOAT16 for Deep Learning Training": "https://arxiv.org/abs/1905.12322",
        "PyTorch, automatic mixed precision": "https://pytorch.org/docs/stable/amp.html",
    },
)
