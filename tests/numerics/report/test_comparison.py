import copy
import json

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import nn
from torch.utils.checkpoint import checkpoint_sequential

from numerics.live.capture import capture
from numerics.report.comparison_data import comparison_json, read_comparison
from tests.command import run_command


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


@pytest.fixture
def model():
    blocks = ((nn.Linear(32, 32), nn.ReLU(), nn.LayerNorm(32)) for _ in range(4))
    return nn.Sequential(*(layer for block in blocks for layer in block))


@pytest.fixture
def x():
    return torch.randn(8, 5, 32)


@pytest.fixture
def compare(tmp_path, capsys):
    def run(*runs, loss_scales=(), then=lambda path: None):
        paths = [tmp_path / f"{name}.safetensors" for name in "ab"]
        for at, (path, (model, x)) in enumerate(zip(paths, runs, strict=True)):
            with capture(model, path):
                output = model(x)
                output = output if torch.is_tensor(output) else output[0]
                if loss_scales:
                    (output.float().sin().mean() * loss_scales[at]).backward()
            then(path)
        status, text, errors = run_command(capsys, "compare", *paths, "--json")
        assert status == 0, errors
        assert comparison_json(read_comparison(text)) == text.strip()
        return json.loads(text) | {"text": run_command(capsys, "compare", *paths)[1]}

    return run


def firsts(document):
    return document["first_non_finite"], document["first_divergence"]


def cast(model, x, dtype):
    return copy.deepcopy(model).to(dtype), x.to(dtype)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
def test_rounding_alone_is_no_fault(compare, model, x, dtype):
    found = compare((model, x), cast(model, x, dtype), loss_scales=(1, 1024))
    assert firsts(found) == (None, None)
    assert "2^10 times the first's" in found["text"]
    narrow = cast(model, x, dtype)
    wide, low = model(x).double(), narrow[0](narrow[1]).double()
    error = next(entry["error"] for entry in found["tensors"] if entry["tensor"] == "activation/11")
    assert error == pytest.approx(((wide - low).norm() / max(wide.norm(), low.norm())).item())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_two_devices_agree_until_one_uses_tf32(compare, model, x, monkeypatch):
    on_gpu = cast(model, x, "cuda")
    assert firsts(compare((model, x), on_gpu, loss_scales=(1, 1))) == (None, None)
    monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32")
    assert firsts(compare((model, x), on_gpu)) == (None, "activation/0")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_changed_layer_is_named_in_the_order_that_it_ran(compare, model, x, dtype):
    other, narrow = cast(model, x, dtype)
    other[9].weight.data *= 1.2
    found = compare((model, x), (other, narrow))
    assert firsts(found) == (None, "activation/9")
    assert "such as weight/9.weight" in found["text"]


def test_an_overflow_is_named_where_it_begins(compare, model, x):
    model[9].weight.data *= 1e5
    found = compare((model, x), cast(model, x, torch.float16))
    assert firsts(found) == ("activation/9", None)
    assert "in the run b.safetensors. The other reaches" in found["text"]


class Norm(nn.Module):
    upcast = True

    def forward(self, x):
        wide = x.float() if self.upcast else x
        return (wide * wide.square().mean(-1, keepdim=True).rsqrt()).to(x.dtype)


def test_a_norm_without_its_upcast_is_found_although_nothing_is_nan(compare, model, x):
    model[5] = Norm()
    model[3].weight.data *= 200
    other = cast(model, x, torch.float16)
    assert firsts(compare((model, x), other)) == (None, None)
    other[0][5].upcast = False
    assert firsts(compare((model, x), other)) == (None, "activation/5")


@pytest.mark.parametrize("row", [0, 5])
def test_a_sample_is_found_in_its_batch(compare, model, x, row):
    assert firsts(compare((model, x[row : row + 1]), (model, x), loss_scales=(1, 1))) == (
        None,
        None,
    )
    model[2] = nn.BatchNorm1d(5)
    assert firsts(compare((model, x), (model, x[row : row + 1]))) == (None, "activation/2")


@pytest.mark.parametrize(("factor", "shown"), [(100, "100 times"), (1 / 3, "0.3333 times")])
def test_any_factor_on_the_loss_is_divided_out(compare, model, x, factor, shown):
    found = compare((model, x), (model, x), loss_scales=(1, factor))
    assert firsts(found) == (None, None)
    assert shown in found["text"]


def test_a_wrong_gradient_of_a_weight_is_named(compare, model, x):
    other = copy.deepcopy(model)
    assert "is identical" in compare((model, x), (other, x), loss_scales=(1, 1))["text"]
    other[6].weight.register_hook(torch.zeros_like)
    assert firsts(compare((model, x), (other, x), loss_scales=(1, 1))) == (
        None,
        "gradient/6.weight",
    )


def test_runs_that_have_drifted_apart_say_that_they_cannot_tell(compare, model, x):
    other, narrow = cast(model, x, torch.bfloat16)
    other[0].weight.data *= 1.03  # each within what the error so far explains
    other[3].weight.data *= 1.2
    other[9].weight.data *= 0
    found = compare((model, x), (other, narrow))
    assert (found["first_divergence"], found["undecided_from"]) == (None, "activation/4")
    assert found["text"].startswith("These runs cannot tell")


@pytest.mark.parametrize("wrapper", ["module", "_orig_mod"])
def test_a_wrapped_model_is_the_same_model(compare, model, x, wrapper):
    wrapped = nn.Sequential()
    wrapped.add_module(wrapper, copy.deepcopy(model))
    wrapped[0][3].weight.data *= 2
    assert firsts(compare((wrapped, x), (model, x))) == (None, "activation/3")


def test_gradients_that_underflow_are_a_divergence(compare, model, x):
    found = compare((model, x), cast(model, x, torch.float16), loss_scales=(5e-5, 5e-5))
    assert firsts(found) == (None, "activation_gradient/11")
    assert "Scale the loss" in found["text"]


class Head(nn.Module):
    factor = 1

    def __init__(self):
        super().__init__()
        self.output = nn.Linear(32, 8)

    def forward(self, x):
        powers = self.output(x).exp()
        return self.factor * powers / powers.sum(-1, keepdim=True)


def test_what_the_model_computes_after_its_last_module_is_compared(compare, x):
    model = Head()
    assert firsts(compare((model, x), cast(model, x, torch.float16))) == (None, None)
    overflowed = compare((model, 15 * x), cast(model, 15 * x, torch.float16))
    assert overflowed["first_non_finite"] == "activation/(output)"
    other = copy.deepcopy(model)
    other.factor = 2
    assert firsts(compare((model, x), (other, x))) == (None, "activation/(output)")


def test_a_gradient_that_one_run_lacks_is_named(compare, model, x):
    cut, frozen = copy.deepcopy(model), copy.deepcopy(model)
    cut[6].register_forward_hook(lambda _module, _inputs, output: output.detach())
    frozen[3].bias.requires_grad_(False)
    found = compare((cut, x), (model, x), loss_scales=(1, 1))
    assert firsts(found) == (None, "activation_gradient/7")
    assert "a.safetensors has no such gradient" in " ".join(found["text"].split())
    assert firsts(compare((model, x), (frozen, x), loss_scales=(1, 1))) == (None, "gradient/3.bias")


@pytest.mark.parametrize("reentrant", [True, False])
def test_checkpointing_loses_no_gradient(compare, model, x, reentrant):
    other = copy.deepcopy(model)
    other.forward = lambda x: checkpoint_sequential(other, 3, x, use_reentrant=reentrant)
    x.requires_grad_()
    assert firsts(compare((model, x), (other, x), loss_scales=(1, 1))) == (None, None)


def test_a_batch_is_found_along_any_axis(compare):
    tokens = torch.randint(100, (4, 16))
    recurrent = nn.Sequential(nn.Embedding(100, 32), nn.LSTM(32, 32, 2, batch_first=True))
    assert firsts(compare((recurrent, tokens), (recurrent, tokens[2:3]))) == (None, None)
    by_place = nn.Sequential(nn.Embedding(100, 32), nn.TransformerEncoderLayer(32, 4, 64, 0))
    assert firsts(compare((by_place, tokens.T), (by_place, tokens[2:3].T))) == (None, None)
    assert firsts(compare((by_place, tokens.T), (by_place, tokens.flip(1)[:1].T)))[1]


@pytest.mark.parametrize("experts", ["eager", "grouped_mm"])
def test_experts_may_take_their_tokens_in_another_order(compare, experts):
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "vocab_size": 99}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.MixtralConfig(**sizes, **heads, experts_implementation=experts)
    model, tokens = transformers.MixtralForCausalLM(config).eval(), torch.randint(99, (4, 6))
    found = compare((model, tokens), (model, tokens[2:3]))
    assert (*firsts(found), found["undecided_from"]) == (None, None, None)
    assert "in another order" in found["text"]
    other = copy.deepcopy(model)
    other.model.layers[1].self_attn.v_proj.weight.data *= 1.1
    found = compare((model, tokens), (other, tokens[2:3]))
    assert firsts(found) == (None, "activation/model.layers.1.self_attn.v_proj")


class Change(nn.Module):
    def __init__(self, change):
        super().__init__()
        self.forward = change


@pytest.mark.parametrize(
    "change", [lambda x: x.roll(1, 1), lambda x: x * (torch.arange(5) > 0)[:, None]]
)
def test_rows_that_stay_out_of_order_or_are_lost_are_a_fault(compare, model, x, change):
    model[4], other = nn.Identity(), copy.deepcopy(model)
    other[4] = Change(change)
    assert firsts(compare((model, x), (other, x))) == (None, "activation/4")


class Mask(nn.Module):
    def __init__(self, lowest):
        super().__init__()
        self.lowest = lowest

    def forward(self, x):
        return x.masked_fill(torch.arange(32) > 20, self.lowest(x.dtype))


@pytest.mark.parametrize("lowest", [lambda _: -torch.inf, lambda dtype: torch.finfo(dtype).min])
def test_an_attention_mask_is_no_fault(compare, x, lowest):
    model = nn.Sequential(nn.Linear(32, 32), Mask(lowest), nn.Softmax(-1))
    found = compare((model, x), cast(model, x, torch.float16))
    assert firsts(found) == (None, None)
    assert min(entry["fp16_headroom_bits"] for entry in found["tensors"]) > 10


class Backwards(nn.Sequential):
    def forward(self, x):
        for layer in reversed(self):
            x = layer(x)
        return x


def test_the_recorded_order_is_used_and_an_older_capture_says_that_it_has_none(compare, model, x):
    def as_first_released(path):
        save_file({name: tensor.clone() for name, tensor in load_file(path).items()}, path)

    other = copy.deepcopy(model)
    other[9].weight.data *= 2
    assert firsts(compare((Backwards(*model), x), (Backwards(*other), x))) == (None, "activation/9")
    older = compare((model, x), (other, x), loss_scales=(1, 1), then=as_first_released)
    assert (*firsts(older), older["order_recorded"]) == (None, "activation/9", False)
    assert "Neither capture recorded its order" in older["text"]


def test_weights_can_be_left_out(tmp_path, model, x):
    with capture(model, tmp_path / "a", weights=False):
        model(x).sum().backward()
    kinds = {name.partition("/")[0] for name in load_file(tmp_path / "a")}
    assert kinds == {"activation", "activation_gradient"}


@pytest.mark.parametrize(
    ("name", "metadata", "cause"),
    [
        ("w", None, "b: This is not a capture"),
        ("activation/other", None, "no module in common"),
        ("activation/0", {"kind": "capture", "version": "3", "order": "[]"}, "Upgrade"),
        ("activation/0", {"kind": "capture", "version": "2", "order": "["}, "damaged"),
    ],
)
def test_what_cannot_be_compared_gets_a_message(tmp_path, capsys, name, metadata, cause):
    save_file({"activation/0": torch.ones(2)}, tmp_path / "a")
    save_file({name: torch.ones(2)}, tmp_path / "b", metadata)
    status, _, errors = run_command(capsys, "compare", tmp_path / "a", tmp_path / "b")
    assert status == 1
    assert cause in errors
