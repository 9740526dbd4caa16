"""The integers lesson: its numbers by hand, and each claim that its prose makes about the layer."""

import numpy as np
import pytest

from course.questions import make_question
from numerics.experiments.remedies import channel_peaks
from numerics.scaling.awq import STRENGTHS
from numerics.scaling.gptq import gptq_steps
from tests.helpers import open_page, page_text
from ui.lessons.integers import layer, tabs
from ui.lessons.integers.scene import BITS


def text(tab="The formula", **query):
    return page_text(open_page("integers", integers_tab=tab, **query))


def test_the_scene_agrees_with_plain_numpy():
    weights = layer.tensor("weights").astype(float)
    scale = np.abs(weights).max() / 2 / 7
    steps = np.rint(weights / scale)
    error = np.linalg.norm(steps.clip(-7, 7) * scale - weights) / np.linalg.norm(weights)
    assert (
        f"off by {error:.1%}. Of all 32,768, {np.mean(steps == 0):.1%} become zero, and "
        f"{np.mean(abs(steps) > 7):.1%} are clipped."
    ) in text(covered=50)
    assert "Bits a value4.5625" in text(scale_for="64 values", zero_point=True)


def test_your_own_values_by_hand():
    shown = text("By hand", int_bits=3, zero_point=True)
    assert "Code (+ 2) 0 3 5 7 Read back −0.6 0.3 0.9 1.5" in shown
    assert "The scale is 0.3, the zero point is 2" in shown
    clipped = text("By hand", int_bits=3, covered=50, int_values="tensor([6., -2.5, 0.4])")
    assert "Code 3 −2 0 Read back 3 −2 0" in clipped


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("1, two", "two"), ("1, nan", "Value 2 is NaN"), ("1e400", "Value 1"), ("0, 0", "not zero")],
)
def test_values_that_cannot_be_used_are_named_and_kept(typed, cause):
    app = open_page("integers", integers_tab="By hand", int_values=typed)
    assert cause in app.error[0].value and app.text_input(key="int_values").value == typed


def test_the_questions_answers_by_hand():
    for seed in range(20):
        question = make_question("nearest_code", seed)
        largest, weight = map(float, question.link.settings["int_values"].split(","))
        assert question.answer == round(weight * 7 / largest) * largest / 7
        question = make_question("code_of_zero", seed)
        low, _, high = map(float, question.link.settings["int_values"].split(","))
        assert question.answer == -15 * low / (high - low)


def test_where_the_outliers_are():
    sizes = np.abs(layer.tensor("activations"))
    assert np.unravel_index(sizes.argmax(), sizes.shape) == (0, 138)
    assert f"{sizes.max():.1f}" == "8.2"
    assert np.mean(sizes[:, 64] > 8 * np.median(sizes)) > 0.95
    peaks = channel_peaks(layer.tensor("weights"))
    assert peaks.max() < 2 * np.median(peaks)


def test_the_race_is_close_until_8_bits():
    errors = {bits: {name: row[2] for name, row in tabs._race(bits).items()} for bits in "468"}
    assert all(max(errors[bits].values()) < 1.4 * min(errors[bits].values()) for bits in "46")
    assert errors["8"]["INT8, a scale a row"] < errors["8"]["FP8, a scale a row"] / 3


def test_the_remedies_never_see_the_tokens_that_judge_them():
    real = layer.real_layer()
    assert len(real.unseen) == 32
    assert not {row.tobytes() for row in real.fitted} & {row.tobytes() for row in real.unseen}


@pytest.mark.parametrize("scale", ["fixed", "token"])
def test_smoothing_helps_at_its_usual_strength(scale):
    assert layer.smoothed(0.5).int8_error(scale) < 0.7 * layer.real_layer().int8_error(scale)


@pytest.mark.parametrize("bits", BITS)
def test_awq_gains_modestly_and_gptq_needs_heavy_damping(bits):
    errors, best = layer.awq_search(bits)
    plain = errors[0].unseen
    assert 0.75 * plain < errors[STRENGTHS.index(best)].unseen < plain
    light, heavy = (layer.gptq_run(bits, damping)[-1] for damping in (0.01, 1))
    assert light.plain.unseen == pytest.approx(plain)
    assert light.errors.fitted < heavy.errors.fitted < heavy.errors.unseen < plain
    assert light.errors.unseen > plain


def test_the_first_token_is_what_misleads_a_lightly_damped_gptq():
    real = layer.real_layer()
    *_, without_it = gptq_steps(real.weights, real.fitted[1:], 4, 64, 0.01)
    last = layer.gptq_run(4, 0.01)[-1]
    assert real.errors(without_it).unseen < 1.05 * last.plain.unseen < 0.9 * last.errors.unseen


def test_a_remedy_that_does_harm_says_so():
    assert "On unseen tokens it rises" in text("GPTQ", damping="1%")
    assert "On unseen tokens it falls" in text("GPTQ")
    assert "output error rises" in text("AWQ", awq_strength="1")
