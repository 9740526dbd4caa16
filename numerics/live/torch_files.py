"""Finding the tensors in a file that torch.save wrote."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import ml_dtypes
import numpy as np
import torch

from numerics.core.arrays import CHUNK
from numerics.reading.file_arrays import Contents, FileArray, Limits, tiles


def open_torch(path: Path, limits: Limits, scratch: Path, in_place: bool) -> Contents:
    """With `in_place`, only the tensors' places are loaded. Otherwise all their values are."""
    try:
        saved = _load(path, "meta" if in_place else "cpu")
    except NotImplementedError:  # quantised integer tensors have no meta form
        saved, in_place = _load(path, "cpu"), False

    contents = Contents({}, {})
    for index, (name, tensor) in enumerate(named_tensors(saved, path.stem)):
        limits.check(index + 1)
        if name in contents.arrays or name in contents.skipped:
            name = f"{name}#{index + 1}"
        type_name = str(tensor.dtype).removeprefix("torch.")
        scalar_type = getattr(ml_dtypes, type_name, None) or np.sctypeDict.get(type_name)
        if tensor.layout != torch.strided or tensor.is_nested:
            contents.skipped[name] = "a sparse or nested tensor"
            continue
        if scalar_type is None or tensor.is_neg() or tensor.is_conj():
            contents.skipped[name] = f"packed, quantised or lazily negated {type_name}"
            continue
        dtype, shape = np.dtype(scalar_type), tuple(tensor.shape)
        start = getattr(tensor.untyped_storage(), "_checkpoint_offset", None)
        if in_place and start is not None:
            strides = tuple(step * dtype.itemsize for step in tensor.stride())
            start += int(tensor.storage_offset()) * dtype.itemsize
            contents.arrays[name] = FileArray(path, start, dtype, shape, strides)
        elif tensor.is_meta:
            contents.skipped[name] = "saved without values"
        else:
            limits.check(values=tensor.numel() + sum(a.size for a in contents.arrays.values()))
            _write(tensor, scratch / str(index))
            contents.arrays[name] = FileArray(scratch / str(index), 0, dtype, shape)
    return contents


def _write(tensor: torch.Tensor, target: Path) -> None:
    with target.open("wb") as file:
        for tile in tiles(tuple(tensor.shape), CHUNK):
            flat = tensor.detach()[tile].reshape(-1).clone(memory_format=torch.contiguous_format)
            flat.view(torch.uint8).numpy().tofile(file)


def _load(path: Path, device: str) -> object:
    try:
        # Given a name, torch would go by its suffix.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            return torch.load(file, map_location=device, weights_only=True)
    except Exception as error:  # a damaged pickle can raise nearly anything
        if isinstance(error, NotImplementedError) and device == "meta":
            raise
        if found := re.search(r"GLOBAL (\S+)|TorchScript", str(error)):
            raise ValueError(
                f"The file holds more than weights ({found[1] or found[0]}), and loading that "
                "could run code. Save only tensors: torch.save(model.state_dict(), path)."
            ) from None
        raise ValueError(
            "PyTorch cannot load this file as weights only: it is cut short, damaged, or saved "
            "with an unusual pickle protocol."
        ) from None


def named_tensors(saved: object, stem: str) -> Iterator[tuple[str, torch.Tensor]]:
    """The tensors in nested dictionaries and lists, named by the keys that lead to them."""
    waiting: list[tuple[str, object]] = [("", saved)]
    seen = set()  # a list can hold itself
    while waiting:
        name, item = waiting.pop()
        if isinstance(item, torch.Tensor):
            yield name.removeprefix(".") or stem, item
        elif isinstance(item, Mapping | list | tuple) and id(item) not in seen:
            seen.add(id(item))
            children = item.items() if isinstance(item, Mapping) else enumerate(item)
            waiting += [
                (f"{name}.{key}", child)
                for key, child in children
                if isinstance(child, torch.Tensor | Mapping | list | tuple)
            ][::-1]
