"""The article's figures and numbers."""

from collections.abc import Container

import numpy as np

from numerics.core.arrays import Array
from numerics.experiments.serving_costs import ACCELERATORS, MODELS, Costs, Model, serving_costs
from ui.article import Figure, counting
from ui.lessons.why_fewer_bits import scene
from ui.markup import Html, tag
from ui.number_text import byte_size, rounded
from ui.scene import EXACT, Scene

INPUTS, WEIGHTS = np.array([[1, 2, 3], [2, 0, 1]]), np.array([[4, 1], [0, 2], [1, 3]])
MODEL, CHIP = MODELS["70B"], ACCELERATORS["H100"]


def costs_of(model: Model, context: int = 0) -> dict[str, Costs]:
    return {name: serving_costs(model, fmt, context, CHIP) for name, fmt in scene.WIDTHS.items()}


def _matrix(name: str, values: Array, rows: Container[int], columns: Container[int]) -> Html:
    cells = (
        tag("i", value, class_="on" if row in rows and column in columns else None)
        for (row, column), value in np.ndenumerate(values)
    )
    return tag("div", *cells, tag("small", name), style=f"--n:{values.shape[1]}")


def _one_result(cell: tuple[int, int]) -> Scene:
    (row, column), results, depth = cell, INPUTS @ WEIGHTS, range(len(WEIGHTS))
    terms = " + ".join(f"{INPUTS[row, k]} × {WEIGHTS[k, column]}" for k in depth)
    picture = tag(
        "div",
        _matrix("inputs", INPUTS, [row], depth),
        "×",
        _matrix("weights", WEIGHTS, depth, [column]),
        "=",
        _matrix("results", results, [row], [column]),
        class_="why-product",
    )
    return Scene(picture, f"{terms} = **{results[cell]}**", "A small matrix product", origin=EXACT)


def _memory(width: str) -> Scene:
    every = costs_of(MODEL)
    sentence = f"The weights take {scene.fit(every[width], CHIP)}."
    alt = "The size of the weights at each width, against one chip's memory"
    sentence += f" The line marks one chip's {byte_size(CHIP.memory)}."
    return Scene(scene.memory(every, width, CHIP), sentence, alt, origin=scene.ESTIMATE)


def _speed(width: str) -> Scene:
    every = costs_of(MODEL)
    sentence = (
        f"{byte_size(CHIP.bandwidth)} a second ÷ {byte_size(every[width].bytes)} a token is at "
        f"most **{rounded(every[width].tokens_a_second)} tokens a second**."
    )
    alt = "The most tokens a second at each width"
    return Scene(scene.speed(every, width, " tokens"), sentence, alt, origin=scene.ESTIMATE)


def _long_multiplication(digits: int) -> Scene:
    top, bottom = int("10111011011"[:digits], 2), int("11010111001"[:digits], 2)
    rows = (
        tag("div", tag("b", f"{top * (bottom >> place & 1):0{digits}b}"), " " * place)
        for place in range(digits)
    )
    picture = tag(
        "div",
        tag("div", f"{top:b}"),
        tag("div", f"× {bottom:b}"),
        tag("div", *rows, class_="rule"),
        tag("div", f"{top * bottom:b}", class_="rule"),
        class_="why-long",
    )
    sentence = f"{top} × {bottom} = {top * bottom:,}. The shaded grid has **{digits**2} cells**."
    return Scene(picture, sentence, "Long multiplication in binary", origin=EXACT)


_CELLS = {f"row {i + 1}, column {j + 1}": (i, j) for i, j in np.ndindex(2, 2)}
_WIDTHS = {name: name for name in scene.WIDTHS}
FIGURES = {
    "product": Figure("Result", _CELLS, _one_result),
    "memory": Figure("Each weight takes", _WIDTHS, _memory),
    "speed": Figure("Each weight takes", _WIDTHS, _speed),
    "grid": Figure("Binary digits", counting(2, 11), _long_multiplication, "4"),
}
