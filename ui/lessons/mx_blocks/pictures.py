"""A whole tensor under each way of sharing a scale, and quality against bits."""

from collections.abc import Iterator, Sequence

import numpy as np

from numerics.core.arrays import Array
from numerics.core.colours import blend, rgb
from numerics.experiments.scheme_survey import SchemeScore
from numerics.scaling.schemes import MX, NF4, NVFP4, Float32Scaled, Integers, Scheme
from ui import charts, palette
from ui.common.images import indexed_png
from ui.markup import Html, tag
from ui.number_text import decibels, harmed, short

_RAMP = ("#0b1533", "#1f4b8f", "#2e9c9c", "#d9d35a", "#fffbe0")  # brightness rises all the way
_SHADES = 15  # with one more for zero, a pixel takes four bits
_ERROR_GAIN = 16
_LABEL_COLUMNS = {4: (4.95, "left"), 6: (6.0, "right"), 8: (8.55, "left")}  # by element width
_LABEL_DECIBELS = 1.3  # a line of text, on a phone
_SHARING = {
    MX: ("Power-of-two scale for 32 (MX)", palette.SERIES[0], "circle"),
    NVFP4: ("E4M3 scale for 16 (NVFP4)", palette.SERIES[2], "diamond"),
    Float32Scaled: ("E4M3 with FP32 scales", palette.SERIES[1], "square"),
    Integers: ("Integers with FP32 scales", palette.SERIES[3], "triangle-up"),
    NF4: ("NF4", palette.SERIES[6], "cross"),
}


def maps(original: Array, panels: Sequence[tuple[SchemeScore, Array]], errors: bool) -> Html:
    """The original beside each scheme's decoded values, or its errors made brighter."""
    top = float(np.quantile(np.abs(original), 0.998))
    rows, columns = original.shape
    figures = [_panel("Original", f"{rows} rows of {columns} values", _image(original, top))]
    for score, decoded in panels:
        image = (
            _image(decoded - original, top / _ERROR_GAIN)
            if errors
            else _image(decoded, top, original != 0)
        )
        caption = (
            f"{short(score.bits_per_value, 3)} bits · {decibels(score.signal_to_noise)} dB · "
            f"{harmed(score.flushed)} lost"
        )
        figures.append(_panel(score.scheme.name, caption, image))
    key = tag(
        "div",
        "Size: 0",
        tag("i", style=f"background:linear-gradient(to right,{','.join(_RAMP)})"),
        f"{short(top, 2)} or more",
        f". Errors are drawn {_ERROR_GAIN} times larger."
        if errors
        else tag("span", "became zero", class_="mx-key-pixel"),
        class_="mx-ramp",
    )
    return tag("div", tag("div", *figures, class_="mx-maps"), key)


def _panel(name: str, score: str, image: str) -> Html:
    caption = tag("p", tag("b", name), tag("span", score))
    return tag("div", caption, tag("img", src=image, alt=f"{name}, one pixel for each value"))


def _image(values: Array, top: float, was_there: Array | bool = False) -> str:
    brightness = (np.abs(values) / top).clip(0, 1) ** 0.7
    pixels = np.rint(brightness * (_SHADES - 1)).astype(np.uint8)
    pixels[(values == 0) & was_there] = _SHADES
    shades = blend(np.linspace(0, 1, _SHADES), *_RAMP)
    return indexed_png(pixels, np.vstack([shades, rgb(palette.LOST)]))


def quality_against_bits(scores: Sequence[SchemeScore]) -> charts.Chart:
    groups: dict[type[Scheme], list[SchemeScore]] = {family: [] for family in _SHARING}
    for score in scores:
        groups[type(score.scheme)].append(score)
    traces = [
        charts.dots(
            [score.bits_per_value for score in groups[family]],
            [float(decibels(score.signal_to_noise)) for score in groups[family]],
            *style,
            text=[score.scheme.name for score in groups[family]],
            marker={"size": 11},
            hovertemplate="%{text}: %{y} dB at %{x:.2f} bits<extra></extra>",
        )
        for family, style in _SHARING.items()
    ]
    return charts.Chart(
        traces,
        charts.axis("Bits per value, with the scales", dtick=1, range=[3.9, 8.6]),
        charts.axis("Signal-to-noise (dB)"),
        height=540,
        notes=list(_labels(scores)),
        layout={"margin": {"l": 8, "r": 90, "t": 28, "b": 8}},
    )


def _labels(scores: Sequence[SchemeScore]) -> Iterator[charts.Spec]:
    """Schemes of one width crowd together, so their names stand in a column, on leader lines."""
    last: dict[int, float] = {}
    for score in sorted(scores, key=lambda score: -score.signal_to_noise):
        bits, height = score.scheme.element.bits, float(decibels(score.signal_to_noise))
        last[bits] = min(height, last.get(bits, np.inf) - _LABEL_DECIBELS)
        across, anchor = _LABEL_COLUMNS[bits]
        yield charts.note(
            score.scheme.name.removeprefix("MX "),
            score.bits_per_value,
            height,
            showarrow=True,
            arrowwidth=1,
            arrowhead=0,
            arrowcolor=palette.tint(palette.NEUTRAL, 0.6),
            standoff=6,
            ax=across,
            ay=last[bits],
            axref="x",
            ayref="y",
            xanchor=anchor,
            font={"size": 12},
        )
