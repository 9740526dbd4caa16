"""Live runs on a real torch_xla, on XLA's CPU device. `make test-xla` builds their environment.

Each starts a process, because what is tested lasts as long as one does.
"""

import importlib.util
import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from numerics.measurements.recording import read_recording
from tests.snippets import switch_paragraph

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("torch_xla"), reason="needs torch_xla: run `make test-xla`"
)
ROOT = Path(__file__).parents[2]


def python(*arguments, folder=ROOT, **environment):
    usual = {"PYTHONPATH": str(ROOT), "PJRT_DEVICE": "CPU", "PRECISION_LAB_DEVICE": "auto"}
    usual["CUDA_VISIBLE_DEVICES"] = ""
    command, environment = [sys.executable, *arguments], os.environ | usual | environment
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def answer(code, **environment):
    """What the code leaves in `answer`."""
    code = f"{textwrap.dedent(code)}\nimport json; print(json.dumps(answer))"
    return json.loads(python("-c", code, **environment))


# Lets one process at a time open the device, as a TPU does, and keeps what each compiles.
LIKE_A_TPU = """
import fcntl, os, pathlib, torch

folder, plain_ones = pathlib.Path(__file__).parent, torch.ones
plain_to, lock = torch.Tensor.to, (folder / "lock").open("a")

def claim(*places):
    if "xla" in [place for place in places if isinstance(place, str)]:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

torch.ones = lambda *a, **k: claim(k.get("device")) or plain_ones(*a, **k)
torch.Tensor.to = lambda *a, **k: claim(*a) or plain_to(*a, **k)
os.environ["XLA_FLAGS"] = f"--xla_dump_to={folder}/compiled/{os.getpid()}"
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xla")
    (folder / "sitecustomize.py").write_text(LIKE_A_TPU)
    path = f"{ROOT}{os.pathsep}{folder}"
    options = "--seconds", "2", "--formats", "fp32", "bf16", "e4m3"
    python("-m", "numerics.live", *options, folder=folder, PYTHONPATH=path)
    return read_recording((folder / "recording.json").read_bytes()), folder / "compiled"


def test_every_part_of_a_recording_runs_on_a_device_that_serves_one_process(recorded):
    recording, _ = recorded
    parts = recording.sweep, *recording.trials, *recording.probes, recording.tensor_core_check
    assert {(part.device, part.fallback) for part in parts} == {("XLA CPU", "")}
    assert recording.versions["torch_xla"] == "2.9.0"


def test_each_probe_runs_a_graph_compiled_for_its_own_precision(recorded):
    recording, compiled = recorded
    assert [probe.setting for probe in recording.probes] == ["default", "high", "highest"]
    by_process = []
    for process in sorted(compiled.iterdir(), key=lambda folder: folder.stat().st_mtime):
        graphs = "".join(path.read_text() for path in process.glob("*before_optimizations.txt"))
        if products := re.findall(r"f32\[256,256\]\S* dot\(.*", graphs):
            settings = (re.search(r"operand_precision=\{(\w+)", one) for one in products)
            by_process.append({found[1] if found else "default" for found in settings})
    assert by_process[:3] == [{"default"}, {"high"}, {"highest"}]


def test_the_sweep_goes_on_without_a_memory_query_and_leaves_fp8_out(recorded):
    sweep = recorded[0].sweep
    assert list(sweep.curves) == ["fp32", "bf16"]
    assert sweep.curves["fp32"][0].error < 1e-6 < 1e-3 < sweep.curves["bf16"][0].error < 1e-2
    assert "on the host" in next(cut.reason for cut in sweep.cuts if cut.fmt == "e4m3")


def test_a_lazy_device_has_something_to_wait_for_even_on_a_cpu(recorded):
    assert recorded[0].trial(warm_up=True, synchronise=False).rules_differ


def test_torch_xla_still_has_the_faults_that_are_worked_around():
    assert answer("""
        import pytest, torch, torch_xla
        from torch_xla.core import xla_model
        from torch_xla.debug import metrics
        answer = {"backends loaded": hasattr(torch_xla, "backends")}
        import torch_xla.backends

        for precision in ("default", "high", "highest"):
            torch_xla.backends.set_mat_mul_precision(precision)
            a = torch.ones(8, 8).to("xla")
            (a @ a).cpu()
        answer["graphs compiled"] = metrics.metric_data("CompileTime")[0]

        a, one = a.to(torch.float8_e4m3fn), torch.ones((), device="xla")
        torch._scaled_mm(a, a.T, one, one, out_dtype=torch.bfloat16)
        answer["on the host"] = metrics.executed_fallback_ops()
        pytest.raises(RuntimeError, xla_model.get_memory_info)
    """) == {"backends loaded": False, "graphs compiled": 1, "on the host": ["aten::_scaled_mm"]}


def test_what_is_measured_runs_on_the_device_and_a_second_precision_is_refused():
    found = answer("""
        import pytest
        from torch_xla.debug import metrics
        from numerics.live import mx_matmul, sweep
        from numerics.live.device import find_device

        *_, done = sweep.run_sweep(0.01)
        gaps = [frame.from_simulation for frame in mx_matmul.run_mx_matmul(size=128)]
        with pytest.raises(RuntimeError, match="one matmul precision"):
            find_device().float32_precision("high").__enter__()
        answer = list(done.curves), max(gaps) < 1e-2, metrics.executed_fallback_ops()
    """)
    assert found == [["fp32", "bf16", "fp16"], True, []]


def test_a_tpu_that_does_not_start_leaves_the_runs_to_the_cpu():
    first, second, steps = answer(
        """
        from numerics.live import harness, sweep, training
        from numerics.training.runs import Setup

        runs = sweep.run_sweep(0.1, ["fp32"]), harness.run_trial(repeat=False)
        answer = [next(run).fallback for run in runs]
        answer.append([frame.step for frame in training.train(["FP32"], setup=Setup(steps=2))])
        """,
        PJRT_DEVICE="TPU",
    )
    assert first == "This ran on the CPU, because the XLA TPU did not work: libtpu not found"
    assert (second, steps) == (first, [0, 2])


def test_choosing_the_cpu_runs_on_torch_2_9_without_loading_torch_xla():
    assert answer(
        """
        import sys
        from numerics.live import mx_matmul, probes, sweep
        from numerics.live.device import Device

        *_, done = sweep.run_sweep(0.01, ["fp32", "e4m3"])
        one = mx_matmul.mx_encode([[1.0] * 32], "e4m3")
        answer = [
            list(done.curves),
            next(probes.run_probes()).mantissa_bits,
            mx_matmul._native_product(one, one.T, Device("cuda", "any"))[1].partition(" than")[0],
            "torch_xla" in sys.modules,
        ]
        """,
        PRECISION_LAB_DEVICE="cpu",
    ) == [["fp32", "e4m3"], 23, "The native product needs a newer PyTorch", False]


def test_finding_the_device_makes_it_usable_but_leaves_it_unopened():
    assert answer("""
        import sys, torch
        from numerics.live.device import find_device

        device = find_device()
        answer = [sys.modules["torch_xla"]._XLAC._xla_runtime_is_initialized()]
        answer += [str(torch.ones(1, device=device.kind).device), device.free_memory() > 0]
    """) == [False, "xla:0", True]


def test_the_lessons_snippet_sets_the_precision():
    snippet = switch_paragraph("split_multiply", "torch_xla")
    assert answer(f"{snippet}\nanswer = torch_xla.backends.get_mat_mul_precision()") == "highest"
