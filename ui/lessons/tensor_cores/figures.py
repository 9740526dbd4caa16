"""The article's figures and numbers."""

from dataclasses import replace
from functools import partial

import numpy as np

from numerics.chips.tensor_core_units import GPUS, get_unit
from numerics.core.formats import FORMATS
from numerics.core.summation import add_up
from numerics.experiments import tensor_core_steps as steps
from ui.article import Figure, counting
from ui.common.small_pictures import Bar, bars, place_values
from ui.lessons.tensor_cores import scene
from ui.markup import tag
from ui.number_text import short
from ui.scene import Scene

FP16, BF16, FP32 = (FORMATS[name] for name in ("fp16", "bf16", "fp32"))
PAIRS = ((2, 4), (1.5, 1.5), (0.5, 1.75), (0.5, 0.75))
PRODUCTS = [a * b for a, b in PAIRS]
WINDOWS = {gpu: get_unit(gpu, FP16).window for gpu in GPUS}
FP8_WINDOW = get_unit("H100", "e4m3").window
RESTART = 128
_UNEVEN = ((1.1, 0.7), (0.1, 0.01), (0.03, 0.07), (0.009, 0.07))
_ONES = np.ones(2**15)
_LONG = steps.long_fp8_dot(_ONES, _ONES, "H100", RESTART, points=8)


def ones(count: int, accumulator: str) -> float:
    return float(add_up(np.ones(count), accumulator))


def _totals(true: float, totals: dict[str, float], longest: float) -> Scene:
    rows = [
        Bar(name, {"kept" if total == true else "lost": total}, f"{total:,.0f}")
        for name, total in totals.items()
    ]
    lost = true - min(totals.values())
    sentence = f"**{lost:,.0f}** of the terms are lost." if lost else "Every term counts."
    return Scene(bars(rows, longest), sentence, "The same sum, added up in two ways")


def _accumulators(count: int) -> Scene:
    return _totals(count, {f"In {name}": ones(count, name) for name in ("BF16", "FP32")}, 1024)


def _window(bits: int) -> Scene:
    unit = replace(get_unit("A100", BF16), window=bits)
    [block] = steps.trace(steps.round_operands(PAIRS, 0, BF16, FP32), unit)
    rows = (place_values(int(product * 8), 4, 3, cut=6 - bits) for product in PRODUCTS)
    kept = " + ".join(short(product.kept) for product in block.products)
    sentence = f"{kept} = **{short(block.result.value)}**. The true sum is {sum(PRODUCTS):g}."
    return Scene(tag("div", *rows), sentence, "Four products, lined up by place value")


def _fp8(point: int) -> Scene:
    totals = {"Left inside": _LONG.inside[point], "Restarted": _LONG.promoted[point]}
    return _totals(_LONG.exact[point], totals, _ONES.size)


_LENGTHS = {f"{length:,}": point for point, length in enumerate(_LONG.lengths) if length}
FIGURES = {
    "accumulator": Figure("Ones to add", counting(128, 1024, 128), _accumulators),
    "window": Figure("Places kept below the 8", counting(1, 6), _window, "6"),
    "chips": Figure(
        "Chip", {gpu: gpu for gpu in GPUS}, partial(scene.adder, _UNEVEN, 0.1, FP16, FP32)
    ),
    "fp8": Figure("Ones to add", _LENGTHS, _fp8),
}
