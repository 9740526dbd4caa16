import numpy as np
import pytest
import torch

from numerics.live import mx_matmul as live
from numerics.live.device import Device


@pytest.mark.parametrize("elements", [(), ("e2m1", "e1m2"), ("int8", "e3m2")])
def test_the_device_agrees_with_the_simulation(elements):
    frames = list(live.run_mx_matmul(*elements, size=128))
    assert [frame.output for frame in frames if not frame.native] == ["fp32", "bf16"]
    assert any(frame.native for frame in frames) != bool(frames[0].why_not_native)
    for frame in frames:
        assert frame.from_simulation < {"fp32": 1e-6, "bf16": 1e-2}[frame.output]
        assert frame.device_error == pytest.approx(frame.simulation_error, rel=0.05)


@pytest.fixture
def pretend_gpu(monkeypatch):
    monkeypatch.setattr(live, "find_device", lambda: Device("cuda", "a stand-in"))
    monkeypatch.setattr(live, "_on_device", lambda array, _: torch.tensor(array.copy()))
    monkeypatch.setattr(torch.version, "hip", None)
    return lambda kernel: monkeypatch.setattr(live.functional, "scaled_mm", kernel)


def test_a_native_kernel_gets_operands_in_the_order_that_cublas_documents(pretend_gpu):
    def decoded(rows, scales):
        i, j = np.indices(rows.shape)
        j //= 32
        tile = i // 128 * (rows.shape[1] // 128) + j // 4
        return rows.double() * scales.double()[tile * 512 + i % 32 * 16 + i % 128 // 32 * 4 + j % 4]

    def kernel(a, b, a_scales, _, b_scales, *options):
        assert a.is_contiguous() and b.T.is_contiguous()
        return (decoded(a, a_scales) @ decoded(b.T, b_scales).T).bfloat16()

    pretend_gpu(kernel)
    first = next(live.run_mx_matmul())
    assert first.native and first.identical > 0.999


def test_a_refusal_is_reported_and_the_run_goes_on(pretend_gpu):
    def kernel(*arguments):
        raise NotImplementedError("needs a newer chip\nand much more text")

    pretend_gpu(kernel)
    frames = list(live.run_mx_matmul("e2m1", "e2m1", 128))
    assert [frame.native for frame in frames] == [False, False]
    assert frames[0].why_not_native.endswith("needs a newer chip")


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="up to 1024"):
        next(live.run_mx_matmul(size=2048))
