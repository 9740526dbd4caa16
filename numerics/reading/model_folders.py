"""Which files hold a model: those of its folder, or the shards that its index names."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

# A folder often holds one model in several formats, so only the first kind that it has is read.
_BY_PREFERENCE = (
    r".*\.safetensors\.index\.json",
    r".*\.safetensors",
    r".*\.index\.json",
    r".*\.gguf",
    r".*model.*\.bin",
    r".*\.(pt|pth|ckpt|bin)",
    r".*\.np[yz]",
)
_SHARD = re.compile(r"(.*)-\d+-of-(\d+)\.\w+")


def files_of(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The files to read, each once, and notes on what they leave out."""
    found: list[Path] = []
    notes = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        chosen = _best_in(path) or [
            file for inner in sorted(path.iterdir()) if inner.is_dir() for file in _best_in(inner)
        ]
        if not chosen:
            raise ValueError(f"The folder {path.name} holds no file of tensors.")
        found += chosen
        notes.append(f"Read from the folder: {_listed([file.name for file in chosen])}.")

    given = {file.name: file for file in found}
    files = list(dict.fromkeys(shard for file in found for shard in _shards(file, given)))
    series = Counter(shard.groups() for file in files if (shard := _SHARD.fullmatch(file.name)))
    notes += [
        f"This is only {count} of the model's {int(total)} shards."
        for (_, total), count in series.items()
        if count < int(total)
    ]
    return files, notes


def _best_in(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.iterdir() if file.is_file() and file.name[0] != ".")
    kinds = (
        [file for file in files if re.fullmatch(kind, file.name, re.IGNORECASE)]
        for kind in _BY_PREFERENCE
    )
    return next(filter(None, kinds), [])


def _shards(path: Path, given: dict[str, Path]) -> list[Path]:
    """An index may name only files that lie beside it, or that were given with it."""
    if not path.name.lower().endswith(".index.json"):
        return [path]
    try:
        names = {Path(name).name for name in json.loads(path.read_bytes())["weight_map"].values()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(f"{path.name} is not an index of shards with a weight_map.") from None
    beside = (path.parent / name for name in sorted(names))
    shards = [file if file.is_file() else given.get(file.name, file) for file in beside]
    if missing := [file.name for file in shards if not file.is_file()]:
        raise ValueError(f"{path.name} names shards that are not here: {_listed(missing)}.")
    return shards


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return ", ".join(name[:80] for name in names[:3]) + more
