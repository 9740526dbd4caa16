"""Number formats, as plain declarations."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import ml_dtypes
import numpy as np

# Which codes are given up to infinity and NaN.
Specials = Literal[
    "ieee",  # the whole top exponent: infinity with a zero mantissa, otherwise NaN
    "nan_only",  # all ones is NaN; there is no infinity
    "nan_at_minus_zero",  # the code of -0 is NaN; there is no infinity
    "none",  # every code is a number
]

# What the lowest exponent field holds.
Bottom = Literal[
    "subnormals",  # zero, then even steps up to the smallest normal number
    "zero",  # normal numbers, except that all zeros means zero
    "no_zero",  # normal numbers only
]


@dataclass(frozen=True)
class Format:
    """A binary floating-point format: a sign bit, then the exponent, then the mantissa.

    `bias` defaults to IEEE 754's choice, 2^(exponent_bits - 1) - 1.
    Every value has to fit in a float64.
    """

    name: str
    exponent_bits: int
    mantissa_bits: int
    bias: int = None  # type: ignore[assignment]  # filled in below
    specials: Specials = "ieee"
    bottom: Bottom = "subnormals"
    signed: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.exponent_bits <= 11:
            raise ValueError(f"A format needs 1 to 11 exponent bits, not {self.exponent_bits}.")
        if not 0 <= self.mantissa_bits <= 52:
            raise ValueError(f"A format needs 0 to 52 mantissa bits, not {self.mantissa_bits}.")
        if self.bias is None:
            object.__setattr__(self, "bias", 2 ** (self.exponent_bits - 1) - 1)
        for choice, kind in ((self.specials, Specials), (self.bottom, Bottom)):
            if choice not in get_args(kind):
                raise ValueError(f"{choice!r} is not one of {', '.join(get_args(kind))}.")
        if self.specials == "ieee" and self.mantissa_bits == 0:
            raise ValueError("Telling NaN from infinity takes at least one mantissa bit.")
        if self.specials == "nan_at_minus_zero" and not self.signed:
            raise ValueError("An unsigned format has no -0 to give to NaN.")
        if self.max_code >> self.mantissa_bits == 0:
            raise ValueError("The special values leave no normal numbers. Add an exponent bit.")
        if self.min_exponent < -1022 or self.max_exponent > 1023:
            raise ValueError(f"With a bias of {self.bias}, the values do not fit in a float64.")
        if self.min_exponent > self.mantissa_bits:
            raise ValueError(f"With a bias of {self.bias}, the smallest step is larger than 1.")

    @cached_property
    def bits(self) -> int:
        return self.signed + self.exponent_bits + self.mantissa_bits

    @cached_property
    def sign_mask(self) -> int:
        """The bit just above the exponent, whether or not the format has it."""
        return 1 << (self.exponent_bits + self.mantissa_bits)

    @cached_property
    def max_code(self) -> int:
        """The code of the largest finite value."""
        reserved = {"ieee": 1 << self.mantissa_bits, "nan_only": 1}.get(self.specials, 0)
        return self.sign_mask - 1 - reserved

    @cached_property
    def min_exponent(self) -> int:
        return (self.bottom == "subnormals") - self.bias

    @cached_property
    def max_exponent(self) -> int:
        return (self.max_code >> self.mantissa_bits) - self.bias

    @cached_property
    def eps(self) -> float:
        """The spacing of the values just above a power of two, relative to it."""
        return 2.0**-self.mantissa_bits

    @cached_property
    def max(self) -> float:
        mantissa = self.max_code % (1 << self.mantissa_bits)
        return math.ldexp(1 + mantissa * self.eps, self.max_exponent)

    @cached_property
    def min_normal(self) -> float:
        return math.ldexp(1 + self.eps * (self.bottom == "zero"), self.min_exponent)

    @cached_property
    def min_positive(self) -> float:
        return self.min_normal * (self.eps if self.bottom == "subnormals" else 1)

    @property
    def has_inf(self) -> bool:
        return self.specials == "ieee"

    @property
    def has_nan(self) -> bool:
        return self.specials != "none"

    @cached_property
    def fits_float32(self) -> bool:
        return (
            self.mantissa_bits <= 23
            and self.max_exponent <= 127
            and self.min_exponent >= max(-127, self.mantissa_bits - 149)
        )

    @cached_property
    def code_dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type((1 << self.bits) - 1)


FORMATS = {
    fmt.name: fmt
    for fmt in (
        Format("fp64", 11, 52),
        Format("fp32", 8, 23),
        Format("tf32", 8, 10),
        Format("bf16", 8, 7),
        Format("fp16", 5, 10),
        Format("dlfloat16", 6, 9, specials="nan_only", bottom="zero"),
        Format("e5m2", 5, 2),
        Format("e4m3", 4, 3, specials="nan_only"),
        Format("e3m2", 3, 2, specials="none"),
        Format("e2m3", 2, 3, specials="none"),
        Format("e2m1", 2, 1, specials="none"),
        Format("e1m2", 1, 2, bias=1, specials="none"),
        Format("e8m0", 8, 0, specials="nan_only", bottom="no_zero", signed=False),
        Format("float8_e3m4", 3, 4),
        Format("float8_e4m3", 4, 3),
        Format("float8_e4m3fnuz", 4, 3, bias=8, specials="nan_at_minus_zero"),
        Format("float8_e4m3b11fnuz", 4, 3, bias=11, specials="nan_at_minus_zero"),
        Format("float8_e5m2fnuz", 5, 2, bias=16, specials="nan_at_minus_zero"),
        Format("float8_e5m3fnu", 5, 3, specials="nan_only", signed=False),
    )
}

# What NumPy, ml_dtypes and torch call the formats that have a short name here.
LIBRARY_NAMES = {
    "fp64": "float64",
    "fp32": "float32",
    "bf16": "bfloat16",
    "fp16": "float16",
    "e5m2": "float8_e5m2",
    "e4m3": "float8_e4m3fn",
    "e3m2": "float6_e3m2fn",
    "e2m3": "float6_e2m3fn",
    "e2m1": "float4_e2m1fn",
    "e8m0": "float8_e8m0fnu",
}
_BY_ANY_NAME = FORMATS | {long: FORMATS[short] for short, long in LIBRARY_NAMES.items()}

FormatLike = str | Format | type[np.generic] | np.dtype[Any]


def get_format(fmt: FormatLike) -> Format:
    """Look a format up by name, in any letter case, or by its NumPy or ml_dtypes type."""
    if isinstance(fmt, Format):
        return fmt
    name = np.dtype(fmt).name if isinstance(fmt, type) else str(fmt)
    try:
        return _BY_ANY_NAME[name.strip().lower()]
    except KeyError:
        raise ValueError(f"Unknown format {name!r}. Choose from {', '.join(FORMATS)}.") from None


def array_type(fmt: FormatLike) -> np.dtype[Any]:
    """The NumPy or ml_dtypes type that shares a format's codes: `codes.view(array_type(fmt))`."""
    name = get_format(fmt).name
    long_name = LIBRARY_NAMES.get(name, name)
    scalar_type = getattr(ml_dtypes, long_name, None) or getattr(np, long_name, None)
    if scalar_type is None:
        raise ValueError(f"Neither NumPy nor ml_dtypes has a type for {name}.")
    dtype: np.dtype[Any] = np.dtype(scalar_type)
    return dtype
