"""Questions on bit layouts and rounding."""

from random import Random

from course.catalog import Link
from course.question import Question
from numerics import encode, get_format, quantize
from numerics.experiments.anatomy import dissect, spacing_at


def whole_number(rng: Random) -> Question:
    x = 4 * rng.randrange(130, 250) + rng.choice([1, 3])
    return Question(
        f"The format BF16 keeps only the first 8 binary digits of a number, and picks the nearest "
        f"number that it can. You store {x}, which is {x:b} in binary. What do you read back?",
        quantize(x, "bf16"),
        f"BF16 has 8 significant bits. Between 512 and 1024 its values are "
        f"{spacing_at(x, get_format('bf16')):g} apart, and {x} goes to the nearest.",
        Link("bit_layouts", {"value": x}),
        [
            (x, "Whole numbers are not special. This one needs ten significant bits."),
            (quantize(x, "bf16", "up"), "That is the further neighbour: casts round to nearest."),
            (quantize(x, "bf16", "down"), "That is what cutting bits off gives. Casts round."),
            (round(x, -2), "The bits are binary, so decimal round numbers have no advantage."),
        ],
    )


def read_the_bits(rng: Random) -> Question:
    fmt = get_format("e4m3")
    number = dissect(rng.randrange(8, 12) << 3 | rng.randrange(1, 8), fmt)
    field, mantissa = number.exponent_field, number.mantissa
    return Question(
        f"E4M3 has a bias of {fmt.bias}. What is the value of `0 {field:04b} {mantissa:03b}`?",
        number.value,
        f"The exponent is {field} − {fmt.bias}, so it is 2^{number.exponent} × (1 + {mantissa}/8).",
        Link("bit_layouts", {"format": "E4M3", "value": f"0x{number.code:02X}"}),
        [
            (number.value - 2**number.exponent, "You left out the leading 1, which is not stored."),
            (number.value * 2**fmt.bias, "Subtract the bias from the exponent field first."),
            (number.code, "That reads all the bits as one integer."),
        ],
    )


def spacing(rng: Random) -> Question:
    fmt, x = get_format("fp16"), 100 * rng.randrange(21, 320)
    gap = spacing_at(x, fmt)
    return Question(
        f"FP16 has {fmt.mantissa_bits} mantissa bits. How far apart are its values near {x}?",
        gap,
        f"From {gap / fmt.eps:g} to the next power of two, there are 1024 even steps.",
        Link("bit_layouts", {"format": "FP16", "value": x}),
        [
            (fmt.eps, "That is epsilon, the spacing at 1. It doubles at every power of two."),
            (gap / 2, "That is the largest rounding error, which is half the spacing."),
            (gap * 2, "Use the power of two below the number, not the one above."),
        ],
    )


def tie(rng: Random) -> Question:
    x = 2 * rng.randrange(129, 255) + 1
    rounded = quantize(x, "bf16")
    return Question(
        f"BF16 holds {x - 1} and {x + 1}, and nothing between. A number just halfway goes to the "
        f"neighbour whose last mantissa bit is 0. Where does {x} go?",
        rounded,
        f"A tie goes to the neighbour whose last mantissa bit is 0. The code of {rounded:g} is "
        f"`{encode(x, 'bf16'):016b}`.",
        Link("rounding", {"number": x}),
        [
            (x + 1, "Halves go up at school. Here they go to the even code, so they do not drift."),
            (x - 1, "Ties do not always go down. They go to the even code."),
            (x, "There is no code for it, so it has to move."),
        ],
    )


def fp8_overflow(rng: Random) -> Question:
    x = 10 * rng.randrange(50, 100)
    return Question(
        f"E4M3's largest value is 448. What does {x} become in a cast that does not saturate?",
        quantize(x, "e4m3"),
        "E4M3 gave up infinity to gain range, so the only code left for overflow is NaN.",
        Link("rounding", {"round_format": "E4M3", "number": x}),
        [
            (quantize(x, "e4m3", saturate=True), "That is what a saturating cast gives."),
            (float("inf"), "FP16 would overflow to infinity, but E4M3 has no code for it."),
            (0, "Floats do not wrap around as integers do."),
        ],
    )


def stochastic_odds(rng: Random) -> Question:
    x = round(4 + rng.choice([n for n in range(2, 19) if n != 10]) / 10, 1)
    low, high = quantize(x, "e2m1", "down"), quantize(x, "e2m1", "up")
    chance = 100 * (x - low) / (high - low)
    return Question(
        f"A format holds {low:g} and {high:g}. Stochastic rounding sends {x} to {high:g} in what "
        "percentage of tries?",
        chance,
        f"{x} is {chance:.0f}% of the way up. With those odds the mean is exactly {x}.",
        Link("rounding", {"round_format": "E2M1", "number": x, "rounding_tab": "Stochastic"}),
        [
            (50, "With a fair coin the mean would be 5, whatever the number."),
            (100 - chance, "That is the chance of going down. The nearer neighbour is likelier."),
            (100 * (quantize(x, "e2m1") == high), "That is rounding to nearest."),
        ],
        "%",
        within=0.5,
    )


QUESTIONS = {
    "bit_layouts": (whole_number, read_the_bits, spacing),
    "rounding": (tie, fp8_overflow, stochastic_odds),
}
