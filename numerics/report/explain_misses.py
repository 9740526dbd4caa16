"""A product that is off: is it a slip in the code, or could it still be rounding?"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from numerics.core.arrays import Array
from numerics.core.formats import FORMATS
from numerics.reading.printed_digits import PrintedMatrix

# A slip is named only if it leaves this many times less unexplained than the right product does.
_CLEARLY = 16
# Among many terms, one fits a few entries by chance.
_ENTRIES_TO_SINGLE_OUT_A_TERM = 4


def rounding_reach(a: Array, b: Array) -> Array:
    """About the most that inputs as coarse as BF16 can move each entry of the product."""
    scatter = np.sqrt(np.square(a) @ np.square(b))
    return np.asarray(FORMATS["bf16"].eps * (2 * scatter + np.abs(a @ b)))


def printing_blur(a: PrintedMatrix, b: PrintedMatrix, result: PrintedMatrix) -> Array:
    """About how far the digits that were not printed move each entry of the result."""
    squares = np.square(a.step) @ np.square(b.values) + np.square(a.values) @ np.square(b.step)
    return np.asarray(result.step / 2 + np.sqrt(squares))


def likely_slip(a: PrintedMatrix, b: PrintedMatrix, result: PrintedMatrix) -> str:
    """The mistake that gives this result, or ""."""
    blur = printing_blur(a, b, result)

    def unexplained(product: Array) -> float:
        return float((np.abs(result.values - product) - blur).clip(0).max())

    best, least = "", unexplained(a.values @ b.values) / _CLEARLY
    if blur.max() / _CLEARLY < least < np.inf:
        for slip, product in _slips(a.values, b.values, result.values):
            if product.shape == blur.shape and (gap := unexplained(product)) < least:
                best, least = slip, gap
    return best


def _slips(a: Array, b: Array, result: Array) -> Iterator[tuple[str, Array]]:
    exact = a @ b
    for slip, left, right in (
        ("B is transposed", a, b.T),
        ("A is transposed", a.T, b),
        ("the result is transposed", b.T, a.T),
        ("A and B are swapped", b, a),
        ("A and B are both transposed", a.T, b.T),
    ):
        if left.shape[1] == len(right) and (len(left), right.shape[1]) == exact.shape:
            yield slip, left @ right
    yield "the sign is wrong", -exact
    if len(b) == 1:
        return
    if a.shape == b.shape:
        yield "A and B are multiplied entry by entry", a * b

    places = [len(b) - 1, 0]
    if result.size >= _ENTRIES_TO_SINGLE_OUT_A_TERM:
        # The term whose pattern over the entries is most like that of the error.
        sizes = np.linalg.norm(a, axis=0) * np.linalg.norm(b, axis=1)
        likeness = np.abs(((a.T @ (result - exact)) * b).sum(axis=1)) / sizes
        places.append(int(np.nan_to_num(likeness).argmax()))
    for place in places:
        term = np.outer(a[:, place], b[place])
        name = f"term {place + 1:,} of {len(b):,}"
        yield f"{name} is missing from each sum", exact - term
        yield f"{name} is added twice", exact + term
        yield f"{name} has the wrong sign", exact - 2 * term
