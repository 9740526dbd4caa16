"""Reading a typed list of products, such as `1.5 × 2, -0.3 * 2^-12`."""

from __future__ import annotations

import re

from numerics.core.exact import Number
from numerics.reading.parse import MAX_LENGTH, parse_number

# A times sign that is not in brackets. ** is a power, and the x of 0x1p-3 is not a sign.
_TIMES = re.compile(r"(?:[×·⋅]|(?<!\*)\*(?!\*)|(?<!(?<![\w.])0)[xX])(?![^(]*\))")
# A plus or minus that follows a number, and is not in brackets. Those of 1e-3 and 2^-3 do not.
_SUM = re.compile(r"[^\sEePp^*/(+\-−–]\s*[+\-−–](?![^(]*\))")


def parse_products(text: str, most: int) -> list[tuple[Number, Number]]:
    """Pairs of factors. Semicolons may separate them, which leaves commas free for decimals."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"That is too much text: the limit is {MAX_LENGTH:,} characters.")
    items = [item for item in text.strip(" []").split(";" if ";" in text else ",") if item.strip()]
    if not 1 <= len(items) <= most:
        raise ValueError(f"Type 1 to {most} products, such as 1.5 × 2, 3 * 0.1.")
    pairs = []
    for place, item in enumerate(items, 1):
        factors = _TIMES.split(item)
        if len(factors) != 2:
            raise ValueError(
                f"Product {place} needs exactly two factors, such as 1.5 × 2 or (6 × 10^-4) × 2. "
                "With decimal commas, put semicolons between the products."
            )
        if any(_SUM.search(factor) for factor in factors):
            raise ValueError(
                f"Product {place} has a + or − between numbers. Put a comma between products, or "
                "brackets around a factor such as (1 + 2^-8)."
            )
        pairs.append((parse_number(factors[0]), parse_number(factors[1])))
    return pairs
