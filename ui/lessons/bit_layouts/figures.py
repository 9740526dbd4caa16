"""The article's figures and numbers."""

from fractions import Fraction

from numerics.core.formats import FORMATS, Format
from numerics.experiments.anatomy import dissect, store
from ui import markup
from ui.article import Figure, counting, labelled
from ui.common.small_pictures import place_values
from ui.common.toy_format import TOY, toy_ruler
from ui.lessons.bit_layouts import pictures
from ui.markup import stat, tag
from ui.number_text import exact, format_label, power, rounded, short
from ui.scene import EXACT, Scene

FP16, BF16, FP32 = (FORMATS[name] for name in ("fp16", "bf16", "fp32"))
EXAMPLE = store(2.5, TOY)
TENTH = Fraction(1, 10)
_PLACES = "Binary digits, each above what it is worth"
_KINDS = {
    "zero": "All the bits are 0, and so is the value.",
    "subnormal": "The exponent bits are all 0, so this is a **subnormal**: it has no leading 1.",
    "infinity": "The exponent bits are all 1 and the mantissa is 0: **infinity**.",
    "NaN": "The exponent bits are all 1 and the mantissa is not 0: **not a number**.",
}


def _added_up(value: float, fraction_bits: int = 3) -> Scene:
    units = int(value * 2**fraction_bits)
    parts = [Fraction(2**at, 2**fraction_bits) for at in range(6, -1, -1) if units >> at & 1]
    sentence = f"{' + '.join(map(str, parts)) or 0} = **{short(value)}**"
    return Scene(place_values(units, 3, fraction_bits), sentence, _PLACES, origin=EXACT)


def _fixed_point(fraction_bits: int) -> Scene:
    step = 2.0**-fraction_bits
    sentence = f"The largest number is **{short(63 * step)}**, and the step is **{short(step)}**."
    picture = place_values(63, 6 - fraction_bits, fraction_bits)
    return Scene(picture, sentence, _PLACES, origin=EXACT)


def _floating_point(exponent: int) -> Scene:
    sentence = f"Binary 1.01 × {power(2, exponent)} = **{short(1.25 * 2**exponent)}**"
    return Scene(place_values(0b101 << exponent + 3, 5, 5), sentence, _PLACES, origin=EXACT)


def _toy_code(code: int) -> Scene:
    number = dissect(code, TOY)
    sentence = _KINDS.get(number.kind) or (
        f"The exponent bits read {number.exponent_field}, and the mantissa bits read "
        f"{number.mantissa}. The value is **{short(number.value)}**."
    )
    meaning = tag("div", markup.bit_row(code, TOY), pictures.equation(number), class_="pl-centred")
    picture = tag("div", meaning, toy_ruler([number.value]))
    return Scene(picture, sentence, "One code of the toy format, among all its values")


def _a_tenth(mantissa_bits: int) -> Scene:
    number = store(TENTH, Format("tenth", 8, mantissa_bits))
    digits = tag(
        "code", f"binary 1.{number.mantissa:0{mantissa_bits}b} × {power(2, number.exponent)}"
    )
    sentence = f"The nearest value to 0.1 is exactly **{exact(number.value)}**."
    return Scene(tag("div", digits, class_="pl-centred"), sentence, "A tenth, in binary")


def _sixteen_bits(exponent_bits: int) -> Scene:
    fmt = Format("split", exponent_bits, 15 - exponent_bits)
    number = store(Fraction("1.2"), fmt)
    limits = markup.stats(
        stat("Largest value", rounded(fmt.max), "range", "exponent"),
        stat("Smallest value", rounded(fmt.min_positive), "range", "exponent"),
        stat("1.2 becomes", short(number.value, 6, 0), "precision", "mantissa"),
    )
    known = [format_label(one) for one in (FP16, BF16) if one.exponent_bits == exponent_bits]
    sentence = f"{exponent_bits} bits of exponent leave {fmt.mantissa_bits} for the mantissa."
    return Scene(
        tag("div", tag("div", markup.bit_row(number.code, fmt), class_="pl-centred"), limits),
        sentence + "".join(f" This is **{name}**." for name in known),
        "Sixteen bits, shared between exponent and mantissa",
    )


_CODES = {f"0 {code >> 2:03b} {code & 3:02b}": code for code in range(32)}
FIGURES = {
    "fractions": Figure("Number", labelled(n / 8 for n in range(64)), _added_up, "2.5"),
    "fixed": Figure("Bits after the point", counting(0, 6), _fixed_point, "3"),
    "floating": Figure("Exponent", counting(-3, 4), _floating_point, "1"),
    "toy": Figure("Bits", _CODES, _toy_code, "0 100 01"),
    "tenth": Figure("Mantissa length", counting(2, 23), _a_tenth),
    "sixteen": Figure("Exponent length", counting(3, 9), _sixteen_bits, "5"),
}
