"""Reading one number, exactly, the way people type and paste it."""

from __future__ import annotations

import math
import re
import unicodedata
from fractions import Fraction

from numerics.core.exact import Exact, Number

MAX_LENGTH = 2000  # float64's longest exact decimal has 1,077 characters
MAX_BITS = 8000  # of a numerator or denominator: about 2,400 digits
MAX_NESTING = 20

_SYMBOLS = str.maketrans(
    dict.fromkeys("−‐‑‒–—", "-")
    | dict.fromkeys("×·⋅∙∗✕", "*")
    | dict.fromkeys("÷⁄∕", "/")
    | {"’": "'", "{": "(", "}": ")", "\u200b": "", "\ufeff": ""}
)
_WRAPPER = re.compile(r"(?:\w+\.)*(?:b?float\d*|tensor|array)\(['\"]?(.*?)['\"]?(?:, *[a-z].*)?\)")
_SPECIAL = re.compile(r"([+-]?) ?(?:(?:np|numpy|math|torch)\.)?(inf|infinity|∞|nan)")
_SUFFIX = r"(?:b?f(?:16|32|64)?|u?l{0,2}u?|[dh])"
_TOKEN = re.compile(
    rf"""\s*(?:
      0x(?P<hex>(?=\.?[0-9a-f])[0-9a-f_']*\.?[0-9a-f_']*)(?:p(?P<hex_power>[+-]?\d+))?{_SUFFIX}(?!\w)
    | 0b(?P<binary>(?=\.?[01])[01_']*\.?[01_']*)(?:p(?P<binary_power>[+-]?\d+))?(?![\w.])
    | (?P<decimal>[.,]?\d(?:[\d.,_']|\ (?=\d))*)(?:\ ?[ed](?P<power>[+-]?\d+))?
      {_SUFFIX}(?![a-wyz\d.,])(?P<percent>\ ?%)?
    | (?P<operator>\*\*|[-+*/^()x])
    )""",
    re.VERBOSE,
)


def parse_number(text: str) -> Number:
    """Read a number or a short sum such as `1 + 2^-8`, without rounding it.

    Returns a fraction, or a float for infinity, NaN and -0. ValueError names the cause.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"That is too long for a number: the limit is {MAX_LENGTH} characters.")
    plain = _tidy(text)
    if not plain:
        raise ValueError("Type a number, such as 0.1, 6e-8 or 1/3.")
    if special := _SPECIAL.fullmatch(plain):
        return float(special[1] + ("nan" if special[2] == "nan" else "inf"))
    if lost := re.search(r"(?<![\d.,])10-(\d+)$", plain):
        raise ValueError(f"'{lost[0]}' is ambiguous. Write 10^-{lost[1]}, or 10 - {lost[1]}.")

    tokens = _tokens(plain)[::-1]
    negative_literal = len(tokens) == 2 and tokens[-1] == "-"
    value = _sum(tokens, 0)
    if tokens:
        raise ValueError(f"'{_short(plain)}' has something left over after its first number.")
    return math.copysign(0.0, -1) if value == 0 and negative_literal else Exact(value)


def parse_finite(text: str, most: float = math.inf) -> Number:
    """As `parse_number`, but refuses infinity, NaN and any magnitude above `most`."""
    value = parse_number(text)
    if isinstance(value, float) and value != 0:
        raise ValueError(f"This needs a finite number, not {value}.")
    if not -most <= value <= most:
        raise ValueError(f"That is out of range: the largest magnitude here is {most:g}.")
    return value


def _tidy(text: str) -> str:
    # Normalising would flatten 10⁻⁸ to 10-8 and 1½ to 11/2, so mark those first.
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^\g<0>", text)
    text = re.sub(r"((?<!\d)\d*+) ?([¼-¾⅐-⅞])", lambda found: f"({found[1] or 0}+{found[2]})", text)
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_SYMBOLS).lower().split())
    text = text.strip("\"'$=; ").removesuffix(",").replace("\\times", "*").replace("\\cdot", "*")
    return wrapped[1] if (wrapped := _WRAPPER.fullmatch(text)) else text


def _tokens(text: str) -> list[str | Fraction]:
    tokens: list[str | Fraction] = []
    position = 0
    while position < len(text):
        found = _TOKEN.match(text, position)
        if not found:
            unread = _short(text[position:].strip())
            raise ValueError(f"'{unread}' is not a number. Try 0.1, 6e-8, 1/3 or 2^-24.")
        position = found.end()
        if found["operator"]:
            tokens.append({"**": "^", "x": "*"}.get(found["operator"], found["operator"]))
        elif found["decimal"]:
            value = _literal(_without_groups(found["decimal"]), 10, 10, found["power"])
            tokens.append(value / 100 if found["percent"] else value)
        else:
            kind, base = ("hex", 16) if found["hex"] else ("binary", 2)
            tokens.append(
                _literal(re.sub("[_']", "", found[kind]), base, 2, found[f"{kind}_power"])
            )
    return tokens


def _without_groups(digits: str) -> str:
    """Drop digit-group marks and turn a decimal comma into a point."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        whole, decimal = digits.replace(",", ""), digits.replace(",", ".")
        raise ValueError(f"'{digits}' is ambiguous: write {whole} or {decimal}.")
    marks = re.findall("[.,]", digits)
    point = marks[-1] if marks and marks.count(marks[-1]) == 1 else "\0"
    whole, _, fraction = digits.partition(point)
    in_threes = r"[1-9]\d{0,2}(?P<mark>[., ])(?:\d{2,3}(?P=mark))*\d{3}"
    whole_ok = re.fullmatch(rf"(?:\d+(?:[_']\d+)*)?|{in_threes}", whole)
    if not whole_ok or not re.fullmatch(r"(?:\d+(?:[_']\d+)*)?|(?:\d{3} )+\d{1,4}", fraction):
        raise ValueError(f"'{_short(digits)}' is not one number: its digit groups are uneven.")
    return re.sub(r"\D", "", whole) + "." + re.sub(r"\D", "", fraction)


def _literal(digits: str, base: int, radix: int, power: str | None) -> Fraction:
    whole, _, fraction = digits.partition(".")
    value = Fraction(int(whole + fraction, base), base ** len(fraction))
    return _checked(value * _raised(Fraction(radix), Fraction(int(power or 0))))


# One function per level of precedence. Each takes its tokens off the end of the list.


def _sum(tokens: list[str | Fraction], depth: int) -> Fraction:
    value = _product(tokens, depth)
    while tokens and tokens[-1] in ("+", "-"):
        value = _checked(value + _product(tokens, depth))  # the term takes its own sign
    return value


def _product(tokens: list[str | Fraction], depth: int) -> Fraction:
    value = _factor(tokens, depth)
    while tokens and tokens[-1] in ("*", "/"):
        exponent = Fraction(1 if tokens.pop() == "*" else -1)
        value = _checked(value * _raised(_factor(tokens, depth), exponent))
    return value


def _factor(tokens: list[str | Fraction], depth: int) -> Fraction:
    if depth > MAX_NESTING:
        raise ValueError("That is nested too deeply to be a number.")
    token = tokens.pop() if tokens else ""
    if token in ("+", "-"):
        return _factor(tokens, depth + 1) * (1 if token == "+" else -1)
    if token == "(":
        token = _sum(tokens, depth + 1)
        if not tokens or tokens.pop() != ")":
            raise ValueError("A bracket is not closed.")
    if isinstance(token, str):
        raise ValueError(f"A number is missing {f'before {token!r}' if token else 'at the end'}.")
    if tokens and tokens[-1] == "^":
        tokens.pop()
        return _raised(token, _factor(tokens, depth + 1))
    return token


def _raised(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator != 1:
        raise ValueError("The exponent must be a whole number, so that the result is exact.")
    if base == 0 and exponent < 0:
        raise ValueError("That divides by zero. Type inf for infinity.")
    _refuse_beyond_limit((_size_in_bits(base) - 1) * abs(exponent.numerator))
    return _checked(base**exponent.numerator)


def _checked(value: Fraction) -> Fraction:
    _refuse_beyond_limit(_size_in_bits(value))
    return value


def _size_in_bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _refuse_beyond_limit(bits: int) -> None:
    if bits > MAX_BITS:
        raise ValueError("That number is too large or too small: it needs over 2,400 digits.")


def _short(text: str) -> str:
    return text if len(text) <= 30 else text[:29] + "…"
