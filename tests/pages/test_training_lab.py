import contextlib
import io
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from course.training_stories import BATCH_SWEEP, LARGE_BATCH, RATE_SWEEP, REPEATS, STORIES
from numerics.live.jobs import QUEUE
from numerics.live.training import train
from numerics.training.recipes import RECIPES
from numerics.training.runs import Setup, Snapshot, TrainingFrame
from numerics.training.targets import built_in
from tests.helpers import open_page, page_text, rerun, run_live
from ui.common.saved_training import saved_runs
from ui.lessons.training_lab import pictures
from ui.lessons.training_lab.scene import verdict

STORY = {story.label: story for story in STORIES}
# The story, the recipe that fails, the least harm that it does, and the recipes that rescue it.
PLOTS = [
    ("Gradients vanish", "FP16 unscaled", 2, ["FP16 dynamic", "FP16 static"]),
    ("Updates vanish", "BF16 pure", 2, ["BF16 Kahan", "BF16 stochastic"]),
    ("Adam blows up", "FP16 pure", 100, ["FP16 static", "BF16 pure"]),
    ("FP8 needs scales", "FP8 unscaled", 10, ["FP8 scaled", "MXFP8"]),
    ("Down to four bits", "MXFP4", 2, ["MXFP8"]),
]


def recorded_harm(name, yardstick, setup, picture="Balloon"):
    losses = saved_runs().final_losses
    ratio = losses[name, picture, setup] / losses[yardstick, picture, setup]
    return math.inf if math.isnan(ratio) else ratio


@pytest.mark.parametrize(("label", "failing", "least", "rescues"), PLOTS)
def test_each_story_holds_for_every_recorded_seed_and_picture(label, failing, least, rescues):
    story = STORY[label]
    for picture, seed in REPEATS:
        against = story.recipes[0], replace(story.setup, seed=seed), picture
        assert recorded_harm(failing, *against) > least
        assert all(recorded_harm(name, *against) < 1.5 for name in rescues)


def assert_agree(fresh, recorded):
    """Another CPU sums in another order, so two runs drift apart a little."""
    assert fresh.loss == pytest.approx(recorded.loss, rel=0.2, nan_ok=True)
    assert np.abs(fresh.picture - recorded.picture.astype(int)).mean() < 12
    shares = [(seen.flushed, seen.lost) for seen in (fresh, recorded)]
    np.testing.assert_allclose(*shares, atol=0.05)


@pytest.mark.parametrize(("label", "failing", "least", "rescues"), PLOTS[:2])
def test_a_fresh_run_tells_the_recorded_story(label, failing, least, rescues):
    names, setup = [failing, rescues[0]], STORY[label].setup
    *_, fresh = train(names, "Balloon", setup)
    *_, recorded = saved_runs().frames([RECIPES[name] for name in names], "Balloon", setup)
    assert fresh.snapshots[failing].loss > least * fresh.snapshots[rescues[0]].loss
    for name in names:
        assert_agree(fresh.snapshots[name], recorded.snapshots[name])


def test_every_recorded_run_starts_as_a_fresh_one_does():
    for (name, picture, setup), run in saved_runs().runs.items():
        for recorded, frame in zip(run[:2], train([name], picture, setup), strict=False):
            assert_agree(frame.snapshots[name], recorded)


def test_a_scale_that_has_fallen_to_zero_can_be_drawn():
    doomed = replace(RECIPES["FP16 pure"], dynamic=True)
    frames = list(train([doomed], setup=Setup(steps=180)))
    assert frames[-1].snapshots[doomed.name].loss_scale == 0
    assert "NaN" in pictures.gallery(built_in("Balloon"), frames, frames[-1], 180)
    assert pictures.scale_curves(frames, 180).traces[0]["y"][-1] == -math.inf


def test_the_recorded_pictures_have_the_recorded_losses():
    for (_, picture, _), run in saved_runs().runs.items():
        for seen in run[::5]:
            if seen.loss < 1:
                shown = np.mean((seen.picture / 255 - built_in(picture) / 255) ** 2)
                assert shown == pytest.approx(seen.loss, rel=0.15)


def test_the_harm_goes_away_with_its_cause():
    assert recorded_harm("FP16 unscaled", "FP32", BATCH_SWEEP[0]) < 1.1
    assert recorded_harm("BF16 pure", "FP32", RATE_SWEEP[-1]) < 1.5


def test_the_first_screen_shows_the_recorded_failure_and_the_slider_scrubs_it():
    app = open_page("training_lab")
    harm = recorded_harm("FP16 unscaled", "FP32", LARGE_BATCH)
    assert f"After 600 steps, FP16 unscaled has {harm:.0f} times the loss" in page_text(app)
    assert "Recorded" in page_text(app)
    app.slider(key="train_step").set_value(0)
    assert "Before the first step" in page_text(rerun(app))


@pytest.mark.parametrize(
    ("losses", "sentence"),
    [
        ([1, 1.05], "all the losses are **within 10%**"),
        ([1, 0.95, 2], "**C** has **2 times** the loss of A."),
        ([3, 1], "**A** has **3 times** the loss of B."),
        ([math.nan, 1], "**A** has blown up: its loss is **NaN**."),
        ([math.nan, math.inf], "has blown up"),
        ([0.5], "**A** has a loss of **0.5**."),
    ],
)
def test_the_sentence_follows_the_losses(losses, sentence):
    snapshots = {
        name: Snapshot(None, loss, 0, math.nan, 1, 0)
        for name, loss in zip("ABC", losses, strict=False)
    }
    assert sentence in verdict(TrainingFrame(30, 0.05, snapshots))


@pytest.mark.parametrize("names", [[], list(RECIPES)[4:8], list(RECIPES)[8:12], list(RECIPES)[12:]])
def test_any_choice_of_recipes_has_a_recording(names):
    app = open_page("training_lab")
    app.multiselect(key="train_recipes").set_value(names)
    assert "After 600 steps" in page_text(rerun(app))


@pytest.mark.parametrize("change", [{"train_seed": 1}, {"train_compose": "true"}])
def test_no_recording_stands_in_for_other_settings(change):
    text = page_text(open_page("training_lab", **change))
    assert "Not trained yet" in text
    assert "Recorded" not in text


@pytest.fixture
def submitted(monkeypatch):
    jobs, submit = [], QUEUE.submit

    def spy(*arguments, **options):
        jobs.append(submit(*arguments, **options))
        return jobs[-1]

    monkeypatch.setattr(QUEUE, "submit", spy)
    return jobs


def test_visitors_share_a_run_and_the_snippet_repeats_it(submitted):
    settings = {"train_recipes": "FP32", "train_seed": 7, "train_picture": "Test card"}
    apps = [run_live(open_page("training_lab", **settings), "training") for _ in range(2)]
    assert submitted[0] is submitted[1]
    assert all("Measured" in page_text(app) for app in apps)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(apps[0].code[0].value, {"__name__": "__main__"})
    loss = submitted[0].frames[-1].snapshots["FP32"].loss
    assert printed.getvalue().splitlines()[-1] == f"600 {{'FP32': {loss}}}"


def test_the_composer_reaches_the_snippet():
    choices = {"own_weights": "NVFP4", "own_master": "BF16", "own_update": "Kahan"}
    app = open_page("training_lab", train_compose="true", own_scale="Dynamic", **choices)
    names = {}
    exec(app.code[0].value, names)
    own = names["recipes"][-1]
    assert (own.weights, own.master, own.update, own.dynamic) == ("NVFP4", "bf16", "kahan", True)


def with_upload(name, data):
    app = open_page("training_lab", train_recipes="FP32", train_picture="Your own")
    app.file_uploader[0].set_value((name, data, "image/png"))
    return rerun(app)


def test_an_upload_is_learnt_and_never_shared(submitted):
    file = io.BytesIO()
    Image.new("RGB", (90, 70), (200, 30, 90)).save(file, "PNG")
    for _ in range(2):
        app = with_upload('it\'s "mine".png', file.getvalue())
        assert "Not trained yet" in page_text(app)
        run_live(app, "training")
    assert submitted[0] is not submitted[1]
    learnt = submitted[0].frames[-1].snapshots["FP32"].picture
    np.testing.assert_allclose(learnt.mean(axis=(0, 1)), (200, 30, 90), atol=2)
    compile(app.code[0].value, "snippet", "exec")


def test_a_bad_upload_is_explained():
    assert "not a PNG" in with_upload("notes.png", b"plain text").error[0].value
