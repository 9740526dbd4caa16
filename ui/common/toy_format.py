"""A float so small that an article can draw all its values."""

from collections.abc import Container

import numpy as np

from numerics.core.codes import decode
from numerics.core.formats import Format
from ui.common.small_pictures import ruler
from ui.markup import Html

TOY = Format("the toy format", 3, 2)
TOY_VALUES: list[float] = decode(np.arange(TOY.max_code + 1), TOY).tolist()


def toy_ruler(chosen: Container[float]) -> Html:
    return ruler(TOY_VALUES, (0, 1, 2, 4, 8, TOY.max), chosen)
