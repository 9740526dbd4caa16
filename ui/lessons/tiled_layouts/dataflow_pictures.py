"""A loop's path through device memory, a systolic array, and a chip's cores."""

from collections.abc import Iterator, Sequence

import numpy as np

from numerics.chips.systolic import Tick
from numerics.chips.work_division import CORES, Division
from numerics.core.arrays import Array
from ui import charts, palette
from ui.markup import Html, tag


def row_starts(starts: Sequence[Sequence[int]], group: int | None) -> charts.Chart:
    """With a `group`, every other run of that many rows is shaded."""
    rows = list(range(len(starts[0])))
    traces = [
        charts.line(
            rows,
            np.array(offsets, float),
            name,
            colour,
            mode="lines+markers",
            line={"width": 1},
            marker={"symbol": symbol, "size": 7},
        )
        for offsets, name, colour, symbol in zip(
            starts, "xy", palette.SERIES, ("circle", "square"), strict=False
        )
    ]
    shaded = rows[:: 2 * group] if group else []
    return charts.Chart(
        traces,
        charts.axis("Row of the view", range=[-0.5, len(rows) - 0.5]),
        charts.axis("Device offset of its start"),
        height=270,
        shapes=[
            charts.band(row - 0.5, row + (group or 0) - 0.5, palette.NEUTRAL) for row in shaded
        ],
    )


def systolic(a: Array, b: Array, tick: Tick) -> Html:
    """A to the left of the array and B above it, so that each lines up with the cells it feeds."""
    depth = np.arange(a.shape[1])
    key = tag(
        "div",
        tag("span", tag("b", "A"), " flows in from the left →", class_="tile-a"),
        tag("span", tag("b", "B"), " flows in from above ↓", class_="tile-b"),
        tag("span", tag("b", "Busy"), ": multiplies and adds", class_="tile-busy"),
        tag("span", tag("b", "Finished"), ": an element of A × B", class_="tile-done"),
        class_="tile-key",
    )
    cells = (_cell(tick, place) for place in np.ndindex(tick.sums.shape))
    return tag(
        "div",
        key,
        _feed(b, depth[:, None] - tick.k[0], "tile-b"),
        _feed(a, depth - tick.k[:, :1], "tile-a"),
        tag("div", *cells, class_="tile-grid tile-array"),
        class_="tile-systolic",
    )


def _feed(matrix: Array, ticks_to_go: Array, kind: str) -> Html:
    states = np.select([ticks_to_go == 0, ticks_to_go < 0], ["now", "gone"], "")
    cells = (
        f'<i class="{state}">{_whole(value)}</i>'
        for value, state in zip(matrix.flat, states.flat, strict=True)
    )
    return tag("div", Html("".join(cells)), class_=f"tile-grid {kind}")


def _cell(tick: Tick, place: tuple[int, ...]) -> Html:
    if tick.finished[place]:
        return Html(f'<i class="tile-done">{_whole(tick.sums[place])}</i>')
    if tick.busy[place]:
        work = f"<small>{_whole(tick.a[place])}×{_whole(tick.b[place])}</small>"
        return Html(f'<i class="tile-busy">{work}{_whole(tick.sums[place])}</i>')
    return Html("<i></i>")


def _whole(value: float) -> str:
    return str(int(value)).replace("-", "−")


def systolic_rows(tick: Tick) -> Iterator[Sequence[object]]:
    yield "row", "column", "from the left", "from above", "sum", "finished"
    for place in np.ndindex(tick.sums.shape):
        yield *place, *(grid[place].item() for grid in (tick.a, tick.b, tick.sums, tick.finished))


def cores(division: Division) -> Html:
    busy = [
        tag(
            "div",
            tag("b", f"Core {number}"),
            *(
                tag("small", f"{name}: {_span(part)}")
                for name, part in share.items()
                if division.splits[name] > 1
            ),
            class_="tile-busy",
        )
        for number, share in enumerate(division.shares())
    ]
    idle = (
        tag("div", f"Core {number}", tag("small", "idle")) for number in range(len(busy), CORES)
    )
    return tag("div", *busy, *idle, class_="tile-cores")


def _span(part: range) -> str:
    return f"{part[0]}–{part[-1]}" if part[-1] > part[0] else str(part[0])


def core_rows(division: Division) -> Iterator[Sequence[object]]:
    yield "core", "loop", "first", "last"
    for number, share in enumerate(division.shares()):
        yield from ((number, name, part[0], part[-1]) for name, part in share.items())
