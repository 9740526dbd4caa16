"""Which ways of multiplying two matrices could have given the digits that a device printed?"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from numerics.chips.product_bounds import Bounds, Products
from numerics.chips.product_modes import FP64, InOrder, Mode, every_mode, stored_in
from numerics.chips.split import check_shapes
from numerics.core.arrays import Array
from numerics.core.formats import Format
from numerics.reading.pasted_matrix import COINCIDENCE, MAX_ENTRIES, read_together, read_values
from numerics.reading.printed_digits import PrintedMatrix
from numerics.report.explain_misses import likely_slip, printing_blur, rounding_reach

Verdict = Literal["match", "undecided", "none"]

# Of a larger product, the entries that are furthest off are checked, and a spread of the rest.
_TERMS_CHECKED, _MOST_CHECKED, _FEWEST_CHECKED = 32_768, 256, 4
# A fit says little if a slightly wrong product would pass more often than this.
_TOO_LIKELY = 0.1


@dataclass(frozen=True)
class Trial:
    """One mode against the entries that were checked."""

    mode: Mode
    fitting: Array  # for each entry
    low: Array  # the range that the mode can give
    high: Array
    gaps: Array  # from that range to the result's
    holds_result: bool  # whether its output format has such numbers at all

    @property
    def fits(self) -> bool:
        return bool(self.fitting.all())

    @property
    def is_bit_exact(self) -> bool:
        """Whether the range is one value for every entry."""
        return np.array_equal(self.low, self.high, equal_nan=True)


@dataclass(frozen=True, repr=False)
class Explanation:
    trials: tuple[Trial, ...]  # those that fit, commonest first; then the others, nearest first
    places: Array  # the row and column of each entry that was checked
    result: PrintedMatrix  # those entries
    entries: int  # in the whole result
    rounded_inputs: bool  # A or B was read as rounded by printing, and that left a doubt
    slip: str = ""  # a mistake in the code that would give this result
    is_coarse: bool = False  # a mode fits, but the digits are so few that much else would too
    near_miss: bool = False  # if no mode fits: the error is no larger than rounding's can be

    @property
    def modes(self) -> tuple[str, ...]:
        """The name of every mode that fits."""
        return tuple(trial.mode.full_name for trial in self.trials if trial.fits)

    @property
    def families(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(trial.mode.family for trial in self.trials if trial.fits))

    @property
    def verdict(self) -> Verdict:
        if not self.families:
            return "none"
        return "undecided" if len(self.families) > 1 or self.slip or self.is_coarse else "match"

    def __repr__(self) -> str:
        shown = (
            "verdict",
            "modes",
            *(name for name in ("slip", "near_miss") if getattr(self, name)),
        )
        return f"Explanation({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


def explain_product(a: Any, b: Any, result: Any) -> Explanation:
    """Find the precision modes in which `a @ b` can give `result`.

    Each is printed text, a list or an array. Printed digits stand for every value that prints that
    way, and a printed dtype is used. The verdict is "match" if the modes that fit are of one
    family, "undecided" if the digits leave more open than that, and "none" if no mode fits.
    A single row stands for a column where only that fits. ValueError names the cause.
    """
    with np.errstate(all="ignore"):
        a, b, result = _read(a, b, result)
        places = _places_to_check(a.values, b.values, result.values)
        checked = result.take(tuple(places.T))
        trials = _trials(a, b, checked, places)
        if "perhaps" in (a.hidden, b.hidden):
            typed = [x.as_written() if x.hidden == "perhaps" else x for x in (a, b)]
            best = trials[0]
            # Only a result that is far finer than the inputs' doubt can tell.
            if best.fits and _chance(checked.step, best.high - best.low, checked) < COINCIDENCE:
                as_typed = _trials(typed[0], typed[1], checked, places)
                if _shows_typing(as_typed, trials, checked):
                    (a, b), trials = typed, as_typed

        rounded = a.lacks_digits() or b.lacks_digits()
        explanation = Explanation(tuple(trials), places, checked, result.values.size, rounded)
        return _weighed(explanation, a, b, result)


def _read(*given: Any) -> tuple[PrintedMatrix, PrintedMatrix, PrintedMatrix]:
    def read(name: str, x: Any) -> PrintedMatrix:
        try:
            return read_values(x)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    a, b, result = map(read, ("Matrix A", "Matrix B", "The result"), given)
    rows, length = a.values.shape
    if b.values.shape == (1, length):
        b = b.reshape(length, 1)
    check_shapes(a.values.shape, b.values.shape)
    if length > MAX_ENTRIES:
        raise ValueError(f"Each sum has {length:,} terms, and the limit is {MAX_ENTRIES:,}.")
    shape = rows, b.values.shape[1]
    if result.values.shape == (1, shape[0] * shape[1]):
        result = result.reshape(*shape)
    if result.values.shape != shape:
        raise ValueError(
            "A times B is {} × {}, but the result is {} × {}.".format(*shape, *result.values.shape)
        )
    return read_together(a, b, result)


def _places_to_check(a: Array, b: Array, result: Array) -> Array:
    count = int(np.clip(_TERMS_CHECKED // len(b), _FEWEST_CHECKED, _MOST_CHECKED))
    chosen = np.arange(result.size)
    if result.size > count:
        exact = a @ b
        agrees = (result == exact) | (np.isnan(result) & np.isnan(exact))
        error = np.where(agrees, 0, np.abs(result - exact) / rounding_reach(a, b))
        worst = np.argsort(error, axis=None)[-count // 2 :]  # NaN sorts last
        chosen = np.union1d(worst, np.linspace(0, result.size - 1, count // 2).astype(int))
    return np.column_stack(np.unravel_index(chosen, result.shape))


def _trials(
    a: PrintedMatrix, b: PrintedMatrix, result: PrintedMatrix, places: Array
) -> list[Trial]:
    rows, columns = a.take(places[:, 0]), b.take((slice(None), places[:, 1]))
    low, high = columns.as_input()
    products = Products(rows.as_input(), (low.T.copy(), high.T.copy()))
    modes = list(_modes(result.dtype, len(b.values)))
    stored = {fmt: result.stored_in(fmt) for fmt in {mode.output for mode in modes}}
    holds = {fmt: result.could_be(fmt) for fmt in stored}

    trials = []
    for plain in modes:
        # Running sums and tensor cores are slow to follow, so they must first be possible.
        if not holds[plain.output] and (plain.dot or isinstance(plain.summing, InOrder)):
            continue
        for mode in (plain, *products.flushing_twins(plain)):
            bounds = products.bounds(mode)
            if bounds.admits(*stored[mode.output]).all():
                bounds = products.sharpened(mode, bounds)
            trials.append(_trial(mode, bounds, result, stored[mode.output], holds[mode.output]))

    # No library narrows a product of float64 matrices unasked.
    if a.dtype == b.dtype == result.dtype == FP64:
        trials = [x for x in trials if x.mode.output == FP64 and x.fits] or trials
    return sorted(trials, key=_distance)


def _distance(trial: Trial) -> tuple[bool, bool, float]:
    """Coarse, so that of the modes that are about as near, the commonest comes first."""
    return not trial.fits, not trial.holds_result, float(np.ceil(np.log2(trial.gaps.max())))


def _modes(dtype: Format | None, length: int) -> Iterator[Mode]:
    """Those whose result has this dtype, or may have been widened to it."""
    if dtype and dtype.bits < 16:
        yield stored_in(dtype)
    for mode in every_mode(length):
        out = mode.output
        is_wider = dtype and (out.mantissa_bits > dtype.mantissa_bits or out.max > dtype.max)
        if not is_wider:
            yield mode


def _trial(
    mode: Mode, bounds: Bounds, result: PrintedMatrix, stored: tuple[Array, Array], holds: bool
) -> Trial:
    fitting, (least, greatest) = bounds.admits(*stored), result.interval()
    gaps = np.maximum(bounds.low - greatest, least - bounds.high).clip(0)
    gaps = np.where(fitting, 0, np.where(np.isnan(gaps), np.inf, gaps))
    return Trial(mode, fitting, bounds.low, bounds.high, gaps, holds)


def _shows_typing(as_typed: list[Trial], as_rounded: list[Trial], result: PrintedMatrix) -> bool:
    """Whether the inputs, taken exactly, hit the result too closely for luck."""
    widths = {trial.mode.full_name: trial.high - trial.low for trial in as_rounded}
    telling = np.isfinite(result.values) & (result.values != 0)
    for trial in as_typed:
        mode = trial.mode
        # A mode that narrows its inputs has few results to choose from, so hits are no surprise.
        sees_every_digit = mode.inputs.passes > 1 or mode.inputs.fmt in ("fp32", "fp64")
        if trial.fits and sees_every_digit and mode.full_name in widths:
            hit = trial.high - trial.low + result.step + np.abs(result.values) * mode.output.eps
            wide = widths[mode.full_name]
            if _chance(hit[telling], wide[telling], result.take(telling)) < COINCIDENCE:
                return True
    return False


def _chance(narrow: Array, wide: Array, result: PrintedMatrix) -> float:
    """That numbers anywhere in the wide ranges all land in the narrow ones. Copies count once."""
    _, distinct = np.unique(np.abs(result.values), return_index=True)
    return float(np.where(narrow > 0, np.fmin(narrow / wide, 1), 0)[distinct].prod())


def _weighed(
    explanation: Explanation, a: PrintedMatrix, b: PrintedMatrix, result: PrintedMatrix
) -> Explanation:
    """Add what else could have given the result."""
    at, best = tuple(explanation.places.T), explanation.trials[0]
    slip, reach = likely_slip(a, b, result), rounding_reach(a.values, b.values)[at]
    if best.fits:
        luck = _chance(best.high - best.low, reach, explanation.result)
        return replace(explanation, slip=slip, is_coarse=luck > _TOO_LIKELY)
    if slip := slip or _lone_entry(explanation):
        return replace(explanation, slip=slip)

    exact = (a.values @ b.values)[at]
    reach += printing_blur(a, b, result)[at]
    # A 16-bit sum in another order can be as far off as the one that was tried.
    for trial in explanation.trials:
        if isinstance(trial.mode.summing, InOrder):
            error = np.abs(trial.low - exact)
            reach = np.maximum(reach, error[np.isfinite(error)].max(initial=0))
    is_near = np.abs(explanation.result.values - exact) <= reach
    return replace(explanation, near_miss=bool((is_near | best.fitting).all()))


def _lone_entry(explanation: Explanation) -> str:
    """A chip's rounding touches every entry, so one that is far out by itself is a slip."""
    values = explanation.result.values
    for trial in explanation.trials:
        (missed,) = np.nonzero(~trial.fitting)
        if len(values) >= _FEWEST_CHECKED and len(missed) == 1:
            usual = np.nanmax(trial.high - trial.low + np.abs(values) * trial.mode.output.eps)
            if trial.gaps.max() > 16 * usual:
                return "entry [{}, {}] alone is wrong".format(*explanation.places[missed[0]])
    return ""
