"""What this process may really use. In a container that is far less than the machine has."""

from __future__ import annotations

import importlib.util
import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import psutil

CGROUP_ROOT = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")

NO_TORCH = (
    "This needs PyTorch, which is not installed here. It installs with the app on Python 3.11 to "
    "3.14. The simulated lessons and the recordings work without it."
)

# The limit, the use, and the line of memory.stat that counts files which can be dropped.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),  # cgroup v2
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),  # v1
)


def free_memory() -> int:
    """Bytes that can be taken without reaching the machine's limit or a control group's."""
    free = psutil.virtual_memory().available
    for group in _groups("memory"):
        statistics = _words(group / "memory.stat")
        for limit_file, use_file, droppable in _MEMORY_FILES:
            limit, use = _words(group / limit_file), _words(group / use_file)
            if limit and use and limit[0].isdigit():
                files = dict(zip(statistics[::2], statistics[1::2], strict=True)).get(droppable, 0)
                free = min(free, int(limit[0]) - int(use[0]) + int(files))
    return max(0, free)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for group in _groups("cpu"):
        names = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        quota = [word for name in names for word in _words(group / name)]
        if quota and quota[0].isdigit():
            limits.append(math.ceil(int(quota[0]) / int(quota[1])))
    return min(limits)


def thread_limit() -> dict[str, str]:
    """The environment that leaves a core free, unless the user has chosen otherwise.

    A matmul's threads wait for each other, so one that loses its core stalls them all.
    """
    return {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", str(max(1, usable_cores() - 1)))}


@cache
def has_torch() -> bool:
    """Answers without loading it."""
    return importlib.util.find_spec("torch") is not None


def require_torch() -> None:
    """Load it, or say plainly with a ValueError that it is missing or broken."""
    if not has_torch():
        raise ValueError(NO_TORCH)
    try:
        importlib.import_module("torch")
    except (ImportError, OSError) as error:
        raise ValueError(f"This needs PyTorch, which does not load here: {error}") from None


def _groups(controller: str) -> Iterator[Path]:
    """This process's control groups and all those above them, each of which may set a limit."""
    for line in _words(MEMBERSHIP):
        controllers, _, path = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            inner = Path(path.lstrip("/"))
            yield from (CGROUP_ROOT / controllers / group for group in (inner, *inner.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text("utf-8").split()
    except OSError:
        return []
