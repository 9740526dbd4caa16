"""Each generation's tensor core, as plain declarations.

The figures are those of Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores".
"""

from __future__ import annotations

from dataclasses import dataclass

from numerics.core.formats import FORMATS, Format, FormatLike, get_format

FP8 = ("e4m3", "e5m2")

# Input format: (products in a block, bits in the window).
_AMPERE = {"fp16": (8, 24), "bf16": (8, 24), "tf32": (4, 24)}
_HOPPER = {"fp16": (16, 25), "bf16": (16, 25), "tf32": (8, 25)}
GPUS = {
    "V100": {"fp16": (4, 23)},
    "A100": _AMPERE,
    "Ada": _AMPERE | dict.fromkeys(FP8, (16, 13)),
    "H100": _HOPPER | dict.fromkeys(FP8, (32, 13)),
    "B200": _HOPPER | dict.fromkeys(FP8, (32, 25)),
}
_BY_ANY_NAME = {name.upper(): name for name in GPUS} | {"A2": "A100", "L40S": "Ada", "H200": "H100"}

# By accumulator: the window never starts lower than this exponent.
_LOWEST_EXPONENT = {
    "fp32": {"V100": -132, "A100": -132, "Ada": -132, "H100": -133, "B200": -133},
    "fp16": {"V100": -19, "A100": -20, "Ada": -20, "H100": -21, "B200": -21},
}


@dataclass(frozen=True)
class Unit:
    """One GPU's tensor core, set up for one input format and one accumulator."""

    gpu: str
    inputs: Format
    accumulator: Format
    block: int  # products added in one step
    window: int  # bits kept below the largest exponent
    lowest_exponent: int
    result: Format  # the accumulator, less any bits that this unit leaves at zero
    rounding: str


def get_unit(gpu: str, fmt: FormatLike, accumulator: FormatLike = "fp32") -> Unit:
    """ValueError says why there is no such unit."""
    name = _BY_ANY_NAME.get(str(gpu).strip().upper())
    if name is None:
        raise ValueError(f"Unknown GPU {gpu!r}. Choose from {', '.join(GPUS)}, A2, L40S or H200.")
    inputs, total = get_format(fmt), get_format(accumulator)
    if inputs.name not in GPUS[name]:
        raise ValueError(
            f"The {name}'s tensor cores have no {inputs.name} mode. "
            f"They take {', '.join(GPUS[name])}."
        )
    if total.name not in _LOWEST_EXPONENT:
        raise ValueError(f"A tensor core accumulates in fp32 or fp16, not {total.name}.")
    if total.name == "fp16" and inputs.name not in ("fp16", *FP8):
        raise ValueError(f"{inputs.name} inputs need an fp32 accumulator.")

    block, window = GPUS[name][inputs.name]
    lowest = _LOWEST_EXPONENT[total.name][name]
    if total.name == "fp16":
        return Unit(name, inputs, total, block, window, lowest, total, "nearest_even")
    result = FORMATS["fp32"] if window >= total.mantissa_bits else Format("fp22", 8, window)
    return Unit(name, inputs, total, block, window, lowest, result, "toward_zero")
