"""The five matrices of an MX product, one cell's sum, and what quantising does to a real layer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from numerics.core.arrays import Array
from numerics.experiments.matmul_quality import ProductQuality
from numerics.scaling.block_matmul import CellSteps, scale_exponents
from numerics.scaling.mx import MXTensor
from ui import charts, markup, palette
from ui.markup import Html, tag
from ui.number_text import byte_size, format_label, percent, power, short

_SHOWN_PRODUCTS = 2


@dataclass(frozen=True)
class Product:
    """Everything that the main picture shows. A is [M, K] and B is [K, N], however stored."""

    a: MXTensor
    b: MXTensor
    bias: Array | None
    c: Array
    cell: tuple[int, int]
    steps: CellSteps
    output: str
    transposed: Sequence[str]


def cell_label(row: int, column: int) -> str:
    return f"{row},{column}"


def whole_product(product: Product) -> Html:
    return tag("div", _matrices(product), _ledger(product), class_="mm-product")


def _matrices(product: Product) -> Html:
    (m, n), lengths = product.c.shape, product.steps.lengths.tolist()
    k, count, (row, column) = sum(lengths), len(lengths), product.cell
    tracks = " ".join(f"minmax(1.3em,{length}fr)" for length in lengths)

    def caption(name: str, rows: int, columns: int, note: str = "") -> Html:
        if name[-1] in product.transposed:
            name, rows, columns = f"{name}ᵀ", columns, rows
            return tag("p", "from ", tag("b", name), f" [{rows}, {columns}] ", note)
        return tag("p", tag("b", name), f" [{rows}, {columns}] ", note)

    parts = {
        "scale-b": (caption("scaleB", count, n), _scales(product.b.scales.T, column)),
        "b": (caption("B", k, n, format_label(product.b.element)), _blocks(n, count, column)),
        "scale-a": (caption("scaleA", m, count), _scales(product.a.scales, row)),
        "a": (caption("A", m, k, format_label(product.a.element)), _blocks(m, count, row)),
        "c": (caption("C", m, n, tag("span", "click a cell", class_="mm-hint")), _cells(product)),
    }
    return tag(
        "div",
        *(tag("div", *part, class_=f"mm-{name}") for name, part in parts.items()),
        tag("div", "A striped box is one block along\u00a0K.", class_="mm-key"),
        class_="mm-matrices",
        style=f"--tracks:{tracks};--blocks:{count};--n:{n}",
    )


def _lit(block: int) -> dict[str, str]:
    return {"class_": "mm-lit", "style": f"--c:{palette.SERIES[block]}"}


def _blocks(lines: int, count: int, chosen: int) -> Html:
    blocks = (
        tag("i", block + 1, **_lit(block)) if line == chosen else Html("<i></i>")
        for line in range(lines)
        for block in range(count)
    )
    return tag("div", *blocks, class_="mm-blocks")


def _scales(scales: Array, chosen: int) -> Html:
    boxes = (
        tag("i", power(2, int(exponent)), **_lit(block) if line == chosen else {})
        for line, exponents in enumerate(scale_exponents(scales).tolist())
        for block, exponent in enumerate(exponents)
    )
    return tag("div", *boxes, class_="mm-scales")


def _cells(product: Product) -> Html:
    cells = (
        tag(
            "i",
            short(value, 3, spare=1),
            data_pick="cell",
            data_value=cell_label(*place),
            class_="mm-chosen" if place == product.cell else None,
        )
        for place, value in np.ndenumerate(product.c)
    )
    return tag("div", *cells, class_="mm-cells")


def _ledger(product: Product) -> Html:
    steps = product.steps
    rows: list[Sequence[object]] = []
    for block in range(steps.dots.size):
        exponents = f"{short(steps.a_exponents[block])} + {_signed(steps.b_exponents[block])}"
        rows.append(
            (
                tag("i", block + 1, **_lit(block)),
                _over(short(steps.dots[block], 5), _first_products(steps, block)),
                _over(f"× {power(2, int(steps.exponents[block]))}", exponents),
                short(steps.terms[block], 5),
                short(steps.running[block], 5),
            )
        )
    if product.bias is not None:
        rows.append(("Bias", "", "", short(steps.bias), short(steps.total, 5)))
    result = tag(
        "p",
        f"C[{product.cell[0]}, {product.cell[1]}], rounded to {product.output.upper()}: ",
        tag("b", short(steps.result, 8)),
    )
    header = ("Block", "Dot product of elements", "Exponents add", "Adds", "Running sum")
    return tag("div", markup.table(header, rows), result, class_="mm-ledger")


def ledger_rows(steps: CellSteps) -> Iterator[Sequence[object]]:
    yield "block", "dot product", "exponent of A", "exponent of B", "adds", "running sum"
    columns = (steps.dots, steps.a_exponents, steps.b_exponents, steps.terms, steps.running)
    yield from ((block, *row) for block, row in enumerate(np.transpose(columns).tolist(), 1))
    yield "bias", "", "", "", steps.bias, steps.total


def _over(value: str, working: str) -> Html:
    return tag("div", value, tag("small", working))


def _signed(number: float) -> str:
    return f"({short(number, 3)})" if number < 0 else short(abs(number), 3)


def _first_products(steps: CellSteps, block: int) -> str:
    length = steps.lengths[block]
    shown = (block, slice(min(length, _SHOWN_PRODUCTS)))
    pairs = zip(steps.a_elements[shown], steps.b_elements[shown], strict=True)
    return " + ".join(f"{_signed(a)}×{_signed(b)}" for a, b in pairs) + " + …" * int(
        length > _SHOWN_PRODUCTS
    )


def products(steps: CellSteps, block: int) -> Html:
    """Every multiplication of one block."""
    boxes = (
        tag("i", f"{_signed(a)} × {_signed(b)}", tag("b", short(result + 0.0)))
        for a, b, result in product_rows(steps, block)
    )
    return tag("div", *boxes, class_="mm-products", style=f"--c:{palette.SERIES[block]}")


def product_rows(steps: CellSteps, block: int) -> Iterator[tuple[float, ...]]:
    columns = (steps.a_elements, steps.b_elements, steps.products)
    return zip(*(each[block, : steps.lengths[block]].tolist() for each in columns), strict=True)


def error_and_bytes(rows: Sequence[ProductQuality]) -> Html:
    worst, largest = max(row.error for row in rows), max(row.bytes for row in rows)
    return markup.table(
        ("Both operands in", "Error of the product", "Size, with scales"),
        (
            (
                row.scheme.name,
                _bar(row.error / worst, percent(row.error, 2), "overflowed"),
                _bar(row.bytes / largest, byte_size(row.bytes), "accent"),
            )
            for row in rows
        ),
    )


def _bar(share: float, label: str, colour: str) -> Html:
    bar = tag("i", style=f"--share:{share:.3f};background:var(--pl-{colour})")
    return tag("div", bar, label, class_="mm-bar")


def two_directions(along_k: Array, along_n: Array) -> Html:
    """The scale exponents of one corner of a matrix [K, N], for blocks in either direction."""
    lowest = min(along_k.min(), along_n.min())
    span = max(along_k.max(), along_n.max()) - lowest + 1

    def panel(title: str, exponents: Array) -> Html:
        boxes = (
            tag("i", style=f"opacity:{(exponent - lowest + 1) / span:.2f}")
            for exponent in exponents.flat
        )
        grid = tag("div", *boxes, style=f"grid-template-columns:repeat({exponents.shape[1]},1fr)")
        return tag("div", tag("p", title), grid)

    return tag(
        "div",
        panel("Forward, X · W: blocks run down K", along_k),
        panel("Backward, G · Wᵀ: blocks run across N", along_n),
        class_="mm-directions",
    )


def before_and_after(row: Array, rotated: Array) -> charts.Chart:
    channels = np.arange(row.size)
    return charts.Chart(
        [
            charts.bars(channels, row.round(3), "as recorded", palette.SERIES[1]),
            charts.dots(channels, rotated.round(3), "rotated", palette.ACCENT, marker={"size": 4}),
        ],
        charts.axis("Channel of the first token"),
        charts.axis("Activation"),
        height=260,
    )
