"""Reading what a student's code returned, and matching it against known mistakes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.core.arrays import Array


@dataclass
class Mismatch(Exception):
    expected: str
    got: str
    mistake: str | None = None


def shown(value: Any) -> str:
    """Every digit, with none of NumPy's type names."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        inside = ", ".join(map(shown, value))
        return f"[{inside}]" if isinstance(value, list) else f"({inside})"
    return f"np.{value}".replace("np.-", "-np.") if _is_special(value) else repr(value)


def _is_special(value: Any) -> bool:
    return isinstance(value, float) and not np.isfinite(value)


def as_numbers(got: Any, wanted: str) -> Array:
    """Any list, array or scalar of real numbers, as float64."""
    try:
        if got is not None and not isinstance(got, str):
            return np.asarray(got, np.float64)
    except (TypeError, ValueError):
        pass
    raise _wrong_kind(got, wanted)


def as_number(got: Any) -> float:
    numbers = as_numbers(got, "one number")
    if numbers.size != 1:
        raise _wrong_kind(got, "one number")
    return float(numbers.item())


def as_parts(got: Any, *names: str) -> tuple[Any, ...]:
    parts = got.tolist() if isinstance(got, np.ndarray) else got
    if isinstance(parts, tuple | list) and len(parts) == len(names):
        return tuple(parts)
    raise _wrong_kind(got, f"({', '.join(names)})")


def _wrong_kind(got: Any, wanted: str) -> Mismatch:
    if got is None:
        return Mismatch(wanted, "None", "A `return` is missing. Printing does not return a value.")
    return Mismatch(wanted, shown(got), f"The result has the wrong form. Return {wanted}.")


def equal(a: Any, b: Any) -> bool:
    """NaN equals NaN, and the two zeros are equal."""
    return bool(np.array_equal(a, b, equal_nan=True))


def close(a: Any, b: Any) -> bool:
    """Equal but for the last digits of a float32."""
    return np.shape(a) == np.shape(b) and bool(np.allclose(a, b, rtol=1e-6, atol=0))


def compare(
    got: Any,
    expected: Any,
    mistakes: Callable[[], Mapping[str, Any] | Iterable[tuple[str, Any]]],
    agree: Callable[[Any, Any], bool] = equal,
    label: str = "",
) -> None:
    """`mistakes()` says what each known mistake would give. The first that fits is named."""
    if not agree(got, expected):
        known = mistakes()
        pairs = known.items() if isinstance(known, Mapping) else known
        fitting = (mistake for mistake, result in pairs if agree(got, result))
        raise Mismatch(label + shown(expected), label + shown(got), next(fitting, None))


def compare_zeros(got: float, expected: float) -> None:
    if expected == 0 and np.signbit(got) != np.signbit(expected):
        raise Mismatch(
            shown(expected),
            shown(got),
            "Zero has a sign too, which the whole number 0 cannot hold. -1 * 0 is 0, but "
            "-1.0 * 0 is -0.0, and so is math.copysign(0, x) for a negative x.",
        )
