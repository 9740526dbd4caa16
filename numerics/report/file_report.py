"""A diagnosis of every tensor in a file, a model's folder or several files."""

from __future__ import annotations

import math
import multiprocessing
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from numerics.reading.coded_arrays import with_scales
from numerics.reading.file_arrays import UNLIMITED, Contents, FileArray, LazyArray, Limits
from numerics.reading.tensor_files import Paths, as_paths, nothing_usable, open_tensors
from numerics.report import roles
from numerics.report.diagnosis import LEARNING_RATES, Diagnosis, Mapper, diagnose_all
from numerics.report.rows import SLAB, RowView

_SECONDS_BETWEEN_FRAMES = 0.25
_WORTH_A_PROCESS = 4 * SLAB  # values, against the time that one takes to start


@dataclass(frozen=True)
class Report:
    file: str
    tensors: tuple[Diagnosis, ...]
    skipped: dict[str, str]
    notes: tuple[str, ...]
    kind: roles.Kind
    apart: frozenset[str] = field(repr=False)  # a checkpoint's tensors that are no large matrices
    total_bytes: int  # of every tensor, read or not, with shared storage counted once
    skipped_bytes: int

    def only(self, pattern: str) -> Report:
        """With just the tensors whose names match."""
        wanted = _matcher([pattern], [tensor.name for tensor in self.tensors])
        return replace(self, tensors=tuple(each for each in self.tensors if wanted(each.name)))


@dataclass(frozen=True)
class ReadingProgress:
    progress: float
    result: Report | None = None  # in the last frame


def report_frames(
    path: Paths,
    learning_rates: Sequence[float] = LEARNING_RATES,
    limits: Limits = UNLIMITED,
    scratch_in: Path | None = None,
    *,
    axis: int | None = None,
    only: Sequence[str] = (),
    cores: int = 1,
) -> Iterator[ReadingProgress]:
    """Diagnose the tensors a slab at a time. ValueError says what is wrong with a file."""
    first, *others = as_paths(path)
    file = first.absolute().name
    file += f" and {len(others)} more" if others else ""
    with open_tensors(path, limits, scratch_in) as opened:
        contents = with_scales(opened)
        floats = _distinct_floats(contents)
        shapes = {name: array.shape for name, array in floats.items()}
        kind = roles.kind_of(shapes, file)
        large = roles.large_matrices(shapes, {name: array.size for name, array in floats.items()})
        apart = frozenset(floats.keys() - large if kind == "checkpoint" else ())
        total = contents.skipped_bytes + sum(array.nbytes for array in floats.values())

        wanted, axes = _matcher(only, list(floats)), roles.summed_axes(shapes, axis)
        views = {name: RowView(floats[name], axes[name]) for name in floats if wanted(name)}
        values = sum(view.tensor.size for view in views.values())
        tensors, last_frame = [], -math.inf
        with _on_cores(min(cores, values // _WORTH_A_PROCESS)) as mapper:
            for step in diagnose_all(views, learning_rates, mapper):
                if isinstance(step, Diagnosis):
                    tensors.append(step)
                elif time.monotonic() - last_frame > _SECONDS_BETWEEN_FRAMES:
                    yield ReadingProgress(step)
                    last_frame = time.monotonic()
    skipped = {name: why for name, why in contents.skipped.items() if wanted(name)}
    report = Report(
        file, tuple(tensors), skipped, contents.notes, kind, apart, total, contents.skipped_bytes
    )
    yield ReadingProgress(1.0, report)


def _distinct_floats(contents: Contents) -> dict[str, LazyArray]:
    """The rest are added to what is skipped."""
    floats, owners = {}, _owners(contents.arrays)
    integers = [name for name, array in contents.arrays.items() if "int" in array.dtype.name]
    scales = roles.scales_of(integers, contents.arrays)
    for name, array in contents.arrays.items():
        if not array.size:
            contents.skip(name, "empty")
        elif name in owners:
            contents.skip(name, f"shares its storage with {owners[name]}")
        elif "float" not in array.dtype.name:
            contents.skip(name, f"{array.dtype.name}, not real floating point", array.nbytes)
        elif name in scales:
            contents.skip(name, "scales of integer or packed codes", array.nbytes)
        else:
            floats[name] = array
    if not floats:
        raise nothing_usable(contents.skipped)
    return floats


def _owners(arrays: Mapping[str, LazyArray]) -> dict[str, str]:
    """For each tensor that another one repeats or contains, as tied weights do, that one's name."""
    stored = [(name, x) for name, x in arrays.items() if isinstance(x, FileArray) and x.size]
    stored.sort(key=lambda entry: (entry[1].path, entry[1].offset, -entry[1].end))
    owners: dict[str, str] = {}
    first_named: dict[FileArray, str] = {}
    gapless: tuple[str, FileArray] | None = None
    for name, array in stored:
        if gapless and gapless[1].path == array.path and array.end <= gapless[1].end:
            owners[name] = gapless[0]
        elif first_named.setdefault(array, name) != name:
            owners[name] = first_named[array]
        elif array.end - array.offset == array.nbytes:
            gapless = name, array
    return owners


def _matcher(patterns: Sequence[str], names: Sequence[str]) -> Callable[[str], bool]:
    """A name matches if it contains any pattern, in any letter case. * stands for anything."""

    def matches(name: str) -> bool:
        literal = (pattern.strip().lower().replace("[", "[[]") for pattern in patterns)
        return not patterns or any(fnmatchcase(name.lower(), f"*{part}*") for part in literal)

    if not any(map(matches, names)):
        raise ValueError(
            f"No tensor's name contains {' or '.join(map(repr, patterns))[:200]}. "
            f"The first of them is {names[0][:200]!r}."
        )
    return matches


@contextmanager
def _on_cores(cores: int) -> Iterator[Mapper]:
    if cores < 2:
        yield map
        return
    leave_ctrl_c_to_us = signal.signal, (signal.SIGINT, signal.SIG_IGN)
    # A fork spares each process half a second of imports. Elsewhere it is missing or unsafe.
    start = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(cores, start, *leave_ctrl_c_to_us)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
