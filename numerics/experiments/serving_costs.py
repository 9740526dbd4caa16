"""What a language model costs to run: memory, a ceiling on its speed, and the multiplier's size.

These are estimates. The models' shapes are from Meta's llama-models, and the chips' memory from
"How to Scale Your Model".
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from numerics.core.formats import Format
from numerics.measurements.peaks import CHIPS

_VOCABULARY, _HEAD_WIDTH, _CACHED_HEADS = 128_256, 128, 8


@dataclass(frozen=True)
class Model:
    name: str
    layers: int
    width: int
    inner_width: int

    @property
    def weights(self) -> int:
        attention = 2 * self.width * (self.width + _CACHED_HEADS * _HEAD_WIDTH)
        layer = attention + 3 * self.width * self.inner_width + 2 * self.width
        return self.layers * layer + (2 * _VOCABULARY + 1) * self.width

    @property
    def cached_for_a_token(self) -> int:
        """A key and a value for each head of each layer."""
        return 2 * self.layers * _CACHED_HEADS * _HEAD_WIDTH


@dataclass(frozen=True)
class Accelerator:
    name: str
    memory: float  # bytes
    bandwidth: float  # bytes a second


MODELS = {
    "8B": Model("Llama 3.1 8B", 32, 4096, 14_336),
    "70B": Model("Llama 3.1 70B", 80, 8192, 28_672),
    "405B": Model("Llama 3.1 405B", 126, 16_384, 53_248),
}
ACCELERATORS = {
    name: Accelerator(name, gigabytes * 1e9, CHIPS[listed].gb_per_s * 1e9)
    for name, listed, gigabytes in (
        ("A100", "A100 SXM 80 GB", 80),
        ("H100", "H100 SXM", 80),
        ("H200", "H200 SXM", 141),
        ("B200", "B200", 192),
    )
}


@dataclass(frozen=True)
class Costs:
    weight_bytes: float
    cache_bytes: float
    chips: int  # the fewest that hold both
    tokens_a_second: float  # at most, for one conversation at one chip's bandwidth

    @property
    def bytes(self) -> float:
        return self.weight_bytes + self.cache_bytes


def serving_costs(model: Model, fmt: Format, context: int, chip: Accelerator) -> Costs:
    """Weights and cache are both in `fmt`, without scales. Every token reads all of both."""
    weights = model.weights * fmt.bits / 8
    cache = model.cached_for_a_token * context * fmt.bits / 8
    total = weights + cache
    return Costs(weights, cache, math.ceil(total / chip.memory), chip.bandwidth / total)


def multiplier_cells(fmt: Format) -> int:
    """Long multiplication pairs every significant bit of one number with each of the other's."""
    return (fmt.mantissa_bits + 1) ** 2
