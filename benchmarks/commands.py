"""The `precision-lab` commands, from start to exit.

python -m benchmarks.commands [MODEL_FOLDER ...] [--before OTHER/cli.py]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from safetensors.numpy import save_file

from scripts.serving import ROOT, listening, own_share

COMMAND = [sys.executable, str(ROOT / "cli.py")]


def show(label: str, *arguments: object, command: Sequence[str] = COMMAND) -> None:
    start, peak = time.perf_counter(), 0
    quiet = subprocess.DEVNULL
    with psutil.Popen([*command, *map(str, arguments)], stdout=quiet, stderr=quiet) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(own_share(member) for member in family))
            time.sleep(0.1)
        assert process.wait() == 0, label
    print(f"| {label} | {time.perf_counter() - start:.1f} | {peak / 1e6:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--before", help="the command of a version to compare `report` with")
    options = parser.parse_args()
    rng = np.random.default_rng()
    print("| Command | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label, rows in (("32", 1), ("4M", 1 << 17), ("40M", 10 << 17)):
            path = folder / f"{label}.safetensors"
            save_file({"x": rng.standard_normal((rows, 32), np.float32)}, path)
            show(f"report, {label} values", "report", path)
        np.savetxt(folder / "table.csv", rng.standard_normal((10_000, 100)), delimiter=",")
        show("report, 1M values as CSV", "report", folder / "table.csv")
        for label, rows in (("1,000", 1), ("40M", 40_000)):
            runs = {
                f"activation/{n}": rng.standard_normal((rows, 100), np.float32) for n in range(10)
            }
            save_file(runs, folder / "a")
            save_file({name: x.astype(np.float16) for name, x in runs.items()}, folder / "b")
            show(f"compare, {label} values each", "compare", folder / "a", folder / "b")
        for model in options.models:
            path = model / "model.safetensors"
            size = f"{path.stat().st_size / 1e6:.0f} MB"
            show(f"report, a {size} checkpoint", "report", path)
            if options.before:
                show("the same, before", "report", path, command=[sys.executable, options.before])
            show(f"evaluate, a {size} model", "evaluate", model)
        show("export", "export", folder / "book")
        show("exercises", "exercises", folder / "exercises")
        show("record", "record", "-o", folder / "recording.json")
        start = time.perf_counter()
        with listening(COMMAND, folder):
            print(f"| the app, until it listens | {time.perf_counter() - start:.1f} | |")


if __name__ == "__main__":
    main()
