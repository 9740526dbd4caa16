"""Each value of a format owns a stretch of the number line."""

from functools import partial

import numpy as np
import streamlit as st

from numerics.core.exact import Number, exact_decimal
from numerics.core.formats import FORMATS, Format
from numerics.core.rounding import quantize
from numerics.experiments import rounding_effects
from numerics.experiments.number_line import is_tie, nudged, number_line
from numerics.reading.parse import parse_finite
from ui import controls, figures, markup, shell, stage
from ui.common import number_line as line_picture
from ui.lessons.rounding import pictures, scene
from ui.number_text import exact, format_label, percent, power, short, telling_digits
from ui.shell import Preset

EXAMPLE = "1.003"
CHOICES = ("fp32", "tf32", "bf16", "fp16", "e5m2", "e4m3", "e3m2", "e2m3", "e2m1")
MODES = {
    "nearest_even": "Nearest, ties to even",
    "nearest_away": "Nearest, ties away",
    "toward_zero": "Toward zero",
    "up": "Up",
    "down": "Down",
}
PRESETS = (
    Preset(
        "Just above 1", "The values below 1 are twice as close, so 1 owns a lopsided stretch.", {}
    ),
    Preset(
        "A tie that goes down",
        "Exactly halfway, the neighbour whose last bit is 0 wins. Here that is 1.",
        {"number": "1 + 2^-8"},
    ),
    Preset(
        "A tie that goes up",
        "The next tie goes the other way, so over many ties the errors cancel.",
        {"number": "1 + 3 * 2^-8"},
    ),
    Preset(
        "Only four bits",
        "Fifteen values cover the whole line. Everything strictly between 2.5 and 3.5 becomes 3. "
        "Those two ends are ties, and go to 2 and 4.",
        {"round_format": "E2M1", "number": "2.7", "reach": "16"},
    ),
    Preset(
        "The edge of FP16",
        "65504 still owns half a gap above itself. Nudge right, and at 65520 it overflows.",
        {"round_format": "FP16", "number": "65512"},
    ),
)


@st.fragment
def lesson() -> None:
    with controls.row("rounding"):
        fmt = controls.format_choice("Format", "round_format", CHOICES, "bf16")
        typed = controls.text("Number", "number", EXAMPLE, parse_finite)
        nudge = controls.slider("Nudge it, in gaps", "nudge", -1.0, 1.0, 0.0, 0.125, format="%+g")
        reach = controls.stops(
            "Values on each side", "reach", {str(2**n): 2**n for n in range(1, 7)}, "2"
        )
    picture = shell.main_picture()
    shell.try_this("rounding", PRESETS, also_reset=["nudge"])
    written = st.session_state["number"]
    if typed is None:  # go on, or the tabs would lose their settings
        written, typed = EXAMPLE, parse_finite(EXAMPLE)
        with picture:
            shell.prose(f"Until your number can be read, **this shows {EXAMPLE}**.")

    x = nudged(typed, fmt, nudge)
    rounded = float(quantize(x, fmt))
    with picture:
        follow = {"nudge": "nudge", "reach": "reach"}
        stage.show(
            "number_line", scene.landing, follow, typed=typed, fmt=fmt, nudge=nudge, reach=reach
        )
    shell.article()
    shell.deeper(
        "rounding_tab",
        {
            "The modes": partial(the_modes, typed, x, fmt),
            "Ties": partial(ties, fmt),
            "Relative error": partial(relative_error, fmt),
            "Overflow": overflow,
            "Rounding twice": rounding_twice,
            "Stochastic": partial(stochastic, x, fmt),
        },
    )
    shell.in_your_code(
        f"""
        import numerics as nm

        x = nm.parse_number({exact_decimal(x) if nudge else written!r})
        print(nm.quantize(x, "{fmt.name}"))  # {rounded}
        print(nm.quantize(x, "{fmt.name}", "toward_zero"))  # {quantize(x, fmt, "toward_zero")}
        """,
        "Casts in PyTorch and JAX round to nearest, ties to even. JAX can also round in place.",
        """
        x.to(torch.bfloat16)
        jax.lax.reduce_precision(x, exponent_bits=8, mantissa_bits=7)
        """,
    )


def the_modes(centre: Number, x: Number, fmt: Format) -> None:
    shell.prose(
        "A rounding mode only moves the borders. The nearest modes put them halfway, so the error "
        "is at most half a gap. The others put them on the values, and always err the same way."
    )
    results = {label: float(quantize(x, fmt, mode)) for mode, label in MODES.items()}
    rows = [
        (
            label,
            line_picture.number_line(
                number_line(centre, fmt, 2, mode), x, results[label], 0, slim=True
            ),
            short(results[label], telling_digits(fmt) + 5),
        )
        for mode, label in MODES.items()
    ]
    body = markup.tag("div", markup.table(("Mode", "Bands", "Result"), rows), class_="pl-modes")
    alt = "The same number under five rounding modes"
    figures.drawing(body, "modes", alt, lambda: [("mode", "result"), *results.items()])


def ties(fmt: Format) -> None:
    shell.prose(
        f"Walk up from 1 in quarters of {format_label(fmt)}'s epsilon, "
        f"{power(2, -fmt.mantissa_bits)}. At k = 2 and k = 6 the number is exactly halfway. Ties "
        "to even sends one down and one up. Ties away sends both up, and that small push adds up "
        "over a long sum."
    )
    rows = [
        (
            f"{k}{' (tie)' * is_tie(x, fmt)}",
            exact(x),
            *(exact(quantize(x, fmt, mode)) for mode in list(MODES)[:2]),
        )
        for k, x in enumerate(rounding_effects.quarter_steps(fmt).tolist())
    ]
    header = ("k", "1 + k·eps/4", "Ties to even", "Ties away")
    figures.table(header, rows, "ties", "Quarter steps above 1 under the two tie rules")


def relative_error(fmt: Format) -> None:
    shell.prose(
        "The relative error is the error divided by the number. Steps grow with the number, so it "
        "stays level, until the subnormals, where the steps stop shrinking."
    )
    worst = rounding_effects.worst_relative_errors(fmt)
    sampled = rounding_effects.sampled_relative_errors(fmt, np.random.default_rng(0))
    alt = "Relative rounding error against the size of the number"
    figures.chart(pictures.relative_errors(worst, sampled, fmt), "relative_error", alt)
    shell.finding(
        f"From {short(fmt.min_normal, 3)} to {short(fmt.max, 3)} the error stays under half of "
        f"epsilon, **{short(50 * fmt.eps, 3)}%**. Through the subnormals it climbs to 100%."
    )


def overflow() -> None:
    shell.prose(
        "Past the largest value, the result depends on which special codes the format has. "
        "Libraries differ too: for E4M3, ml_dtypes gives NaN, and PyTorch 2.13 chooses to "
        "saturate."
    )
    with controls.row("overflow"):
        x = controls.number("A large number", "large", "70000")
    if x is None:
        return

    def stored(fmt: Format, rounding: str = "nearest_even", saturate: bool = False) -> str:
        if x != x and not fmt.has_nan:
            return "cannot be stored"
        return short(quantize(x, fmt, rounding, saturate))

    rows = [
        (
            format_label(fmt),
            short(fmt.max),
            stored(fmt),
            stored(fmt, saturate=True),
            stored(fmt, "toward_zero"),
        )
        for fmt in map(FORMATS.__getitem__, ("bf16", "fp16", "e5m2", "e4m3", "e3m2", "e2m1"))
    ]
    header = ("Format", "Largest", "To nearest", "Saturating", "Toward zero")
    figures.table(header, rows, "overflow", "What the large number becomes in each format")


def rounding_twice() -> None:
    shell.prose(
        "Take a number a hair above a tie. A wider format on the way can shave off the hair, and "
        "the second rounding then sees a true tie. PyTorch casts float64 to BF16 this way, "
        "through FP32."
    )
    with controls.row("twice"):
        fmt = controls.format_choice("To", "twice_to", ("bf16", "e5m2", "e4m3"), "bf16")
        via = controls.format_choice("By way of", "twice_via", ("fp32", "fp16"), "fp32")
        hair = controls.slider("The hair", "hair", -40, -9, -30, format="2^%d")
    result = rounding_effects.round_twice(fmt, via, hair)
    shell.formula(
        f"x = 1 + {power(2, -fmt.mantissa_bits - 1)} + {power(2, hair)} = {exact(result.x)}",
        f"once:   x → {exact(result.once)}",
        f"twice:  x → {exact(result.halfway)} → {exact(result.twice)}",
    )
    if result.once == result.twice:
        shell.finding(f"{format_label(via)} keeps the hair, so both routes **agree**.")
    else:
        shell.finding(
            f"{format_label(via)} loses the hair, and the result is **one step too low**."
        )


def stochastic(x: Number, fmt: Format) -> None:
    shell.prose(
        "Stochastic rounding tosses a weighted coin: the closer a neighbour, the likelier it is. "
        "One result can be worse than rounding to nearest, but the mean of many is the number "
        "itself."
    )
    rng, name = np.random.default_rng(controls.seed("round_seed")), format_label(fmt)
    if not -fmt.max <= x <= fmt.max:
        shell.finding(f"This number is beyond {name}'s range. Choose a smaller one above.")
        return
    if x == float(quantize(x, fmt)):
        shell.finding(f"This number is a value of {name}, so **no coin is tossed**. Nudge it.")
        return
    draws = rounding_effects.draw_stochastically(x, fmt, 10_000, rng)
    chart = pictures.running_mean(draws, float(x), float(quantize(x, fmt)))
    figures.chart(
        chart, "stochastic_mean", "The mean of stochastic roundings closing in on the number"
    )
    digits = telling_digits(fmt) + 5
    shell.finding(
        f"It goes up {percent(draws.chance_of_high)} of the time. After 10,000 tries the mean is "
        f"**{short(draws.running_mean[-1], digits)}**, against {short(x, digits)}."
    )


shell.open_page(
    "rounding", "Almost every result falls between two values, and must be given to one of them."
)
lesson()
shell.close_lesson(
    "rounding",
    takeaways=(
        "Rounding to nearest is off by at most half a step. Ties go to even, so they do not drift.",
        "The relative error is steady over the normal range, and grows through the subnormals.",
        "Overflow gives infinity, NaN or the largest value. Find out which one your library picks.",
        "A total is rounded after every addition, so the order of a sum can change its result.",
    ),
    sources={
        "gfloat, rounding modes": "https://github.com/graphcore-research/gfloat",
        "PyTorch/XLA tutorial, Control MXU Floating Point Precision": "https://github.com/pytorch/xla",
    },
)
