"""The deeper sections of the weight stalling lesson."""

from functools import partial

from numerics.core.arrays import Array
from numerics.core.exact import Number, is_finite
from numerics.core.formats import Format
from numerics.experiments import stalling
from numerics.experiments.anatomy import spacing_at
from numerics.reading.parse import parse_finite
from numerics.reading.parse_shape import parse_model_size
from ui import controls, figures, shell
from ui.chores import in_worker
from ui.common import samples
from ui.lessons.weight_stalling import pictures
from ui.lessons.weight_stalling.pictures import RATES, STEPS
from ui.lessons.weight_stalling.scene import Run, addition
from ui.number_text import byte_size, format_label, percent, short

_remedies = in_worker(stalling.remedies, remember=8)  # 0.8 MB each


def one_addition(run: Run) -> None:
    with controls.row("one_addition"):
        step = controls.slider("Look at update number", "step", 1, STEPS, 300)
    figures.still(addition(run.path.item(step - 1), run.update, run.fmt), "one_addition")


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
    paths = _remedy_paths(run.start, run.update, run.fmt, controls.seed("remedy_seed"))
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


def _remedy_paths(start: Number, update: float, fmt: Format, seed: int) -> dict[str, Array]:
    rates = tuple(RATES.values())
    every_rate = _remedies(start, rates, fmt, seed, STEPS)
    return {name: rows[rates.index(update)] for name, rows in every_rate.items()}
