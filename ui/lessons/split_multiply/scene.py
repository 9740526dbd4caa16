"""Two numbers multiplied piece by piece, in decimal or in BF16."""

from functools import partial

from numerics.core.exact import Number, is_finite
from numerics.experiments.long_multiply import binary_product, decimal_product
from ui.lessons.split_multiply import pictures
from ui.number_text import counted, short
from ui.scene import Scene


def long_product(a: Number, b: Number, digits: int | None, passes: int) -> Scene:
    """On a decimal multiplier that takes so many `digits`, or with None on a BF16 one."""
    return _in_decimal(a, b, digits, passes) if digits else _in_binary(a, b, passes)


def _in_decimal(a: Number, b: Number, digits: int, passes: int) -> Scene:
    product, verdict = decimal_product(a, b, digits, passes), "which is **exact**"
    if product.relative_error:
        verdict = (
            f"against the exact {pictures.decimal(product.exact)}: off by "
            f"**1 part in {pictures.roughly(1 / product.relative_error)}**"
        )
    return Scene(
        pictures.decimal_working(product),
        f"With {counted(passes, 'pass', 'passes')}, a {digits}-digit multiplier gives "
        f"**{pictures.decimal(product.total)}**, {verdict}.",
        "The grid of partial products, and their running total",
        partial(pictures.working_rows, product),
        "**Simulated** in exact decimal arithmetic",
        facts=product,
    )


def _in_binary(a: Number, b: Number, passes: int) -> Scene:
    product, verdict = binary_product(a, b, passes), "**just what FP32 gives**"
    if product.wrong_bits and not is_finite(product.total - product.float32):
        verdict = f"where FP32 gives **{short(product.float32, 9)}**"
    elif product.steps_off:
        verdict = f"which is **{counted(product.steps_off, 'FP32 step')}** from the right product"
    return Scene(
        pictures.binary_working(product),
        f"With {counted(passes, 'pass', 'passes')}, a BF16 multiplier gives "
        f"**{short(product.total, 9)}**, {verdict}.",
        "Both numbers split into BF16 pieces, their partial products, and the bits of the sum",
        partial(pictures.working_rows, product),
        facts=product,
    )
