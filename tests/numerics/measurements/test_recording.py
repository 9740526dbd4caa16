import json
from pathlib import Path

import pytest

from numerics.measurements.peaks import find_chip
from numerics.measurements.recording import read_recording, write_recording
from ui.common.device_recording import PATH

TEXT = PATH.read_text("utf-8")


def edited(path, value):
    saved = inner = json.loads(TEXT)
    *outer, last = path
    for key in outer:
        inner = inner[key]
    if value is ...:
        del inner[last]
    else:
        inner[last] = value
    return json.dumps(saved)


@pytest.mark.parametrize("path", [PATH, Path(__file__).with_name("recording_1_0_0.json")])
def test_the_shipped_file_and_that_of_release_1_0_0_open_whole(path):
    def parsed(text):  # release 1.0.0 wrote no `fallback`
        def fields(pairs):
            return [pair for pair in pairs if pair != ("fallback", "")]

        return json.loads(text, object_pairs_hook=fields)

    saved = path.read_text("utf-8")
    assert parsed(write_recording(read_recording(saved))) == parsed(saved)


def test_the_shipped_run_shows_what_the_lesson_says():
    recording = read_recording(TEXT)
    chip, sweep = find_chip(recording.device), recording.sweep
    assert len(sweep.curves) == 5
    assert not sweep.impossible_on(chip)
    assert sweep.unsynchronised().impossible_on(chip)
    assert chip.is_impossible("fp16", recording.trial(True, False).tflops)
    cold = recording.trial(False, True)
    assert cold.chosen.samples_ms[0] > 10 * cold.honest.median_ms


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_file_that_windows_saved_again_reads_the_same(encoding):
    assert read_recording(TEXT.replace("\n", "\r\n").encode(encoding)) == read_recording(TEXT)


def test_unknown_fields_and_whole_floats_are_tolerated():
    for path, value in ((["added_later"], [1]), (["sweep", "points", 0, "size"], 64.0)):
        assert read_recording(edited(path, value)) == read_recording(TEXT)


def test_characters_that_cannot_be_shown_are_dropped():
    assert read_recording(edited(["device"], "A\ud800\0\u202e\n B")).device == "A B"


POINT = ["sweep", "points", 3]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], 2, "is version 2, and this app reads 1"),
        (["version"], ..., "version should be a number"),
        (["format"], ..., "not a Precision Lab recording"),
        (["sweep"], ..., "has no sweep"),
        (["sweep"], [], "sweep should be an object"),
        (["date"], "01/02/2027", "not like 2026-12-31"),
        (["device"], "x" * 301, "at most 300 characters"),
        (["versions", "torch"], 2.1, "should be text"),
        (["trials"], [{}] * 201, "at most 200 items"),
        (["trials", 0, "chosen", "samples_ms"], [], "at least one sample"),
        (["trials", 0, "chosen", "synchronised"], "yes", "true or false"),
        ([*POINT, "ms"], 0, r"at sweep.points\[3\]: A time must"),
        ([*POINT, "ms"], "0,5", r"points\[3\].ms should be a number"),
        ([*POINT, "ms"], float("nan"), "should be a number"),
        ([*POINT, "ms"], 10**400, "should be a number"),
        ([*POINT, "ms"], True, "should be a number"),
        ([*POINT, "size"], 1.5, "whole number"),
        ([*POINT, "size"], -64, "matrix size"),
        ([*POINT, "fmt"], "fp7", "not one of"),
        (["tensor_core_check", "outcomes", 0, "matched"], 10**9, "between none and all"),
    ],
)
def test_a_wrong_field_is_named(path, value, message):
    with pytest.raises(ValueError, match=message):
        read_recording(edited(path, value))


@pytest.mark.parametrize(
    "data",
    [b"", TEXT[:500], b"\x89PNG\r\n", "[" * 100_000, "[]", "9" * 5000, bytes(1_000_001)],
    ids=["empty", "cut short", "image", "deep", "list", "long number", "large"],
)
def test_other_files_get_a_message(data):
    with pytest.raises(ValueError, match=r"JSON|at most 1 MB"):
        read_recording(data)
