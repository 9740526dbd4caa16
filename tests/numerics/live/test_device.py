"""Whole live runs on devices that misbehave, or that differ from NVIDIA's.

The stand-ins compute on the CPU. Their rules and messages follow PyTorch's source, which each test
names. tests/xla has the runs on a real torch_xla.
"""

import os
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode

import numerics as nm
from numerics.live import device as devices
from numerics.live import host, jobs
from numerics.live.device import CHOICE, find_device
from numerics.live.harness import run_trial
from numerics.live.mx_matmul import run_mx_matmul
from numerics.live.probes import run_probes
from numerics.live.sweep import run_sweep
from numerics.live.tensor_core_check import run_tensor_core_check
from numerics.measurements.recording import MOST_LETTERS, read_recording

ROOT = Path(__file__).parents[3]


class StandIn(TorchFunctionMode):
    """Sends one kind of device's work to the CPU, after `rule` has seen and maybe changed it."""

    def __init__(self, kind, rule):
        super().__init__()
        self.kind, self.rule = kind, rule

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        args = self.rule(function.__name__, args, kwargs.get("device")) or args
        if kwargs.get("device") == self.kind:
            kwargs["device"] = "cpu"
        if function.__name__ == "to" and args[1:] == (self.kind,):
            return args[0]
        return function(*args, **kwargs)


class Event:
    def __init__(self, enable_timing):
        self.stamp = None

    def record(self):
        self.stamp = time.perf_counter()

    def elapsed_time(self, end):
        return 1000 * (end.stamp - self.stamp)


def refuse(message):
    def call(*_):
        raise RuntimeError(message)

    return call


@pytest.fixture(autouse=True)
def no_choice(monkeypatch):
    monkeypatch.delenv(CHOICE, raising=False)
    for remembered in ("_driver_complaints", "_try_xla"):
        monkeypatch.setattr(devices, remembered, cache(getattr(devices, remembered).__wrapped__))


@pytest.fixture
def plug_in(monkeypatch):
    def plug(kind, name, rule=lambda *_: None, **calls):
        found = torch.device(kind)
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: found)
        usual = {
            "get_device_name": lambda: name,
            "mem_get_info": lambda: (1_000_000, 2_000_000),
            "synchronize": lambda: None,
            "empty_cache": lambda: None,
            "Event": Event,
        }
        for call, answer in (usual | calls).items():
            monkeypatch.setattr(getattr(torch, kind), call, answer)
        modes.enter_context(StandIn(kind, rule))

    with ExitStack() as modes:
        yield plug


@pytest.fixture
def v100_without_kernels(plug_in):
    def rule(_function, _args, device):
        if device == "cuda":
            raise torch.AcceleratorError(
                "CUDA error: no kernel image is available for execution on the device\nSearch for"
            )

    plug_in("cuda", "Tesla V100-SXM2-16GB", rule)


def test_a_gpu_without_kernels_leaves_every_run_to_the_cpu_with_the_reason(v100_without_kernels):
    device = find_device()
    assert device.kind == "cpu"
    assert "Tesla V100-SXM2-16GB did not work" in device.fallback
    assert f"PyTorch {torch.__version__} has no kernels for it" in device.fallback

    runs = run_sweep(0.1, ["fp32"]), run_trial(repeat=False), run_probes(), run_tensor_core_check()
    assert {(frame.device, frame.fallback) for frame in map(next, runs)} == {
        (device.name, device.fallback)
    }
    assert next(run_mx_matmul(size=128)).why_not_native == device.fallback


def test_a_long_reason_still_fits_a_recording(plug_in):
    plug_in("cuda", "n" * 200, refuse("why " * 200))
    assert len(find_device().fallback) == MOST_LETTERS


def test_an_old_driver_is_given_as_the_reason(monkeypatch):
    def is_available():  # c10/cuda/CUDAFunctions.cpp
        warnings.warn(
            "CUDA initialization: The NVIDIA driver on your system is too old (found version "
            "12020). Please update your GPU driver by downloading and installing a new version",
            stacklevel=1,
        )
        return False

    monkeypatch.setattr(torch.accelerator, "is_available", is_available)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    assert find_device().fallback.endswith("is too old (found version 12020).")
    assert find_device().fallback, "torch warns only once, so the reason has to be kept"


@pytest.mark.parametrize("typed", ["cpu", " CPU ", '"cpu"'])
def test_choosing_the_cpu_leaves_the_accelerator_alone(v100_without_kernels, monkeypatch, typed):
    monkeypatch.setenv(CHOICE, typed)
    assert (find_device().kind, find_device().fallback) == ("cpu", "")


@pytest.mark.parametrize("typed", ["", "auto", "cuda", "cuda:0", "ROCm"])
def test_a_working_gpu_is_taken(plug_in, monkeypatch, typed):
    plug_in("cuda", "A100")
    monkeypatch.setenv(CHOICE, typed)
    assert find_device() == devices.Device("cuda", "A100")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("cuda", "asks for cuda, but the Tesla V100-SXM2-16GB did not work"),
        ("tpu", "asks for xla, but torch_xla did not work"),
        ("cuda:1", "is 'cuda:1', but must be cpu, cuda, mps, xpu, xla or auto"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(v100_without_kernels, monkeypatch, typed, message):
    monkeypatch.setitem(sys.modules, "torch_xla", None)
    monkeypatch.setenv(CHOICE, typed)
    with pytest.raises(ValueError, match=message):
        find_device()


@pytest.fixture
def xpu_switch(monkeypatch):
    """A build without XPU has the switch, but will not store it."""
    switch, stored = type(torch.backends.mkldnn).__dict__["allow_tf32"], [False]
    monkeypatch.setattr(switch, "getter", lambda: stored[-1])
    monkeypatch.setattr(switch, "setter", stored.append)


@pytest.mark.parametrize(("card", "host_free"), [(1_100_000, 10**9), (10**9, 1_000_000)])
def test_an_intel_gpu_that_cannot_tell_its_free_memory_is_swept(
    plug_in, xpu_switch, monkeypatch, card, host_free
):
    plug_in(  # c10/xpu/XPUCachingAllocator.cpp
        "xpu",
        "Intel(R) Arc(TM) Graphics",
        mem_get_info=refuse("The device doesn't support querying the available free memory."),
        get_device_properties=lambda: SimpleNamespace(total_memory=card),
        memory_reserved=lambda: 100_000,
    )
    monkeypatch.setattr(host, "free_memory", lambda: host_free)
    assert find_device().free_memory() == 1_000_000
    *_, done = run_sweep(600, ["fp32"])
    assert [point.size for point in done.points] == [64, 128]


def test_an_intel_gpu_gets_the_tf32_switch_that_its_matmul_reads(plug_in, xpu_switch):
    def rule(function, args, _device):  # aten/src/ATen/native/mkldnn/xpu/detail/Matmul.cpp
        is_float32_product = function in ("mm", "matmul") and args[0].dtype == torch.float32
        if is_float32_product and torch.backends.mkldnn.allow_tf32:
            return [torch.from_numpy(nm.quantize(x.numpy(), "tf32")) for x in args]
        return None

    plug_in("xpu", "Intel(R) Data Center GPU Max 1550", rule)

    kept = {result.setting: result.mantissa_bits for result in run_probes()}
    assert kept == {"ieee": 23, "tf32": 10}
    *_, done = run_sweep(1, ["fp32", "tf32"])
    assert done.curves["fp32"][0].error < 1e-6 < 1e-4 < done.curves["tf32"][0].error
    assert torch.backends.mkldnn.allow_tf32 is False


@pytest.mark.parametrize(
    ("chip", "takes"),
    [
        ("gfx942:sramecc+:xnack-", torch.float8_e4m3fnuz),
        ("gfx950:sramecc+:xnack-", torch.float8_e4m3fn),
        ("gfx1201", torch.float8_e4m3fn),
    ],
)
def test_an_amd_gpu_is_swept_in_the_fp8_that_it_has(plug_in, monkeypatch, chip, takes):
    def rule(function, args, _device):  # torch/testing/_internal/common_device_type.py
        if function != "_scaled_mm":
            return None
        if {args[0].dtype, args[1].dtype} != {takes}:
            raise RuntimeError("HIPBLAS_STATUS_NOT_SUPPORTED")
        return [*(x.float().to(torch.float8_e4m3fn) for x in args[:2]), *args[2:]]

    monkeypatch.setattr(torch.version, "hip", "7.2")
    plug_in("cuda", "AMD", rule, get_device_properties=lambda: SimpleNamespace(gcnArchName=chip))
    *_, done = run_sweep(1, ["e4m3"])
    assert done.device == "AMD" and 0.02 < done.curves["e4m3"][0].error < 0.06


def record(folder, **environment):
    command = [sys.executable, "-m", "numerics.live", "--seconds", "0.2", "--formats", "fp32"]
    environment = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{folder}"} | environment
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    recording = read_recording((folder / "recording.json").read_bytes())
    assert recording.backend == "cpu" and recording.sweep.points
    assert recording.sweep.fallback in done.stdout
    return recording.sweep.fallback


def test_a_torch_xla_that_aborts_does_not_take_the_run_with_it(monkeypatch, tmp_path):
    (tmp_path / "torch_xla.py").write_text("import os; os._exit(134)")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(jobs, "_IMPORT_PATH", os.pathsep.join(sys.path))
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    assert find_device().fallback.endswith("torch_xla crashed as it started.")


def test_a_real_torch_xla_beside_the_wrong_torch_gives_a_cpu_recording(tmp_path):
    python = f"python{sys.version_info.major}.{sys.version_info.minor}"
    packages = ROOT / ".venv-xla" / "lib" / python / "site-packages"
    if not packages.exists() or torch.__version__ < "2.10" or torch.accelerator.is_available():
        pytest.skip("needs the environment of `make test-xla`, a newer torch here and no GPU")
    for part in (packages / "torch_xla", *packages.glob("_XLAC*")):
        (tmp_path / part.name).symlink_to(part)
    assert "torch_xla did not work: it was built for another PyTorch" in record(tmp_path)


def test_a_real_gpu_without_kernels_gives_a_cpu_recording(tmp_path):
    if not torch.cuda.is_available() or torch.version.hip:
        pytest.skip("needs an NVIDIA GPU")
    major, minor = torch.cuda.get_device_capability()
    portable = (arch for arch in torch.cuda.get_arch_list() if arch.startswith("compute_"))
    if any(int(arch.removeprefix("compute_")) <= 10 * major + minor for arch in portable):
        pytest.skip("the driver could compile this build's PTX for this GPU")
    # This makes the driver ignore the compiled kernels, as if the build had none for this chip.
    assert "has no kernels for it" in record(tmp_path, CUDA_FORCE_PTX_JIT="1")
