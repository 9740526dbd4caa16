import argparse
import os
import subprocess
import sys
from pathlib import Path

import pytest

from numerics.live import command
from numerics.measurements.recording import read_recording
from ui.common.device_recording import shipped
from ui.paths import ROOT


def run(*arguments):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args(arguments))


@pytest.fixture
def instant(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(command, "measure_device", lambda *_: shipped())
    Path("recording.json").write_text("mine")


def test_fp8_names_the_format_that_is_swept():
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    assert parser.parse_args(["--formats", "FP8", "bf16"]).formats == ["e4m3", "bf16"]


def test_the_command_writes_a_file_that_reads_back_without_streamlit(tmp_path):
    (tmp_path / "streamlit.py").write_text("raise ImportError")
    command = [sys.executable, "-m", "numerics.live", "--seconds", "0.5", "--formats", "FP32"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    recording = read_recording((tmp_path / "recording.json").read_bytes())
    assert list(recording.sweep.curves) == ["fp32"]
    assert all(recording.trial(warm, wait) for warm in (True, False) for wait in (True, False))
    assert recording.probes and recording.tensor_core_check and recording.versions["torch"]


def test_importing_it_does_not_load_torch():
    code = "import sys, numerics.live.command; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_the_default_name_steps_around_an_existing_file(instant, capsys):
    assert run() == 0
    assert Path("recording.json").read_text() == "mine"
    assert read_recording(Path("recording-2.json").read_bytes()) == shipped()
    assert "Wrote recording-2.json" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("output", "message"),
    [("recording.json", "--force"), (".", "not a plain file"), ("no/such.json", "not a folder")],
)
def test_a_bad_destination_is_refused_before_measuring(
    instant, monkeypatch, capsys, output, message
):
    monkeypatch.setattr(command, "measure_device", pytest.fail)
    assert run("-o", output) == 1
    assert message in capsys.readouterr().err


def test_force_replaces_a_file_only_with_a_finished_recording(instant, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(command, "measure_device", interrupted)
        assert run("--force") == 130
    assert Path("recording.json").read_text() == "mine"
    assert run("--force") == 0
    assert [read_recording(path.read_bytes()) for path in Path().iterdir()] == [shipped()]


@pytest.mark.parametrize("seconds", ["0", "nan", "601", "soon"])
def test_a_bad_budget_is_refused(capsys, seconds):
    with pytest.raises(SystemExit):
        run("--seconds", seconds)
    assert "up to 600" in capsys.readouterr().err
