"""The article's figures and numbers."""

import numpy as np

from numerics.experiments.integer_steps import Coding, IntegerSteps, integer_steps
from numerics.scaling.blocks import Group
from ui.article import Figure, counting, labelled
from ui.common import samples
from ui.common.small_pictures import Bar, bars
from ui.lessons.integers import pictures, scene
from ui.lessons.integers.layer import tensor
from ui.markup import tag
from ui.number_text import counted, percent, short
from ui.quick_plot import Axis
from ui.scene import Scene

VALUES, BITS = (-0.6, 0.2, 0.8, 1.5), 3
COVERED = range(100, 5, -10)


def example(bits: int = BITS, symmetric: bool = True, last: float = VALUES[-1]) -> IntegerSteps:
    return integer_steps(np.array([*VALUES[:-1], last]), Coding(bits, symmetric=symmetric))


def real(name: str, bits: int, group: Group = "tensor", covered: int = 100) -> IntegerSteps:
    return integer_steps(tensor(name), Coding(bits, group, clip=covered / 100))


def typical_activation() -> float:
    return float(np.median(np.abs(tensor("activations"))))


def best_covered() -> int:
    return min(COVERED, key=lambda covered: real("weights", BITS, covered=covered).error)


def _worked(steps: IntegerSteps, reach: float, outcome: str = "") -> Scene:
    outcome = outcome or f"the error is **{percent(steps.error)}**"
    return Scene(
        pictures.worked_example(steps, Axis(-reach, reach)),
        f"The scale is {pictures.tidy(steps.grid.scales.item())}, and {outcome}.",
        "Four weights on a line of evenly spaced codes, and their working",
    )


def _outlier(last: float) -> Scene:
    steps = example(last=last)
    lost = int(steps.lost.sum())
    return _worked(steps, 7.2, f"**{counted(lost, 'weight')}** {'is' if lost == 1 else 'are'} lost")


def _clipping(covered: int) -> Scene:
    steps = real("weights", BITS, covered=covered)
    return Scene(
        scene.line("weights", steps),
        f"The error is **{percent(steps.error)}**, with "
        f"{percent(steps.share_of(steps.clipped))} of the weights clipped.",
        "Real weights over codes that cover a part of their range",
        origin=samples.ORIGIN,
    )


def _groups(group: Group) -> Scene:
    steps = real("activations", 4, group)
    cost = steps.bits_per_value
    size = Bar("Bits a value", {"mantissa": 4, "exponent": cost - 4}, short(cost))
    title = pictures.key(
        f"Errors in the first {pictures.MAP_ROWS} rows", {"accent": "stronger is larger"}
    )
    return Scene(
        tag("div", title, scene.error_map("activations", steps), bars([size], 6)),
        f"With a scale for {scene.sharing(group)}, the error is **{percent(steps.error)}**.",
        "A map of the errors of real activations, and the bits that each one takes",
        origin=samples.ORIGIN,
    )


FIGURES = {
    "bits": Figure("Bits in a code", counting(2, 6), lambda n: _worked(example(n), 1.9), str(BITS)),
    "zero_point": Figure(
        "Zero point", {"off": True, "on": False}, lambda off: _worked(example(BITS, off), 1.9)
    ),
    "clipping": Figure(
        "Range covered", {f"{share}%": share for share in sorted(COVERED)}, _clipping, "100%"
    ),
    "outlier": Figure("The last weight", labelled((1.5, 2.1, 3, 4.5, 6)), _outlier),
    "groups": Figure("One scale for", scene.GROUPS, _groups),
}
