"""The grid of partial products, in decimal and in binary, and bars of correct bits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Context
from fractions import Fraction
from itertools import takewhile

from numerics.chips.split import SPLITS
from numerics.core.codes import encode
from numerics.core.exact import Number, exact_decimal
from numerics.core.formats import FORMATS
from numerics.experiments.long_multiply import (
    BF16_PASSES,
    BinaryProduct,
    DecimalProduct,
    LongProduct,
    Operand,
    aligned_pieces,
)
from numerics.experiments.split_accuracy import FLOAT32
from ui import charts, palette
from ui.markup import Html, bit_row, tag
from ui.number_text import counted, equals, hex_code, power, rounded, short

FP32 = FORMATS["fp32"]
_MOST_DIGITS = 18
_PIECE_NAMES = {"H": "high", "M": "middle", "L": "low"}


def decimal(value: Number) -> str:
    """Every digit if there are few, otherwise the first ones and a mark that says so."""
    return short(value, _MOST_DIGITS, spare=0)


def roughly(ratio: Number) -> str:
    """Two significant digits: 350,000."""
    return f"{float(f'{float(ratio):.2g}'):,.0f}" if 10 <= ratio < 1e9 else rounded(ratio, 2)


def decimal_working(product: DecimalProduct) -> Html:
    return tag("div", _grid(product, decimal), _ledger(product), class_="sm-working")


def binary_working(product: BinaryProduct) -> Html:
    results = tag(
        "div",
        _sum_of_passes(product),
        _result("An FP32 multiplier", product.float32, product.float32_code),
        tag("small", "Wrong bits are struck out. H starts with the leading 1 that FP32 implies."),
        class_="sm-results",
    )
    return tag(
        "div",
        pieces_under_bits("a", product.left),
        pieces_under_bits("b", product.right),
        _grid(product, lambda value: short(value, 6)),
        results,
        class_="sm-working sm-binary",
    )


def by_passes(products: Sequence[BinaryProduct]) -> Html:
    right = products[0]
    return tag(
        "div",
        *map(_sum_of_passes, products),
        _result("An FP32 multiplier", right.float32, right.float32_code),
        class_="sm-results sm-list",
    )


def working_rows(product: LongProduct) -> Iterator[Sequence[object]]:
    yield "term", "piece of a", "piece of b", "product", "computed"
    for term, value in product.cells.items():
        factors = product.left.pieces[term[0]], product.right.pieces[term[1]]
        yield term, *map(exact_decimal, (*factors, value)), term in product.used


def _grid(product: LongProduct, write: Callable[[Number], str]) -> Html:
    def heading(name: str, letter: str, piece: Number, scope: str) -> Html:
        label = tag("small", f"{name}, {_PIECE_NAMES[letter]} ({letter})")
        return tag("th", label, write(piece), scope=scope, class_=f"sm-{letter}")

    def cell(term: str) -> Html:
        value = write(product.cells[term])
        if term not in product.used:
            return tag("td", tag("small", f"{term} · skipped"), value, class_="sm-skipped")
        label = tag("small", f"{term} · pass {product.used.index(term) + 1}")
        return tag("td", label, value, class_="sm-latest" if term == product.used[-1] else None)

    columns = product.right.pieces
    head = tag("tr", tag("td", "×"), *(heading("b", *piece, "col") for piece in columns.items()))
    body = (
        tag("tr", heading("a", row, piece, "row"), *(cell(row + column) for column in columns))
        for row, piece in product.left.pieces.items()
    )
    return tag("table", tag("thead", head), tag("tbody", *body), class_="sm-grid")


def _ledger(product: DecimalProduct) -> Html:
    """The running total after each pass, with the digits that match the exact product marked."""
    *totals, exact = _lined_up([*product.running_totals, product.exact])

    def row(label: str, parts: tuple[str, str], style: str | None = None) -> Html:
        figures, ending = parts
        pairs = zip(figures, exact[0], strict=True) if len(figures) == len(exact[0]) else iter(())
        right = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        digits = tag("td", tag("b", figures[:right]), figures[right:], ending)
        return tag("tr", tag("th", label, scope="row"), digits, class_=style)

    steps = zip(product.used, totals, strict=True)
    return tag(
        "table",
        tag("caption", "Running total. Digits that match are underlined."),
        *(row(term if term == "HH" else f"+ {term}", total) for term, total in steps),
        row("exact", exact, "sm-exact"),
        class_="sm-ledger",
    )


def _lined_up(values: Sequence[Number]) -> list[tuple[str, str]]:
    """Each value's figures and what follows them, with one power of ten and as many places."""
    size = abs(Fraction(values[-1]))
    decade = Context().divide(size.numerator, size.denominator).adjusted()
    shift = 0 if -4 <= decade < _MOST_DIGITS // 2 else decade
    scaled = [Fraction(value) / Fraction(10) ** shift for value in values]
    most = _MOST_DIGITS - 1 - (decade - shift)
    places = next((n for n in range(most) if not any(x * 10**n % 1 for x in scaled)), most)

    def parts(value: Fraction) -> tuple[str, str]:
        units, left_off = divmod(abs(value) * 10**places, 1)
        whole, fraction = divmod(units, 10**places)
        figures = f"{'−' if value < 0 else ''}{whole}" + (
            f".{fraction:0{places}}" if places else ""
        )
        return figures, ("…" if left_off else "") + (f" × {power(10, shift)}" if shift else "")

    return [parts(value) for value in scaled]


def pieces_under_bits(name: str, operand: Operand) -> Html:
    """Each piece's eight significant bits stand under the float32 bits of the same worth."""
    rows = [
        tag("div", tag("b", name), f" {equals(operand.value, 9)} in FP32"),
        bit_row(int(encode(operand.value, FP32)), FP32),
    ]
    for letter, units in aligned_pieces(operand).items():
        bits = f"{units:b}"[:8]
        start = 1 + FP32.bits - max(1, units.bit_length())
        sign = "−" if operand.pieces[letter] < 0 else "+"
        cells = (
            tag("i", bit, style=f"grid-column:{start}" if index == 0 else None)
            for index, bit in enumerate(bits)
        )
        label = tag("span", f"{letter} {sign}")
        rows.append(tag("div", label, *cells, class_=f"sm-piece sm-{letter}"))
    return tag("div", *rows, class_="sm-operand")


def _sum_of_passes(product: BinaryProduct) -> Html:
    label = counted(len(product.used), "pass", "passes")
    return _result(label, product.total, product.code, product.wrong_bits)


def _result(label: str, value: Number, code: int, wrong: int = 0) -> Html:
    text = tag("div", tag("b", label), f" {short(value, 9)} ", tag("code", hex_code(code, 32)))
    return tag("div", text, bit_row(code, FP32, wrong))


def bits_against_passes(bits: Mapping[str, float]) -> charts.Chart:
    traces = []
    for fmt, colour, symbol in (
        ("bf16", palette.ACCENT, "circle"),
        ("tf32", palette.EXPONENT, "diamond"),
    ):
        splits = [split for split in SPLITS if split.fmt == fmt]
        heights = [round(bits[split.name], 1) for split in splits]
        traces.append(
            charts.line(
                [split.passes for split in splits],
                heights,
                f"{fmt.upper()} pieces",
                colour,
                mode="lines+markers+text",
                marker={"size": 11, "symbol": symbol},
                text=[f"{height:.1f}" for height in heights],
                textposition="bottom right" if fmt == "bf16" else "middle left",
            )
        )
    return charts.Chart(
        traces,
        charts.axis("Passes through the multiplier", range=[0, 10], tickvals=BF16_PASSES),
        charts.axis("Correct bits", range=[0, 29]),
        shapes=[charts.rule(y=bits[FLOAT32])],
        notes=[charts.note("the best FP32 can hold", 0, bits[FLOAT32], xanchor="left", yshift=10)],
    )
