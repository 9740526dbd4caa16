"""The walkthrough's figures and numbers."""

import math
from fractions import Fraction
from functools import partial

from numerics.chips.split import split_matmul
from numerics.core.codes import encode
from numerics.core.formats import FORMATS
from numerics.experiments.long_multiply import Operand, binary_product, decimal_product
from ui import markup
from ui.article import Figure, counting
from ui.common import device_recording
from ui.lessons.split_multiply import pictures, scene
from ui.markup import Html, stat, tag
from ui.number_text import counted, percent, power, short
from ui.scene import EXACT, Scene

FP32, BF16 = FORMATS["fp32"], FORMATS["bf16"]
A, B = Fraction("9.111"), Fraction("9.222")
DECIMAL = decimal_product(A, B, 2, 4)
BINARY = {passes: binary_product(A, B, passes) for passes in (1, 3, 6, 9)}
RECORDING = device_recording.shipped()
# With two pieces, the second is simply the low one.
_TERMS = {term.replace("M", "L"): DECIMAL.cells[term] for term in DECIMAL.used}


def one_part_in(passes: int) -> str:
    return pictures.roughly(1 / decimal_product(A, B, 2, passes).relative_error)


def _rounded_inputs(digits: int) -> Scene:
    product = decimal_product(A, B, digits, 1)
    picture = markup.stats(
        stat(f"{short(A)} goes in as", short(product.left.pieces["H"])),
        stat(f"{short(B)} goes in as", short(product.right.pieces["H"])),
        stat("Their product", short(product.total, 8), colour="accent"),
    )
    miss = product.exact - product.total
    sentence = f"That is **{short(miss, 8)}** too small." if miss else "That is **exact**."
    return Scene(picture, sentence, "Two rounded inputs and their product", origin=EXACT)


def _areas(low: float, texts: dict[str, str], done: int) -> Html:
    """A square cut into four. `low` is the share of a side that the low piece takes."""
    parts = (
        tag("div", text, class_=f"sm-{term}" if place < done else None)
        for place, (term, text) in enumerate(texts.items())
    )
    return tag("div", *parts, class_="sm-areas", style=f"--low:{low:.2%}")


def _pass_by_pass(passes: int) -> Scene:
    texts = {term: f"{term}\n{short(area, 8)}" for term, area in _TERMS.items()}
    added = " + ".join(short(area, 8) for area in list(_TERMS.values())[:passes])
    total = DECIMAL.running_totals[passes - 1]
    verdict = "exact" if total == DECIMAL.exact else f"off by 1 part in {one_part_in(passes)}"
    sentence = f"{added} = {short(total, 8)}" if passes > 1 else added
    return Scene(
        _areas(0.36, texts, passes),
        f"{sentence}, which is **{verdict}**.",
        "The product as a rectangle, cut into four",
        origin=f"{EXACT}. The low pieces are drawn far larger than they are",
    )


def _corner(parts: int) -> Scene:
    sentence = (
        f"Each strip is **{percent((parts - 1) / parts**2, 2)}** of the area, and the corner is "
        f"**{percent(1 / parts**2, 2)}**."
    )
    picture = _areas(1 / parts, dict.fromkeys(_TERMS, "") | {"HH": "HH"}, 4)
    return Scene(picture, sentence, "The same rectangle, to scale", origin=EXACT)


def _pieces(count: int) -> Scene:
    operand = BINARY[6].left
    taken = dict(list(operand.pieces.items())[:count])
    total = sum(taken.values())
    side = "too small" if total < operand.value else "too large"
    missing = f"**{short(math.fabs(operand.value - total), 3, 0)}** {side}"
    sentence = (
        f"{' + '.join(taken)} is {short(total, 9, 0)}, which is "
        f"{'**exactly** the FP32 number' if total == operand.value else missing}."
    )
    bits = pictures.pieces_under_bits("a", Operand(operand.value, taken))
    return Scene(tag("div", bits, class_="sm-list"), sentence, "An FP32 number's bits, in pieces")


def _probe(place: int) -> Scene:
    sent = 1 + 2.0**-place
    back = float(split_matmul([[sent]], [[1]], passes=1)[0, 0])
    codes = encode([sent, back], FP32).tolist()
    rows = (
        tag("div", label, markup.bit_row(code, FP32, code ^ codes[0]))
        for label, code in zip(("Sent", "Came back, times 1"), codes, strict=True)
    )
    fate = "**survives**" if back == sent else "is **gone**"
    return Scene(
        tag("div", *rows, class_="sm-results sm-list"),
        f"1 + {power(2, -place)} comes back as {short(back, 12)}: the test bit {fate}.",
        "A test number's bits, before and after a BF16 multiplier",
    )


FIGURES = {
    "inputs": Figure("Digits it accepts", counting(1, 4), _rounded_inputs, "2"),
    "areas": Figure("Areas added", counting(1, 4), _pass_by_pass),
    "corner": Figure("L's share of a side", {f"1/{n}": n for n in (5, 10, 20, 50, 100)}, _corner),
    "pieces": Figure("Pieces taken", counting(1, 3), _pieces),
    "binary": Figure(
        "Work done",
        {counted(passes, "pass", "passes"): passes for passes in BINARY},
        partial(scene.long_product, A, B, None),
    ),
    "probe": Figure("Place of the test bit", counting(1, 12), _probe, "5"),
}
