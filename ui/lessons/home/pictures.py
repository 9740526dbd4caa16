"""The home page's fractal."""

from functools import lru_cache

import numpy as np

from numerics.core.arrays import Array
from numerics.core.colours import blend, rgb
from numerics.core.formats import Format
from numerics.experiments.fractal import MOST_STEPS, escape_times
from ui.chores import in_worker
from ui.images import indexed_png
from ui.markup import Html, tag

_SIZE = (440, 270)
_RAMP = ("#0e1638", "#2458c6", "#62b6e8", "#fff4d6", "#e09200", "#a03214")


_escape_times = in_worker(escape_times, remember=24)


def times(mantissa_bits: int) -> Array:
    return _escape_times(Format("home", 8, mantissa_bits), *_SIZE)


@lru_cache(maxsize=24)
def fractal(mantissa_bits: int, caption: str) -> Html:
    lifetimes = np.arange(MOST_STEPS + 1).clip(8)
    colours = blend(np.log(lifetimes / 8) / np.log(MOST_STEPS / 8), *_RAMP)
    colours[MOST_STEPS] = rgb("#080a14")
    source = indexed_png(times(mantissa_bits), colours)
    return tag("div", tag("b", caption), tag("img", src=source, alt=f"A fractal with {caption}"))
