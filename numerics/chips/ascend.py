"""Huawei's documented rules for MxMatmul on the Ascend 950, as checks on one configuration."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from numerics.scaling.mx import BLOCK_SIZE, element_format

ELEMENT_TYPES = {
    "e4m3": "fp8_e4m3fn_t",
    "e5m2": "fp8_e5m2_t",
    "e2m1": "fp4x2_e2m1_t",
    "e1m2": "fp4x2_e1m2_t",
}
RESULT_TYPES = {"fp32": "float", "fp16": "half", "bf16": "bfloat16_t"}
POSITIONS = ("GM", "UB", "TSCM")
LAYOUTS = ("ND", "NZ", "VECTOR")
TEMPLATES = ("MDL", "Norm")
ALIGNMENT = 32  # bytes
MAX_SIZE = 2**31 - 1


@dataclass(frozen=True)
class Placement:
    """Where and how one of the four input matrices is stored."""

    position: str = "GM"
    layout: str = "ND"
    transposed: bool = False
    source: str = "GM"  # where data in TSCM came from

    def __post_init__(self) -> None:
        for value, allowed in (
            (self.position, POSITIONS),
            (self.layout, LAYOUTS),
            (self.source, POSITIONS[:2]),
        ):
            if value not in allowed:
                raise ValueError(f"{value!r} is not one of {', '.join(allowed)}.")


@dataclass(frozen=True)
class Config:
    """Sizes are those of one core's share."""

    m: int
    n: int
    k: int
    a_type: str = "e4m3"
    b_type: str = "e4m3"
    a: Placement = Placement()
    b: Placement = Placement()
    scale_a: Placement = Placement()
    scale_b: Placement = Placement()
    c_type: str = "fp32"
    bias_type: str | None = "fp32"
    template: str = "MDL"

    def __post_init__(self) -> None:
        if not all(1 <= size <= MAX_SIZE for size in (self.m, self.n, self.k)):
            raise ValueError(f"M, N and K run from 1 to {MAX_SIZE:,}.")

    @property
    def placements(self) -> dict[str, Placement]:
        return {"A": self.a, "B": self.b, "scaleA": self.scale_a, "scaleB": self.scale_b}

    @property
    def blocks(self) -> int:
        return -(-self.k // BLOCK_SIZE)

    @property
    def scale_k(self) -> int:
        """Scales are moved in pairs along K, so their count is padded to even."""
        return round_up(self.blocks, 2)

    def inner_axis(self, matrix: str) -> tuple[str, int]:
        """The name and length of the axis that is contiguous in memory."""
        along_k = ("scaleK", self.scale_k) if matrix.startswith("scale") else ("K", self.k)
        axes = (("M", self.m), along_k) if matrix.endswith("A") else (along_k, ("N", self.n))
        return axes[not self.placements[matrix].transposed]

    def bits(self, matrix: str) -> int:
        element = {"A": self.a_type, "B": self.b_type}.get(matrix)
        return element_format(element).bits if element else 8

    def buffer_bytes(self, matrix: str) -> int:
        """Room in the Unified Buffer for converting scaleA or scaleB from ND."""
        placement, rows = self.placements[matrix], self.m if matrix == "scaleA" else self.n
        if (placement.position, placement.layout) != ("UB", "ND"):
            return 0
        inner = self.inner_axis(matrix)[1]
        return rows * self.scale_k // inner * round_up(inner, ALIGNMENT)

    @property
    def temporary_bytes(self) -> int:
        return self.buffer_bytes("scaleA") + self.buffer_bytes("scaleB")


@dataclass(frozen=True)
class Check:
    rule: str
    applies: bool
    fixes: tuple[str, ...]  # none if the rule is met
    duty: str = ""  # what the caller must do to the data, which no setting can show


def check(config: Config) -> tuple[Check, ...]:
    """Every rule of Huawei's page, whether or not it bears on this configuration."""
    places = config.placements
    in_ub = [name for name, place in places.items() if place.position == "UB"]
    fp4 = [name for name in "AB" if config.bits(name) == 4]
    rules = (
        ("A and B are both FP8 or both FP4", True, _element_fixes(config)),
        ("C and the bias are FP32, FP16 or BF16", True, _result_fixes(config)),
        ("The template is Norm or MDL", True, _template_fixes(config)),
        (
            "Unless A and B are both in GM, K makes an even number of blocks",
            (config.a.position, config.b.position) != ("GM", "GM"),
            _block_count_fixes(config),
        ),
        ("An FP4 matrix has an even inner axis", bool(fp4), _padding_fixes(config, fp4, 1)),
        (
            "VECTOR is for A and scaleA together: one row, in GM, not transposed",
            any(place.layout == "VECTOR" for place in places.values()),
            _vector_fixes(config),
        ),
        (
            "A or B in UB has an inner axis of whole 32 bytes",
            any(name in in_ub for name in "AB"),
            _padding_fixes(config, [name for name in in_ub if len(name) == 1], ALIGNMENT),
        ),
        (
            "A scale in UB has an inner axis of whole 32 bytes",
            any(len(name) > 1 for name in in_ub),
            _padding_fixes(config, [name for name in in_ub if len(name) > 1], ALIGNMENT),
        ),
        (
            "Whatever is in TSCM is in NZ format",
            any(place.position == "TSCM" for place in places.values()),
            (
                f"Store {name} as NZ, or move it out of TSCM."
                for name, place in places.items()
                if place.position == "TSCM" and place.layout != "NZ"
            ),
        ),
    )
    checks = (Check(rule, applies, tuple(fixes) * applies) for rule, applies, fixes in rules)
    pad = (
        f"Pad scaleA and scaleB along K with zero bytes, from {config.blocks} to {config.scale_k}."
    )
    duty = pad if config.scale_k > config.blocks else ""
    return *checks, Check("The number of scales along K is even", True, (), duty)


def round_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _element_fixes(config: Config) -> Iterator[str]:
    types = {"A": config.a_type, "B": config.b_type}
    unlisted = [name for name, element in types.items() if element not in ELEMENT_TYPES]
    for name in unlisted:
        yield f"{types[name].upper()} is not supported. Make {name} E4M3, E5M2, E2M1 or E1M2."
    if not unlisted and config.bits("A") != config.bits("B"):
        wide, narrow = sorted("AB", key=config.bits, reverse=True)
        yield f"Make {narrow} E4M3 or E5M2, or make {wide} E2M1 or E1M2."


def _result_fixes(config: Config) -> Iterator[str]:
    for name, fmt in (("C", config.c_type), ("the bias", config.bias_type)):
        if fmt is not None and fmt not in RESULT_TYPES:
            yield f"{fmt.upper()} is not supported. Make {name} FP32, FP16 or BF16."


def _template_fixes(config: Config) -> Iterator[str]:
    if config.template not in TEMPLATES:
        yield f"Use Norm or MDL in place of {config.template}."


def _block_count_fixes(config: Config) -> Iterator[str]:
    if config.blocks % 2:
        yield f"Pad K with zeros to {_padded(config, 'K')}, or put both A and B in GM."


def _padding_fixes(config: Config, matrices: list[str], whole_bytes: int) -> Iterator[str]:
    for name in matrices:
        axis, length = config.inner_axis(name)
        if length % _values_in(config, name, whole_bytes):
            padded = _padded(config, axis.removeprefix("scale"))
            target = f"{padded // BLOCK_SIZE} (K = {padded})" if axis == "scaleK" else padded
            other_way = ", or move it to GM" if whole_bytes > 1 else ""
            yield f"In {name}, pad {axis} from {length} to {target}{other_way}."


def _padded(config: Config, dimension: str) -> int:
    """The one size of M, N or K that meets every rule, so that no two fixes disagree."""
    needs_pairs = dimension == "K" and (config.a.position, config.b.position) != ("GM", "GM")
    multiple = 2 * BLOCK_SIZE if needs_pairs else 1
    for name, place in config.placements.items():
        axis, _ = config.inner_axis(name)
        step = _values_in(config, name, ALIGNMENT if place.position == "UB" else 1)
        if axis.removeprefix("scale") == dimension and step > 1:
            multiple = math.lcm(multiple, step * BLOCK_SIZE if axis == "scaleK" else step)
    return round_up(getattr(config, dimension.lower()), multiple)


def _values_in(config: Config, matrix: str, whole_bytes: int) -> int:
    """The fewest values that fill a multiple of so many bytes."""
    return math.lcm(8 * whole_bytes, config.bits(matrix)) // config.bits(matrix)


def _vector_fixes(config: Config) -> Iterator[str]:
    for name in ("B", "scaleB"):
        if config.placements[name].layout == "VECTOR":
            yield f"Store {name} as ND or NZ."
    if "VECTOR" not in (config.a.layout, config.scale_a.layout):
        return
    if config.m != 1:
        yield "Set M to 1."
    for name in ("A", "scaleA"):
        place = config.placements[name]
        if place.layout != "VECTOR":
            yield f"Store {name} as VECTOR too."
        if place.position != "GM":
            yield f"Move {name} to GM."
        if place.transposed:
            yield f"Do not transpose {name}."
