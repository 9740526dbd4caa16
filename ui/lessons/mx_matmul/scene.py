"""A small MX product, and the sum that makes one of its cells."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from numerics.core.formats import Format
from numerics.scaling.block_matmul import (
    cell_steps,
    example_operands,
    mx_matmul,
)
from numerics.scaling.mx import mx_encode
from ui.lessons.mx_matmul import pictures
from ui.lessons.mx_matmul.pictures import Product
from ui.number_text import counted, format_label
from ui.scene import Scene

COLUMNS = 4


def product(
    cell: tuple[int, int],
    k: int,
    element_a: Format,
    element_b: Format,
    rows: int = 4,
    with_bias: bool = True,
    output: str = "fp32",
    transposed: Sequence[str] = (),
    seed: int = 0,
) -> Scene:
    x, w, offsets = example_operands(rows, k, COLUMNS, np.random.default_rng(seed))
    a, b = mx_encode(x, element_a, axis=1), mx_encode(w, element_b, axis=0)
    bias = offsets if with_bias else None
    c, steps = mx_matmul(a, b, bias, output=output), cell_steps(a, b, *cell, bias, output)
    whole = Product(a, b, bias, c, cell, steps, output, transposed)
    types = f"{format_label(element_a)} × {format_label(element_b)}"
    return Scene(
        pictures.whole_product(whole),
        f"This cell takes **{counted(k, f'small {types} product')}** and only "
        f"**{counted(steps.dots.size, 'addition')} of exponents**. No element is ever scaled.",
        "A, B, their scales and C, beside the sum that makes one cell of C",
        partial(pictures.ledger_rows, steps),
        facts=whole,
    )
