"""Questions on integer codes, zero points and what their scales cost."""

from random import Random

from course.catalog import Link
from course.question import Question
from numerics import int_encode
from numerics.experiments.integer_steps import Coding


def _by_hand(values: list[float], bits: int, zero_point: bool) -> Link:
    typed = ", ".join(f"{value:g}" for value in values)
    settings = {"int_bits": bits, "zero_point": zero_point}
    return Link("integers", {"integers_tab": "By hand", "int_values": typed, **settings})


def nearest_code(rng: Random) -> Question:
    scale, below = rng.choice([4, 8, 12, 20]), rng.randrange(1, 6)
    largest, weight = 7 * scale, below * scale + 3 * scale // 4
    stored = int_encode([largest, weight], 4, "tensor", symmetric=True)
    code = int(stored.codes[1])
    return Question(
        f"Some weights are each stored as a whole number from −7 to 7, times one step that they "
        f"share. The step is just large enough to reach the largest, {largest}. What does {weight} "
        "come back as?",
        stored.decode()[1],
        f"The step is {largest} ÷ 7 = {scale}. The nearest multiple is {code} × {scale}.",
        _by_hand([largest, weight], 4, zero_point=False),
        [
            (weight, f"Only multiples of {scale} can come back."),
            (code, "That is the stored whole number. Multiply it by the step."),
            (below * scale, "It goes to the nearest multiple, which is the one above."),
        ],
    )


def code_of_zero(rng: Random) -> Question:
    scale, steps_below = rng.choice([0.25, 0.5, 2]), rng.randrange(2, 7)
    low, high = -steps_below * scale, (15 - steps_below) * scale
    return Question(
        f"A group runs from −{-low:g} to {high:g}. Its 4-bit codes, 0 to 15, cover just that "
        "range. What is its zero point?",
        int(int_encode([low, high], 4, "tensor").zero_points[0]),
        f"The scale is {high - low:g} ÷ 15 = {scale:g}, and zero lies {-low:g} ÷ {scale:g} steps "
        "above the lowest value.",
        _by_hand([low, 0, high], 4, zero_point=True),
        [
            (0, "Code 0 stands for the lowest value, which is negative here."),
            (8, "Zero is near the middle code only if the range is the same on both sides."),
            (15 - steps_below, "That counts down from the top. Codes count up from the bottom."),
        ],
    )


def bits_with_scales(rng: Random) -> Question:
    bits, group = rng.choice([2, 3, 4, 8]), rng.choice([16, 64, 128])
    return Question(
        f"Weights have {bits}-bit codes, with one FP32 scale for every {group} and no zero point. "
        "How many bits does a weight take in all?",
        Coding(bits, group).scheme.bits((group,)) / group,
        f"It has {bits} of its own, and 32 ÷ {group} of the scale's.",
        Link("integers", {"int_bits": bits, "scale_for": f"{group} values"}),
        [
            (bits, "That leaves out the scales."),
            (bits + 32, f"The scale is stored once for all {group}, not once for each."),
            (bits + 4 / group, "An FP32 scale is 4 bytes, which is 32 bits."),
        ],
        "bits",
    )


QUESTIONS = {"integers": (nearest_code, code_of_zero, bits_with_scales)}
