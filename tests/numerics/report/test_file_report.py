import csv
import io
import json
import tracemalloc

import numpy as np
import pytest

from numerics.reading.tensor_files import SAMPLES
from numerics.report.file_report import report_frames
from numerics.report.verdict import Goal, judge
from tests.command import run_command


@pytest.fixture
def file(tmp_path):
    rng = np.random.default_rng(2)
    tensors = {
        "coarse": rng.choice([-1.0, 0.5, 4.0], (4, 64)),
        "=1+1\x1b[2J": rng.normal(size=(4, 64)).astype(np.float32),
        "broken": np.array([1.0, np.nan] * 32),
        "steps": np.arange(4),
        "nothing": np.zeros(0),
    }
    np.savez(tmp_path / "step.npz", **tensors)
    return tmp_path / "step.npz"


def command(capsys, *arguments):
    return run_command(capsys, "report", *arguments)


def test_the_verdict_puts_the_worst_first_and_picks_the_fewest_bytes(file):
    verdict = judge(list(report_frames(file))[-1].result, Goal(35))
    assert [tensor.name[:4] for tensor, _ in verdict.ranked] == ["brok", "=1+1", "coar"]
    assert [best.scheme for _, best in verdict.ranked] == ["MXFP4", "MXINT8", "MXFP4"]
    assert (verdict.common, verdict.common_bytes) == ("MXINT8", 18 * 33)
    assert (verdict.mixed_bytes, verdict.broken) == (10 * 17 + 8 * 33, 1)


def test_json_csv_and_text_tell_the_same_story(file, capsys):
    options = (file, "--quality", "35", "--learning-rate", "3e-4")
    document = json.loads(command(capsys, *options, "--json")[1], parse_constant=pytest.fail)
    assert document["version"] == 1
    assert list(document["skipped"]) == ["steps", "nothing"]
    noisy = document["tensors"][1]

    rows = list(csv.DictReader(io.StringIO(command(capsys, *options, "--csv")[1])))
    (row,) = (row for row in rows if row["tensor"].startswith("'=") and row["format"] == "BF16")
    assert float(row["snr_db"]) == noisy["formats"]["BF16"]["snr_db"]
    assert float(row["bf16_updates_lost_at_0.0003"]) == noisy["updates_lost"]["bf16"]["0.0003"]
    assert (rows[-1]["skipped"], rows[-1]["version"]) == ("empty", "1")

    status, text, _ = command(capsys, *options, "--details")
    assert status == 0
    assert "in every tensor is MXINT8: 594 bytes" in text
    assert "\x1b" not in text


def test_a_format_that_flushes_most_of_a_tensor_passes_only_on_request(capsys):
    def flushed_by_the_advice(*options):
        document = json.loads(command(capsys, SAMPLES, "--json", *options)[1])
        common = document["verdict"]["smallest_common_format"]
        return [
            tensor["formats"][name]["flushed"]
            for tensor in document["tensors"]
            for name in (tensor["smallest_format"], common)
        ]

    assert 0.02 < max(flushed_by_the_advice()) <= 0.1
    assert max(flushed_by_the_advice("--most-flushed", "2%")) <= 0.02
    assert max(flushed_by_the_advice("--most-flushed", "100%")) > 0.6
    with pytest.raises(SystemExit):
        command(capsys, SAMPLES, "--most-flushed", "5")
    assert "Write 5% or 0.05" in capsys.readouterr().err


def test_a_missing_file_is_a_message_and_a_failure(tmp_path, capsys):
    status, text, errors = command(capsys, tmp_path / "absent.pt")
    assert (status, text) == (1, "")
    assert "cannot be read" in errors


def test_memory_does_not_grow_with_the_tensor(tmp_path):
    peaks = []
    for rows in 32, 96:
        np.save(tmp_path / "x.npy", np.ones((rows, 1 << 16), np.float32))
        tracemalloc.start()
        list(report_frames(tmp_path / "x.npy"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 1_000_000
