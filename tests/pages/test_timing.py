import json
import os
from itertools import product

import pytest

from numerics.live import jobs
from tests.helpers import open_page, page_text, rerun, run_live
from ui import live
from ui.common.device_recording import PATH, shipped

NASTY = "<img src=x onerror=alert(1)> **bold** `code` [a](b)"


def finding_count(app):
    return sum('class="pl-finding"' in element.proto.body for element in app.get("html"))


def upload(app, data):
    app.file_uploader[0].set_value(("run.json", data, "application/json"))
    return on_tab(app, "Your own GPU")


def on_tab(app, tab):
    app.session_state["timing_tab"] = tab
    return rerun(app)


def test_the_readings_stay_hidden_until_a_guess_is_committed():
    app = open_page("timing")
    assert "measurement" not in page_text(app)
    assert "0 of 5" in page_text(app)
    app.button[0].click()
    assert "Type a time first" in page_text(rerun(app))
    app.text_input(key="guess").set_value("0.2 ms")
    text = page_text(rerun(app))
    assert "Your guess200 µs 10 times what it prints" in text
    assert "The wrong measurement20 µs" in text
    assert "The right measurement204 µs" in text


def test_revealing_asks_for_no_guess_but_keeps_one_that_was_made():
    app = open_page("timing", reveal="true")
    assert not app.text_input and "Your guess" not in page_text(app)
    assert "The wrong measurement20 µs" in page_text(app)
    assert "Your guess50 µs" in page_text(open_page("timing", reveal="true", guess="50"))


@pytest.mark.parametrize(
    ("place", "sentence"),
    [
        (
            "After the clock stops",
            "0 of 5 kernels. The clock reads 100 µs, so the script prints 20 µs, "
            "which is 10 times too short",
        ),
        ("After every call", "prints 220 µs for a 200 µs kernel; the device idled 9% of the time"),
    ],
)
def test_the_sentence_follows_the_synchronise(place, sentence):
    assert sentence in page_text(open_page("timing", sync=place, reveal="true"))


def test_the_recording_shows_the_damage_of_every_choice_of_rules():
    for warm_up, sync, repeat in product((True, False), repeat=3):
        rules = {"rule_warm_up": warm_up, "rule_sync": sync, "rule_repeat": repeat}
        app = open_page(
            "timing", timing_tab="Three rules", **{k: str(v).lower() for k, v in rules.items()}
        )
        honest, chosen = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
        assert (len(honest["y"]), len(chosen["y"])) == (50, 50 if repeat else 1)
        assert ("impossible" in page_text(app)) == (not sync and (warm_up or repeat))


@pytest.mark.parametrize("view", ["Rate", "Time", "Roofline"])
def test_only_an_unsynchronised_sweep_is_impossible(view):
    for sync in ("Yes", "No"):
        app = open_page("timing", timing_tab="Size sweep", sweep_view=view, sweep_sync=sync)
        assert ("is impossible" in page_text(app)) == (sync == "No")
        assert f"Recorded on {shipped().device}" in page_text(app)


def test_a_claim_is_held_against_its_chip():
    claim = {
        "timing_tab": "Published peaks",
        "peak_chip": "T4",
        "peak_format": "FP16",
        "peak_size": 1000,
    }
    assert "50 TFLOP/s, or 76.9% of" in page_text(open_page("timing", **claim, peak_time="40 us"))
    assert "100 TFLOP/s is impossible" in page_text(open_page("timing", **claim, peak_time="0.02"))


def test_a_live_sweep_is_labelled_as_measured():
    app = open_page("timing", timing_tab="Size sweep", sweep_budget="3 s", sweep_formats="FP32")
    text = page_text(run_live(app, "size_sweep"))
    assert "Measured on this app's" in text
    curve = json.loads(app.get("plotly_chart")[0].proto.spec)["data"][0]
    assert (curve["name"], curve["x"][0]) == ("FP32", 64)


def test_a_run_that_fell_back_to_the_cpu_says_why(monkeypatch, tmp_path):
    (tmp_path / "torch_xla.py").write_text("raise ImportError('no libpython')")
    monkeypatch.setattr(jobs, "_IMPORT_PATH", f"{jobs._IMPORT_PATH}{os.pathsep}{tmp_path}")
    monkeypatch.setattr(live, "QUEUE", jobs.JobQueue(idle_exit_after=0))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    app = run_live(open_page("timing", timing_tab="Three rules"), "three_rules")
    assert "on the CPU, because torch\\_xla did not work: no libpython" in app.warning[0].value


def test_a_loaded_file_that_fell_back_to_the_cpu_says_why():
    saved = json.loads(PATH.read_bytes())
    saved["sweep"]["fallback"] = "No kernels."
    app = upload(open_page("timing", timing_tab="Your own GPU"), json.dumps(saved).encode())
    assert [warning.value for warning in app.warning] == ["No kernels."]


def test_a_loaded_file_stays_text_and_survives_a_bad_one_and_a_change_of_tab():
    saved = json.loads(PATH.read_bytes())
    saved["device"] = saved["sweep"]["device"] = saved["versions"]["torch"] = NASTY
    saved["probes"][0]["closest"] = saved["tensor_core_check"]["model"] = NASTY
    saved["sweep"]["cuts"] = [{"fmt": "fp32", "reason": NASTY}]
    app = open_page("timing", timing_tab="Your own GPU", file_view="Roofline")
    upload(app, json.dumps(saved).encode())
    assert page_text(app).count(NASTY) >= 6
    assert not any("<img" in element.proto.body for element in app.get("html"))

    assert "not complete JSON" in upload(app, b"{").error[0].value
    assert NASTY in page_text(on_tab(on_tab(app, "The formula"), "Your own GPU"))
    assert NASTY not in page_text(open_page("timing", timing_tab="Your own GPU"))


@pytest.mark.parametrize("view", ["Rate", "Time", "Error", "Roofline"])
@pytest.mark.parametrize("points", [0, 1])
def test_a_bare_recording_still_draws(view, points):
    saved = json.loads(PATH.read_bytes())
    saved |= {"trials": [], "probes": [], "tensor_core_check": None, "versions": {}}
    saved["sweep"] |= {"device": "Unknown", "points": saved["sweep"]["points"][:points]}
    app = open_page("timing", timing_tab="Your own GPU", file_view=view)
    assert finding_count(upload(app, json.dumps(saved).encode())) == 1 + points
