"""One block of values on its element's grid."""

import numpy as np

from numerics.core.formats import Format
from numerics.experiments.mx_steps import (
    block_steps,
    raise_outlier,
)
from ui.common.mx_block import block_scene
from ui.scene import Scene


def block(values: tuple[float, ...], doublings: int, element: Format, rule: str) -> Scene:
    """With its largest value doubled so many times."""
    return block_scene(block_steps(raise_outlier(np.array(values), doublings), element, rule))
