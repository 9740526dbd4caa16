"""Opening the files that tensors are saved in. Nothing pickled ever runs."""

from __future__ import annotations

import math
import shutil
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from tokenize import TokenError
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED

import ml_dtypes
import numpy as np
from numpy.lib import format as npy

from numerics.core.arrays import Array
from numerics.reading.coded_arrays import with_scales
from numerics.reading.file_arrays import UNLIMITED, Contents, FileArray, Limits
from numerics.reading.model_folders import files_of
from numerics.reading.text_tensors import open_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
BINARY_SUFFIXES = (".safetensors", ".npy", ".npz", ".pt", ".gguf", ".pth", ".bin", ".ckpt")
# From one training step of DistilGPT2 (Hugging Face, Apache 2.0): see scripts/make_samples.py.
SAMPLES = Path(__file__).with_name("samples.safetensors")

_SAFETENSORS_TYPES = {
    **{f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    "BOOL": "?",
    "C64": "<c8",
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
}
_PACKED_BITS = {"F4": 4, "F6_E2M3": 6, "F6_E3M2": 6}
_NAMELESS_TYPE = "NumPy's files do not name bfloat16 or FP8: save as float32 or .safetensors"


Paths = str | Path | Sequence[str | Path]


def load_tensors(path: Paths, *, apply_scales: bool = False) -> dict[str, Array]:
    """Every tensor of a file, a model's folder or several files, in the type it was saved in.

    With `apply_scales`, FP8 and MXFP4 codes come multiplied by their scales, as float32.
    ValueError names the cause. Whatever is left out, and each choice made, gives a warning.
    """
    with open_tensors(path) as opened:
        contents = with_scales(opened) if apply_scales else opened
        skipped = (f"Skipped {name!r}: {why}." for name, why in contents.skipped.items())
        for note in (*skipped, *contents.notes):
            warnings.warn(note, stacklevel=2)
        return {name: array[()] for name, array in contents.arrays.items()}


def as_paths(paths: Paths) -> list[Path]:
    several = [paths] if isinstance(paths, str | Path) else paths
    return [Path(path).expanduser() for path in several]


@contextmanager
def open_tensors(
    paths: Paths, limits: Limits = UNLIMITED, scratch_in: Path | None = None
) -> Iterator[Contents]:
    """The tensors, unread. What is compressed or text is first unpacked to a scratch folder.

    A file's first bytes decide its kind. One with an unnamed array gives it the file's stem.
    """
    given = as_paths(paths)
    with TemporaryDirectory(dir=scratch_in) as scratch:
        opened: dict[Path, Contents] = {}
        tensors = values = 0
        try:
            files, notes = files_of(given)
            for file in files:
                is_named = files != given or len(files) > 1
                part = opened[file] = _open_one(file, is_named, limits, Path(mkdtemp(dir=scratch)))
                tensors += len(part.arrays) + len(part.skipped)
                values += sum(array.size for array in part.arrays.values())
                limits.check(tensors, values)
        except OSError as error:
            name = Path(error.filename or given[0]).name
            raise ValueError(f"{name} cannot be read: {error.strerror or error}.") from None
        contents = _merged(opened, notes)
        if not contents.arrays:
            raise nothing_usable(contents.skipped)
        yield contents


def _open_one(path: Path, is_named: bool, limits: Limits, scratch: Path) -> Contents:
    """Among several files, a message has to say which one it is about."""
    try:
        return _open(path, limits, scratch)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        message = f"The archive is cut short or damaged ({error})."
    except ValueError as error:
        message = str(error)
    raise ValueError(f"{path.name}: {message}" if is_named else message)


def _merged(opened: dict[Path, Contents], notes: list[str]) -> Contents:
    """Where files use the same names, each name starts with its file's."""
    names = [name for part in opened.values() for name in (*part.arrays, *part.skipped)]
    clash = len(set(names)) < len(names)
    file_names_differ = len({path.name for path in opened}) == len(opened)
    merged = Contents({}, {}, tuple(notes))
    for number, (path, part) in enumerate(opened.items(), 1):
        label = path.name if file_names_differ else f"{path.name}#{number}"
        prefix = f"{label}:" if clash else ""
        merged.arrays |= {prefix + name: array for name, array in part.arrays.items()}
        merged.skipped |= {prefix + name: why for name, why in part.skipped.items()}
        merged.notes += tuple(f"{label}: {n}" if len(opened) > 1 else n for n in part.notes)
        merged.skipped_bytes += part.skipped_bytes
        merged.metadata |= part.metadata
    return merged


def nothing_usable(skipped: dict[str, str]) -> ValueError:
    reasons = "".join(f" {name[:60]}: {why}." for name, why in list(skipped.items())[:3])
    return ValueError(f"The file holds no floating-point tensor.{reasons}")


def _open(path: Path, limits: Limits, scratch: Path) -> Contents:
    with path.open("rb") as file:
        start = file.read(64)
    suffix = path.suffix.lower()
    if not start:
        raise ValueError("The file is empty.")
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("This is a Git LFS pointer, not the tensors. Run `git lfs pull` first.")
    if start[5:9] == b"\0\0\0{":
        return _open_safetensors(path, limits)
    if start.startswith(b"GGUF"):
        from numerics.reading.gguf_files import open_gguf  # slow to import

        return open_gguf(path, limits)
    if start.startswith(npy.MAGIC_PREFIX):
        with path.open("rb") as file:
            return _from_npy({path.stem: _npy_array(file, path, limits)})
    if start.startswith((b"PK\3\4", b"PK\5\6")):
        return _open_archive(path, limits, scratch)
    if start.startswith(b"\x80") and b"l\xfc\x9cF\xf9 j\xa8P\x19" in start:  # torch's old magic
        return _open_torch(path, limits, scratch)
    if start.startswith(b"\x80"):
        raise ValueError("This is a pickle, which could run code. Save it as .safetensors or .npz.")
    if suffix in BINARY_SUFFIXES:
        raise ValueError(f"This is not a {suffix} file, or it is cut short: its start is wrong.")
    if b"\0" in start or start.startswith((b"\x89PNG", b"\x1f\x8b", b"\xff\xd8", b"%PDF")):
        kinds = ", ".join(BINARY_SUFFIXES[:5])
        raise ValueError(f"This is neither UTF-8 text nor one of {kinds}.")
    return open_text(path, limits, scratch)


def _open_safetensors(path: Path, limits: Limits) -> Contents:
    from safetensors import SafetensorError, safe_open  # `import numerics` does without it

    try:
        with safe_open(path, "numpy") as file:
            names = file.offset_keys()
            limits.check(len(names))
            contents = Contents({}, {}, metadata=file.metadata() or {})
            slices = [file.get_slice(name) for name in names]
            entries = [(part.get_dtype(), tuple(part.get_shape())) for part in slices]
    except SafetensorError as error:
        raise ValueError(f"The .safetensors file is cut short or damaged ({error}).") from None

    # The library has checked that the tensors follow the header without gaps. They are read from
    # there because it cannot hand FP8 to NumPy.
    offset = 8 + int(np.fromfile(path, "<u8", 1)[0])
    for name, (code, shape) in zip(names, entries, strict=True):
        if code in _PACKED_BITS:
            length = math.prod(shape) * _PACKED_BITS[code] // 8
            contents.skip(name, f"packed {_PACKED_BITS[code]}-bit codes", length)
            offset += length
        elif code in _SAFETENSORS_TYPES:
            array = FileArray(path, offset, np.dtype(_SAFETENSORS_TYPES[code]), shape)
            contents.arrays[name] = array
            offset += array.size * array.dtype.itemsize
        else:
            raise ValueError(f"{name} has the type {code}, which is not known here.")
    return contents


def _open_archive(path: Path, limits: Limits, scratch: Path) -> Contents:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if any(member.flag_bits & 1 for member in members):
            raise ValueError("The archive is locked with a password.")
        # zipfile cannot unpack the other methods a little at a time: 500 bytes may need a gigabyte.
        if {member.compress_type for member in members} - {ZIP_STORED, ZIP_DEFLATED}:
            raise ValueError(
                "The archive uses bzip2, LZMA or another method that NumPy and PyTorch never "
                "write. Save it again with np.savez_compressed or torch.save."
            )
        if any(member.filename.endswith("/data.pkl") for member in members):
            limits.check(sum("/data/" in member.filename for member in members))
            compressed = any(m.compress_type for m in members if "/data" in m.filename)
            if compressed and sum(member.file_size for member in members) > 2 * limits.values:
                raise ValueError(
                    f"This checkpoint was compressed, and unpacks to over {2 * limits.values:,} "
                    "bytes, the limit here. Save it again with torch.save."
                )
            return _open_torch(path, limits, scratch)

        if "[Content_Types].xml" in archive.namelist():
            raise ValueError("This is an Office document. Save the sheet as CSV.")
        members = [member for member in members if member.filename.endswith(".npy")]
        limits.check(len(members))
        values = 0
        for member in members:
            with archive.open(member) as packed:
                header = _npy_header(packed)
                if not isinstance(header, str):
                    # A member may be longer than its header admits.
                    values += max(math.prod(header[0]), member.file_size // 16 - 16)
        limits.check(values=values)

        found: dict[str, FileArray | str] = {}
        for index, member in enumerate(members):
            name, target = member.filename.removesuffix(".npy"), scratch / str(index)
            with archive.open(member) as packed, target.open("w+b") as file:
                if isinstance(header := _npy_header(packed), str):
                    found[name] = header
                    continue
                packed.seek(0)
                shutil.copyfileobj(packed, file)
                file.seek(0)
                found[name] = _npy_array(file, target, limits)
    return _from_npy(found)


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]] | str:
    """The shape, whether it is column-major, and the type; or why the array cannot be used."""
    try:
        old = npy.read_magic(file) == (1, 0)
        header = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    except (ValueError, TokenError, SyntaxError) as error:
        if "f1'" in str(error):
            return _NAMELESS_TYPE
        raise ValueError(f"A .npy header is cut short or damaged ({str(error)[:99]}).") from None
    shape, _, dtype = header
    if min(shape, default=0) < 0:
        raise ValueError(f"A .npy header is damaged: it gives the shape {shape}.")
    if dtype.hasobject:
        return "pickled objects, which are never loaded"
    if dtype.kind == "V" and not dtype.names:
        return _NAMELESS_TYPE
    return header if dtype.kind in "biufc" else "records, text or dates"


def _npy_array(file: IO[bytes], path: Path, limits: Limits) -> FileArray | str:
    if isinstance(header := _npy_header(file), str):
        return header
    shape, column_major, dtype = header
    limits.check(values=math.prod(shape))
    strides = [dtype.itemsize * math.prod(shape[:axis]) for axis in range(len(shape))]
    return FileArray(path, file.tell(), dtype, shape, tuple(strides) if column_major else ())


def _from_npy(found: dict[str, FileArray | str]) -> Contents:
    return Contents(
        {name: entry for name, entry in found.items() if isinstance(entry, FileArray)},
        {name: entry for name, entry in found.items() if isinstance(entry, str)},
    )


def _open_torch(path: Path, limits: Limits, scratch: Path) -> Contents:
    from numerics.live.host import require_torch

    require_torch()  # only this kind of file loads it
    from numerics.live.torch_files import open_torch

    return open_torch(path, limits, scratch)
