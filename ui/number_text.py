"""Numbers as readers see them: short, with real minus signs and raised exponents."""

import math
from decimal import Context, Decimal
from fractions import Fraction

from numerics.core.exact import Number, exact_decimal
from numerics.core.formats import Format

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def power(base: int, exponent: int) -> str:
    return f"{base}{str(exponent).translate(_RAISED)}"


def short(value: Number, digits: int = 4) -> str:
    """0.1235, 65504 or 6 × 10⁻⁸. Whole numbers below a million keep all their digits."""
    if isinstance(value, Fraction):
        decimal = Context(prec=digits + 20).divide(value.numerator, value.denominator)
    elif math.isfinite(value):
        decimal = Decimal(float(value))
    else:
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if 1 <= abs(decimal) < 10**6:
        digits = max(digits, decimal.adjusted() + 1)
    decimal = decimal.normalize(Context(prec=digits))
    if -4 <= decimal.adjusted() < max(6, digits):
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
    if math.isinf(value):
        return "exact" if value > 0 else "overflow"
    return f"{math.floor(value * 10**places) / 10**places:.{places}f}".replace("-", "−")


def byte_size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 1000 or unit == "TB":
            break
        count /= 1000
    return f"{short(count, 3)} {unit}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def hex_code(code: int, bits: int) -> str:
    return f"0x{code:0{-(-bits // 4)}X}"


def format_label(fmt: Format) -> str:
    if fmt.name == "dlfloat16":
        return "DLFloat16"
    return fmt.name.upper() if len(fmt.name) == 4 else fmt.name
