"""The article's figures and numbers."""

import numpy as np

from numerics.core.formats import FORMATS
from numerics.core.measures import clipped, signal_to_noise
from numerics.core.rounding import quantize
from numerics.experiments.mx_steps import block_steps, element_grid
from numerics.scaling.mx import SCALE
from numerics.scaling.schemes import SCHEMES
from ui import markup
from ui.article import Figure, labelled
from ui.common import samples
from ui.common.small_pictures import Bar, bars, ruler
from ui.markup import Html, tag
from ui.number_text import counted, short
from ui.scene import EXACT, Scene

E2M1 = FORMATS["e2m1"]
SIZES = [0.0, *element_grid(E2M1).tolist()]
VALUES = (44.0, 13.0, -25.0, 3.5)
STEPS = block_steps(VALUES, E2M1)


def real_quality(scheme: str) -> float:
    weights = samples.sample("weights").T
    return signal_to_noise(weights, SCHEMES[scheme].quantize(weights))


def _working(values: tuple[float, ...], scale: float) -> tuple[Html, str]:
    scaled = np.array(values) / scale
    elements = quantize(scaled, E2M1)
    rows = {f"÷ {scale:g}": scaled, "Stored": elements, f"× {scale:g}": elements * scale}
    table = markup.table(
        ("Value", *map(short, values)),
        [(name, *(short(x + 0.0, 3, 1) for x in row)) for name, row in rows.items()],
        highlight=2,
    )
    harms = {"clipped": clipped(scaled, E2M1).sum(), "lost to zero": (elements == 0).sum()}
    told = [f"**{counted(count, 'value')} {harm}**" for harm, count in harms.items() if count]
    return table, " and ".join(told) or "**all four** come back close to what they were"


def _any_scale(scale: float) -> Scene:
    table, outcome = _working(VALUES, scale)
    reach = ruler([size * scale for size in SIZES], [size * scale for size in (0, 1, 2, 3, 4, 6)])
    alt = "The sizes that this scale can reach, and what becomes of four values"
    picture = tag("div", table, tag("p", "The sizes that this scale can reach:"), reach)
    return Scene(picture, f"With a scale of {scale:g}: {outcome}.", alt)


def _cost(size: int) -> Scene:
    share = SCALE.bits / size
    row = Bar(
        "One value", {"mantissa": E2M1.bits, "exponent": share}, f"{E2M1.bits + share:g} bits"
    )
    sentence = (
        f"{E2M1.bits} bits of its own, and {SCALE.bits} ÷ {size} = **{share:g}** of the scale's."
    )
    alt = "A value's own bits, and its share of the scale"
    return Scene(bars([row], E2M1.bits + SCALE.bits), sentence, alt, origin=EXACT)


def _outlier(largest: float) -> Scene:
    values = (largest, *VALUES[1:])
    scale = block_steps(values, E2M1).scale
    table, outcome = _working(values, scale)
    alt = "Four values that share a scale, as the first one grows"
    return Scene(table, f"The rule picks a scale of {scale:g}: {outcome}.", alt)


FIGURES = {
    "scale": Figure("Shared scale", labelled(2**n for n in range(8)), _any_scale),
    "cost": Figure("Values in a block", labelled(2**n for n in range(8)), _cost),
    "outlier": Figure("The first value", labelled(VALUES[0] * 2**n for n in range(5)), _outlier),
}
