"""One MX block, from its values to its bytes and back."""

from typing import Any

from numerics.core.formats import FormatLike
from numerics.experiments.mx_steps import BlockSteps, block_steps
from numerics.scaling.mx import BLOCK_SIZE, INT8, SCALE
from ui import figures, markup
from ui.common import mx_block as pictures
from ui.number_text import power, short
from ui.scene import SIMULATED

_PACKING = {
    4: "Two codes share a byte, the first in its low half, as in PyTorch and on Ascend.",
    6: "Four codes fill three bytes, lowest bits first. The standard leaves that order open.",
}


def show_block(
    values: Any,
    element: FormatLike,
    key: str,
    scale_rule: str = "floor",
    origin: str = SIMULATED,
) -> BlockSteps:
    """The whole walkthrough of 1 to 128 values, on any page. It has no controls of its own."""
    steps = block_steps(values, element, scale_rule)
    show_grid(steps, key, origin)
    show_steps(steps, key, origin)
    return steps


def show_grid(steps: BlockSteps, key: str, origin: str = SIMULATED) -> None:
    figures.still(pictures.block_scene(steps, origin), key)


def show_steps(steps: BlockSteps, key: str, origin: str = SIMULATED) -> None:
    count, bits = steps.values.size, steps.element.bits
    notes = [_PACKING.get(bits, "")]
    if steps.element == INT8:
        notes.append("An INT8 code is a two's complement byte that counts 64ths.")
    if count < BLOCK_SIZE:
        notes.append(
            f"With fewer than the usual {BLOCK_SIZE} values, the scale weighs more on each."
        )
    storage = (
        f"A scale of w bits and k elements of d bits take w + k·d = "
        f"{SCALE.bits} + {count} × {bits} = **{steps.bits} bits**. "
    )
    body = markup.tag(
        "div",
        _paragraph(_why_this_scale(steps)),
        pictures.ledger(steps),
        _paragraph(storage + " ".join([*notes, "Here are the bytes, in hex:"])),
        pictures.packed_bytes(steps),
        class_="mx-steps",
    )
    alt = "Each value scaled, rounded, coded and decoded, and the block's bytes"
    figures.drawing(body, f"{key}_steps", alt, lambda: pictures.numbers(steps), origin)


def _paragraph(text: str) -> markup.Html:
    return markup.tag("p", markup.rich(text), class_="pl-prose")


def _why_this_scale(steps: BlockSteps) -> str:
    if steps.is_nan:
        return (
            "Scale byte 255 means NaN, and then the codes do not matter. Libraries differ on "
            "a block with an infinity; here it gets this scale too, so that it cannot go unnoticed."
        )
    if steps.largest == 0:
        return "E8M0 has no zero, but any scale times zero is zero. Byte 0 is the usual choice."
    top, own = steps.element.max_exponent, steps.largest_exponent
    if abs(steps.exponent) == SCALE.bias and not 0 <= steps.exponent - (own - top) <= 1:
        choice = f"E8M0 stops at {pictures.scale_text(steps)}, so that has to do"
    elif steps.exponent > own - top:
        choice = f"This scale rule goes one higher, to {pictures.scale_text(steps)}"
    else:
        choice = "That is the scale"
    return (
        f"The largest magnitude, {short(steps.largest)}, lies in the binade of {power(2, own)}. "
        f"The largest element, {short(steps.element.max)}, lies in that of {power(2, top)}. "
        f"Dividing by {power(2, own - top)} lines them up. {choice}, stored as its exponent "
        f"plus {SCALE.bias}: **byte {steps.scale_byte}**."
    )
