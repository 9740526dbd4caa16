"""Codes on a line under the values that share them, and a tensor's errors as a map."""

import numpy as np

from numerics.core.arrays import Array
from numerics.core.colours import rgb
from numerics.experiments.integer_steps import IntegerSteps, counts_by_fate
from ui import markup, palette
from ui.common.images import indexed_png
from ui.markup import Html, tag
from ui.number_text import rounded, short
from ui.quick_plot import Axis, round_axis

MAP_ROWS = 16
_BINS, _SHADES = 80, 7
_FATES = {"kept": "rounded", "lost": "became zero", "overflowed": "clipped"}


def tidy(value: float) -> str:
    """3 × 0.3 reads 0.9, as it would on paper, without float64's own last digit."""
    return short(float(f"{value:.12g}") + 0.0, 3, 2)


def crowd_on_line(steps: IntegerSteps, reach: float) -> Html:
    """One group's values as a histogram, over its codes."""
    axis, counts = Axis(-reach, reach), counts_by_fate(steps, reach, _BINS)
    tops, names = counts.cumsum(axis=0), list(_FATES)
    each = 100 / tops.max().item()
    bars = "".join(
        f'<i class="{names[fate]}" style="left:{100 * place / _BINS}%;'
        f"bottom:{each * (tops.item(fate, place) - counts.item(fate, place)):.1f}%;"
        f'height:{each * counts.item(fate, place):.1f}%"></i>'
        for fate, place in np.argwhere(counts).tolist()
    )
    return _line(steps, axis, tag("div", Html(bars), class_="int-crowd"))


def few_on_line(steps: IntegerSteps, axis: Axis) -> Html:
    """Each value on a lane of its own, with an arrow to its code."""
    lanes = []
    fates = np.where(steps.clipped, "overflowed", np.where(steps.lost, "lost", "kept"))
    for value, back, fate in zip(steps.values[0], steps.decoded[0], fates[0], strict=True):
        side = "right" if back > value else "left"
        moves = axis.at(back) != axis.at(value)
        arrow = tag("s", class_=side, style=axis.span(*sorted((value, back)))) if moves else ""
        label = tag("span", tidy(value), class_="before" if side == "right" else None)
        dot = tag("b", label, style=f"left:{axis.at(value)}%")
        lanes.append(tag("div", arrow, dot, class_=fate))
    return _line(steps, axis, tag("div", *lanes, class_="int-lanes"))


def _line(steps: IntegerSteps, axis: Axis, marks: Html) -> Html:
    grid = steps.grid
    scale, zero_point = grid.scales.item(), int(grid.zero_points.item())
    codes = range(grid.lowest, grid.highest + 1)
    start, end = ((code - zero_point) * scale for code in (codes[0] - 0.5, codes[-1] + 0.5))
    percent_each = 100 / (axis.high - axis.low)
    left, width = (start - axis.low) * percent_each, (end - start) * percent_each
    room = width / len(codes)  # for each code, in percent of the line
    landmarks = {codes[0], codes[-1]} if width > 12 else set()
    if not landmarks or min(zero_point - codes[0], codes[-1] - zero_point) * room > 8:
        landmarks.add(zero_point)

    def band(code: int) -> str:
        if code not in landmarks and room < 2.4:
            return "<u></u>"
        crowded = ' class="near"' if code not in landmarks and room < 5 else ""
        return f"<u><em{crowded}>{short(code)}</em></u>"

    bands = tag(
        "div",
        Html("".join(map(band, codes))),
        class_="int-codes dense" if room < 1.8 else "int-codes",
        style=f"left:{left:.2f}%;width:{width:.2f}%",
    )
    ticks = (
        tag("em", text, style=f"left:{axis.at(value)}%")
        for value, text in round_axis("", axis.low, axis.high).ticks.items()
        if 3 < axis.at(value) < 97
    )
    return tag(
        "div",
        tag("small", "Code"),
        tag("div", bands, marks, class_="int-field"),
        tag("small", "Value"),
        tag("div", *ticks, class_="int-ticks"),
        class_="int-line",
    )


def working(steps: IntegerSteps) -> tuple[list[str], list[list[str]]]:
    """A table's header and rows: one group, from its values to its codes and back."""
    scale, zero_point = steps.grid.scales.item(), steps.grid.zero_points.item()
    code = "Code" if steps.coding.symmetric else f"Code (+ {zero_point:g})"
    rows = {f"÷ {tidy(scale)}": steps.values / scale, code: steps.codes, "Read back": steps.decoded}
    header = ["Value", *map(tidy, steps.values[0])]
    return header, [[name, *map(tidy, row[0])] for name, row in rows.items()]


def worked_example(steps: IntegerSteps, axis: Axis) -> Html:
    header, rows = working(steps)
    return tag("div", few_on_line(steps, axis), markup.table(header, rows, len(rows) - 1))


def key(title: str, entries: dict[str, str] = _FATES) -> Html:
    """A picture's title, and what its colours mean. `entries` are by colour."""
    swatches = (tag("span", text, style=f"--c:var(--pl-{c})") for c, text in entries.items())
    return tag("p", tag("b", title), *swatches, class_="int-key")


def error_map(steps: IntegerSteps, full: float, outlined: int | None = None) -> Html:
    """The first rows. An error of `full` is darkest, and the group at `outlined` has a box."""
    columns = steps.shape[-1]
    errors, clipped = (
        each.reshape(steps.shape)[:MAP_ROWS]
        for each in (steps.decoded - steps.values, steps.clipped)
    )
    box: object = ""
    if outlined is not None:
        length = min(steps.values.shape[1], errors.size)
        row, column = divmod(outlined // length * length, columns)
        style = (
            f"left:{column / columns:.2%};width:{min(length / columns, 1):.2%};"
            f"top:{row / MAP_ROWS:.2%};height:{max(length // columns, 1) / MAP_ROWS:.2%}"
        )
        box = tag("u", style=style)
    return shaded(errors, full, clipped, palette.OVERFLOWED, box)


def shaded(values: Array, full: float, marked: Array, colour: str, *over: object) -> Html:
    """A pixel a value, stronger as it is larger. Those that are `marked` take another colour."""
    pixels = np.rint(np.abs(values / full).clip(0, 1) * _SHADES) + marked * (_SHADES + 1)
    colours = np.repeat([rgb(palette.ACCENT), rgb(colour)], _SHADES + 1, axis=0)
    opacity = [255 * shade // _SHADES for shade in range(_SHADES + 1)] * 2
    image = tag("img", src=indexed_png(pixels.astype(np.uint8), colours, opacity), alt="")
    return tag("div", image, *over, class_="int-map")


def profiles(rows: dict[str, Array], top: float, colour: str, unit: str = "") -> Html:
    """For each title, a bar a channel, all to one scale."""
    height, parts = 60, []
    for title, sizes in rows.items():
        pixels = np.arange(height)[::-1, None] < sizes / top * height
        image = indexed_png(pixels.astype(np.uint8), np.array([rgb(colour)] * 2), (0, 255))
        reading = f"tallest {rounded(sizes.max(), 2)}{unit}, typical "
        reading += f"{rounded(float(np.median(sizes)), 2)}{unit}"
        caption = tag("p", tag("b", title), tag("small", reading), class_="int-key")
        parts += [caption, tag("img", src=image, alt="", class_="int-profile")]
    return tag("div", *parts)
