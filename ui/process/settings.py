"""Settings for the one process that serves everybody."""

import gc
from functools import cache

import numpy  # noqa: F401  # so that there is a BLAS to limit
from threadpoolctl import threadpool_limits

from ui.scratch import clear_leftovers
from ui.streamlit_internals import keep_uploads_on_disk


@cache
def prepare() -> None:
    clear_leftovers()
    keep_uploads_on_disk()
    threadpool_limits(1, "blas")  # after each small product, more threads would spin on other cores
    # A full garbage collection stops every visitor. Leave the libraries out, and run it less.
    gc.freeze()
    gc.set_threshold(5000)
