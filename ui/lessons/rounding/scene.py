"""One number landing on the values of a format."""

from functools import partial

from numerics.core.exact import Number, is_finite
from numerics.core.formats import Format
from numerics.core.rounding import quantize
from numerics.experiments.number_line import is_tie, nudged, number_line
from ui.common import number_line as line_picture
from ui.number_text import format_label, short, telling_digits
from ui.scene import Scene


def landing(typed: Number, fmt: Format, nudge: float, reach: int) -> Scene:
    """The line stays put around `typed` while the number is nudged along it."""
    return on_the_line(nudged(typed, fmt, nudge), typed, fmt, reach)


def on_the_line(x: Number, centre: Number, fmt: Format, reach: int) -> Scene:
    rounded, digits = float(quantize(x, fmt)), telling_digits(fmt) + 5
    line, label = number_line(centre, fmt, reach), short(x, digits + 3)
    return Scene(
        line_picture.number_line(line, x, rounded, digits, label),
        f"{label} {_why(x, rounded, fmt)}.",
        "A number line: dots are the format's values, and each band rounds to its dot",
        partial(line_picture.basin_rows, line),
        line_picture.ORIGIN,
    )


def _why(x: Number, rounded: float, fmt: Format) -> str:
    name, result = format_label(fmt), f"**{short(rounded, telling_digits(fmt) + 8)}**"
    if x == rounded:
        return f"is a value of {name}, so it **stays as it is**"
    if not is_finite(rounded):
        return f"is too far past {name}'s largest value, and overflows to {result}"
    if not fmt.has_nan and not -fmt.max <= x <= fmt.max:
        return f"is past the end of {name}, which has no infinity or NaN, so it stops at {result}"
    if is_tie(x, fmt):
        return (
            f"is exactly halfway between two values of {name}, and goes to the even one, {result}"
        )
    return f"rounds to {result}, as does every number inside the outlined band"
