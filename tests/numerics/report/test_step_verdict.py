import json

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from numerics.live.capture import capture
from tests.command import run_command

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def verdict_on(capsys, path):
    document = json.loads(run_command(capsys, "report", path, "--json")[1])
    text = run_command(capsys, "report", path)[1]
    return document["verdict"]["step"], [entry["tensor"] for entry in document["tensors"]], text


@pytest.fixture
def judged(tmp_path, capsys):
    def judge(tensors):
        arrays = {name: np.float32(values) for name, values in tensors.items()}
        save_file(arrays, tmp_path / "step.safetensors")
        return verdict_on(capsys, tmp_path / "step.safetensors")

    return judge


def test_one_window_suits_every_gradient(judged):
    gradients = {"gradient/a": [3.0, 0.1], "activation_gradient/b": [2.0**-30, 1e-4]}
    step, _, text = judged(gradients | {"weight/a": [1e-12, 1], "activation/b": [-np.inf, 1]})

    def is_safe(exponent):
        with np.errstate(over="ignore"):
            scaled = np.float16(np.ldexp([*gradients.values()], exponent))
        return (np.isfinite(scaled) & (scaled != 0)).all()

    safe = list(filter(is_safe, range(-30, 30)))
    assert step["window"] == [safe[0], safe[-1]] == [6, 14]
    assert "2^6 to 2^14 times the one that it was captured with, so it needs a higher" in text


@pytest.mark.parametrize(
    ("activation", "gradient", "state", "words"),
    [
        ([1], [1e-20, 1], "too_wide", "The best is 2^15"),
        ([1], [np.inf, np.nan, 1], "overflowed", "lower the loss scale"),
        ([1], [0, 0], "vanished", "raise the loss scale"),
        ([1], [np.nan, 1], "nan_gradients", "cannot tell"),
        ([np.inf], [np.inf, 1], "forward_broken", "no loss scale can mend"),
    ],
)
def test_a_step_without_a_safe_scale_says_why(judged, activation, gradient, state, words):
    step, _, text = judged({"activation/a": activation, "gradient/a": gradient})
    assert (step["state"], step["window"]) == (state, None)
    assert words in text


def test_gradients_that_were_saved_in_fp16_show_what_they_have_lost(tmp_path, capsys):
    true = np.random.default_rng(0).normal(size=100_000) * 1e-6
    save_file({"activation_gradient/a": true.astype(np.float16)}, tmp_path / "step.safetensors")
    lowest = next(n for n in range(30) if np.mean(np.float16(true * 2**n) == 0) <= 0.001)
    assert verdict_on(capsys, tmp_path / "step.safetensors")[0]["window"][0] == lowest > 0


def test_what_fp16_cannot_hold_comes_first(judged):
    noise = np.random.default_rng(0).normal(size=99) ** 9
    step, names, text = judged(
        {
            "activation/a": [65536],
            "activation/b": [65519],
            "activation/c": [2**20],
            "gradient/a": noise,
        }
    )
    assert step["beyond_fp16"] == names[:2] == ["activation/c", "activation/a"]
    assert text.splitlines()[2].startswith("FP16 cannot hold this step")


@pytest.mark.parametrize("device", DEVICES)
def test_the_verdict_foretells_what_a_real_grad_scaler_does(tmp_path, capsys, device):
    def step_is_skipped(exponent):
        with torch.random.fork_rng():
            torch.manual_seed(0)
            layers = torch.nn.Linear(16, 32), torch.nn.Tanh(), torch.nn.Linear(32, 4)
            model, x = torch.nn.Sequential(*layers).to(device), torch.randn(8, 16).to(device)
        scaler = torch.amp.GradScaler(device, 2.0**exponent)
        with capture(model, tmp_path / "step.safetensors"):
            with torch.autocast(device, torch.float16):
                loss = model(x).float().square().mean()
            scaler.scale(loss).backward()
        scaler.step(torch.optim.SGD(model.parameters(), 0.1))
        scaler.update()
        return scaler.get_scale() < 2.0**exponent

    assert not step_is_skipped(10)
    highest = 10 + verdict_on(capsys, tmp_path / "step.safetensors")[0]["highest"]
    assert not step_is_skipped(highest)
    assert step_is_skipped(highest + 1)
    assert verdict_on(capsys, tmp_path / "step.safetensors")[0]["state"] == "overflowed"
