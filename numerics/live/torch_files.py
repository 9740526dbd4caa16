"""Finding the tensors in a file that torch.save wrote."""

from __future__ import annotations

import io
import re
import struct
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any

import ml_dtypes
import numpy as np
import torch

from numerics.reading.file_arrays import Contents, FileArray, Limits

_MOST_CLASSES = 60
_INSIDE_A_MODULE = ("_modules", "_parameters", "_buffers")


def open_torch(path: Path, limits: Limits, scratch: Path) -> Contents:
    """The values stay in the file, unless it is of the old format, big-endian or quantised."""
    outline, members = _outline(path)
    loaded = None
    if outline and torch.__version__ >= "2.11":  # 2.9 gives a meta tensor no offset
        with suppress(NotImplementedError):
            loaded = _load(outline, "meta")
    with path.open("rb") as file:  # given a name, torch would go by its suffix
        saved, left_out = loaded or _load(file, "cpu")

    @cache
    def place_of(offset: int) -> tuple[Path, int]:
        return _stored_at(path, members[offset], scratch / f"storage {offset}")

    contents = Contents({}, {})
    for index, (name, tensor) in enumerate(named_tensors(saved, path.stem)):
        limits.check(index + 1)
        if name in contents.arrays or name in contents.skipped:
            name = f"{name}#{index + 1}"
        type_name = str(tensor.dtype).removeprefix("torch.")
        scalar_type = getattr(ml_dtypes, type_name, None) or np.sctypeDict.get(type_name)
        if tensor.layout != torch.strided or tensor.is_nested:
            contents.skip(name, "a sparse or nested tensor")
            continue
        if scalar_type is None or tensor.is_neg() or tensor.is_conj():
            contents.skip(name, f"packed, quantised or lazily negated {type_name}", tensor.nbytes)
            continue
        dtype, shape = np.dtype(scalar_type), tuple(tensor.shape)
        strides = tuple(step * dtype.itemsize for step in tensor.stride())
        storage, skipped = tensor.untyped_storage(), int(tensor.storage_offset()) * dtype.itemsize
        if (offset := getattr(storage, "_checkpoint_offset", None)) is not None:
            if members[offset].file_size < storage.nbytes():
                raise ValueError(f"The file is cut short or damaged: {name[:60]} lacks values.")
            target, start = place_of(offset)
        elif tensor.is_meta:
            contents.skip(name, "saved without values")
            continue
        else:
            target, start = _written(storage, scratch), 0
        contents.arrays[name] = FileArray(target, start + skipped, dtype, shape, strides)
    if left_out and not contents.arrays:
        raise _more_than_weights(left_out[0])
    if left_out:
        contents.notes = (f"Not loaded, so that no code runs: {', '.join(left_out)[:300]}.",)
    return contents


def _outline(path: Path) -> tuple[IO[bytes] | None, dict[int, zipfile.ZipInfo]]:
    """The archive with every storage emptied, and which real member lies at each offset in it.

    Given `.format_version`, torch computes offsets as its own writer would have laid them out,
    which is wrong once another tool has repacked the file. Without it, torch reads them.
    """
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return None, {}
    outline = io.BytesIO()
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(outline, "w") as emptied:
        root = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
        root = root.removesuffix("data.pkl")
        for member in archive.infolist():
            member.CRC = member.CRC or None  # type: ignore[assignment]  # torch may save none
            name = member.filename.removeprefix(root)
            if name == "byteorder" and archive.read(member) == b"big":
                return None, {}
            if name in ("data.pkl", "version", ".data/version", "constants.pkl"):
                emptied.writestr(f"saved/{name}", archive.read(member))
            elif name.startswith("data/") and not member.is_dir():
                emptied.writestr(f"saved/{name}", b"")
    return outline, {
        _start_of(stand_in, outline): archive.getinfo(stand_in.filename.replace("saved/", root, 1))
        for stand_in in emptied.infolist()
    }


def _start_of(member: zipfile.ZipInfo, file: IO[bytes]) -> int:
    """A member's bytes follow a header of 30, which ends with the lengths of two more parts."""
    file.seek(member.header_offset + 26)
    return member.header_offset + 30 + int(sum(struct.unpack("<HH", file.read(4))))


def _stored_at(path: Path, member: zipfile.ZipInfo, spare: Path) -> tuple[Path, int]:
    if member.compress_type == zipfile.ZIP_STORED:
        with path.open("rb") as file:
            return path, _start_of(member, file)
    with zipfile.ZipFile(path) as archive, archive.open(member) as packed, spare.open("wb") as out:
        copyfileobj(packed, out)
    return spare, 0


def _written(storage: torch.UntypedStorage, scratch: Path) -> Path:
    """Once for all the tensors that share it."""
    target = scratch / f"loaded {storage.data_ptr()}"
    if not target.exists():
        torch.empty(0, dtype=torch.uint8).set_(storage).numpy().tofile(target)
    return target


class _Inert:
    """Stands in for a class or function that the file names. It makes a dictionary, or a list."""

    def __new__(cls, *_: object) -> Any:
        if cls.__name__.lower().endswith(("deque", "list")):
            return []
        made: OrderedDict[Any, Any] = OrderedDict()
        made.__dict__ = _Attributes()
        return made


class _Attributes(dict[str, Any]):
    def update(self, state: object) -> None:  # type: ignore[override]
        """An object may save its state in any form. Only a dictionary is kept."""
        super().update(state if isinstance(state, dict) else {})


def _load(file: IO[bytes], device: str) -> tuple[object, list[str]]:
    """What was saved, and the names in it that were given stand-ins."""
    stand_ins: dict[str, type] = {}
    while True:
        file.seek(0)
        allowed = torch.serialization.safe_globals([(s, name) for name, s in stand_ins.items()])
        try:
            with allowed, warnings.catch_warnings(action="ignore"):
                return torch.load(file, map_location=device, weights_only=True), list(stand_ins)
        except Exception as error:  # a damaged pickle can raise nearly anything
            if isinstance(error, NotImplementedError) and device == "meta":
                raise  # quantised integer tensors have no meta form
            found = re.search(r"GLOBAL (\S+)|(TorchScript)", str(error))
        if not found and not stand_ins:
            raise ValueError(
                "PyTorch cannot load this file as weights only: it is cut short, damaged, or saved "
                "with an unusual pickle protocol."
            )
        name = (found[1] or found[2]) if found else list(stand_ins)[-1]
        name = name if "." in name or name == "TorchScript" else f"builtins.{name}"
        if name in stand_ins or len(stand_ins) == _MOST_CLASSES:
            raise _more_than_weights(name)
        stand_ins[name] = type(name, (_Inert,), {})


def _more_than_weights(name: str) -> ValueError:
    return ValueError(
        f"The file holds more than weights ({name[:99]}), and loading that could run code. "
        "Save only tensors: torch.save(model.state_dict(), path)."
    )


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
            children = list(item.items() if isinstance(item, Mapping) else enumerate(item))
            if isinstance(attributes := getattr(item, "__dict__", None), _Attributes):
                children += attributes.items()
            waiting += [
                (name + _step_to(key), child)
                for key, child in children
                if isinstance(child, torch.Tensor | Mapping | list | tuple)
            ][::-1]


def _step_to(key: object) -> str:
    """A module that was saved whole gets the names of its state_dict."""
    if isinstance(key, str) and key in _INSIDE_A_MODULE:
        return ""
    return f".{key.__name__ if isinstance(key, type) else key}"
