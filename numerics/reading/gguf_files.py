"""llama.cpp's files, through its own reader. Quantised tensors come decoded."""

from __future__ import annotations

import struct
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes
import numpy as np

from numerics.reading.coded_arrays import PackedArray
from numerics.reading.file_arrays import Contents, FileArray, Limits

_MOST_FIELDS = 10_000


class _Reader(gguf.GGUFReader):
    """Steps over lists. Its parent makes arrays of each word of a vocabulary, for many seconds."""

    def _get_field_parts(self, orig_offs: int, raw_type: int) -> tuple[int, Any, Any, Any]:
        if raw_type != gguf.GGUFValueType.ARRAY:
            return super()._get_field_parts(orig_offs, raw_type)
        data = self.data.data
        kind, count = struct.unpack_from("<IQ", data, orig_offs)
        end = orig_offs + 12
        if kind == gguf.GGUFValueType.STRING:
            for _ in range(count):
                end += 8 + struct.unpack_from("<Q", data, end)[0]
        else:
            end += count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize
        return end - orig_offs, [], [], [gguf.GGUFValueType.ARRAY]


def open_gguf(path: Path, limits: Limits) -> Contents:
    try:
        version, tensors, fields = np.fromfile(path, "<u4,<u8,<u8", 1, offset=4)[0].item()
        if version not in gguf.READER_SUPPORTED_VERSIONS or fields > _MOST_FIELDS:
            raise KeyError(version)
    except LookupError:
        raise ValueError("The GGUF file is cut short, big-endian or of another version.") from None
    limits.check(tensors)
    try:
        reader = _Reader(path)
    except (ValueError, LookupError, OverflowError, struct.error) as error:
        raise ValueError(f"The GGUF file is cut short or damaged ({str(error)[:99]}).") from None

    contents = Contents({}, {})
    for tensor in reader.tensors:
        kind, shape = tensor.tensor_type, tuple(tensor.shape.tolist()[::-1])
        length, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        stored = partial(FileArray, path, tensor.data_offset)
        if length == 1:
            dtype = np.dtype(ml_dtypes.bfloat16) if kind.name == "BF16" else tensor.data.dtype
            contents.arrays[tensor.name] = stored(dtype, shape)
            continue
        unpack = partial(gguf.dequantize, qtype=kind)
        try:
            unpack(np.zeros(block_bytes, np.uint8))
        except NotImplementedError:
            contents.skip(tensor.name, f"{kind.name} codes", tensor.n_bytes)
        else:
            blocks = stored(np.dtype(np.uint8), (*shape[:-1], shape[-1] // length, block_bytes))
            contents.arrays[tensor.name] = PackedArray(blocks, length, unpack, kind.name)
    return contents
