"""A weight over time, a real layer's lost updates, and memory per parameter."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import FORMATS, Format
from numerics.experiments import stalling
from ui import charts, palette
from ui.common import samples
from ui.markup import Html, tag
from ui.number_text import format_label
from ui.quick_plot import curve, plot, round_axis

STEPS = 1000
RATES = {
    f"{digit}e-{decade}": digit / 10**decade for decade in range(6, 0, -1) for digit in (1, 2, 3, 5)
}


def paths(narrow: Array, wide: Array, name: str) -> Html:
    both = np.concatenate([narrow, wide])
    x = round_axis("Updates so far", 0, narrow.size - 1)
    y = round_axis("Stored weight", both.min().item(), both.max().item())
    marks = [
        curve(x, y, *_thinned(wide), palette.NEUTRAL, dashed=True),
        curve(x, y, *_thinned(narrow), palette.ACCENT),
    ]
    if (stop := stalling.last_move(narrow)) is not None:
        place = f"left:{x.at(stop)}%;bottom:{y.at(narrow.item(-1))}%"
        marks.append(tag("i", class_="stop", style=f"{place};--c:var(--pl-lost)"))
        name += f", stalled since update {stop}" if stop else " never moves"

    # Each name sits above its line's end, unless they would meet: then the lower one goes below.
    ends = sorted([(y.at(wide.item(-1)), "FP32"), (y.at(narrow.item(-1)), name)])
    crowded = ends[1][0] - ends[0][0] < 14
    for (height, label), below in zip(ends, (crowded, False), strict=True):
        side = f"top:{100 - height:.2f}%" if below else f"bottom:{height}%"
        marks.append(tag("b", label, style=f"right:0;{side}"))
    return plot(x, y, *marks)


def path_rows(narrow: Array, wide: Array, name: str) -> list[tuple[object, ...]]:
    steps = zip(range(narrow.size), narrow.tolist(), wide.tolist(), strict=True)
    return [("updates", name, "FP32"), *steps]


def remedies(by_name: Mapping[str, Array]) -> charts.Chart:
    colours = (palette.ACCENT, *palette.SERIES[1:])
    return charts.Chart(
        [
            charts.line(*_thinned(path), name, colour, dash)
            for (name, path), colour, dash in zip(
                by_name.items(), colours, palette.DASHES, strict=False
            )
        ],
        charts.axis("Updates so far"),
        charts.axis("Stored weight", exponentformat="power"),
    )


@lru_cache(maxsize=16)
def lost_by_rate(fmt: Format, adam: bool) -> dict[float, float]:
    weights, gradients = samples.sample("weights"), samples.sample("weight_gradients")
    return {
        rate: stalling.share_lost(weights, gradients, rate, fmt, adam) for rate in RATES.values()
    }


def lost_updates(fmt: Format, adam: bool, rate: float) -> charts.Chart:
    def curve(shown: Format, colour: str, dash: str) -> charts.Spec:
        shares = [100 * share for share in lost_by_rate(shown, adam).values()]
        return charts.line(list(RATES.values()), shares, format_label(shown), colour, dash)

    return charts.Chart(
        [curve(FORMATS["fp32"], palette.NEUTRAL, "dash"), curve(fmt, palette.ACCENT, "solid")],
        charts.axis("Learning rate", log=True, dtick=1),
        charts.axis("Updates lost (%)", range=[-3, 103]),
        shapes=[charts.rule(x=rate, colour=palette.ACCENT)],
    )


def memory(recipes: Sequence[stalling.MemoryRecipe]) -> charts.Chart:
    parts = {"weight": "weight", "gradient": "gradient", "remedy": "copy or carry", "adam": "Adam"}
    names = [recipe.name for recipe in recipes]
    traces = []
    for (part, label), colour in zip(parts.items(), palette.SERIES, strict=False):
        sizes = [getattr(recipe, part) for recipe in recipes]
        text = {
            "text": sizes,
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
        }
        traces.append(
            charts.bars(
                sizes, names, label, colour, orientation="h", textfont={"color": "#000"}, **text
            )
        )
    sides = charts.axis("Bytes per parameter"), charts.axis("", autorange="reversed")
    return charts.Chart(traces, *sides, height=260, layout={"barmode": "stack"})


def _thinned(path: Array) -> tuple[Array, Array]:
    """Where the slope changes, among every fifth point and the one where it stops."""
    steps = np.union1d(np.arange(0, path.size, 5), [stalling.last_move(path) or 0])
    slopes = np.diff(path[steps]) / np.diff(steps)
    steps = steps[np.r_[True, ~np.isclose(slopes[1:], slopes[:-1], rtol=1e-6, atol=0), True]]
    return steps, path[steps]
