"""An update below half the spacing rounds away, however often it is added."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from numerics.core.arrays import Array
from numerics.core.exact import Number, is_finite
from numerics.core.formats import Format
from numerics.experiments import stalling
from numerics.experiments.anatomy import spacing_at
from numerics.experiments.number_line import number_line
from numerics.reading.parse import parse_finite
from numerics.reading.parse_shape import parse_model_size
from ui import controls, figures, samples, shell
from ui.common import number_line as line_picture
from ui.lessons.weight_stalling import pictures
from ui.lessons.weight_stalling.pictures import STEPS
from ui.number_text import byte_size, format_label, percent, short, telling_digits
from ui.shell import Preset

PRESETS = (
    Preset(
        "Stalls at 4",
        "It runs too slowly up to 2, then too fast, and stops where half a step exceeds 0.01.",
        {},
    ),
    Preset(
        "Never moves",
        "Near 1, BF16's values are 0.0078 apart. Every sum rounds straight back to 1.",
        {"update": "1e-3"},
    ),
    Preset(
        "Start small",
        "The same update works while the weight is small. Only their ratio matters.",
        {"update": "1e-3", "weight": "0.01"},
    ),
    Preset(
        "Try FP16",
        "Three more mantissa bits put the stall eight times further away, but it is still there.",
        {"update": "1e-3", "weight": "3.5", "weight_format": "FP16"},
    ),
)


@dataclass(frozen=True)
class Run:
    start: Number
    update: float
    fmt: Format
    path: Array


@st.fragment
def lesson() -> None:
    with controls.row("weight_stalling"):
        fmt = controls.format_choice(
            "Weight's format", "weight_format", ("bf16", "fp16", "e4m3"), "bf16"
        )
        update = controls.stops("Each update adds", "update", pictures.RATES, "1e-2")
        start = controls.text("Starting weight", "weight", "1", partial(parse_finite, most=fmt.max))
    picture = shell.main_picture()
    shell.try_this("weight_stalling", PRESETS)
    if start is None:  # go on, or the tabs would lose their settings
        start = 1.0
        with picture:
            shell.prose("Until the starting weight can be read, **this starts from 1**.")

    run = Run(start, update, fmt, stalling.trajectory(start, update, fmt, STEPS))
    wide, name = stalling.trajectory(start, update, "fp32", STEPS), format_label(fmt)
    with picture:
        alt = f"The weight over {STEPS:,} updates, in {name} and in FP32"
        rows = partial(pictures.path_rows, run.path, wide, name)
        figures.drawing(pictures.paths(run.path, wide, name), "weight_path", alt, rows)
        end, stop = f"**{short(run.path[-1])}**", stalling.last_move(run.path)
        outcome = {0: f"**never moves** from {end}", None: f"reaches {end}"}.get(
            stop, f"stalls at {end} after {stop} of them"
        )
        shell.finding(
            f"Given {STEPS:,} updates, the {name} weight {outcome}. In FP32 it ends at "
            f"**{short(wide[-1])}**."
        )

    shell.deeper(
        "stalling_tab",
        {
            "One addition": partial(one_addition, run),
            "Where it stalls": where_it_stalls,
            "Remedies": partial(remedies, run),
            "A real layer": partial(real_layer, fmt),
            "Memory": memory,
        },
    )
    shell.in_your_code(
        f"""
        import numerics as nm

        weight, update = {run.path[0]}, nm.quantize({update}, "fp32")
        for _ in range({STEPS}):
            weight = nm.quantize(weight + update, "{fmt.name}")
        print(weight)  # {run.path[-1]}
        """,
        "In PyTorch, `autocast` leaves the weights in FP32 as the master copy. Casting the model "
        "does not.",
        """
        with torch.autocast("cuda", dtype=torch.bfloat16):  # safe
            loss = loss_function(model(x), y)

        model.to(torch.bfloat16)  # small updates are lost
        """,
    )


def one_addition(run: Run) -> None:
    with controls.row("one_addition"):
        step = controls.slider("Look at update number", "step", 1, STEPS, 300)
    before, after = run.path[step - 1 : step + 1].tolist()
    total, digits = before + run.update, telling_digits(run.fmt) + 2
    line = number_line(after, run.fmt, 2)
    label = f"{short(before, digits)} + {short(run.update)}"
    body = line_picture.number_line(line, total, after, digits, label)
    alt = "The exact sum on the number line, and the value that it rounds to"
    rows = partial(line_picture.basin_rows, line)
    figures.drawing(body, "one_addition", alt, rows, line_picture.ORIGIN)
    if after == before:
        shell.finding(
            f"The sum stays in the band of {short(before, digits)}, so the **whole update is "
            "lost**."
        )
    else:
        shell.finding(
            f"The weight was asked to move {short(run.update)}, and moves "
            f"**{short(after - before)}**."
        )


def where_it_stalls() -> None:
    shell.prose(
        "A weight stops at the first power of two where **half** the spacing is at least the "
        "update. With m mantissa bits, that is:"
    )
    shell.formula("stall = 2^(⌈log₂ update⌉ + m + 1)")
    with controls.row("stall_point"):
        formats = ("fp32", "tf32", "bf16", "fp16", "e5m2", "e4m3", "e3m2", "e2m3", "e2m1")
        fmt = controls.format_choice("Format", "stall_format", formats, "fp32")
        start = controls.text("Any start", "stall_start", "0", partial(parse_finite, most=fmt.max))
        update = controls.text(
            "Any update", "stall_update", "1", partial(parse_finite, most=fmt.max)
        )
    if start is None or update is None:
        return
    end = stalling.stall_point(start, update, fmt)
    if not is_finite(end):
        shell.finding(f"It never stalls: it runs out of range first, and becomes **{short(end)}**.")
    else:
        shell.finding(
            f"It stops for good at **{short(end, 9)}**, where {format_label(fmt)}'s values are "
            f"{short(spacing_at(end, fmt))} apart."
        )


def remedies(run: Run) -> None:
    shell.prose(
        "A master copy adds in FP32 and rounds only for use. Kahan carries what did not fit over "
        "to the next update, in a second narrow number. Stochastic rounding keeps nothing, and is "
        "right on average."
    )
    paths = pictures.remedy_paths(run.start, run.update, run.fmt, controls.seed("remedy_seed"))
    figures.chart(pictures.remedies(paths), "remedies", "The weight over time with each remedy")
    ends = "; ".join(f"{name} **{short(path[-1])}**" for name, path in paths.items())
    shell.finding(f"The weight ends at: {ends}.")
    carry = stalling.stuck_carry(paths["Kahan"][-1], run.update, run.fmt)
    if carry is not None:
        shell.prose(
            f"**Kahan stalls here too.** Its carry is also kept in {format_label(run.fmt)}. From "
            f"{short(carry)} on, the update rounds away in the carry itself, which so never grows "
            "large enough to move the weight. Kahan doubles the precision, and no more."
        )


def real_layer(fmt: Format) -> None:
    shell.prose(
        "These are a real layer's weights and gradients. Adam's first step moves each weight by "
        "the learning rate, and later steps are usually smaller. SGD's step is the rate times "
        "the gradient."
    )
    with controls.row("real_layer"):
        adam = controls.choice("Optimiser", "optimiser", {"Adam": True, "SGD": False})
        rate = controls.stops("Learning rate", "layer_rate", pictures.RATES, "1e-4")
    alt = "The share of updates lost against the learning rate"
    figures.chart(pictures.lost_updates(fmt, adam, rate), "lost_updates", alt, samples.ORIGIN)
    share = pictures.lost_by_rate(fmt, adam)[rate]
    shell.finding(
        f"In {format_label(fmt)}, **{percent(share)}** of these weights do not move at all."
    )


def memory() -> None:
    shell.prose(
        "Training keeps several numbers for each weight. The last two recipes hold Adam's averages "
        "in BF16 too, where they can stall in the same way."
    )
    with controls.row("memory"):
        count = controls.text(
            "Parameters, such as 125M or 7B", "model_size", "7B", parse_model_size, width=260
        )
    if count is None:
        return
    recipes, origin = stalling.MEMORY_RECIPES, "**Simulated** by counting bytes"
    figures.chart(pictures.memory(recipes), "memory", "Bytes per parameter for each recipe", origin)
    master = recipes[1]
    shell.finding(
        f"The master copy and Adam's two averages take **{master.remedy + master.adam} bytes** a "
        f"parameter: {byte_size(count * (master.remedy + master.adam))}, before any activation."
    )
    rows = [(recipe.name, recipe.total, byte_size(count * recipe.total)) for recipe in recipes]
    header = ("Recipe", "Bytes per parameter", "In all")
    figures.table(header, rows, "memory_totals", "Memory by recipe", origin)


shell.open_page(
    "weight_stalling",
    "Late in training most updates are tiny, and a narrow weight may ignore them.",
)
lesson()
shell.close_lesson(
    "weight_stalling",
    takeaways=(
        "An update below half the spacing is lost whole, and repeating it does not help.",
        "In BF16 that is any update under about 0.2% to 0.4% of the weight.",
        "A master copy, Kahan's carry and stochastic rounding each let small updates count.",
        "Multiply in 16 bits, but add updates in 32 unless you have one of the other remedies.",
    ),
    sources={
        "Micikevicius et al., Mixed Precision Training": "https://arxiv.org/abs/1710.03740",
        "Kalamkar et al., A Study of BFLOAT16 for Deep Learning Training": "https://arxiv.org/abs/1905.12322",
    },
)
