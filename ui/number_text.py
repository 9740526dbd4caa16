"""Numbers as readers see them, with real minus signs and raised exponents.

A number that a reader may check by hand goes through `short`, which never lets a shortened one pose
as exact. `rounded` is for measurements and estimates, whose last digits nobody takes for exact.
"""

import math
from decimal import Context, Decimal
from fractions import Fraction

from numerics.core.exact import Number, exact_decimal
from numerics.core.formats import Format

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def power(base: int, exponent: int) -> str:
    return f"{base}{str(exponent).translate(_RAISED)}"


def short(value: Number, digits: int = 4, spare: int = 4) -> str:
    """Exact if that takes at most `spare` more digits: 1000.5. Otherwise marked: ≈0.1235."""
    decimal = _decimal(value, digits + spare + 20)
    if not decimal.is_finite():
        return _written(decimal)
    whole = decimal.normalize(Context(prec=digits + spare))
    if whole == decimal and (not isinstance(value, Fraction) or whole == value):
        return _written(whole)
    text = rounded(value, digits)
    return text if -(10**6) < value < 10**6 and value % 1 == 0 else f"≈{text}"


def equals(value: Number, digits: int = 4) -> str:
    """The end of an equation: "= 1.5" or "≈ 0.1235"."""
    text = short(value, digits)
    return text.replace("≈", "≈ ") if text.startswith("≈") else f"= {text}"


def rounded(value: Number, digits: int = 3) -> str:
    """0.123, 65504 or 6 × 10⁻⁸. Whole numbers below a million keep all their digits."""
    decimal = _decimal(value, digits + 20)
    if decimal.is_finite() and 1 <= abs(decimal) < 10**6:
        digits = max(digits, decimal.adjusted() + 1)
    return _written(decimal.normalize(Context(prec=digits)))


def _decimal(value: Number, digits: int) -> Decimal:
    """A float with few bits is a stored value. Any other stands for the decimal it prints as."""
    if isinstance(value, Fraction):
        return Context(prec=digits).divide(value.numerator, value.denominator)
    has_few_bits = (math.frexp(value)[0] * 2**32).is_integer()
    return Decimal(float(value) if has_few_bits else repr(float(value)))


def _written(decimal: Decimal) -> str:
    if not decimal.is_finite():
        return "NaN" if decimal.is_nan() else "∞" if decimal > 0 else "−∞"
    if -4 <= decimal.adjusted() < max(6, len(decimal.as_tuple().digits) + 1):
        return f"{decimal:f}".replace("-", "−")
    figures, exponent = f"{decimal:e}".split("e")
    return f"{figures.replace('-', '−')} × {power(10, int(exponent))}"


def telling_digits(fmt: Format) -> int:
    """Enough significant digits to tell any two neighbours apart."""
    return max(4, math.ceil((fmt.mantissa_bits + 1) * math.log10(2)) + 1)


def exact(value: Number) -> str:
    """Every digit."""
    if isinstance(value, Fraction) or math.isfinite(value):
        return exact_decimal(value if isinstance(value, Fraction) else float(value)).replace(
            "-", "−"
        )
    return short(value)


def percent(share: float, places: int = 1) -> str:
    """Only none reads 0%, and only all reads 100%."""
    least = 10.0**-places
    if share in (0, 1):
        return f"{share:.0%}"
    if share * 100 < least:
        return f"<{least:.{places}f}%"
    if 100 - least < share * 100 < 100:
        return f">{100 - least:.{places}f}%"
    return f"{share:.{places}%}"


def harmed(share: float) -> str:
    """A share that was flushed, subnormal or clipped."""
    return percent(share, 2)


def decibels(value: float, places: int = 1) -> str:
    """Rounded down, so that a format never seems to reach a quality that it misses."""
    if math.isnan(value):
        return "none"
    if math.isinf(value):
        return "exact" if value > 0 else "overflow"
    return f"{math.floor(value * 10**places) / 10**places:.{places}f}".replace("-", "−")


def byte_size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 1000 or unit == "TB":
            break
        count /= 1000
    return f"{rounded(count)} {unit}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def hex_code(code: int, bits: int) -> str:
    return f"0x{code:0{-(-bits // 4)}X}"


def format_label(fmt: Format) -> str:
    if fmt.name == "dlfloat16":
        return "DLFloat16"
    return fmt.name.upper() if len(fmt.name) == 4 else fmt.name
