"""Arithmetic that would hold up every other visitor if the server did it."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TypeVar

import streamlit as st

from numerics.live.jobs import CHORES
from ui import controls

T = TypeVar("T")


def in_worker(function: Callable[..., T], remember: int) -> Callable[..., T]:
    """A pure function of `numerics`, run in the worker. Its latest results are shared by all."""

    @lru_cache(remember)
    def call(*arguments: Hashable) -> T:
        try:
            return CHORES.call(function, *arguments, shared=True)
        except ValueError as error:
            controls.problem(str(error))
            st.stop()

    return call
