"""Questions on loss scaling, stalled weights, and whole training runs."""

from random import Random

import numpy as np

from course.catalog import Link
from course.question import Question
from numerics import get_format, quantize
from numerics.core.fates import LOST, SUBNORMAL, fate_of
from numerics.experiments.stalling import MEMORY_RECIPES, stall_point, trajectory
from numerics.scaling.loss_scaling import (
    expected_fates,
    sweep_scales,
    through_overflows,
)
from numerics.scaling.schemes import SCHEMES

FP16 = get_format("fp16")


def share_lost(rng: Random) -> Question:
    decade, spread = rng.choice([-7, -8]), rng.choice([0.5, 0.75, 1.0, 1.25])
    fates = expected_fates(decade, spread, FP16, 0)
    return Question(
        f"Gradients are typically 10^{decade}, with a spread of {spread:g} in their powers of ten "
        "(one standard deviation). FP16's smallest value is 6 × 10^-8. About what percentage "
        "become zero?",
        100 * fates.lost,
        "A value is lost at or below 3 × 10⁻⁸, which is half of the smallest value.",
        Link("loss_scaling", {"centre": float(decade), "spread": spread}),
        [
            (
                100 * expected_fates(decade, spread, FP16, -1).lost,
                "Those just under the smallest value round up to it.",
            ),
            (100 * (fates.lost + fates.subnormal), "Subnormals are coarse, but they are not zero."),
            (0, "That would be so in BF16, which has FP32's range."),
        ],
        "%",
        within=2,
    )


def scale_to_normal(rng: Random) -> Question:
    power = rng.randrange(27, 40)
    fates = fate_of(2.0 ** (np.arange(41) - power), FP16)
    needed = int(np.argmax(fates > SUBNORMAL))
    return Question(
        f"FP16's normal numbers, which have full precision, start at 2^{FP16.min_exponent}. A "
        f"gradient is 2^-{power}. What is the smallest n for which a loss scale of 2^n makes it "
        "normal?",
        needed,
        f"Multiplying adds the exponents: −{power} + {needed} = −{-FP16.min_exponent}.",
        Link("bit_layouts", {"format": "FP16", "value": f"2^-{power} * 2^{needed}"}),
        [
            (int(np.argmax(fates > LOST)), "That saves it from zero, but leaves it a single bit."),
            (power, "It does not have to reach 1."),
            (needed - 1, "That is still subnormal: the lowest normal exponent is 1 − bias."),
        ],
    )


def dynamic_scale(rng: Random) -> Question:
    before, bad, after = (
        rng.randrange(1, 4) * 2000 + 1500,
        rng.randrange(2, 6),
        rng.choice([700, 2700]),
    )
    power = np.log2(through_overflows(before, bad, after)[-1].scale)
    return Question(
        "GradScaler starts at 2^16 and doubles after 2,000 good steps in a row. It sees "
        f"{before:,} good steps, {bad} overflows, then {after:,} good steps. The scale is now "
        "2^n. What is n?",
        power,
        f"It goes up by {before // 2000}, down by {bad}, and then up by {after // 2000}.",
        Link(
            "loss_scaling",
            {
                "scaling_tab": "By hand",
                "good_before": before,
                "overflows": bad,
                "good_after": after,
            },
        ),
        [
            (power + 1, "An overflow also sets the count of good steps back to zero."),
            (power + bad, "Skipping the step is not all: each overflow halves the scale."),
            (16 - bad, "It also grows, whenever 2,000 good steps come in a row."),
        ],
    )


def final_weight(rng: Random) -> Question:
    start, update = rng.choice([1, 1.25, 1.5, 1.75]), rng.choice(["2e-3", "3e-3", "5e-3", "2e-2"])
    end = trajectory(start, float(update), "bf16")[-1]
    return Question(
        f"A BF16 weight starts at {start}. You add {float(update)} to it 1,000 times. Where does "
        "it end?",
        end,
        f"From {end:g} on, the update is less than half the spacing, so every sum rounds back.",
        Link("weight_stalling", {"weight": start, "update": update}),
        [
            (start + 1000 * float(update), "That needs FP32. In BF16 every sum is rounded."),
            (start, "At first the update is more than half a step, so the weight does move."),
            (max(end / 2, 2), "It moves for just as long as the update exceeds half the spacing."),
            (0, "Lost updates leave the weight as it was. They do not erase it."),
        ],
    )


def where_it_stops(rng: Random) -> Question:
    name, update = rng.choice(["bf16", "fp16"]), rng.choice([0.03, 0.05, 0.1, 0.2, 0.3, 0.7, 3])
    fmt, end = get_format(name), stall_point(0, update, name)
    return Question(
        f"You add {update} to a total in {name.upper()} for ever, from zero. It has "
        f"{fmt.mantissa_bits} mantissa bits. Where does it stop?",
        end,
        f"At {end:g} the spacing becomes {end * fmt.eps:g}, and half of that is more than "
        f"{update}.",
        Link(
            "weight_stalling",
            {
                "stalling_tab": "Where it stalls",
                "stall_format": name.upper(),
                "stall_update": update,
            },
        ),
        [
            (end / 2, "There the spacing exceeds the update, but the sum still rounds up a step."),
            (float("inf"), "It stalls long before it could overflow."),
            (end * 2, "It never gets that far: look at half the spacing one binade lower."),
        ],
    )


def training_memory(rng: Random) -> Question:
    billions, recipe = rng.randrange(2, 41), MEMORY_RECIPES[1]
    return Question(
        f"A model has {billions} billion parameters. How many GB hold its BF16 weights and "
        "gradients, its FP32 master copy and Adam's two FP32 averages?",
        billions * recipe.total,
        f"{recipe.weight} + {recipe.gradient} + {recipe.remedy} + {recipe.adam} bytes a parameter.",
        Link("weight_stalling", {"stalling_tab": "Memory", "model_size": f"{billions}B"}),
        [
            (billions * recipe.weight, "That is enough to run the model, but not to train it."),
            (billions * (recipe.total - recipe.adam // 2), "Adam keeps two averages, not one."),
            (billions * (recipe.weight + recipe.gradient + recipe.remedy), "Add Adam's state."),
        ],
        "GB",
    )


def batch_that_flushes(rng: Random) -> Question:
    power = rng.randrange(6, 15)
    fates = fate_of(2.0 ** (-power - np.arange(41)), FP16)
    doublings = int(np.argmax(fates == LOST))
    return Question(
        f"One example's gradient is 2^-{power}. Averaging the loss over a batch divides it by the "
        "batch size. At what size does it become zero in unscaled FP16?",
        2**doublings,
        "At 2^-25 it is halfway between zero and FP16's smallest value, and the tie goes to zero.",
        Link("bit_layouts", {"format": "FP16", "value": f"2^-{power} / {2**doublings}"}),
        [
            (2 ** int(np.argmax(fates == SUBNORMAL)), "There it only becomes subnormal."),
            (2 ** (doublings - 1), "That gives 2^-24, the smallest value, which survives."),
            (float("inf"), "A larger batch is not harmless: the division comes before the sum."),
        ],
    )


def frozen_weights(rng: Random) -> Question:
    rate = rng.choice(["1e-5", "3e-5", "1e-4", "3e-4", "5e-4", "1e-3", "2e-3"])
    limit = stall_point(0, float(rate), "bf16")
    return Question(
        f"Adam moves each weight by about the learning rate, {rate}. From what size up can a "
        "weight that is kept in BF16 no longer grow?",
        limit,
        f"From {limit:g} up, half of BF16's spacing is more than {rate}.",
        Link("weight_stalling", {"weight": limit, "update": rate}),
        [
            (limit / 2, "There the update is still more than half a step, so it rounds up."),
            (stall_point(0, float(rate), "fp16"), "That is FP16. BF16 has three bits fewer."),
            (float("inf"), "BF16 has the range, but not the precision."),
        ],
    )


def adam_epsilon(rng: Random) -> Question:
    epsilon = f"{rng.choice([1, 2, 5])}e-{rng.choice([9, 10, 12])}"
    stored = quantize(float(epsilon), FP16)
    with np.errstate(invalid="ignore"):
        step = np.float64(0) / (0 + stored)
    return Question(
        f"Adam's step is m / (√v + eps), with eps = {epsilon} and everything in FP16. A weight has "
        "had only zero gradients, so m and v are 0. What is its step?",
        step,
        f"{epsilon} rounds to {stored:g} in FP16, which leaves 0 / 0.",
        Link(
            "case_files",
            {"case": "NaN from Adam", "adam_eps": epsilon, "adam_guess": "Just show me"},
        ),
        [
            (0, "That is what eps is there for, but it has to survive rounding first."),
            (float("inf"), "Only a non-zero number divided by zero is infinite."),
        ],
    )


def checkpoint_size(rng: Random) -> Question:
    megabytes, name = 128 * rng.randrange(2, 30), rng.choice(["MXFP4", "MXFP6", "MXFP8"])
    scheme = SCHEMES[name]
    bits = scheme.bits((32,)) / 32
    return Question(
        f"A BF16 checkpoint takes {megabytes} MB. How many MB does it take in {name}?",
        megabytes * bits / 16,
        f"With its share of the scale, each value takes {bits:g} bits where it took 16.",
        Link("your_tensors", {"tensor_tab": "Estimates", "checkpoint_mb": megabytes}),
        [
            (megabytes * scheme.element.bits / 16, "That leaves out a scale byte for every 32."),
            (megabytes * bits / 32, "The checkpoint has 16 bits a value, not 32."),
            (megabytes * (scheme.element.bits + 8) / 16, "The scale is shared by 32 values."),
        ],
        "MB",
    )


def highest_safe_scale(rng: Random) -> Question:
    largest = rng.randrange(11, 99) / 10 ** rng.randrange(2, 5)
    sweep = sweep_scales(np.array([largest]), FP16, range(41))
    power = int(sweep.log2_scales[sweep.overflowed == 0][-1])
    return Question(
        f"Your largest gradient is {largest}. What is the largest n for which a loss scale of 2^n "
        "does not overflow FP16?",
        power,
        f"{largest} × 2^{power} is {largest * 2**power:.0f}, and twice that is past 65504.",
        Link("bit_layouts", {"format": "FP16", "value": f"{largest} * 2^{power}"}),
        [
            (power + 1, "That is the first scale that overflows."),
            (FP16.max_exponent, "The limit is on the scaled gradient, not on the scale."),
            (power - 1, "That is safe, but there is room for one more doubling."),
        ],
    )


def decibels(rng: Random) -> Question:
    wide, narrow = rng.choice(
        [("fp16", "bf16"), ("fp32", "bf16"), ("fp32", "fp16"), ("bf16", "e4m3"), ("fp16", "e4m3")]
    )
    ratio = get_format(narrow).eps / get_format(wide).eps
    bits = np.log2(ratio)
    return Question(
        f"A tensor fits the range of both {wide.upper()} and {narrow.upper()}. About how many "
        f"decibels of signal-to-noise does it lose by moving to {narrow.upper()}?",
        20 * np.log10(ratio),
        f"It loses {bits:g} mantissa bits. Each doubles the error, which costs 6 dB.",
        Link(
            "your_tensors",
            {"tensor_tab": "Estimates", "noise_from": wide.upper(), "noise_to": narrow.upper()},
        ),
        [
            (10 * np.log10(ratio), "Noise power is the error squared, so a bit is 6 dB, not 3."),
            (0, "Fitting the range avoids overflow. The rounding error still grows."),
            (bits, "That is the number of bits. Each is worth about 6 dB."),
        ],
        "dB",
        within=1,
    )


QUESTIONS = {
    "loss_scaling": (scale_to_normal, share_lost, dynamic_scale),
    "weight_stalling": (final_weight, where_it_stops, training_memory),
    "training_lab": (batch_that_flushes, frozen_weights, adam_epsilon),
    "your_tensors": (checkpoint_size, highest_safe_scale, decibels),
}
