"""The device that is present and works, and its precision settings."""

from __future__ import annotations

import importlib.util
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from numerics.live import host
from numerics.live.jobs import in_new_process
from numerics.live.worker import cause_of
from numerics.measurements.recording import MOST_LETTERS

CHOICE = "PRECISION_LAB_DEVICE"
KINDS = ("cpu", "cuda", "mps", "xpu", "xla")
_ALSO_CALLED = {"rocm": "cuda", "tpu": "xla"}

_xla_precisions_used: set[str] = set()


@dataclass(frozen=True)
class Device:
    kind: str  # one of KINDS. ROCm is cuda too
    name: str
    fallback: str = ""  # why this is the CPU, although an accelerator was found

    @property
    def is_host(self) -> bool:
        """Without a TPU, XLA computes on the host's own cores and memory."""
        return self.kind == "cpu" or self.name == "XLA CPU"

    def load(self) -> Device:
        """Make `kind` a device that torch knows, in a process that did not find it itself."""
        if self.kind == "xla":
            importlib.import_module("torch_xla")  # it opens the device only when that is used
        return self

    def synchronize(self) -> None:
        if self.kind == "xla":
            import torch_xla
            from torch_xla.core import xla_model

            torch_xla.sync(wait=True)
            xla_model.wait_device_ops()
        else:
            torch.get_device_module(self.kind).synchronize()

    def free_memory(self) -> int:
        """Bytes that new tensors can take. A device that cannot say gets the host's figure."""
        try:
            if self.kind == "xla":
                from torch_xla.core import xla_model

                memory = xla_model.get_memory_info()
                return int(memory["bytes_limit"] - memory["bytes_used"])
            if self.kind in ("cuda", "xpu"):
                return int(torch.get_device_module(self.kind).mem_get_info()[0])
        except RuntimeError:
            if self.kind == "xpu":  # it may be a card, with less memory than the host
                unused = (
                    torch.xpu.get_device_properties().total_memory - torch.xpu.memory_reserved()
                )
                return min(int(unused), host.free_memory())
        return host.free_memory()

    def release_memory(self) -> None:
        """Hand back what PyTorch's allocator holds in reserve."""
        if self.kind not in ("cpu", "xla"):
            torch.get_device_module(self.kind).empty_cache()

    @property
    def e4m3(self) -> torch.dtype:
        """The variant that its FP8 products take. AMD's MI300 has only the one without -0."""
        is_amd = self.kind == "cuda" and torch.version.hip
        if is_amd and torch.cuda.get_device_properties().gcnArchName.startswith("gfx94"):
            return torch.float8_e4m3fnuz
        return torch.float8_e4m3fn

    @property
    def full_precision(self) -> str:
        return "highest" if self.kind == "xla" else "ieee"

    @property
    def precisions(self) -> tuple[str, ...]:
        """What float32 matmuls can be set to here."""
        return {
            "cuda": ("ieee", "tf32"),
            "xpu": ("ieee", "tf32"),
            "cpu": ("ieee", "tf32", "bf16"),
            "xla": ("default", "high", "highest"),
        }.get(self.kind, ("ieee",))

    @contextmanager
    def float32_precision(self, precision: str) -> Iterator[None]:
        """Set the precision of float32 matmuls, and put the old setting back afterwards.

        XLA takes one setting for the life of a process, so there it stays.
        """
        if self.kind == "xla":
            _set_xla_precision(precision)
            yield
            return
        backends: Any = torch.backends
        value: bool | str
        if self.kind == "xpu":  # mkldnn.matmul's switch reaches only the CPU
            owner, switch, value = backends.mkldnn, "allow_tf32", precision == "tf32"
        else:
            # torch raises if the older switches are read after these were set, so use only these.
            backend = backends.cuda if self.kind == "cuda" else backends.mkldnn
            owner, switch, value = backend.matmul, "fp32_precision", precision
        saved = getattr(owner, switch)
        setattr(owner, switch, value)
        try:
            yield
        finally:
            setattr(owner, switch, saved)


def _set_xla_precision(precision: str) -> None:
    """XLA's cache of compiled graphs ignores the setting, so a second one would do nothing."""
    from torch_xla import backends

    if _xla_precisions_used - {precision}:
        raise RuntimeError("XLA takes one matmul precision in a process. Start a new one.")
    if not _xla_precisions_used:
        backends.set_mat_mul_precision(precision)
        _xla_precisions_used.add(precision)


def find_device() -> Device:
    """The first accelerator that works, or else the CPU, whose `fallback` then says why.

    PRECISION_LAB_DEVICE names one instead. ValueError says why that one cannot be used.
    """
    chosen = _chosen_kind()
    failures = [] if chosen else [*_driver_complaints()]
    for kind in [chosen] if chosen else _accelerators():
        found = _try_xla() if kind == "xla" else _try(kind)
        if isinstance(found, Device):
            return found.load()
        failures.append(found)
    if chosen:
        raise ValueError(f"{CHOICE} asks for {chosen}, but {failures[0]}")
    fallback = f"This ran on the CPU, because {failures[0]}" if failures else ""
    return Device("cpu", _name_of("cpu"), fallback[:MOST_LETTERS])


def _chosen_kind() -> str:
    typed = os.environ.get(CHOICE, "")
    kind = typed.strip(" \"'").lower().removesuffix(":0")
    kind = _ALSO_CALLED.get(kind, kind)
    if kind not in (*KINDS, "auto", ""):
        raise ValueError(f"{CHOICE} is {typed[:40]!r}, but must be {', '.join(KINDS)} or auto.")
    return "" if kind == "auto" else kind


def _accelerators() -> Iterator[str]:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is not None and accelerator.type in ("cuda", "mps", "xpu"):
        yield accelerator.type
    if importlib.util.find_spec("torch_xla"):
        yield "xla"


@cache
def _driver_complaints() -> tuple[str, ...]:
    """With a driver that is too old, torch reports no GPU, and warns of the cause just once."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.accelerator.is_available()
    causes = (str(warning.message).partition(" Please ")[0] for warning in caught)
    return tuple(f"the GPU did not start: {cause}" for cause in causes)


@cache
def _try_xla() -> Device | str:
    """Tried once, and elsewhere: after a failed start, XLA aborts the process that uses it again.

    That also leaves a TPU, which serves one process at a time, free for the probes.
    """
    if "torch_xla" in sys.modules:  # the caller may hold the TPU already
        return _try("xla")
    try:
        return in_new_process(_try, "xla")
    except ValueError:
        return "torch_xla crashed as it started."


def _try(kind: str) -> Device | str:
    """The device, or why it does not work. It can be listed and still have no kernels that fit.

    The trial is no matmul, so that the timing lesson's first one is still cold.
    """
    name = "torch_xla" if kind == "xla" else f"the {kind} device"
    try:
        device = Device(kind, _name_of(kind))
        name = f"the {device.name}"
        torch.ones(2, device=kind).add(1).cpu()
    except Exception as error:  # drivers and plug-ins fail with every kind of error
        cause = cause_of(error)
        if "no kernel image" in cause:
            cause = f"PyTorch {torch.__version__} has no kernels for it. Install a build that has."
        elif "undefined symbol" in str(error):
            cause = f"it was built for another PyTorch than {torch.__version__}."
        return f"{name} did not work: {cause}"
    return device


def _name_of(kind: str) -> str:
    if kind in ("cuda", "xpu"):
        return str(torch.get_device_module(kind).get_device_name())
    if kind == "xla":
        import torch_xla.runtime

        return f"XLA {torch_xla.runtime.device_type()}"
    return "Apple GPU" if kind == "mps" else f"{platform.machine()} CPU"
