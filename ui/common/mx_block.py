"""One MX block: its values on the element's grid, the steps in numbers, and its bytes."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np

from numerics.core.exact import Number
from numerics.core.formats import Format
from numerics.experiments.mx_steps import BlockSteps, element_grid
from numerics.scaling.mx import ELEMENTS, INT8, SCALE, element_format
from ui import markup
from ui.markup import Html, tag
from ui.number_text import counted, decibels, format_label, hex_code, power, short
from ui.scene import SIMULATED, Scene

ELEMENT_CHOICES = {format_label(fmt): fmt for fmt in map(element_format, ELEMENTS)}
_MOST_GRID_LINES = 31
_LABEL_GAP = 6.5  # percent of the plot's height
_ZERO_ZONE = 20  # likewise
_HEADER = ("Value", "÷ scale", "Element", "Code", "Decoded", "Error")


def on_the_grid(steps: BlockSteps) -> Html:
    return tag("div", _summary(steps), _plot(steps), _legend(steps), class_="mx-block")


def mx_name(element: Format) -> str:
    """The standard's name, with the element where two share it."""
    if element.name == "e1m2":  # not in the standard
        return "MX E1M2"
    name = "MXINT8" if element == INT8 else f"MXFP{element.bits}"
    return name if element == INT8 or element.bits == 4 else f"{name} {format_label(element)}"


def scale_text(steps: BlockSteps) -> str:
    return "NaN" if steps.is_nan else power(2, steps.exponent)


def _summary(steps: BlockSteps) -> Html:
    count, element = steps.values.size, steps.element
    return markup.stats(
        markup.stat(
            "1. Find the largest",
            short(steps.largest),
            f"of {counted(count, 'value')}, ignoring signs",
        ),
        markup.stat(
            "2. Share one scale",
            scale_text(steps),
            f"stored as one byte, {steps.scale_byte}",
            "exponent",
        ),
        markup.stat(
            "3. Divide and round",
            format_label(element),
            f"{element.max_code} sizes and zero: {mx_name(element)}",
            "mantissa",
        ),
        markup.stat(
            "4. Store",
            f"{short(steps.bits_per_value)} bits each",
            f"{SCALE.bits} + {count} × {element.bits} = {steps.bits} bits",
        ),
    )


def _height(magnitude: float, element: Format) -> float:
    """Percent up a logarithmic axis. What rounds to zero is squeezed into the bottom zone."""
    if not magnitude > 0:
        return 0
    low, high = math.log2(element.min_positive / 2), element.max_exponent + 1
    above = min(math.log2(magnitude), high) - low
    if above < 0:
        return round(_ZERO_ZONE / (1 - above / 2), 1)
    return round(_ZERO_ZONE + (100 - _ZERO_ZONE) * above / (high - low), 1)


def _grid_lines(steps: BlockSteps) -> Iterator[Html]:
    element, labelled = steps.element, math.inf
    grid = element_grid(element).tolist()
    if len(grid) > _MOST_GRID_LINES:
        grid = [size for size in grid if math.frexp(size)[0] == 0.5 or size == element.max]
    for size in [*reversed(grid), 0.0]:
        height, labels = _height(size, element), []
        if labelled - height >= _LABEL_GAP:
            labelled = height
            labels = [tag("span", _tick(each)) for each in (size, size * steps.scale)]
        yield tag("div", *labels, class_="mx-line", style=f"bottom:{height}%")


def _tick(size: float) -> str:
    fraction, exponent = math.frexp(size)
    is_long_power = fraction == 0.5 and not 2**-4 <= size < 2**17
    return power(2, exponent - 1) if is_long_power else short(size, 3, spare=3)


def _plot(steps: BlockSteps) -> Html:
    element = steps.element
    columns = zip(steps.scaled.tolist(), steps.elements.tolist(), _fates(steps), strict=True)
    bars = (
        tag(
            "i",
            class_=f"mx-{fate}",
            style=f"--v:{_height(abs(scaled), element)}%;--s:{_height(abs(stored), element)}%",
        )
        for scaled, stored, fate in columns
    )
    return tag(
        "div",
        tag("div", tag("span", "Size ÷ scale"), tag("span", "Size"), class_="mx-axes"),
        tag(
            "div",
            tag("div", class_="mx-zone", style=f"height:{_ZERO_ZONE}%"),
            *_grid_lines(steps),
            tag("div", *bars, class_="mx-bars"),
            class_="mx-plot",
        ),
    )


def _legend(steps: BlockSteps) -> Html:
    entries = {
        "ring": "value ÷ scale",
        "kept": "stored",
        "clipped": "clipped",
        "lost": "became zero",
    } | ({"nan": "became NaN"} if steps.is_nan else {})
    thinned = steps.element.max_code > _MOST_GRID_LINES
    return tag(
        "div",
        *(tag("span", label, class_=f"mx-key-{name}") for name, label in entries.items()),
        tag(
            "span", "Lines: " + ("some of the sizes" if thinned else "the sizes") + " it can store"
        ),
        class_="mx-legend",
    )


def _fates(steps: BlockSteps) -> list[str]:
    return [
        "nan" if steps.is_nan else "lost" if lost else "clipped" if clipped else "kept"
        for lost, clipped in zip(steps.flushed.tolist(), steps.clipped.tolist(), strict=True)
    ]


def numbers(steps: BlockSteps) -> list[Sequence[object]]:
    """Every step for every value, header first."""
    columns = (steps.values, steps.scaled, steps.elements, steps.codes, steps.decoded, steps.errors)
    return [_HEADER, *zip(*(column.tolist() for column in columns), strict=True)]


def ledger(steps: BlockSteps) -> Html:
    """The numbers in two tables, which stand side by side where there is room."""
    columns = (steps.values, steps.scaled, steps.elements, steps.decoded, steps.errors)
    rows = []
    for code, fate, *row in zip(steps.codes.tolist(), _fates(steps), *columns, strict=True):
        value, scaled, element, decoded = (short(number, 3) for number in row[:-1])
        error = short(_as_on_paper(row[3], row[0]), 3)
        marked = decoded if fate == "kept" else tag("span", decoded, class_=f"mx-key-{fate}")
        rows.append((value, scaled, element, _code(code, steps.element), marked, error))
    half = -(-len(rows) // 2) if len(rows) > 8 else len(rows)
    tables = (markup.table(_HEADER, part) for part in (rows[:half], rows[half:]) if part)
    return tag("div", *tables, class_="mx-ledger")


def _as_on_paper(decoded: float, value: float) -> Number:
    """3 − 3.2 is −0.2, though not in float64."""
    if not math.isfinite(decoded - value) or decoded == value:
        return decoded - value
    return Fraction(decoded) - Fraction(repr(float(value)))


@lru_cache(maxsize=1024)
def _code(code: int, element: Format) -> Html:
    """Coloured as `markup.bit_row` does, but with one box to a field, as there are many rows."""
    digits = f"{code:0{element.bits}b}"
    split = 1 if element == INT8 else 1 + element.exponent_bits
    fields = {"s": digits[0], "e": digits[1:split], "m": digits[split:]}
    boxes = (tag("i", bits, class_=name) for name, bits in fields.items() if bits)
    return tag("span", *boxes, class_="pl-bits")


def packed_bytes(steps: BlockSteps) -> Html:
    return tag(
        "div",
        tag("b", f"scale {steps.scale_byte} = {hex_code(steps.scale_byte, 8)} "),
        *(tag("span", f"{byte:02X} ") for byte in steps.packed),
        class_="mx-bytes",
    )


def block_scene(steps: BlockSteps, origin: str = SIMULATED) -> Scene:
    alt = f"The block's values on the grid of {format_label(steps.element)}"
    return Scene(
        on_the_grid(steps), _outcome(steps), alt, lambda: numbers(steps), origin, facts=steps
    )


def _outcome(steps: BlockSteps) -> str:
    if steps.is_nan:
        culprit = "A NaN" if math.isnan(steps.largest) else "An infinity"
        return f"{culprit} makes the shared scale NaN, so **the whole block** decodes to NaN."
    if steps.largest == 0:
        return "A block of zeros takes the smallest scale, and is stored **exactly**."
    lost, clipped = int(steps.flushed.sum()), int(steps.clipped.sum())
    nonzero = int(np.count_nonzero(steps.values))
    among = counted(nonzero, "value" if nonzero == steps.values.size else "non-zero value")
    fates = f"**{lost} of {among}** become{'s' * (lost == 1)} zero"
    if lost:
        fates += f" (those of size {short(steps.lost_up_to, 3)} or less)"
    if clipped:
        fates += f" and {counted(clipped, 'value')} {'is' if clipped == 1 else 'are'} clipped"
    quality = (
        f"Signal-to-noise is **{decibels(steps.signal_to_noise)} dB**."
        if steps.errors.any()
        else "Every value is stored **exactly**."
    )
    if 2 * lost > nonzero and steps.signal_to_noise > 10:
        quality = f"{quality[:-1]}, which hides that loss."
    return f"With a scale of {scale_text(steps)}, {fates}. {quality}"
