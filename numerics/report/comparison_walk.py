"""Judging two runs' tensors one after another, each by the error that has come before it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from numerics.core.formats import FORMATS, get_format
from numerics.reading.captures import MODEL_OUTPUT
from numerics.reading.file_arrays import LazyArray
from numerics.report.differences import START, Part, Sizes, difference, parts_of, sizes_of
from numerics.report.roles import captured_as, gradient_of, without_call
from numerics.report.row_order import is_reordering

JUMP = 10  # times the error that came in, or that rounding adds
# Two correct FP32 kernels may differ by this much, since they add in other orders.
_REORDERED_FP32 = 64 * FORMATS["fp32"].eps
ABSENT = Sizes("absent", 0.0, 0, 0, 0)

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
    def is_in_one_run(self) -> bool:
        return ABSENT in (self.a, self.b)

    @property
    def headroom(self) -> float:
        """How many times its largest value could double within FP16. Below zero it is outside."""
        largest = max(self.a.largest, self.b.largest)
        return math.log2(FORMATS["fp16"].max) - math.log2(largest) if largest else math.inf


class Walk:
    """`step` through the `names` in order, and `tensors` has the findings."""

    def __init__(self, a: Arrays, b: Arrays, names: Sequence[str]) -> None:
        self.a, self.b = a, b
        self.tensors: dict[str, ComparedTensor] = {}
        self.notes: dict[str, str] = {}
        self.rounding = 0.0  # the coarsest so far
        self.inherited = 0.0  # the largest error so far
        self.is_spoiled = False  # by NaN or infinity, after which errors mean nothing
        self.loss_scale: float | None = None  # of b's gradients over a's
        self.shuffled: list[str] = []  # whose rows are in another order, since the runs last agreed
        self.unsorted: set[str] = set()  # the gradients of those that were then put back
        self.sample = _matching_sample(
            [(a[name], b[name]) for name in names if captured_as(name) == "activation"]
        )

    def step(self, name: str) -> None:
        if name in self.a and name in self.b:
            self.tensors[name] = self._in_both(name)
            return
        a, b = (sizes_of(run[name]) if name in run else ABSENT for run in (self.a, self.b))
        is_broken = any(each.nans or each.infinities for each in (a, b))
        if is_broken or a.largest or b.largest:  # no gradient is as good as one of zeros
            self.tensors[name] = ComparedTensor(name, a, b, is_broken, error=1.0, explained=0.0)

    def _in_both(self, name: str) -> ComparedTensor:
        a, b, role = self.a[name], self.b[name], captured_as(name)
        sizes = sizes_of(a), sizes_of(b)
        is_broken = any(each.nans or each.infinities > each.masked for each in sizes)
        seen = ComparedTensor(name, *sizes, is_broken or any(each.masked for each in sizes))
        if not self._is_comparable(name):
            return seen
        scale = 1 if role == "activation" else self._loss_scale(a, b)
        parts = [part for part in parts_of(a, b) if part.sample == self.sample] or [START]
        found = min((difference(a, b, part, scale) for part in parts), key=lambda one: one.error)
        is_broken = is_broken or found.unmatched > 0
        self.rounding = max(self.rounding, *map(rounding_of, (a, b)))
        # A ReLU whose input rounds across zero changes a gradient outright, not by a rounding.
        floor = self.rounding if role == "activation" else math.sqrt(self.rounding) / 2
        explained = None if self.is_spoiled else JUMP * max(floor, self.inherited)
        self.is_spoiled |= is_broken
        judged = replace(seen, is_broken=is_broken, error=found.error, explained=explained)
        if role == "activation" and self._is_shuffled(judged):
            self.shuffled.append(name)
            return judged
        if role == "activation":
            self._settle_shuffled(agree=not judged.diverges and not self.is_spoiled)
            self._note_shapes(a, b)
        if role != "gradient":  # that feeds nothing
            self.inherited = max(self.inherited, found.error)
        return judged

    def _is_comparable(self, name: str) -> bool:
        a, b, role = self.a[name], self.b[name], captured_as(name)
        if len(a.shape) != len(b.shape):
            self.notes.setdefault("axes", f"{name} has more axes in one run, and was not compared.")
            return False
        # Another batch has another loss, and so other gradients.
        is_same_batch = "shape" not in self.notes
        if role == "activation":
            is_summary = not a.shape or (MODEL_OUTPUT in name and a.shape == b.shape)
            return is_same_batch or not is_summary
        # A bias's gradient is pure noise where its true value is zero, as before a norm.
        is_noise = role == "gradient" and len(a.shape) < 2
        return is_same_batch and not is_noise and name not in self.unsorted

    def _is_shuffled(self, tensor: ComparedTensor) -> bool:
        if self.is_spoiled or not tensor.diverges:
            return False
        assert tensor.error and tensor.explained
        # An expert that gets no token is not called, which renumbers the calls after it.
        module = without_call(tensor.name)
        a, b = (
            [array for name, array in run.items() if without_call(name) == module]
            for run in (self.a, self.b)
        )
        return is_reordering(a, b, tensor.error, tensor.explained)

    def _settle_shuffled(self, agree: bool) -> None:
        """Rows in another order are no fault if the runs then agree again."""
        for name in self.shuffled if agree else ():
            self.tensors[name] = replace(self.tensors[name], error=None, explained=None)
            self.unsorted.add(gradient_of(name))
            self.notes.setdefault(
                "rows",
                f"Some tensors, such as {name}, hold the same rows in another order, as in a "
                "mixture of experts. The runs agree again after them, so they were not judged.",
            )
        self.shuffled.clear()

    def _note_shapes(self, a: LazyArray, b: LazyArray) -> None:
        if a.shape != b.shape:
            part = f"part {self.sample + 1}" if self.sample else "the start"
            self.notes.setdefault(
                "shape",
                f"The shapes differ, as in {list(a.shape)} and {list(b.shape)}. The smaller run "
                f"was compared with {part} of the larger, and gradients were only checked for NaN "
                "and infinity.",
            )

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


def rounding_of(tensor: LazyArray) -> float:
    """Half a step of its format, relative to the value."""
    return max(get_format(tensor.dtype).eps / 2, _REORDERED_FP32)


def _matching_sample(pairs: list[tuple[LazyArray, LazyArray]]) -> int:
    """Which part of the larger batch the smaller one is.

    A few tensors are asked, because the first may be of positions, which all samples share.
    """
    unequal = [(a, b) for a, b in pairs if len(a.shape) == len(b.shape) and parts_of(a, b)]
    for a, b in unequal[:3]:
        errors: dict[Part, float] = {part: difference(a, b, part).error for part in parts_of(a, b)}
        best = min(errors, key=errors.__getitem__)
        if errors[best] < difference(a, b).error / 2:
            return best.sample
    return 0
