"""The simulated recipes against torch's own autocast, GradScaler and Adam."""

import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import ml_dtypes
import numpy as np
import pytest
import torch
from torch.nn.functional import mse_loss
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from numerics.core.measures import relative_error
from numerics.live import training
from numerics.live.rounded_linear import RoundedLinear, Tally
from numerics.live.training import Learner, train
from numerics.training.recipes import OPERANDS, RECIPES, Recipe
from numerics.training.runs import Setup, history
from numerics.training.targets import built_in
from tests.helpers import ROOT

SHORT = Setup(steps=4)
AUTOCAST = [("FP16 unscaled", torch.float16), ("BF16 master", torch.bfloat16)]


@pytest.fixture(autouse=True)
def one_thread():
    with training._one_thread():
        yield


def problem(seed=0, pixels=128):
    rng = np.random.default_rng(seed)
    chosen = rng.integers(64 * 64, size=pixels)
    x = torch.from_numpy(training.position_waves(64, 64, rng)[chosen])
    y = torch.from_numpy(built_in("Balloon").reshape(-1, 3)[chosen] / np.float32(255) - 0.5)
    return x, y, training.first_weights(rng)


def torch_network(weights):
    layers = [(torch.nn.Linear(*sizes), torch.nn.ReLU()) for sizes in pairwise(training.WIDTHS)]
    network = torch.nn.Sequential(*[part for layer in layers for part in layer][:-1])
    vector_to_parameters(torch.tensor(weights), network.parameters())
    return network


def flat(tensors):
    return parameters_to_vector(tensors).detach().float().numpy()


def autocast_loss(network, x, y, dtype):
    with torch.autocast("cpu", dtype, enabled=dtype is not None):
        return mse_loss(network(x), y)


@pytest.mark.parametrize(("name", "dtype"), AUTOCAST)
@pytest.mark.parametrize("seed", range(3))
def test_outputs_and_gradients_are_autocasts(name, dtype, seed):
    x, y, weights = problem(seed)
    network, learner = torch_network(weights), Learner(RECIPES[name], weights, Setup())
    with torch.autocast("cpu", dtype):
        expected = network(x).float()
    # The order of a float32 sum may differ, which now and then tips a rounding the other way.
    assert (learner.network(x) == expected).float().mean() > 0.9

    autocast_loss(network, x, y, dtype).backward()
    gradient = flat(parameter.grad for parameter in network.parameters())
    assert np.mean(learner.gradient(x, y) == gradient) > 0.8
    in_fp32 = Learner(RECIPES["FP32"], weights, Setup()).gradient(x, y)
    assert relative_error(gradient, learner.gradient(x, y)) < relative_error(gradient, in_fp32) / 3


def test_one_part_of_a_batch_stands_for_real_accumulation():
    x, y, weights = problem(pixels=512)
    network, parts = torch_network(weights), 64
    for _ in range(parts):
        (autocast_loss(network, x[:8], y[:8], torch.float16) * 2.0**-12 / parts).backward()
    accumulated = flat(parameter.grad for parameter in network.parameters()) * 2.0**12
    tiny_loss = replace(RECIPES["FP16 static"], loss_scale=2.0**-12)

    def simulated(parts):
        return Learner(tiny_loss, weights, Setup(micro_batches=parts)).gradient(x[:8], y[:8])

    assert relative_error(accumulated, simulated(parts)) < 0.01
    assert relative_error(accumulated, simulated(1)) > 0.3


def test_the_flushed_share_is_what_autocast_turns_to_zero():
    x, y, weights = problem()
    learner = Learner(RECIPES["FP16 unscaled"], weights, Setup(micro_batches=4096))
    learner.gradient(x, y)
    network, outputs = torch_network(weights), []
    for layer in network[::2]:
        layer.register_forward_hook(lambda _layer, _inputs, output: outputs.append(output))
    loss = autocast_loss(network, x, y, torch.float16) / 4096
    rounded = torch.autograd.grad(loss, outputs)
    # Before rounding, a hidden layer's gradient is the next one's times its weights, past the ReLU.
    arriving = [
        (above.float() @ layer.weight.half().float()) * (output > 0)
        for above, layer, output in zip(rounded[1:], network[2::2], outputs[:-1], strict=True)
    ]
    given = sum(map(torch.count_nonzero, [*arriving, outputs[-1] - y]))
    expected = 1 - sum(map(torch.count_nonzero, rounded)).item() / given.item()
    assert 0.3 < expected < 0.95
    assert learner.flushed.take_share() == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    ("name", "dtype"), [("FP32", None), ("FP16 dynamic", torch.float16), AUTOCAST[1]]
)
def test_a_run_follows_autocast_gradscaler_and_adam(name, dtype):
    x, y, weights = problem()
    recipe = RECIPES[name]
    if recipe.dynamic:
        recipe = replace(recipe, loss_scale=2.0**25)
    learner, network = Learner(recipe, weights, Setup()), torch_network(weights)
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)
    scaler = torch.amp.GradScaler(
        "cpu", recipe.loss_scale, growth_interval=training.GROWTH_INTERVAL, enabled=recipe.dynamic
    )
    scales = []
    for _ in range(70):
        optimiser.zero_grad()
        scaler.scale(autocast_loss(network, x, y, dtype)).backward()
        scaler.step(optimiser)
        scaler.update()
        learner.step(x, y, 1e-3)
        scales.append(scaler.get_scale())
        assert learner.scaler.scale == scaler.get_scale()
    assert 70 - learner.skipped == optimiser.state[network[0].weight]["step"]
    moved = flat(network.parameters()) - weights
    assert relative_error(moved, learner.adam.weights - weights) < (0.05 if dtype else 0.005)
    if recipe.dynamic:
        assert np.diff(scales).min() < 0 < np.diff(scales).max()


def test_pure_bf16_loses_the_updates_that_a_bfloat16_model_loses():
    x, y, weights = problem()
    learner, network = Learner(RECIPES["BF16 pure"], weights, Setup()), torch_network(weights)
    optimiser, lost = torch.optim.Adam(network.bfloat16().parameters(), 2e-4), []
    for _ in range(30):
        before = flat(network.parameters())
        optimiser.zero_grad()
        mse_loss(network(x.bfloat16()).float(), y).backward()
        optimiser.step()
        learner.step(x, y, 2e-4)
        asked = flat(parameter.grad for parameter in network.parameters()) != 0
        lost.append(np.mean((flat(network.parameters()) == before)[asked]))
    assert np.mean(lost) > 0.4
    assert learner.lost.take_share() == pytest.approx(np.mean(lost), abs=0.02)


def test_a_static_scale_that_is_too_high_skips_every_step():
    too_high = replace(RECIPES["FP16 static"], loss_scale=2.0**40)
    first, last = (frame.snapshots[too_high.name] for frame in train([too_high], setup=SHORT))
    assert (last.skipped, last.loss_scale, last.loss) == (4, 2.0**40, first.loss)


def mxfp4_rows(matrix):
    result = np.empty_like(matrix)
    for row, start in np.ndindex(len(matrix), matrix.shape[1] // 32):
        block = matrix[row, 32 * start :][:32]
        scale = 2.0 ** (np.floor(np.log2(np.abs(block).max())) - 2)
        elements = (block / scale).clip(-6, 6).astype(ml_dtypes.float4_e2m1fn)
        result[row, 32 * start :][:32] = elements.astype(float) * scale
    return result


def fp8_tensor(dtype):
    def rounded(matrix):
        scale = np.float32(np.abs(matrix).max() / float(ml_dtypes.finfo(dtype).max))
        return (matrix.astype(np.float32) / scale).astype(dtype).astype(np.float32) * scale

    return rounded


@pytest.mark.parametrize(
    ("name", "forward", "backward"),
    [
        ("MXFP4", mxfp4_rows, mxfp4_rows),
        ("FP8 scaled", fp8_tensor(ml_dtypes.float8_e4m3fn), fp8_tensor(ml_dtypes.float8_e5m2)),
    ],
)
def test_each_product_rounds_along_the_axis_that_it_sums(name, forward, backward):
    def bf16(values):
        return values.astype(ml_dtypes.bfloat16).astype(float)

    rng = np.random.default_rng(0)
    x, w, dy = (bf16(rng.normal(size=shape)) for shape in ((96, 64), (32, 64), (96, 32)))
    layer = RoundedLinear(64, 32, RECIPES[name], Tally(), rng)
    layer.weight.data = torch.tensor(w).float()
    inputs = torch.tensor(x).float().requires_grad_()
    output = layer(inputs)
    output.backward(torch.tensor(dy).float())
    for actual, expected in (
        (output, bf16(forward(x) @ forward(w).T)),
        (inputs.grad, backward(dy) @ forward(w.T).T),
        (layer.weight.grad, bf16(backward(dy.T) @ forward(x.T).T)),
        (layer.bias.grad, bf16(dy.sum(0))),
    ):
        assert relative_error(expected, actual.detach().numpy()) < 3e-4


@pytest.mark.parametrize(("operand", "parts"), [("NVFP4", 1), ("FP16", 4096)])
def test_stochastic_gradients_are_right_on_average(operand, parts):
    x, y, weights = problem()
    exact = Learner(Recipe("exact", gradients="BF16"), weights, Setup()).gradient(x, y)
    errors = []
    for at_random in (False, True):
        recipe = Recipe("narrow", gradients=operand, stochastic_gradients=at_random)
        learner = Learner(recipe, weights, Setup(micro_batches=parts))
        errors.append(
            relative_error(exact, np.mean([learner.gradient(x, y) for _ in range(60)], 0))
        )
    assert errors[1] < errors[0] / 2


@pytest.mark.parametrize("operand", OPERANDS)
def test_every_operand_learns_in_every_place(operand):
    recipes = [Recipe(part, **{part: operand}) for part in ("weights", "activations", "gradients")]
    recipes[2] = replace(recipes[2], loss_scale=2.0**10)
    first, last = train(recipes, built_in("Balloon")[::4, ::4], SHORT)
    for name, seen in last.snapshots.items():
        assert seen.loss < first.snapshots[name].loss


def test_a_recipe_runs_the_same_alone_and_in_company():
    setup = Setup(seed=3, steps=40)
    together = list(train(["NVFP4", "bf16 STOCHASTIC"], setup=setup))
    alone = list(train(["BF16 stochastic"], setup=setup))
    assert [(frame.step, frame.progress) for frame in alone] == [(0, 0), (30, 0.75), (40, 1)]
    for measure in ("loss", "picture", "lost"):
        np.testing.assert_array_equal(
            *(history(frames, "BF16 stochastic", measure) for frames in (together, alone))
        )
    other_seed = next(train(["BF16 stochastic"], setup=Setup(seed=4)))
    assert (
        other_seed.snapshots["BF16 stochastic"].loss != alone[0].snapshots["BF16 stochastic"].loss
    )


def test_the_loss_is_that_of_the_picture_shown():
    target = built_in("Test card")[::2, ::4]
    *_, last = train(["FP32"], target.tolist(), Setup(steps=10))
    seen = last.snapshots["FP32"]
    assert seen.loss == pytest.approx(np.mean((seen.picture / 255 - target / 255) ** 2), rel=0.01)


def test_a_stopped_run_leaves_torch_as_it_was():
    torch.set_num_threads(2)
    random_state, frames = torch.get_rng_state(), train()
    next(frames)
    frames.close()
    assert torch.get_num_threads() == 2
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.parametrize(
    ("recipes", "cause"),
    [([], "at least one"), (["FP32", "fp32"], "different name"), (["FP12"], "Unknown recipe")],
)
def test_bad_recipe_lists_are_explained(recipes, cause):
    with pytest.raises(ValueError, match=cause):
        next(train(recipes))


def test_training_leaves_torchs_compiler_unloaded():
    script = (
        "import sys; from numerics.live.training import Setup, train;"
        "list(train(setup=Setup(steps=1))); sys.exit('torch._dynamo' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
