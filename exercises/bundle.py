"""A check and the modules that it imports, packed so that a notebook needs no installed project."""

import base64
import importlib
import io
import re
import zipfile
from pathlib import Path, PurePosixPath

_OWN_IMPORT = re.compile(r"^from ((?:numerics|exercises)\.[\w.]+) import", re.MULTILINE)

_CELL = """\
# @title Run this cell first. It loads the check.
import base64, math, pathlib, sys, tempfile
import numpy as np
import ml_dtypes  # if one is missing, run in a new cell: %pip install numpy ml_dtypes

# A zip of the check, and of the parts of Precision Lab's `numerics` that it compares you with.
_packed = "{packed}"
with tempfile.TemporaryDirectory() as _folder:
    _archive = pathlib.Path(_folder, "check.zip")
    _archive.write_bytes(base64.b64decode(_packed))
    sys.path.insert(0, str(_archive))
    from {package}.{module} import {names}
    sys.path.remove(str(_archive))
print("Ready.")"""


def setup_cell(name: str) -> str:
    """Code that defines the names in the `__all__` of an exercise's check."""
    # Under a package of their own, the copies neither hide an installed `numerics` nor need one.
    package, module = f"_precision_lab_{name}", f"exercises.checks.{name}"
    files = {}
    for needed, source in _with_imports(module).items():
        path = PurePosixPath(package, *needed.split("."))
        files[f"{path}.py"] = _OWN_IMPORT.sub(rf"from {package}.\1 import", source)
        files |= {f"{folder}/__init__.py": "" for folder in path.parents[:-1]}
    packed = base64.b64encode(_zipped(files)).decode()
    names = ", ".join(importlib.import_module(module).__all__)
    return _CELL.format(packed=packed, package=package, module=module, names=names)


def _with_imports(module: str) -> dict[str, str]:
    sources, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = Path(str(importlib.import_module(name).__file__)).read_text("utf-8")
            waiting += _OWN_IMPORT.findall(sources[name])
    return sources


def _zipped(files: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, text in sorted(files.items()):
            # A bare ZipInfo has a fixed date, so the same sources give the same bytes.
            archive.writestr(zipfile.ZipInfo(path), text, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
