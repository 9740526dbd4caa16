"""The deeper sections of the tensor core lesson."""

from functools import lru_cache, partial

import numpy as np
import streamlit as st

from numerics.chips.tensor_core_units import GPUS, get_unit
from numerics.core.arrays import Array
from numerics.core.summation import wide_format
from numerics.experiments import sum_errors
from numerics.experiments.tensor_core_steps import LongDot, long_fp8_dot
from numerics.reading.parse_table import parse_numbers
from ui import controls, figures, markup, shell
from ui.chores import in_worker
from ui.lessons.tensor_cores import pictures
from ui.number_text import counted, format_label, percent, short
from ui.scene import SIMULATED

_SUM_FORMATS = ("bf16", "fp16", "fp32")
_LONGEST = sum_errors.LONGEST
_LONG_DOT = 32_768

_error_growth = in_worker(sum_errors.error_growth, remember=64)


def plain_sums() -> None:
    with controls.row("plain_sums"):
        fmt = controls.format_choice("Add in", "sum_format", _SUM_FORMATS, "bf16")
        series = controls.choice(
            "Terms", "sum_terms", {"Ones": "ones", "Tenths": "tenths", "1/n": "harmonic"}
        )
        count = controls.count("Number of terms", "sum_length", _LONGEST, 2, _LONGEST) or _LONGEST
    growth, name = _error_growth(series, fmt, count), format_label(fmt)
    shell.prose(
        "Start without a tensor core. A **sequential** sum rounds after every term, so as the "
        "total grows it sees less of each one. A **pairwise** sum adds neighbours, then pairs, so "
        "both sides stay alike in size. Kahan's method carries each rounding error forward. A "
        f"**wide** accumulator adds in {format_label(wide_format(fmt))} and rounds at the end, "
        "which is nearly what a tensor core does."
    )
    figures.chart(
        pictures.error_against_length(growth),
        "plain_sums",
        "Relative error against the number of terms, for four ways to add",
        f"{SIMULATED}. Each point is the worst error since the last; no point, no error.",
    )
    totals = {method: short(total, 8) for method, total in growth.totals.items()}
    outcome = f"reaches **{totals['sequential']}**"
    if growth.stuck_after:
        outcome = f"**sticks at {totals['sequential']}** from term {growth.stuck_after:,} on"
    shell.finding(
        f"These {count:,} terms add up to {short(growth.exact, 8)}. In {name} the "
        f"sequential sum {outcome}. Pairwise gives {totals['pairwise']}, Kahan {totals['kahan']} "
        f"and the wide accumulator {totals['wide']}."
    )


def order() -> None:
    shell.prose(
        "Rounded addition is not associative. A library splits a long sum among threads, in an "
        "order that depends on the shapes, so the same row can get two answers in two batches."
    )
    with controls.row("order"):
        fmt = controls.format_choice("Add in", "order_format", _SUM_FORMATS, "bf16")
        numbers = controls.text(
            "Numbers", "sum_of", "256, 1, 1, 1, -256, 0.5", partial(parse_numbers, most=16)
        )
    if numbers is None:
        return
    found = sum_errors.in_several_orders(numbers, fmt)
    rows = [
        (name, _listed(way.terms, ", "), _listed(way.running, " → "), _total(way.running[-1]))
        for name, way in found.orders.items()
    ]
    rows += [
        (pictures.METHOD_LABELS[method], "as typed", "", _total(total))
        for method, total in found.by_method.items()
    ]
    header = ("Order or method", "Terms, as stored", "Running total", "Result")
    figures.table(header, rows, "orders", "The same numbers added in several orders")
    shell.finding(
        f"Four orders give **{counted(found.different_answers, 'answer')}**. The exact sum of the "
        f"stored terms is {short(found.exact, pictures.DIGITS)}."
    )


def _listed(values: Array, separator: str) -> str:
    return separator.join(short(value, pictures.DIGITS) for value in values)


def _total(value: float) -> markup.Html:
    return markup.tag("b", short(value, pictures.DIGITS))


@lru_cache(64)
def _long_dot(gpu: str, every: int, seed: int | None) -> LongDot:
    shape = (2, _LONG_DOT)
    a, b = np.ones(shape) if seed is None else np.random.default_rng(seed).random(shape)
    return long_fp8_dot(a, b, gpu, every)


def fp8_stall() -> None:
    shell.prose(
        "For FP8, Ada and the H100 keep a window of only 13 bits, though the accumulator is called "
        "FP32. Once the total is 2¹⁴ times a product, that product falls off whole. The fix, which "
        "DeepSeek-V3 uses, is to restart from zero every 128 products and add the pieces in FP32."
    )
    with controls.row("fp8_stall"):
        gpu = controls.choice("GPU", "stall_gpu", {n: n for n in ("Ada", "H100", "B200")}, "H100")
        random = controls.choice("Factors", "stall_terms", {"Ones": False, "Random, 0 to 1": True})
        stretches = {str(2**n): 2**n for n in (5, 7, 9, 11, 13, 15)}
        every = controls.stops("Move to FP32 every", "promote", stretches, "128")
        seed = controls.seed("stall_seed")
    run = _long_dot(gpu, every, seed if random else None)
    figures.chart(
        pictures.stall(run, every),
        "fp8_stall",
        "The running total of an E4M3 dot product, with and without moving it to FP32",
        f"{SIMULATED}. The published recordings stop at 32 products.",
    )
    outcome = "stalls at" if run.stalls else "reaches"
    shell.finding(
        f"These {_LONG_DOT:,} E4M3 products add up to {short(run.exact[-1], 6)}. Left in the "
        f"{gpu}'s tensor core, the total **{outcome} {short(run.inside[-1], 6)}**. "
        f"Moved to FP32 every {every:,}, it reaches **{short(run.promoted[-1], 6)}**, which is "
        f"{percent(run.promoted_share, 2)} of the truth."
    )
    if run.via_fp16 is not None:
        shell.prose(
            f"The {gpu} has a second path. Its older `mma.sync` instruction widens FP8 to FP16 and "
            f"adds every 32 products to the total in FP32. That gives {short(run.via_fp16, 6)}."
        )


def the_model() -> None:
    shell.prose(
        "Two numbers describe a tensor core: how many products make a block (N), and how many bits "
        "the window keeps (W). A longer dot product hands each block's d to the next as its c."
    )
    shell.formula(
        "E      = the largest of exponent(c) and every exponent(aᵢ) + exponent(bᵢ)",
        "cut(x) = x, toward zero, to a multiple of 2^(E − W)",
        "d      = round(cut(c) + cut(a₁b₁) + … + cut(aₙbₙ))",
    )
    columns = {"FP16": "fp16", "BF16": "bf16", "TF32": "tf32", "FP8": "e4m3"}
    figures.table(
        ("GPU", *columns),
        [(gpu, *(_parameters(gpu, fmt) for fmt in columns.values())) for gpu in GPUS],
        "tensor_core_units",
        "Block size and window of each GPU and input format",
        "**Simulated** with these values. The FP32 result is rounded toward zero, an FP16 one to "
        "nearest.",
    )
    shell.prose(
        "These figures come from Faizan A. Khattak and Mantas Mikaitis, who probed the hardware "
        "and published results **recorded** on real GPUs. This model matches all 30,000 that it "
        "was tested against, bit for bit. **None of those recordings covers:**"
    )
    gaps = (
        "the B200's native FP8 unit (its FP8 recordings take the FP16 path);",
        "native FP8 on the H100 with an FP16 accumulator, or with a c other than zero;",
        "more than 4 TF32 products, or more than one block of FP16 or BF16;",
        "a negative or large c, factors beyond ±4.3, infinity, NaN and overflow;",
        "subnormal results, where the two published models disagree, and the sign of a zero;",
        "a whole library matmul, which may split and reorder its sums.",
    )
    st.html(markup.tag("ul", *(markup.tag("li", gap) for gap in gaps), class_="pl-takeaways"))
    shell.prose(
        "The next tab closes several of these gaps for one GPU: longer chains, wide ranges, "
        "infinities, subnormals and zeros, recorded on an H100."
    )


def _parameters(gpu: str, fmt: str) -> str:
    if fmt not in GPUS[gpu]:
        return "–"
    unit = get_unit(gpu, fmt)
    return f"N={unit.block}, W={unit.window}"
