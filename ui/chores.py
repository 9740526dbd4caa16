"""Arithmetic that would hold up every other visitor if the server did it."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TypeVar

import streamlit as st

from numerics.live.jobs import CHORES
from ui import controls

T = TypeVar("T")


def in_worker(function: Callable[..., T], remember: int) -> Callable[..., T]:
    """A pure function without Streamlit, run in the worker. All share its latest results."""

    @lru_cache(remember)
    def call(*arguments: Hashable) -> T:
        try:
            return CHORES.call(function, *arguments, share_as=(function, arguments))
        except ValueError as error:
            controls.problem(str(error))
            st.stop()

    return call
