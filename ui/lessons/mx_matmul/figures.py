"""The article's figures and numbers."""

from functools import partial

import numpy as np

from numerics.core.formats import FORMATS
from numerics.scaling.block_matmul import CellSteps, cell_steps
from numerics.scaling.mx import mx_encode
from ui import markup
from ui.article import Figure, counting, labelled
from ui.lessons.mx_matmul import scene
from ui.markup import stat, tag
from ui.number_text import counted, power, short
from ui.scene import EXACT, Scene

E2M1 = FORMATS["e2m1"]
LEFT, RIGHT = np.array([4, 1, 2]), np.array([1, 6, 2])
UP, DOWN = 3, -1
_SIDE, _BLOCK = 8, 4  # of the matrix whose blocks are drawn


def block_pair(up: int) -> CellSteps:
    a = mx_encode(np.ldexp([LEFT], up), E2M1, axis=1)
    return cell_steps(a, mx_encode(np.ldexp([RIGHT], DOWN).T, E2M1, axis=0), 0, 0)


def _times(*exponents: int) -> str:
    return " × ".join(power(2, exponent) for exponent in exponents)


def _scales_outside(up: int) -> Scene:
    steps = block_pair(up)
    a, b = np.ldexp(LEFT, up).tolist(), np.ldexp(RIGHT, DOWN).tolist()
    picture = markup.stats(
        stat("Elements' dot product", short(steps.dots[0]), "small numbers only", "mantissa"),
        stat("Both scales", power(2, up + DOWN), _times(up, DOWN), "exponent"),
        stat("One times the other", short(steps.result), colour="kept"),
    )
    terms = " + ".join(f"{short(x)} × {short(y)}" for x, y in zip(a, b, strict=True))
    sentence = f"The long way round: {terms} = **{short(np.dot(a, b))}**."
    return Scene(picture, sentence, "A dot product with its scales taken outside")


def _direction(along_k: bool) -> Scene:
    rows, columns = np.indices((_SIDE, _SIDE))
    if along_k:
        blocks = columns * (_SIDE // _BLOCK) + rows // _BLOCK
    else:
        blocks = rows * (_SIDE // _BLOCK) + columns // _BLOCK
    cells = (
        tag("i", chr(ord("a") + block), style=f"--hue:{block * 137}", class_=None if n else "on")
        for (_, n), block in np.ndenumerate(blocks)
    )
    return Scene(
        tag("div", *cells, class_="mm-letters", style=f"--n:{_SIDE}"),
        f"The sum down the first column has {_SIDE} terms, and meets "
        f"**{counted(len(set(blocks[:, 0])), 'different scale')}**.",
        "A matrix in which each letter is one block",
        origin=EXACT,
    )


FIGURES = {
    "outside": Figure("First scale's exponent", counting(-2, 6), _scales_outside, short(UP)),
    "blocks": Figure(
        "Terms in the sum",
        labelled((32, 40, 64, 96, 128)),
        partial(scene.product, (0, 0), element_a=E2M1, element_b=E2M1, with_bias=False),
        "64",
    ),
    "direction": Figure("Blocks run", {"across the rows": False, "down K": True}, _direction),
}
