"""Two captures of one model, walked in the order that it ran: where do they part?"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from numerics.core.formats import FORMATS, get_format
from numerics.reading.captures import recorded_order
from numerics.reading.file_arrays import UNLIMITED, Contents, LazyArray, Limits
from numerics.reading.tensor_files import open_tensors
from numerics.report.differences import Sizes, difference, samples_in, sizes_of
from numerics.report.roles import captured_as

JUMP = 10  # times the error that came in, or that rounding adds
# Two correct FP32 kernels may differ by this much, since they add in other orders.
_REORDERED_FP32 = 64 * FORMATS["fp32"].eps

Arrays = Mapping[str, LazyArray]


@dataclass(frozen=True)
class ComparedTensor:
    name: str
    a: Sizes
    b: Sizes
    is_broken: bool  # NaN or infinity, other than a mask that both have
    error: float | None = None  # None where the two cannot be set side by side
    explained: float | None = None  # the most that its formats and the error so far account for

    @property
    def diverges(self) -> bool:
        return self.explained is not None and (self.error or 0) > self.explained

    @property
    def headroom(self) -> float:
        """How many times its largest value could double within FP16. Below zero it is outside."""
        largest = max(self.a.largest, self.b.largest)
        return math.log2(FORMATS["fp16"].max) - math.log2(largest) if largest else math.inf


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
        order = _unwrapped(orders[0] or orders[1] or [])
        names = [
            name
            for name in dict.fromkeys(order or sorted(first, key=_likely_order))
            if name in first and name in second and captured_as(name) not in ("", "weight")
        ]
        if not any(captured_as(name) == "activation" for name in names):
            raise ValueError("The captures have no module in common. Are they of one model?")

        walk, tensors, shown = _Walk(first, second), [], 0.0
        for name in names:
            tensors.append(walk.step(name))
            if len(tensors) / len(names) > shown + 0.05:
                yield ComparingProgress(shown := len(tensors) / len(names))
        notes = [*walk.notes.values(), *_notes_on_the_rest(first, second)]
    if not order:
        notes.insert(
            0,
            "Neither capture recorded its order, so the modules are in the order of their names, "
            "and the one called first may not be. Capture either run again to be sure.",
        )
    yield ComparingProgress(1.0, RunComparison(files, tuple(tensors), bool(order), tuple(notes)))


class _Walk:
    """Remembers what earlier tensors have shown."""

    def __init__(self, a: Arrays, b: Arrays) -> None:
        self.a, self.b = a, b
        self.notes: dict[str, str] = {}
        self.rounding = 0.0  # the coarsest so far
        self.inherited = 0.0  # the largest error so far
        self.is_spoiled = False  # by NaN or infinity, after which errors mean nothing
        self.sample: int | None = None  # of the larger batch, that the smaller one matches
        self.loss_scale: float | None = None  # of b's gradients over a's

    def step(self, name: str) -> ComparedTensor:
        a, b, role = self.a[name], self.b[name], captured_as(name)
        sizes = sizes_of(a), sizes_of(b)
        is_broken = any(each.nans or each.infinities > each.masked for each in sizes)
        seen = ComparedTensor(name, *sizes, is_broken or any(each.masked for each in sizes))
        # A bias's gradient is pure noise where its true value is zero, as before a norm.
        if (role == "gradient" and len(a.shape) < 2) or not self._line_up(name):
            return seen
        scale = 1 if role == "activation" else self._loss_scale(a, b)
        found = difference(a, b, self.sample or 0, scale)
        is_broken = is_broken or found.unmatched > 0
        self.rounding = max(self.rounding, *map(_rounding_of, (a, b)))
        # A ReLU whose input rounds across zero changes a gradient outright, not by a rounding.
        floor = self.rounding if role == "activation" else math.sqrt(self.rounding) / 2
        explained = None if self.is_spoiled else JUMP * max(floor, self.inherited)
        if role != "gradient":  # that feeds nothing
            self.inherited = max(self.inherited, found.error)
        self.is_spoiled |= is_broken
        return replace(seen, is_broken=is_broken, error=found.error, explained=explained)

    def _line_up(self, name: str) -> bool:
        a, b = self.a[name], self.b[name]
        if len(a.shape) != len(b.shape):
            self.notes.setdefault("axes", f"{name} has more axes in one run, and was not compared.")
            return False
        if captured_as(name) != "activation":
            return "shape" not in self.notes  # another batch has another loss
        if self.sample is None and (count := samples_in(a, b)) > 1:
            self.sample = min(range(count), key=lambda sample: difference(a, b, sample).error)
        if a.shape != b.shape:
            part = f"part {self.sample + 1}" if self.sample else "the start"
            self.notes.setdefault(
                "shape",
                f"The shapes differ, as in {list(a.shape)} and {list(b.shape)}. The smaller run "
                f"was compared with {part} of the larger, and gradients were only checked for NaN "
                "and infinity.",
            )
        return True

    def _loss_scale(self, a: LazyArray, b: LazyArray) -> float:
        """The factor between the first gradients, which come straight from the loss."""
        if self.loss_scale is None:
            found = difference(a, b)
            ratio = math.sqrt(found.second / found.first) if found.first and found.second else 1
            ratio = ratio if 0 < ratio < math.inf else 1
            exponent = round(math.log2(ratio))
            is_power = abs(ratio / 2.0**exponent - 1) <= max(self.rounding, self.inherited)
            self.loss_scale = 2.0**exponent if is_power else ratio
            if self.loss_scale != 1:
                factor = f"2^{exponent}" if is_power else f"{ratio:.4g}"
                self.notes["scale"] = (
                    f"The second run's gradients are {factor} times the first's. That was taken "
                    "for a scale on the loss, and divided out."
                )
        return self.loss_scale


def _rounding_of(tensor: LazyArray) -> float:
    """Half a step of its format, relative to the value."""
    return max(get_format(tensor.dtype).eps / 2, _REORDERED_FP32)


def _floats(contents: Contents) -> dict[str, LazyArray]:
    arrays = zip(_unwrapped(list(contents.arrays)), contents.arrays.values(), strict=True)
    return {name: array for name, array in arrays if array.size and "float" in array.dtype.name}


def _unwrapped(names: list[str]) -> list[str]:
    """Without what torch.compile and DataParallel add."""
    names = [name.replace("_orig_mod.", "") for name in names]
    is_parallel = all("/module." in name for name in names)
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
    return role, [sign * ord(letter) for letter in padded]


def _notes_on_the_rest(a: Arrays, b: Arrays) -> Iterator[str]:
    alone = [name for name in sorted(a.keys() ^ b.keys()) if captured_as(name) == "activation"]
    if alone:
        yield f"Activations in only one capture were left out: {len(alone):,}, such as {alone[0]}."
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
    return not found.unmatched and found.error <= 2 * max(map(_rounding_of, (a, b)))
