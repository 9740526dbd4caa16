"""The deeper sections on plain rounding: its formulas, your own numbers, and its rivals."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import FORMATS
from numerics.core.measures import relative_error
from numerics.experiments.integer_steps import Coding, IntegerSteps, integer_steps
from numerics.experiments.mx_steps import element_grid
from numerics.reading.parse_table import parse_numbers
from numerics.scaling import nf4
from numerics.scaling.schemes import SCHEMES, Float32Scaled, Scheme
from ui import controls, figures, shell
from ui.common import samples
from ui.common.small_pictures import ruler
from ui.lessons.integers import pictures
from ui.lessons.integers.layer import real_layer, tensor
from ui.lessons.integers.scene import BITS, GROUPS, SHOWN
from ui.markup import tag
from ui.number_text import equals, percent, short
from ui.quick_plot import Axis

_MOST_VALUES, _SMALLEST, _LARGEST = 12, 1e-30, 1e30
_FP4 = FORMATS["e2m1"]
_RIVALS: dict[str, dict[str, Scheme]] = {
    "4": {
        "INT4, a scale for 128": Coding(4, 128).scheme,
        "MXFP4": SCHEMES["MXFP4"],
        "INT4, a scale for 64": Coding(4, 64).scheme,
        "FP4, a scale for 64": Float32Scaled("FP4", _FP4, 64),
        "NF4, a scale for 64": SCHEMES["NF4"],
        "NVFP4": SCHEMES["NVFP4"],
        "INT4, a zero point too": SCHEMES["INT4"],
    },
    "6": {"INT6, a scale for 128": Coding(6, 128).scheme, "MXFP6": SCHEMES["MXFP6"]},
    "8": {
        "INT8, a scale a row": SCHEMES["INT8"],
        "FP8, a scale a row": SCHEMES["FP8 per row"],
        "INT8, a scale for 128": Coding(8, 128).scheme,
        "MXFP8": SCHEMES["MXFP8"],
    },
}


def the_formula(steps: IntegerSteps) -> None:
    one, coding = steps.group_at(SHOWN), steps.coding
    low, high = min(one.values.min().item(), 0), max(one.values.max().item(), 0)
    scale, zero_point = one.grid.scales.item(), one.grid.zero_points.item()
    covered = f"{coding.clip:.0%} × " if coding.clip < 1 else ""
    span = "largest size" if coding.symmetric else "(highest − lowest)"
    below = "0" if coding.symmetric else f"round({covered}−lowest / scale) = {zero_point:g}"
    shell.prose(
        f"The values in the main picture run from {short(low, 3, 0)} to {short(high, 3, 0)}. Their "
        "codes are placed from those ends alone. Without a zero point, only the larger counts."
    )
    shell.formula(
        f"scale      = {covered}{span} / {one.grid.highest} {equals(scale, 3)}",
        f"zero point = {below}",
        f"code       = round(value / scale) + zero point, kept within {short(one.grid.lowest)} "
        f"to {one.grid.highest}",
        "read back  = (code − zero point) × scale",
    )
    shell.prose(
        "There are two ways to use the codes. **Weights only:** the chip reads the small codes, "
        "turns them back into 16-bit floats, and multiplies those. That saves memory and "
        "bandwidth. With 4-bit weights it is written W4A16, where A is for activations.",
        "**Weights and activations**, as in W8A8: the chip multiplies the codes themselves and "
        "adds them up exactly in a 32-bit integer, which is faster too. If each row has one "
        "symmetric scale, the scales can wait until the end:",
    )
    shell.formula("output = input scale × weight scale × Σ (input code × weight code)")


def read_values(text: str) -> Array:
    numbers = parse_numbers(text, _MOST_VALUES)
    for place, number in enumerate(numbers, 1):
        if number and not _SMALLEST <= max(number, -number) <= _LARGEST:
            raise ValueError(
                f"Value {place} is {short(number)}. Use zero, or sizes from {short(_SMALLEST)} to "
                f"{short(_LARGEST)}."
            )
    if not any(numbers):
        raise ValueError("A scale needs at least one value that is not zero.")
    return np.array(numbers, float)


def by_hand(coding: Coding) -> None:
    shell.prose("These share one scale, with the bits, range and zero point that you chose above.")
    label = f"Up to {_MOST_VALUES} values of your own"
    values = controls.text(label, "int_values", "-0.6, 0.2, 0.8, 1.5", read_values)
    if values is None:
        return
    steps = integer_steps(values, replace(coding, group="tensor"))
    reach = 1.4 * np.abs(values).max().item()
    header, rows = pictures.working(steps)
    alt = "Your values on a line of codes, and their working"
    drawn = pictures.worked_example(steps, Axis(-reach, reach))
    figures.drawing(drawn, "int_by_hand", alt, lambda: [header, *rows])
    zero = "" if coding.symmetric else f", the zero point is **{steps.grid.zero_points.item():g}**,"
    shell.finding(
        f"The scale is **{pictures.tidy(steps.grid.scales.item())}**{zero} and the error is "
        f"**{percent(steps.error)}**."
    )


def every_width(name: str, coding: Coding) -> None:
    shell.prose(
        f"Here is the error of the {name} at every width, with the range and zero point that you "
        "chose. Read down a column for what a bit buys, and along a row for what more scales buy."
    )
    errors = _errors(name, coding.symmetric, coding.clip)
    rows = [(f"{bits} bits", *map(percent, errors[bits])) for bits in BITS]
    alt = "The error at each width, for each way of sharing a scale"
    header = ("One scale for", *GROUPS)
    figures.table(header, rows, "every_width", alt, samples.ORIGIN, BITS.index(coding.bits))
    (*_, in_64, _, in_16), (*_, wider, _, _) = errors[4], errors[5]
    shell.finding(
        f"Starting from 4 bits in groups of 64, groups of 16 cost at least 1.5 bits more and take "
        f"the error from {percent(in_64)} to **{percent(in_16)}**. One more bit in each code takes "
        f"it to **{percent(wider)}**."
    )


@lru_cache(128)
def _errors(name: str, symmetric: bool, clip: float) -> dict[int, list[float]]:
    return {
        bits: [
            integer_steps(tensor(name), Coding(bits, group, symmetric, clip)).error
            for group in GROUPS.values()
        ]
        for bits in BITS
    }


def rivals() -> None:
    shell.prose(
        "Sixteen codes need not be evenly spaced. A 4-bit float, FP4, crowds them near zero. "
        "**NF4**, made for the QLoRA method, looks each one up in a table that gives the codes "
        "about equal shares of a bell curve. Here is where each puts them, as a share of the "
        "group's largest size. Symmetric INT4 leaves one code unused, and FP4 has two zeros, so "
        "each of them shows 15."
    )
    sizes = (element_grid(_FP4) / _FP4.max).tolist()
    levels = {
        "INT4": [code / 7 for code in range(-7, 8)],
        "FP4": sorted([0, *sizes, *(-size for size in sizes)]),
        "NF4": nf4.LEVELS.tolist(),
    }
    rulers = (
        tag("div", pictures.key(name, {}), ruler(each, (-1, 0, 1), each))
        for name, each in levels.items()
    )
    figures.drawing(
        tag("div", *rulers),
        "levels",
        "The levels of INT4, FP4 and NF4",
        lambda: [("format", "level"), *((name, x) for name in levels for x in levels[name])],
    )
    shell.prose(
        "A fair race counts the scales' bits too. The **output error** compares the layer's "
        "results with and without rounded weights. MX and NVFP4 are tiny floats with cheap "
        "scales, which the next lesson explains."
    )
    with controls.row("rivals"):
        width = controls.choice("Bits in a code", "rival_bits", {each: each for each in _RIVALS})
    scores = _race(width)
    rows = [
        (name, short(bits), percent(weights, 2), percent(outputs, 2))
        for name, (bits, weights, outputs) in scores.items()
    ]
    best, *_, worst = sorted(scores, key=lambda name: scores[name][2])
    header = ("Weights stored as", "Bits a value", "Weight error", "Output error")
    alt = "Integers and floats of about the same size"
    figures.table(header, rows, "rivals", alt, samples.ORIGIN, list(scores).index(best))
    shell.finding(
        f"The output error runs from **{percent(scores[best][2], 2)}** ({best}) to "
        f"**{percent(scores[worst][2], 2)}** ({worst}). At 4 and 6 bits the race is close. At 8, "
        "integers win easily: these weights have no outliers, so a float wastes its exponent."
    )


@lru_cache(len(_RIVALS))
def _race(width: str) -> dict[str, tuple[float, float, float]]:
    """Bits a value, weight error and output error."""
    layer, scores = real_layer(), {}
    for name, scheme in _RIVALS[width].items():
        stored = scheme.quantize(layer.weights)
        bits = scheme.bits(stored.shape) / stored.size
        scores[name] = bits, relative_error(layer.weights, stored), layer.errors(stored).unseen
    return scores
