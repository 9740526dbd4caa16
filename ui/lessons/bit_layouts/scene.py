"""One stored number: its formula, its neighbours, and how it came from what was typed."""

import math

from numerics.core.exact import Number, is_finite
from numerics.experiments.anatomy import Anatomy
from numerics.experiments.number_line import is_tie
from ui import markup
from ui.lessons.bit_layouts import pictures
from ui.number_text import exact, format_label, hex_code, short
from ui.scene import Scene


def stored_number(number: Anatomy, typed: Number | None) -> Scene:
    """`typed` is None if the number was given by its code."""
    fmt, code = number.fmt, hex_code(number.code, number.fmt.bits)
    bits = markup.tag("div", markup.bit_row(number.code, fmt), class_="pl-png-only")
    body = markup.tag("div", bits, pictures.equation(number), pictures.facts(number, typed, code))
    rows = [("format", "code", "class", "value"), (fmt.name, code, number.kind, number.value)]
    alt = "The number's formula, class and neighbours"
    return Scene(body, _how_it_got_there(number, typed), alt, lambda: rows)


def _how_it_got_there(number: Anatomy, typed: Number | None) -> str:
    fmt, name, stored = number.fmt, format_label(number.fmt), f"**{exact(number.value)}**"
    if typed is None:
        code = hex_code(number.code, fmt.bits)
        return f"In {name}, the code {code} means {'exactly ' * is_finite(number.value)}{stored}."
    if typed == number.value or (math.isnan(number.value) and typed != typed):
        return f"{name} holds {stored} exactly."
    if -fmt.min_positive < typed < fmt.min_positive and is_finite(number.value):
        return f"{short(typed, 9)} is too close to zero for {name}, and becomes {stored}."
    if not -fmt.max <= typed <= fmt.max or not is_finite(number.value):
        return f"{short(typed, 9)} is outside the range of {name}, and becomes {stored}."
    if is_tie(typed, fmt):
        rule = "the one with the even code" if fmt.mantissa_bits else "the larger"
        return (
            f"This number is exactly halfway between two values of {name}. The tie goes to {rule}, "
            f"{stored}."
        )
    return f"{name} has no pattern of bits for this number. The nearest is exactly {stored}."
