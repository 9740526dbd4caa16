"""`evaluate` against a plain loop that rounds the layers and measures, on tiny models."""

import copy
import json
import math

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import numerics as nm
from numerics.live import host, layer_damage, scoring
from numerics.measurements.evaluation import read_evaluation
from numerics.measurements.evaluation_request import DEFAULT_TEXT
from numerics.scaling.bit_budget import spend
from tests.command import run_command

WORDS = DEFAULT_TEXT.read_text("utf-8").split()[:400]
SIZES = {"vocab_size": 260, "initializer_range": 0.08, "bos_token_id": 1, "eos_token_id": 2}
CONFIGS = {
    "gpt2": transformers.GPT2Config(n_embd=64, n_layer=2, n_head=2, n_positions=128, **SIZES),
    "gemma2": transformers.Gemma2Config(
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=32,
        final_logit_softcapping=2.0,
        max_position_embeddings=128,
        **SIZES,
    ),
}


def saved_model(folder, config, kind=transformers.AutoModelForCausalLM):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = kind.from_config(config).eval()
    words = {word: at for at, word in enumerate(dict.fromkeys(["?", "<s>", "</s>", *WORDS]))}
    splitter = Tokenizer(models.WordLevel(words, "?"))
    splitter.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if config.model_type == "gemma2":
        splitter.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 1)])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "text.txt").write_text(" ".join(WORDS), "utf-8")
    return model, torch.tensor(tokenizer(" ".join(WORDS))["input_ids"])


@pytest.fixture(params=CONFIGS)
def tiny(request, tmp_path):
    return saved_model(tmp_path, CONFIGS[request.param])


@pytest.fixture
def evaluate(tmp_path, capsys):
    def run(*options):
        arguments = "evaluate", tmp_path, "--text", tmp_path / "text.txt", *options
        status, text, errors = run_command(capsys, *arguments)
        return (json.loads(text) if "--json" in options else text) if status == 0 else errors

    return run


def linear_layers(model):
    kinds = torch.nn.Linear, transformers.pytorch_utils.Conv1D
    return {n: m for n, m in model.named_modules() if isinstance(m, kinds) and n != "lm_head"}


def rounded(values, name, axis):
    x = values.detach().numpy()
    if name == "MXFP4":
        return torch.from_numpy(nm.mx_quantize(x, "e2m1", axis))
    options = {"INT8": (8, "row", True), "INT4": (4, 64, False)}[name]
    return torch.from_numpy(nm.int_encode(x, *options, axis).decode())


@torch.no_grad()
def plain_loop(model, windows, formats, activations=False):
    changed, kls, surprises = copy.deepcopy(model), [], []
    for name, layer in linear_layers(changed).items():
        if fmt := formats.get(name):
            layer.weight.copy_(rounded(layer.weight, fmt, int(isinstance(layer, torch.nn.Linear))))
            if activations:
                layer.register_forward_pre_hook(lambda _, x, fmt=fmt: rounded(x[0], fmt, -1))
    for window in windows:
        p, q = (m(window[None]).logits[0, :-1].double().log_softmax(-1) for m in (model, changed))
        kls += (p.exp() * (p - q)).sum(-1).tolist()
        surprises += (-q[range(len(q)), window[1:]]).tolist()
    slack = 100 if activations else 1  # on a GPU, a last bit may round an input the other way
    return {
        "perplexity": pytest.approx(math.exp(np.mean(surprises)), rel=1e-5 * slack),
        "kl": pytest.approx(np.mean(kls), rel=1e-3 * slack, abs=1e-7),
    }


def measures(score):
    return {key: score[key] for key in ("perplexity", "kl")}


def test_scores_match_a_plain_loop(tiny, evaluate):
    model, tokens = tiny
    found = evaluate(
        "--tokens",
        200,
        "--formats",
        "int8,INT4",
        "mxfp4",
        "--activations",
        "--keep-wide",
        3,
        "--json",
    )
    opening = tokens[:1] if model.config.model_type == "gemma2" else tokens[:0]
    windows, layers = [tokens[:128], torch.cat([opening, tokens[128:200]])], linear_layers(model)
    assert found["perplexity"] == plain_loop(model, windows, {})["perplexity"]
    for name, score in found["formats"].items():
        formats = dict.fromkeys(layers, name)
        assert measures(score) == plain_loop(model, windows, formats)
        assert measures(score["with_activations"]) == plain_loop(model, windows, formats, True)
    weights = sum(layer.weight.numel() for layer in layers.values())
    rest = 4 * (model.num_parameters() - weights)
    assert found["formats"]["MXFP4"]["bytes"] == rest + weights * 4.25 / 8
    assert {layer["name"] for layer in found["layers"]} == set(layers)
    narrow = {layer["name"]: "MXFP4" for layer in found["layers"][3:]}
    assert measures(found["kept_wide"][0]["score"]) == plain_loop(model, windows, narrow)
    assert read_evaluation(json.dumps(found)).ranked_in == "MXFP4"


def test_odds_and_continuations_match_a_plain_loop(tiny, evaluate, tmp_path):
    model, tokens = tiny
    found = evaluate(
        "--tokens", 16, "--formats", "FP32", "--prompt", " ".join(WORDS[:5]) + " ", "--json"
    )
    row, (prompt,) = tokens[: 5 + (model.config.model_type == "gemma2")].tolist(), found["prompts"]
    start, odds = len(row), model(torch.tensor([row])).logits[0, -1].softmax(-1)
    assert prompt["original"]["odds"] == pytest.approx(odds.topk(5).values.tolist(), abs=1e-6)
    for _ in range(20):
        row.append(int(model(torch.tensor([row])).logits[0, -1].argmax()))
    expected = transformers.AutoTokenizer.from_pretrained(tmp_path).decode(row[start:])
    assert "".join(prompt["original"]["continuation"]).strip() == expected
    assert found["formats"]["FP32"]["predictions"] == [prompt["original"]]
    assert found["formats"]["FP32"]["kl"] < 1e-7


def test_the_estimate_of_each_layer_s_damage_is_near_the_truth(tiny, evaluate, monkeypatch):
    model, tokens = tiny
    monkeypatch.setattr(layer_damage, "MOST_DRAWS", 60)
    monkeypatch.setattr(layer_damage, "_FEW_LAYERS", 0)
    options = "--tokens", 128, "--formats", "INT4", "--json"
    tried, estimated = (
        {x["name"]: x["kl"] for x in evaluate(*options, *more)["layers"]}
        for more in (["--try-each"], [])
    )
    for name, kl in tried.items():
        assert kl == plain_loop(model, [tokens[:128]], {name: "INT4"})["kl"]
        assert estimated[name] == pytest.approx(kl, rel=0.5)
    assert sum(estimated[name] == kl for name, kl in tried.items()) == 2
    assert list(estimated.values()) == sorted(estimated.values(), reverse=True)


def test_a_budget_is_kept_and_measured_on_other_text(tmp_path, evaluate):
    model, tokens = saved_model(tmp_path, CONFIGS["gpt2"])
    budget = evaluate("--tokens", 100, "--formats", "INT4", "--bits", 6, "--json")["budget"]
    for proposal in budget["by_damage"], budget["by_decibels"]:
        assert 5 < proposal["bits"] <= 6
        assert measures(proposal["score"]) == plain_loop(
            model, [tokens[100:200]], proposal["formats"]
        )
    assert (
        evaluate("--tokens", 9999, "--formats", "INT4", "--bits", 6, "--json")["budget"]["tokens"]
        == 200
    )
    text = evaluate(
        "--tokens", 100, "--formats", "FP8", "per", "row", "INT4", "--bits", 6, "--prompt", "Alice"
    )
    assert "times the KL of spending by decibels" in text
    assert "at least 4.57 bits" in evaluate("--formats", "INT4", "--bits", 4)


def test_a_budget_is_spent_nearly_as_well_as_by_trying_everything():
    rng = np.random.default_rng(0)
    every = np.stack(np.meshgrid(*[range(3)] * 8), axis=-1).reshape(-1, 8)
    for _ in range(20):
        bits = rng.integers(1, 4, (8, 1)) * np.array([8, 4, 6])
        damage, budget = (
            rng.lognormal(size=(8, 1)) * 0.25 ** np.array([8, 4, 6]),
            5.5 * bits[:, 1].sum() / 4,
        )
        chosen, layers = spend(bits, damage, budget), np.arange(8)
        best = damage[layers, every].sum(axis=1)[bits[layers, every].sum(axis=1) <= budget].min()
        assert bits[layers, chosen].sum() <= budget
        assert damage[layers, chosen].sum() <= 1.35 * best


def test_error_bars_are_those_of_runs_of_tokens():
    kl = torch.tensor([1.0, 2, 3, 6]).repeat_interleave(64)
    score = scoring.score_of([scoring.TokenScores(kl, kl, kl)], 1)
    assert (score.kl, score.kl_error) == (3, pytest.approx(np.std([1, 2, 3, 6], ddof=1) / 2))
    assert scoring.score_of([scoring.TokenScores(kl * math.inf, kl, kl)], 1).kl is None


def test_a_model_s_own_code_never_runs(tmp_path, evaluate):
    saved_model(tmp_path, CONFIGS["gpt2"])
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'mark')!r}, 'w')")
    own = {"AutoConfig": "mine.Config", "AutoModelForCausalLM": "mine.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mine", "auto_map": own}))
    assert "needs code of its own" in evaluate()
    assert not (tmp_path / "mark").exists()


def test_a_model_that_will_not_fit_is_refused_before_its_weights_are_read(
    tmp_path, evaluate, monkeypatch
):
    transformers.LlamaConfig().save_pretrained(tmp_path)
    (tmp_path / "text.txt").write_text("words")
    monkeypatch.setenv("PRECISION_LAB_DEVICE", "cpu")
    monkeypatch.setattr(host, "free_memory", lambda: 8 * 10**9)
    assert "6,738 million weights" in evaluate()


def test_a_model_that_reads_ahead_is_refused(tmp_path, evaluate):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1}
    saved_model(
        tmp_path, transformers.BertConfig(**sizes, **SIZES), transformers.AutoModelForMaskedLM
    )
    assert "does not predict each next token" in evaluate()


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (b"too few words", [], "has 3 tokens"),
        (b" \n", [], "is empty"),
        (b"\xff\xfe", [], "not UTF-8"),
        (b"words", ["--formats", "int9"], "Unknown format 'int9'"),
        (b"words", ["--tokens", "2,000,000"], "16 to 1,000,000"),
        (b"words", ["--prompt", " "], "prompt is empty"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, evaluate, text, options, cause):
    saved_model(tmp_path, CONFIGS["gpt2"])
    (tmp_path / "text.txt").write_bytes(text)
    assert cause in evaluate(*options)


def test_a_missing_folder_is_not_looked_for_on_the_hub(tmp_path, capsys):
    assert "is not a model's folder" in run_command(capsys, "evaluate", tmp_path / "absent")[2]
