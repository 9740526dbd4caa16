"""The article's figures and numbers."""

from functools import cache, partial

from numerics.core.arrays import Array
from numerics.core.formats import FORMATS
from numerics.core.rounding import quantize
from numerics.core.updates import kahan_add
from numerics.experiments import stalling
from ui import markup
from ui.article import Figure, counting, labelled
from ui.lessons.weight_stalling import pictures, scene
from ui.markup import stat
from ui.number_text import short
from ui.scene import Scene

BF16 = FORMATS["bf16"]
UPDATE, STEPS = 0.01, pictures.STEPS
STALL = stalling.stall_point(1, UPDATE, BF16)
TOO_SMALL = 1e-5  # for Kahan's carry, at the stall
STUCK_CARRY = stalling.stuck_carry(STALL, TOO_SMALL, BF16)
MEMORY = stalling.MEMORY_RECIPES


def _with_a_master(steps: int) -> Scene:
    master = stalling.trajectory(STALL, UPDATE, "fp32", steps)[-1]
    copy = float(quantize(master, BF16))
    picture = markup.stats(
        stat("BF16 alone", short(stalling.trajectory(STALL, UPDATE, BF16, steps)[-1]), "", "lost"),
        stat("FP32 master", short(master, 4, 0), "takes the updates", "kept"),
        stat("Its BF16 copy", short(copy), "does the multiplying", "mantissa"),
    )
    sentence = f"The copy has moved **{short(copy - STALL)}**, of {steps * UPDATE:g} asked for."
    return Scene(picture, sentence, "A BF16 weight beside a master copy")


def _with_a_carry(steps: int) -> Scene:
    weight, carry = STALL, 0.0
    for _ in range(steps):
        weight, carry = map(float, kahan_add(weight, carry, UPDATE, BF16))
    picture = markup.stats(
        stat("Weight", short(weight), "in BF16", "mantissa"),
        stat("Carry", short(carry, 2, 0), "in BF16: what is still owed", "exponent"),
    )
    sentence = f"Together they make **{short(weight + carry, 3, 0)}**."
    return Scene(picture, sentence, "A weight and its carry")


@cache
def _remedies() -> dict[str, Array]:
    return stalling.remedies(1, [UPDATE], BF16, 0)


def _cured(remedy: str) -> Scene:
    path, wide = _remedies()[remedy][0], stalling.trajectory(1, UPDATE, "fp32")
    sentence = f"After {STEPS:,} updates, the weight is **{short(path[-1])}**."
    return Scene(pictures.paths(path, wide, "BF16"), sentence, "The weight's path with one remedy")


FIGURES = {
    "magnifier": Figure(
        "Amount added",
        labelled(n / 1000 for n in range(1, 16)),
        partial(scene.addition, 1, fmt=BF16, around=1),
        short(UPDATE),
    ),
    "growing": Figure(
        "The weight",
        labelled((1, 1.5, 2, 3, 4, 6)),
        partial(scene.addition, update=UPDATE, fmt=BF16),
    ),
    "master": Figure("Additions", counting(0, 12), _with_a_master, "1"),
    "carry": Figure("Additions", counting(0, 12), _with_a_carry, "1"),
    "cures": Figure("Remedy", {name: name for name in _remedies()}, _cured),
}
