"""Each case gives its reported numbers, and agrees with the library that it came from."""

import math
from collections.abc import Mapping

import ml_dtypes
import numpy as np
import pytest
import torch

from course.cases import CASES
from course.catalog import PAGES
from tests.helpers import assert_same

BY_KEY = {case.key: case for case in CASES}
every_case = pytest.mark.parametrize("case", CASES, ids=BY_KEY)


def run(key, fixed=False, **typed):
    case, arguments = BY_KEY[key], {}
    for field in case.fields:
        read = field.read.get if isinstance(field.read, Mapping) else field.read
        arguments[field.name] = read(str(typed.get(field.name, field.default)))
    return case.reproduce(arguments, fixed)


def values(key, fixed=False, **typed):
    return [np.asarray(stage.got).tolist() for stage in run(key, fixed, **typed).stages]


def test_there_are_twelve_distinct_reports():
    for name in ("key", "title", "address"):
        assert len({getattr(case, name) for case in CASES}) == 12
    assert BY_KEY["tpu"].address == "https://github.com/jax-ml/jax/issues/9973"
    assert {case.guesses.index(case.cause) for case in CASES} == {0, 1, 2}
    assert all(case.lesson.page in PAGES for case in CASES)


@every_case
def test_the_bug_shows_and_the_fix_mends_it(case):
    assert run(case.key).stages[-1].wrong.any()
    assert not run(case.key, fixed=True).stages[-1].wrong.any()


@every_case
@pytest.mark.parametrize("typed", ["0", "-1", "nan", "-inf", "1e400", "1e-400", "3e38", "1/3"])
def test_any_number_gives_a_result_or_a_message(case, typed):
    for field in case.fields:
        if isinstance(field.read, Mapping):
            continue
        for fixed in (False, True):
            try:
                stages = run(case.key, fixed, **{field.name: typed}).stages
            except ValueError as error:
                assert "whole number" in str(error) or "do not multiply" in str(error)
            else:
                assert all(stage.wrong.shape == np.shape(stage.got) for stage in stages)


def test_tpu_product():
    bug, mended = ([[f"{x:.8f}" for x in row] for row in values("tpu", on)[-1]] for on in (0, 1))
    assert bug == [["0.17405128", "0.09669876"], ["0.21180916", "0.10805416"]]
    assert mended == [["0.17372088", "0.09648504"], ["0.21183069", "0.10812637"]]


def test_times_one():
    assert (values("tf32")[-1], values("tf32", True)[-1]) == (1025, 1024.5)
    assert values("tf32", a="1024.49")[-1] == 1024


@pytest.mark.parametrize(("switch", "on"), [("allow_tf32", True), ("fp32_precision", "tf32")])
def test_the_tf32_fix_leaves_torchs_old_and_new_switches_agreeing(switch, on):
    cuda, cpu = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
    before = cuda.fp32_precision, cpu.fp32_precision
    try:
        setattr(cuda, switch, on)
        exec(BY_KEY["tf32"].fix.split("`")[1])
        assert (cuda.allow_tf32, cuda.fp32_precision) == (False, "ieee")
        assert torch.get_float32_matmul_precision() == "highest"
    finally:
        torch.set_float32_matmul_precision("highest")
        cuda.fp32_precision, cpu.fp32_precision = before


def test_positions():
    assert (values("rope"), values("rope", True)) == ([256, 897], [257, 8192])
    distinct = torch.arange(131072).to(torch.bfloat16).float().unique().numel()
    assert values("rope", length="131,072")[-1] == distinct


def test_fp8_cast():
    assert_same(values("fp8")[-1], np.float32([464, 465]).astype(ml_dtypes.float8_e4m3fn))
    assert values("fp8", True)[-1] == [448, 448]


def test_clipped_block_and_the_price_of_its_fix():
    assert values("mxfp4") == [6, [6, 1, 0.5, 0.5], 0, 1]
    assert values("mxfp4", True) == [12, [8, 1, 0, 0], 2, 0]


def test_batch_order():
    assert values("batch") == [[257, 257 + 2**-15], [256, 258], 2]
    assert values("batch", True)[1] == [258, 258]


def test_masked_row():
    scores = torch.tensor([-16.0, -17, -18])
    masked, _, row = values("mask")
    assert masked == (scores.half() + torch.finfo(torch.half).min).tolist() == [-math.inf] * 3
    assert np.isnan(row).all()
    assert values("mask", True)[-1] == pytest.approx((scores - 65504).softmax(0).tolist())
    assert values("mask", scores="-15, -16")[-1] == [1, 0]


@pytest.mark.parametrize(("term", "stuck_at"), [(1, 256), (0.5, 128), (0.1, 32)])
def test_stuck_sum(term, stuck_at):
    terms = np.full(10_000, term, ml_dtypes.bfloat16)
    assert values("sum", term=term)[-1] == terms.cumsum()[-1] == stuck_at
    assert values("sum", True, term=term)[-1] == terms.astype(np.float32).cumsum()[-1]


def adam(dtype, gradient, rate, steps=1):
    weight = torch.ones(1, dtype=dtype, requires_grad=True)
    optimiser = torch.optim.Adam([weight], lr=rate)
    for _ in range(steps):
        weight.grad = torch.full_like(weight, gradient)
        optimiser.step()
    return weight.item()


@pytest.mark.parametrize("gradient", [0, 1e-3, -1e-4, 0.5])
@pytest.mark.parametrize("rate", [0.0, 1e-3])
def test_adam_in_fp16(gradient, rate):
    bug, mended = (values("adam", on, gradient=gradient, rate=rate)[-1] for on in (False, True))
    assert_same(bug, adam(torch.float16, gradient, rate))
    assert mended == pytest.approx(adam(torch.float32, gradient, rate))


def test_decay():
    assert values("beta") == [1, 1]
    assert values("beta", rounding="Cut off")[0] == 0.99609375
    assert values("beta", True)[-1] == pytest.approx(0.3677, abs=5e-5)


def test_frozen_norm_weight():
    assert values("norm")[-1] == adam(torch.bfloat16, 1, 1e-4, 1000) == 1
    assert values("norm", True)[-1] == adam(torch.float32, 1, 1e-4, 1000)
    assert values("norm", True)[-1] == pytest.approx(0.89998, abs=5e-6)
    assert values("norm", weight=0.02)[-1] < 0


def test_falling_scale():
    weight = torch.tensor(300.0, requires_grad=True)
    optimiser, scaler = torch.optim.SGD([weight]), torch.amp.GradScaler("cpu")
    for _ in range(16):
        optimiser.zero_grad()
        scaler.scale((weight.half() * 300).float().square()).backward()
        scaler.step(optimiser)
        scaler.update()
    assert values("scaler") == [math.inf, 16, scaler.get_scale()] == [math.inf, 16, 1]
    assert values("scaler", True) == [90000, 0, 65536]


@pytest.mark.parametrize("typed", ["0", "2.5", "100001", "nan", "inf"])
def test_a_count_must_be_whole_and_in_range(typed):
    with pytest.raises(ValueError, match="whole number from 1 to 100,000"):
        run("sum", count=typed)
