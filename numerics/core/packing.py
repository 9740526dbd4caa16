"""Narrow codes packed into bytes, with no gaps."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from numerics.core.arrays import Array


def pack_codes(codes: Any, bits: int, axis: int = -1) -> Array:
    """Bytes along `axis`, filled from the lowest bit up. Zeros complete the last byte.

    For 4 bits this is the order of torch, gpt-oss and Ascend: code 2j is the low half of byte j.
    The MX standard fixes no order, so for 6 bits it is only the same rule carried on.
    """
    if not 1 <= bits <= 8:
        raise ValueError(f"Codes of 1 to 8 bits can be packed, not of {bits}.")
    array: Array = np.atleast_1d(codes)
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0 or int(array.max()) >> bits):
        raise ValueError(f"Codes of {bits} bits are integers from 0 to {(1 << bits) - 1}.")
    fields = np.moveaxis(array.astype(np.uint8, copy=False), axis, -1)
    packed = np.zeros((*fields.shape[:-1], math.ceil(fields.shape[-1] * bits / 8)), np.uint8)
    period = math.lcm(bits, 8)  # after this many bits, a code and a byte start together again
    for byte_start in range(0, period, 8):
        target = packed[..., byte_start // 8 :: period // 8]
        for code_start in range(byte_start - byte_start % bits, byte_start + 8, bits):
            source = fields[..., code_start // bits :: period // bits]
            source, shift = source[..., : target.shape[-1]], code_start - byte_start
            target[..., : source.shape[-1]] |= source << shift if shift > 0 else source >> -shift
    return np.moveaxis(packed, -1, axis)
