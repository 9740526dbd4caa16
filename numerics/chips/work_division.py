"""Sharing a loop nest among a chip's cores, by the Spyre compiler's general rule."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import product

from numerics.chips.sticks import StickLayout

CORES = 32


@dataclass(frozen=True)
class Division:
    sizes: dict[str, int]
    splits: dict[str, int]  # how many equal parts each dimension is cut into

    @property
    def cores_used(self) -> int:
        return math.prod(self.splits.values())

    @property
    def work_per_core(self) -> int:
        return math.prod(self.sizes.values()) // self.cores_used

    def shares(self) -> list[dict[str, range]]:
        """What each busy core gets."""
        parts = (
            [range(n * size // count, (n + 1) * size // count) for n in range(count)]
            for size, count in zip(self.sizes.values(), self.splits.values(), strict=True)
        )
        return [dict(zip(self.sizes, share, strict=True)) for share in product(*parts)]


def divide_work(
    sizes: Mapping[str, int],
    reductions: Collection[str] = (),
    cores: int = CORES,
    committed: Mapping[str, int] | None = None,
) -> Division:
    """Output dimensions go first, largest first, and each takes its largest divisor that fits.

    The cores left over go to the one reduction that can use the most. `committed` holds splits
    that are already decided. The dimension along the sticks is counted in sticks.
    """
    committed = committed or {}
    splits = {name: committed.get(name, 1) for name in sizes}
    if min([*sizes.values(), *splits.values(), 1]) < 1 or cores < math.prod(splits.values()):
        raise ValueError("Every size must be at least 1, with a core for each committed part.")
    spare = cores // math.prod(splits.values())

    def most_parts(name: str) -> int:
        return max(n for n in range(1, min(spare, sizes[name]) + 1) if sizes[name] % n == 0)

    free = [name for name in sizes if name not in committed]
    for name in sorted((n for n in free if n not in reductions), key=lambda n: -sizes[n]):
        splits[name] = most_parts(name)
        spare //= splits[name]
    if summed := [name for name in free if name in reductions]:
        best = max(summed, key=most_parts)
        splits[best] = most_parts(best)
    return Division(dict(sizes), splits)


def loop_sizes(layout: StickLayout) -> dict[str, int]:
    """The loops of an operation on a whole tensor."""
    others = {f"dim {n}": size for n, size in enumerate(layout.shape) if n != layout.host_dims[-1]}
    return others | {"sticks": layout.device_size[layout.stick_axis]}
