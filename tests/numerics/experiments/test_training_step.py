import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import torch

from numerics.core.formats import FORMATS
from numerics.experiments.training_step import (
    BATCH,
    Problem,
    Safeguards,
    descend,
    exact_gradient,
    training_step,
)

FP16 = FORMATS["fp16"]
TORCH_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
PROBLEMS = [
    Problem(),
    Problem(0.7, -1.25, -0.9, 0.125),
    Problem(1.5, 2, 3, 0.01),  # nothing to learn
    Problem(1, 2, 30, 0.01),  # the scaled gradient overflows FP16
]


def torch_step(problem, narrow, scaled, batch):
    """The lesson's PyTorch snippet. Returns the unscaled gradient and the new weight."""
    model = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.constant_(model.weight, problem.weight)
    optimizer = torch.optim.SGD(model.parameters(), problem.learning_rate)
    x, y = (torch.full((batch, 1), float(value)) for value in (problem.input, problem.target))
    scaler = torch.amp.GradScaler("cpu", enabled=scaled)
    with torch.autocast("cpu", dtype=TORCH_TYPES[narrow]):
        loss = torch.nn.functional.mse_loss(model(x), y)
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    return model.weight.grad.item(), model.weight.item()


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("narrow", TORCH_TYPES)
@pytest.mark.parametrize("scaled", [True, False])
def test_the_step_is_what_autocast_and_gradscaler_do(problem, narrow, scaled, monkeypatch):
    def both(batch):
        monkeypatch.setattr("numerics.experiments.training_step.BATCH", batch)
        seen = training_step(problem, FORMATS[narrow], Safeguards(loss_scale=scaled))
        return (seen.gradient, seen.new_weight), torch_step(problem, narrow, scaled, batch)

    # FP32 adds this many terms exactly, in any order. A million, it rounds as it goes.
    ours, theirs = both(1024)
    assert ours == theirs
    ours, theirs = both(BATCH)
    assert ours == pytest.approx(theirs, rel=0.03, abs=0)


@pytest.mark.parametrize(("narrow", "dtype"), [("fp16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_a_narrow_sum_ends_where_a_loop_does(narrow, dtype):
    seen = training_step(Problem(), FORMATS[narrow], Safeguards(wide_sum=False))
    total, term = dtype(0), np.float32(seen.one_gradient * Problem().input)
    for _ in range(10_000):
        total = dtype(np.float32(total) + term)
    assert seen.summed_gradient == float(total)


def test_each_missing_safeguard_breaks_the_example_in_its_own_way():
    whole, unscaled, narrow_sum, no_master = (
        training_step(Problem(), FP16, Safeguards(**off))
        for off in ({}, {"loss_scale": False}, {"wide_sum": False}, {"master_copy": False})
    )
    assert whole.gradient == pytest.approx(exact_gradient(Problem()), rel=1e-3)
    assert whole.new_weight > whole.kept_weight
    assert unscaled.one_gradient == 0
    # A reader who multiplies by the input first must find it lost too.
    assert np.float16(exact_gradient(Problem()) / BATCH) == 0
    assert 0 < narrow_sum.gradient / whole.gradient < 0.01
    assert (no_master.gradient, no_master.new_weight) == (whole.gradient, whole.kept_weight)


def test_a_skipped_step_leaves_even_the_sign_of_zero():
    seen = training_step(Problem(weight=-0.0), FP16, Safeguards())
    assert seen.skipped
    assert math.copysign(1, seen.new_weight) == -1


def test_descent_closes_the_miss_by_the_same_share_each_step():
    exact = [Fraction(3, 2) - Fraction(1, 2) * Fraction(3, 5) ** step for step in range(6)]
    assert descend(Problem(1, 2, 3, 0.05), 5) == pytest.approx(exact)
