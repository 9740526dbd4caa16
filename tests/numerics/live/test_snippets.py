"""The PyTorch code that the lessons show, run as it is written."""

import statistics

import numpy as np
import pytest
import torch
from torch.nn import functional

from tests.snippets import switch_code, switch_paragraph

on_nvidia = pytest.mark.skipif(
    not torch.cuda.is_available() or bool(torch.version.hip), reason="needs an NVIDIA GPU"
)


def run(code, **names):
    names |= {"torch": torch}
    exec(code, names)
    return names


def error(result, exact):
    return float((result.double() - exact).norm() / exact.norm())


def mx_error(code, device, m=200, k=320, n=96):
    """Blocks differ in size, so that a scale in the wrong place shows."""
    rng = np.random.default_rng(0)
    inputs, weight = (
        torch.tensor(
            rng.normal(size=(rows, k)) * 2.0 ** rng.integers(-2, 3, (rows, k // 32)).repeat(32, 1)
        ).to(device)
        for rows in (m, n)
    )
    return error(run(code, inputs=inputs.float(), weight=weight.float())["c"], inputs @ weight.T)


def test_the_mx_snippet_gives_the_scales_in_the_order_that_cublas_documents(monkeypatch):
    def decoded(rows, scales):
        i, j = np.indices(rows.shape)
        j //= 32
        tile = i // 128 * (j.max() // 4 + 1) + j // 4
        places = tile * 512 + i % 32 * 16 + i % 128 // 32 * 4 + j % 4
        return rows.double() * scales.flatten().double()[places]

    def kernel(a, b, scale_a, recipe_a, scale_b, recipe_b, swizzle_a, swizzle_b):
        assert a.is_contiguous() and b.T.is_contiguous()
        assert scale_a.dtype == scale_b.dtype == torch.float8_e8m0fnu
        assert recipe_a == recipe_b == functional.ScalingType.BlockWise1x32
        assert swizzle_a == swizzle_b == functional.SwizzleType.SWIZZLE_32_4_4
        return decoded(a, scale_a) @ decoded(b.T, scale_b).T

    monkeypatch.setattr(functional, "scaled_mm", kernel)
    code = switch_code("mx_matmul")
    assert mx_error(code, "cpu") < 0.05
    unswizzled = code.replace("to_blocked(", "(")
    assert mx_error(unswizzled, "cpu", 256, 256, 256) > 0.5


@on_nvidia
def test_the_mx_snippet_is_right_on_a_gpu_with_mx_and_refused_on_others():
    pytest.importorskip("torchao")
    if torch.cuda.get_device_capability() >= (10, 0):
        assert mx_error(switch_code("mx_matmul"), "cuda") < 0.05
    else:
        with pytest.raises(RuntimeError, match=r"(?i)supported"):
            mx_error(switch_code("mx_matmul"), "cuda")


@on_nvidia
def test_the_split_multiply_snippet_turns_tf32_off(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32")
    a, b = torch.randn(2, 512, 512, device="cuda")
    exact = a.double() @ b.double()
    assert torch.cuda.get_device_capability() < (8, 0) or error(a @ b, exact) > 1e-4
    run(switch_paragraph("split_multiply", "backends.cuda"))
    assert error(a @ b, exact) < 1e-6


@on_nvidia
def test_the_timing_snippet_times_the_kernel_and_not_the_launch():
    a = torch.randn(4096, 4096, device="cuda")
    times = run(switch_code("timing"), work=lambda: a @ a, statistics=statistics)["times_ms"]
    assert len(times) == 50
    assert 2 * 4096**3 / (min(times) * 1e9) < 200  # TFLOP/s: beyond any GPU's FP32


@on_nvidia
def test_the_tensor_core_snippet_keeps_an_fp8_sum_from_stalling(monkeypatch):
    if torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("needs FP8")
    for switch in ("allow_bf16_reduced_precision_reduction", "allow_fp16_accumulation"):
        monkeypatch.setattr(torch.backends.cuda.matmul, switch, True)
    ones = torch.ones(2048, 32768, device="cuda").to(torch.float8_e4m3fn)
    one = torch.ones((), device="cuda")
    code = switch_code("tensor_cores").replace("torch._scaled_mm", "c = torch._scaled_mm")
    assert (run(code, a=ones, b=ones.T, scale_a=one, scale_b=one)["c"] == 32768).all()
    assert not torch.backends.cuda.matmul.allow_fp16_accumulation


@on_nvidia
@pytest.mark.parametrize("lesson", ["mixed_precision", "loss_scaling", "training_lab"])
def test_a_training_snippet_takes_the_step_that_fp32_takes(lesson):
    torch.manual_seed(0)
    model = torch.nn.Linear(64, 64, bias=False, device="cuda")
    x, y = torch.randn(2, 256, 64, device="cuda")
    [gradient] = torch.autograd.grad(functional.mse_loss(model(x), y), model.weight)
    before, optimizer = model.weight.detach().clone(), torch.optim.SGD(model.parameters(), lr=1)
    step = {"model": model, "optimizer": optimizer, "loss_function": functional.mse_loss}
    run(switch_code(lesson), x=x, y=y, **step)
    assert 1e-5 < error(before - model.weight.detach(), gradient.double()) < 1e-2
