"""Asking the device that is present what its float32 matmul really does.

A product of diagonal matrices goes through the matrix unit, yet each result is a single product.
So it shows what happened to the inputs, with no sum in the way.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

from numerics.chips.split import SPLITS, Split, add_passes, pieces_of
from numerics.core.arrays import Array
from numerics.core.codes import encode
from numerics.core.formats import Format
from numerics.core.rounding import quantize
from numerics.experiments.split_accuracy import (
    FLOAT32,
    bits_by_split,
    correct_bits,
    every_product,
    gaussian_pair,
)
from numerics.live.device import Device, find_device
from numerics.live.jobs import in_new_process
from numerics.measurements.probe_results import SIZE, MultiPass, ProbeResult, Square

Matmul = Callable[[Array, Array], Array]

# A BF16 tie, a TF32 tie, a last bit recorded on a TPU, and a number that tells splits apart.
SQUARES = {"1 + 2⁻⁸": 1 + 2**-8, "1 + 2⁻¹¹": 1 + 2**-11, "1.2": 1.2, "1.07": 1.07}
_MANTISSA_BITS = 23


def run_probes() -> Iterator[ProbeResult]:
    """One result for each precision setting. Between results, torch's settings are as before.

    XLA needs a process for each setting. A TPU serves one process at a time, so there the caller
    must not have used it yet.
    """
    device = find_device()
    for done, setting in enumerate(device.precisions, 1):
        task = partial(probe_setting, device, setting, done / len(device.precisions))
        yield in_new_process(task) if device.kind == "xla" else task()


def probe_setting(device: Device, setting: str, progress: float) -> ProbeResult:
    with device.load().float32_precision(setting):
        return probe(partial(_matmul_on, device), device.name, setting, progress, device.fallback)


def probe(
    matmul: Matmul, device: str, setting: str, progress: float = 1.0, fallback: str = ""
) -> ProbeResult:
    """Examine any float32 matmul. The inputs are the same every time."""
    rng = np.random.default_rng(0)
    left, right = rng.uniform(0.9, 1.1, (2, SIZE)).astype(np.float32)
    left[: len(SQUARES)] = right[: len(SQUARES)] = list(SQUARES.values())
    diagonals, dense = (np.diag(left), np.diag(right)), gaussian_pair(SIZE, SIZE, rng)
    exact, simulated_bits = np.matmul(*dense, dtype=np.float64), bits_by_split(*dense)
    simulated = {name: product.diagonal() for name, product in every_product(*diagonals).items()}

    measured = matmul(*diagonals).diagonal()
    agreement = {name: float(np.mean(measured == values)) for name, values in simulated.items()}
    closest = max([FLOAT32, *agreement], key=agreement.__getitem__)  # FP32 wins a draw
    measured_codes, simulated_codes = (
        encode(values[: len(SQUARES)], "fp32").tolist() for values in (measured, simulated[closest])
    )

    def multi_pass(split: Split) -> MultiPass:
        on_diagonal = _in_passes(matmul, split, *diagonals).diagonal()
        return MultiPass(
            split.name,
            correct_bits(exact, _in_passes(matmul, split, *dense)),
            simulated_bits[split.name],
            float(np.mean(on_diagonal == simulated[split.name])),
        )

    return ProbeResult(
        device,
        setting,
        *_kept_of_inputs(matmul, rng),
        closest,
        agreement[closest],
        correct_bits(exact, matmul(*dense)),
        tuple(map(Square, SQUARES, measured_codes, simulated_codes)),
        tuple(map(multi_pass, SPLITS)),
        progress,
        fallback,
    )


def _kept_of_inputs(matmul: Matmul, rng: np.random.Generator) -> tuple[int, str | None]:
    """Multiply numbers of every length by 1, from each side, and see which come back changed."""
    lengths = np.arange(SIZE) % _MANTISSA_BITS + 1
    mantissas = rng.integers(2**lengths) | 1
    mantissas[:_MANTISSA_BITS] = 2 ** lengths[:_MANTISSA_BITS] - 1  # all ones: no zeros to skip
    values = (1 + mantissas / 2**lengths).astype(np.float32)
    pair = np.diag(values), np.eye(SIZE, dtype=np.float32)
    returned = np.stack([matmul(*pair).diagonal(), matmul(*pair[::-1]).diagonal()])

    changed = lengths[(returned != values).any(axis=0)]
    if not changed.size:
        return _MANTISSA_BITS, None
    kept = Format("kept", 8, int(changed.min()) - 1, specials="none")
    modes = ("nearest_even", "nearest_away", "toward_zero")
    fitting = (mode for mode in modes if (returned == quantize(values, kept, mode)).all())
    return kept.mantissa_bits, next(fitting, None)


def _in_passes(matmul: Matmul, split: Split, a: Array, b: Array) -> Array:
    left, right = pieces_of(a, split), pieces_of(b, split)
    return np.asarray(add_passes(matmul(left[term[0]], right[term[1]]) for term in split.terms))


def _matmul_on(device: Device, a: Array, b: Array) -> Array:
    left, right = (torch.from_numpy(matrix).to(device.kind) for matrix in (a, b))
    return (left @ right).cpu().numpy()
