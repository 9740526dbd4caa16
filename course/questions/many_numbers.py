"""Questions on split multiplies and MX blocks."""

from fractions import Fraction
from random import Random

import numpy as np

from course.catalog import Link
from course.question import Question
from numerics import mx_encode, mx_quantize, quantize, split_matmul
from numerics.experiments.long_multiply import decimal_product
from numerics.experiments.mx_steps import block_steps


def _four_digits(rng: Random) -> str:
    return f"{rng.randrange(31, 99) / 10}{rng.randrange(11, 49)}"


def one_pass(rng: Random) -> Question:
    a, b = _four_digits(rng), _four_digits(rng)
    first, third = (decimal_product(Fraction(a), Fraction(b), 2, passes) for passes in (1, 3))
    return Question(
        f"A multiplier takes only two digits of each input. What does one pass give for {a} × {b}?",
        float(first.total),
        f"It sees {a[:3]} × {b[:3]}, and keeps every digit of that product.",
        Link("split_multiply", {"left": a, "right": b, "passes": 1}),
        [
            (
                round(first.exact),
                "Only the inputs are narrow. The result is not cut to two digits.",
            ),
            (float(third.total), "That takes three passes, which bring in the low digits."),
            (
                float(first.exact),
                "That is the exact product. The multiplier never saw those digits.",
            ),
        ],
    )


def left_out(rng: Random) -> Question:
    a, b = _four_digits(rng), _four_digits(rng)
    first, third = (decimal_product(Fraction(a), Fraction(b), 2, passes) for passes in (1, 3))
    return Question(
        f"Split {a} and {b} into two high digits and two low ones. By how much do three passes "
        "fall short of the exact product?",
        float(third.exact - third.total),
        f"Only low × low is missing: 0.0{a[3:]} × 0.0{b[3:]}.",
        Link("split_multiply", {"left": a, "right": b, "passes": 3}),
        [
            (0, "There are four partial products, and three passes leave one out."),
            (float(first.exact - first.total), "That is the error of a single pass."),
        ],
    )


def default_tpu_product(rng: Random) -> Question:
    x, factor = 4 * rng.randrange(130, 250) + 3, rng.choice([3, 5, 7])
    product = split_matmul([[x]], [[factor]], passes=1)[0, 0]
    return Question(
        f"An FP32 matmul on a TPU runs one BF16 pass by default. What does it give for {x} × "
        f"{factor}?",
        product,
        f"The input {x} is rounded to {quantize(x, 'bf16'):g}. The product then stays in FP32.",
        Link("split_multiply", {"left": x, "right": factor, "multiplier": "BF16", "passes": 1}),
        [
            (
                x * factor,
                "The tensors are FP32, but the multiplier sees only their BF16 roundings.",
            ),
            (quantize(product, "bf16"), "The inputs are narrowed, but the result is not."),
            (quantize(x, "bf16", "down") * factor, "A single pass rounds to nearest, not down."),
        ],
    )


def beside_an_outlier(rng: Random) -> Question:
    outlier, small = rng.randrange(65, 96), rng.choice([1.5, 2, 3, 5, 6, 7, 9, 10, 11])
    steps = block_steps([outlier, small], "e2m1")
    return Question(
        f"{outlier} and {small} are each stored as the nearest of 0, 0.5, 1, 1.5, 2, 3, 4 and 6, "
        f"times one scale that they share. To reach {outlier}, that scale is {steps.scale:g}. What "
        f"does {small} come back as?",
        steps.decoded[1],
        f"{outlier} sets the scale to {steps.scale:g}, so the smallest step is "
        f"{steps.scale / 2:g}.",
        Link("mx_blocks", {"block": f"{outlier}, {small}"}),
        [
            (
                mx_quantize([small], "e2m1")[0],
                "It could be that with a scale of its own. It shares.",
            ),
            (small, "The scale is chosen for the largest value, and the others make do."),
            (0, "Only values up to a quarter of the scale vanish."),
            (steps.scale / 2, "It is nearer to zero than to the smallest step."),
            (0.5, "That is an element. Multiply it by the scale."),
        ],
    )


def block_bytes(rng: Random) -> Question:
    blocks, element = rng.randrange(3, 40), rng.choice(["e2m1", "e2m3", "e4m3"])
    encoded = mx_encode(np.ones(32 * blocks), element)
    elements = encoded.codes.size * encoded.element.bits / 8
    return Question(
        f"How many bytes do {32 * blocks} values take in MXFP{encoded.element.bits}, whose "
        f"elements are {element.upper()}?",
        encoded.bits / 8,
        f"Each of the {blocks} blocks has 32 × {encoded.element.bits} bits and one scale byte.",
        Link(
            "mx_blocks",
            {
                "blocks_tab": "Element types",
                "element": element.upper(),
                "stored_values": 32 * blocks,
            },
        ),
        [
            (elements, "That leaves out the scales."),
            (elements + 1, "There is a scale for every 32 values, not one for the tensor."),
            (elements + 4 * blocks, "An MX scale is a single E8M0 byte, not an FP32 number."),
        ],
        "bytes",
    )


def shared_scale(rng: Random) -> Question:
    largest = rng.randrange(25, 32) * 2 ** rng.randrange(0, 5)
    scale = block_steps([largest], "e2m1").scale
    return Question(
        f"A block's largest value is {largest}, and E2M1's is 6. What scale does the floor rule "
        "pick?",
        scale,
        f"It lines {4 * scale:g}, the power of two below {largest}, up with E2M1's 4. So {largest} "
        f"comes back as {6 * scale:g}.",
        Link("mx_blocks", {"block": f"{largest}, 1"}),
        [
            (
                block_steps([largest], "e2m1", "rceil").scale,
                "That avoids clipping: the rceil rule.",
            ),
            (round(largest / 6, 2), "An MX scale is always a power of two."),
            (
                4 * scale,
                "That would bring the largest value to between 1 and 2, and waste the top.",
            ),
        ],
    )


QUESTIONS = {
    "split_multiply": (one_pass, left_out, default_tpu_product),
    "mx_blocks": (beside_an_outlier, block_bytes, shared_scale),
}
