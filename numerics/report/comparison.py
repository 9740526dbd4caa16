"""Two captures of one model, walked in the order that it ran: where do they part?"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from numerics.reading.captures import MODEL_OUTPUT, recorded_order
from numerics.reading.file_arrays import UNLIMITED, Contents, LazyArray, Limits
from numerics.reading.tensor_files import open_tensors
from numerics.report.comparison_walk import Arrays, ComparedTensor, Walk, rounding_of
from numerics.report.differences import difference
from numerics.report.roles import captured_as, gradient_of, without_call


@dataclass(frozen=True)
class RunComparison:
    files: tuple[str, str]
    tensors: tuple[ComparedTensor, ...]  # in the order that they ran
    is_order_recorded: bool
    notes: tuple[str, ...]

    @property
    def first_non_finite(self) -> ComparedTensor | None:
        return next((tensor for tensor in self.tensors if tensor.is_broken), None)

    @property
    def first_divergence(self) -> ComparedTensor | None:
        return next((tensor for tensor in self.tensors if tensor.diverges), None)

    @property
    def undecided_from(self) -> ComparedTensor | None:
        """Where the runs are so far apart that even a module that gave zeros would pass."""
        return next((tensor for tensor in self.tensors if (tensor.explained or 0) >= 1), None)


@dataclass(frozen=True)
class ComparingProgress:
    progress: float
    result: RunComparison | None = None  # in the last frame


def comparison_frames(
    a: str | Path, b: str | Path, limits: Limits = UNLIMITED, scratch_in: Path | None = None
) -> Iterator[ComparingProgress]:
    """ValueError says why the two cannot be compared."""
    files = Path(a).name, Path(b).name
    files = files if files[0] != files[1] else (f"{files[0]} (first)", f"{files[1]} (second)")
    with ExitStack() as stack:
        opened, orders = [], []
        for file, path in zip(files, (a, b), strict=True):
            try:
                opened.append(stack.enter_context(open_tensors(path, limits, scratch_in)))
                orders.append(recorded_order(opened[-1].metadata))
                _require_activations(opened[-1])
            except ValueError as error:
                raise ValueError(f"{file}: {error}") from None
        first, second = map(_floats, opened)
        order = [
            name
            for each in sorted(filter(None, orders), key=len, reverse=True)
            for name in _unwrapped(each)
        ]
        names = _to_compare(first, second, order or sorted({*first, *second}, key=_likely_order))
        walk, shown = Walk(first, second, names), 0.0
        for done, name in enumerate(names, 1):
            walk.step(name)
            if done / len(names) > shown + 0.05:
                yield ComparingProgress(shown := done / len(names))
        notes = [*walk.notes.values(), *_notes_on_the_rest(first, second)]
    if not order:
        notes.insert(
            0,
            "Neither capture recorded its order, so the modules are in the order of their names, "
            "and the one called first may not be. Capture either run again to be sure.",
        )
    tensors = tuple(walk.tensors.values())
    yield ComparingProgress(1.0, RunComparison(files, tensors, bool(order), tuple(notes)))


def _to_compare(a: Arrays, b: Arrays, order: list[str]) -> list[str]:
    """What both runs have, and the gradients that one has lost of what both have."""
    shared = a.keys() & b.keys()
    if not any(captured_as(name) == "activation" and MODEL_OUTPUT not in name for name in shared):
        raise ValueError("The captures have no module in common. Are they of one model?")
    wanted = {name for name in shared if captured_as(name) not in ("", "weight")}
    if _ran_backward(a) and _ran_backward(b):
        # With checkpointing, a gradient may belong to a later call of its module.
        in_both = {*map(without_call, a)} & {*map(without_call, b)}
        gradients = {gradient_of(name) for name in shared}
        wanted |= {name for name in gradients if without_call(name) not in in_both}
    return [name for name in dict.fromkeys(order) if name in wanted and (name in a or name in b)]


def _ran_backward(run: Arrays) -> bool:
    return any(captured_as(name).endswith("gradient") for name in run)


def _floats(contents: Contents) -> dict[str, LazyArray]:
    arrays = zip(_unwrapped(list(contents.arrays)), contents.arrays.values(), strict=True)
    return {name: array for name, array in arrays if array.size and "float" in array.dtype.name}


def _unwrapped(names: list[str]) -> list[str]:
    """Without what torch.compile and DataParallel add."""
    names = [name.replace("_orig_mod.", "") for name in names]
    is_parallel = all("/module." in name or MODEL_OUTPUT in name for name in names)
    return [name.replace("/module.", "/", 1) if is_parallel else name for name in names]


def _require_activations(contents: Contents) -> None:
    if not any(captured_as(name) == "activation" for name in contents.arrays):
        raise ValueError(
            "This is not a capture: no name starts with activation/. Save each run with "
            "numerics.live.capture."
        )


def _likely_order(name: str) -> tuple[object, ...]:
    """Forward by name with 2 before 10, then backward."""
    role, _, module = name.partition("/")
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(9), module)
    sign = 1 if role == "activation" else -1
    return role, module.startswith(MODEL_OUTPUT), [sign * ord(letter) for letter in padded]


def _notes_on_the_rest(a: Arrays, b: Arrays) -> Iterator[str]:
    alone = [name for name in sorted(a.keys() ^ b.keys()) if captured_as(name) == "activation"]
    if alone:
        yield f"Activations in only one capture were left out: {len(alone):,}, such as {alone[0]}."
    if _ran_backward(a) != _ran_backward(b):
        yield "Only one capture has gradients, so only the forward passes were compared."
    changed = [
        name
        for name in sorted(a.keys() & b.keys(), key=_likely_order, reverse=True)
        if captured_as(name) == "weight" and not _agree(a[name], b[name])
    ]
    if changed:
        yield f"Weights that differ by more than rounding: {len(changed):,}, such as {changed[0]}."


def _agree(a: LazyArray, b: LazyArray) -> bool:
    if a.shape != b.shape:
        return False
    found = difference(a, b)
    return not found.unmatched and found.error <= 2 * max(map(rounding_of, (a, b)))
