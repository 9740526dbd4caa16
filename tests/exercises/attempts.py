"""A student's attempt, as our solution with some edits or as code of its own."""

import importlib
import linecache
import math

import numpy as np

from exercises.catalog import EXERCISES
from exercises.notebooks import source_cells

BY_NAME = {exercise.name: exercise for exercise in EXERCISES}


def solution(name, *edits):
    """The cell that the student fills in. Each edit is `old => new`."""
    code = next(text for is_code, text in source_cells(BY_NAME[name], solved=True) if is_code)
    for edit in edits:
        old, new = edit.split(" => ")
        assert old in code, old
        code = code.replace(old, new)
    return code


def defined(name, code):
    """What a notebook knows once its first cell and this code have run."""
    module = importlib.import_module(f"exercises.checks.{name}")
    names = {given: getattr(module, given) for given in module.__all__}
    names |= {"__name__": "__main__", "math": math, "np": np}
    linecache.cache["cell"] = (len(code), None, code.splitlines(keepends=True), "cell")
    exec(compile(code, "cell", "exec"), names)
    return names


def run_check(name, code):
    cells = source_cells(BY_NAME[name], solved=False)
    exec(next(text for _, text in cells if text.startswith("check(")), defined(name, code))
