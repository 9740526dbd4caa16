"""One number's formula and neighbours, the formats lined up, and their ranges."""

import math
from collections.abc import Sequence

import numpy as np

from numerics.core.codes import decode
from numerics.core.exact import Number, as_exact
from numerics.core.formats import Format
from numerics.experiments.anatomy import Anatomy, spacing_at
from ui import charts, markup, palette
from ui.markup import Html, stat, tag
from ui.number_text import equals, exact, format_label, power, short, telling_digits

_LABELLED_BELOW = {"bf16", "dlfloat16", "e5m2", "e3m2", "e2m1"}  # these have a neighbour above
_CLASS_COLOURS = {"normal": "kept", "subnormal": "subnormal", "zero": "lost"}


def equation(number: Anatomy) -> Html:
    def part(text: str, field: str) -> Html:
        return tag("span", text, style=f"--c:var(--pl-{field})")

    fmt = number.fmt
    if number.kind in ("NaN", "infinity") or (number.kind == "zero" and fmt.bottom == "zero"):
        return tag(
            "div", f"This code is set aside for {exact(number.value)}.", class_="pl-equation"
        )
    is_normal = number.kind == "normal"
    field = number.exponent_field if is_normal else 1
    return tag(
        "div",
        part("−1" if number.sign else "+1", "sign"),
        "×",
        part(f"2^({field} − {fmt.bias})", "exponent"),
        "×",
        part(f"({int(is_normal)} + {number.mantissa}/{1 << fmt.mantissa_bits})", "mantissa"),
        tag("b", equals(as_exact(number.value), telling_digits(fmt) + 8)),
        class_="pl-equation",
    )


def facts(number: Anatomy, typed: Number | None, code: str) -> Html:
    digits, finite = telling_digits(number.fmt), math.isfinite(number.value)
    below, above = (number.neighbour(direction) for direction in (-1, 1))
    return markup.stats(
        stat(
            "Class",
            number.kind,
            f"code {code}, in hex",
            _CLASS_COLOURS.get(number.kind, "overflowed"),
        ),
        stat("Neighbour below", short(as_exact(below.value), digits) if below else "none"),
        stat("Neighbour above", short(as_exact(above.value), digits) if above else "none"),
        stat("Spacing here", short(spacing_at(number.value, number.fmt), 3) if finite else "none"),
        stat("Error", *_error(number, typed)),
    )


def _error(number: Anatomy, typed: Number | None) -> tuple[str, str]:
    if (error := number.error_from(typed)) is not None:
        return short(error, 3), "stored minus typed"
    if typed is None:
        return "none", "a code is exact"
    if typed == number.value or (typed != typed and math.isnan(number.value)):
        return "none", "stored as typed"
    return "unbounded", f"it became {short(number.value)}"


def aligned(numbers: Sequence[Anatomy], chosen: Format) -> Html:
    """Rows of bits with the binary point, between exponent and mantissa, in one column."""
    widest = max(number.fmt.exponent_bits for number in numbers)
    rows = [
        (
            format_label(number.fmt),
            tag(
                "span",
                tag("span", class_="pl-gap", style=f"--n:{widest - number.fmt.exponent_bits}"),
                markup.bit_row(number.code, number.fmt),
            ),
            short(number.value, 9),
        )
        for number in numbers
    ]
    formats = [number.fmt for number in numbers]
    highlight = formats.index(chosen) if chosen in formats else None
    return tag(
        "div", markup.table(("Format", "Bits", "Value"), rows, highlight), class_="pl-aligned"
    )


LIMITS_HEADER = ("Format", "Sign, exponent, mantissa", "Bias", "Largest", "Smallest normal",
                 "Smallest", "Epsilon", "Special values")  # fmt: skip


def limits_row(fmt: Format) -> tuple[str, ...]:
    return (
        format_label(fmt),
        f"{int(fmt.signed)}, {fmt.exponent_bits}, {fmt.mantissa_bits}",
        str(fmt.bias),
        *(short(x, 3).replace(" ", "\xa0") for x in (fmt.max, fmt.min_normal, fmt.min_positive)),
        power(2, -fmt.mantissa_bits),
        "∞,\xa0NaN" if fmt.has_inf else "NaN" if fmt.has_nan else "none",
    )


def range_against_precision(formats: Sequence[Format], chosen: Format) -> charts.Chart:
    def trace(group: Sequence[Format], name: str, colour: str, symbol: str) -> charts.Spec:
        return charts.dots(
            [round(math.log10(fmt.max) - math.log10(fmt.min_positive), 1) for fmt in group],
            [fmt.mantissa_bits + 1 for fmt in group],
            name,
            colour,
            symbol,
            mode="markers+text",
            text=[format_label(fmt) for fmt in group],
            textposition=[
                f"{'bottom' if fmt.name in _LABELLED_BELOW else 'top'} center" for fmt in group
            ],
            marker={"size": 12},
            cliponaxis=False,
        )

    decades, bits = [1, 3, 10, 30, 100, 600], [1, 2, 4, 8, 11, 24, 53]
    return charts.Chart(
        [
            trace([fmt for fmt in formats if fmt != chosen], "others", palette.NEUTRAL, "circle"),
            trace([chosen], "chosen", palette.ACCENT, "diamond"),
        ],
        charts.axis(
            "Range (powers of ten)", log=True, **charts.ticks(decades, list(map(str, decades)))
        ),
        charts.axis(
            "Precision (significant bits)", log=True, **charts.ticks(bits, list(map(str, bits)))
        ),
        height=440,
        layout={"showlegend": False},
    )


def every_value(fmt: Format) -> charts.Chart:
    """Positive codes against their values; an even selection of them if there are many."""
    codes = np.arange(1, fmt.max_code + 1, fmt.max_code // 512 + 1)
    values, size = decode(codes, fmt), {"size": 9 if codes.size < 70 else 4}
    tiny = values < fmt.min_normal
    powers = range(fmt.min_exponent - fmt.mantissa_bits, fmt.max_exponent + 1)
    marked = powers[:: len(powers) // 7 + 1]
    ticks = charts.ticks([2.0**place for place in marked], [power(2, place) for place in marked])
    return charts.Chart(
        [
            charts.dots(
                values[tiny], codes[tiny], "subnormal", palette.SUBNORMAL, "diamond", marker=size
            ),
            charts.dots(values[~tiny], codes[~tiny], "normal", palette.KEPT, marker=size),
        ],
        charts.axis("Value", log=True, **ticks),
        charts.axis("Code"),
        height=280,
    )
