import json
import math
from dataclasses import replace

import pytest

from numerics.experiments import token_odds
from numerics.live.jobs import JobQueue
from numerics.measurements.evaluation import write_evaluation
from tests.helpers import open_page, page_text, rerun, run_live
from ui.lessons.language_model.scene import kept_wide_scores, recorded


def own_prompt(**settings):
    return open_page("language_model", model_tab="Try your own prompt", **settings)


def load(content):
    app = open_page("language_model", model_tab="Your own model")
    text = content if isinstance(content, str) else json.dumps(content)
    app.file_uploader[0].set_value(("evaluation.json", text.encode(), "application/json"))
    return rerun(app)


def test_what_the_lesson_says_is_true_of_the_recording():
    model, scores = recorded(), recorded().formats
    assert scores["INT8"].with_activations.kl > 10 * scores["INT8"].kl
    assert scores["INT6"].perplexity < 1.05 * model.perplexity < scores["INT5"].perplexity
    assert scores["INT2"].perplexity > 1000 * model.perplexity
    story, four = model.prompts[0].original, scores["INT4"].predictions[0]
    assert scores["INT8"].predictions[0].continuation == story.continuation
    assert four.continuation[0] != story.continuation[0]
    noisiest = sorted(model.layers, key=lambda layer: layer.decibels)[:8]
    assert not set(noisiest) & set(model.layers[:8])
    assert model.layers[0].tried
    kept = kept_wide_scores(model)
    assert kept[0].kl - kept[16].kl > kept[16].kl - kept[64].kl > 0
    assert model.budget.by_damage.score.kl < kept[16].kl
    assert model.budget.by_damage.score.bytes < kept[16].bytes
    assert model.budget.ratio < 0.7


def test_the_measures_by_hand():
    assert token_odds.perplexity([1 / 3, 1 / 12]) == pytest.approx(6)
    assert token_odds.perplexity([0.5, 0]) == math.inf
    assert token_odds.kl_terms([1, 0], [0.25, 0.75]) == [math.log(4), 0]
    app = open_page("language_model", model_tab="By hand", odds_came="0,5; 0", odds_rounded="1 0")
    assert "perplexity: ∞" in page_text(app)
    assert (
        "add up to 90%"
        in open_page("language_model", model_tab="By hand", odds_rounded="50%, 40%").error[0].value
    )


def test_a_prompt_is_continued_stays_text_and_stays_private():
    """This fetches the real model."""
    app, prompt = own_prompt(model_format="INT2"), "<img src=x> **a secret**"
    app.text_input(key="own_prompt").set_value(prompt)
    run_live(rerun(app), "own_prompt")
    assert not app.error
    assert f"Odds of the next token after {prompt}" in page_text(app)
    assert not any("<img src=x" in element.proto.body for element in app.get("html"))
    assert "secret" not in str(dict(app.query_params))
    assert "secret" not in page_text(own_prompt(model_format="INT2"))

    app.text_input(key="own_prompt").set_value("x" * 501)
    assert "at most 500 characters" in rerun(app).error[0].value


def test_offline_it_says_so_and_the_recording_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr("ui.live.QUEUE", JobQueue(idle_exit_after=0))
    app = run_live(own_prompt(), "own_prompt")
    assert "may be offline" in app.error[0].value
    assert "Perplexity goes from" in page_text(app)


def test_a_whole_evaluation_loads_and_its_names_stay_text():
    evaluation = replace(recorded(), model="<img src=x>`**")
    app = load(write_evaluation(evaluation))
    assert "in your file: <img src=x>`**" in page_text(app)
    assert "Spending by damage leaves" in page_text(app)
    assert not any("<img src=x" in element.proto.body for element in app.get("html"))


SMALLEST = {
    "version": 1,
    "perplexity": 20,
    "formats": {"INT4": {"perplexity": 25, "kl": 0.2, "bytes": 900}},
    "layers": [{"name": "h.0.mlp", "kl": 0.1}],
}


@pytest.mark.parametrize(
    "score", [{"perplexity": 25, "kl": 0, "bytes": 9}, {"perplexity": None, "kl": None, "bytes": 9}]
)
def test_the_documented_keys_are_enough(score):
    app = load(SMALLEST | {"formats": {"mine": score}})
    assert not app.error
    assert "most damage is h.0.mlp" in page_text(app)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"version": 1', "not complete JSON"),
        ({"version": 1, "tensors": []}, "not an evaluation"),
        (SMALLEST | {"version": 2}, "version 2"),
        (SMALLEST | {"formats": {}}, "1 to 100 formats"),
        (SMALLEST | {"layers": [{"name": "a", "kl": "much"}]}, "should be a number"),
        (SMALLEST | {"layers": [{"name": "a", "kl": -1}]}, "KL is from 0"),
    ],
)
def test_a_wrong_file_names_its_cause(content, cause):
    assert cause in load(content).error[0].value
