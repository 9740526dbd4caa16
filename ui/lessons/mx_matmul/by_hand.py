"""Two small blocks of the reader's own, and a count of a matrix's scales."""

import math

from numerics.core.arrays import Array
from numerics.core.formats import Format
from numerics.experiments.mx_steps import read_block
from numerics.scaling.block_matmul import cell_steps
from numerics.scaling.mx import BLOCK_SIZE, mx_encode
from ui import controls, shell
from ui.number_text import counted, equals, power, short


def show(element_a: Format, element_b: Format, k: int) -> None:
    shell.prose("Type two blocks. Each is stored as its small elements and one scale.")
    with controls.row("by_hand"):
        a = controls.text("A block of A", "hand_a", "32, 8, 16", _one_block)
        b = controls.text("A block of B", "hand_b", "0.5, 3, 1", _one_block)
    if a is not None and b is not None:
        if a.size == b.size:
            _multiply(a, b, element_a, element_b)
        else:
            controls.problem(f"The blocks must be equally long, not {a.size} and {b.size}.")

    shell.prose("Every column of B is cut into blocks along K, and each block has its own scale.")
    columns = controls.count("Columns of B, N", "hand_columns", 4, 1, 10**9, width=240)
    if columns:
        blocks = math.ceil(k / BLOCK_SIZE)
        shell.finding(
            f"With the K above, B is [{k}, {columns}]. So scaleB is [{blocks}, {columns}]: "
            f"**{counted(blocks * columns, 'scale')}**."
        )


def _one_block(text: str) -> Array:
    values = read_block(text)
    if values.size > BLOCK_SIZE or not all(map(math.isfinite, values)):
        raise ValueError(f"A block here has up to {BLOCK_SIZE} finite numbers.")
    return values


def _multiply(a: Array, b: Array, element_a: Format, element_b: Format) -> None:
    steps = cell_steps(mx_encode([a], element_a, 1), mx_encode(b[:, None], element_b, 0), 0, 0)
    up, down = int(steps.a_exponents[0]), int(steps.b_exponents[0])
    left, right = (", ".join(map(short, x[0])) for x in (steps.a_elements, steps.b_elements))
    shell.formula(
        f"A = [{left}] × {power(2, up)}",
        f"B = [{right}] × {power(2, down)}",
        f"A · B = {short(steps.dots[0])} × {power(2, up + down)} {equals(steps.total)}",
    )
    shell.finding(
        f"The elements give {short(steps.dots[0])}, and the exponents add up to "
        f"{short(up + down)}. The dot product is **{short(steps.total)}**."
    )
