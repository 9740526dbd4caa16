import io
import os
import subprocess
import sys
import tempfile

import pytest

from ui.scratch import ScratchFile, clear_leftovers


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.mark.parametrize("name", ["a.npy", "../../b", "..", "", "c\0" * 200])
def test_a_file_stays_in_its_folder_and_goes_with_its_holder(tmp_path, name):
    file = ScratchFile(name, io.BytesIO(b"content"))
    assert (file.path.resolve().parents[1], file.path.read_bytes()) == (tmp_path, b"content")
    del file
    assert list(tmp_path.iterdir()) == []


def test_only_a_dead_server_s_files_are_cleared(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as dead:
        pass
    names = [f"precision-lab-{pid}-x" for pid in (dead.pid, os.getpid(), os.getppid(), "notes")]
    for name in names:
        (tmp_path / name).mkdir()
    clear_leftovers()
    assert {path.name for path in tmp_path.iterdir()} == set(names[2:])
