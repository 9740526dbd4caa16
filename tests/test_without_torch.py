"""Where torch has no wheel, the app installs and opens, and live runs say what they need."""

import os
import subprocess
import sys

import pytest
from packaging.requirements import Requirement

from course.catalog import PAGES
from numerics.live.host import NO_TORCH
from tests.helpers import ROOT, open_page, page_text, run_live, tab_bars

# What Python itself does for a module that is known to be absent.
MISSING = "sitecustomize.py", "import sys; sys.modules['torch'] = None"
BROKEN = "torch.py", "raise OSError('[WinError 126] Error loading c10.dll')"


def python(folder, stand_in, *arguments):
    name, code = stand_in
    (folder / name).write_text(code)
    environment = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{ROOT}"}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def required(file, **environment):
    lines = (line.partition("#")[0] for line in (ROOT / file).read_text("utf-8").splitlines())
    listed = (Requirement(line) for line in lines if line.strip() and not line.startswith("-"))
    return {
        one.name: one.specifier
        for one in listed
        if not one.marker or one.marker.evaluate(environment)
    }


@pytest.mark.parametrize(
    ("version", "system", "machine", "has_wheel"),
    [
        ("3.11", "linux", "x86_64", True),
        ("3.14", "win32", "AMD64", True),
        ("3.14", "darwin", "arm64", True),
        ("3.12", "darwin", "x86_64", False),
        ("3.15", "linux", "x86_64", False),
    ],
)
def test_torch_is_required_only_where_it_has_a_wheel(version, system, machine, has_wheel):
    host = {"python_version": version, "sys_platform": system, "platform_machine": machine}
    assert ("torch" in required("requirements.txt", **host)) == has_wheel


def test_the_range_admits_the_torch_that_torch_xla_needs():
    [pinned] = required("requirements-xla.txt")["torch"]
    linux = {"python_version": "3.12", "sys_platform": "linux"}
    assert pinned.version in required("requirements.txt", **linux)["torch"]


def visit_everything():
    live_buttons = set()
    for name in PAGES:
        bars = tab_bars(open_page(name)).items()
        for query in [{}, *({key: label} for key, labels in bars for label in labels)]:
            app = open_page(name, **query)
            assert not app.error, (name, query)
            for button in (one for one in app.button if str(one.key).startswith("run_")):
                if button.key == "run_own_prompt":  # its network is written in NumPy
                    assert not button.disabled
                    continue
                assert button.disabled and NO_TORCH in page_text(app), button.key
                live_buttons.add(button.key.removeprefix("run_"))
    assert live_buttons >= {"training", "size_sweep", "three_rules", "probes", "mx_matmul"}
    assert "Recorded on" in page_text(open_page("timing", timing_tab="Size sweep"))


def press_run():
    app = run_live(open_page("timing", timing_tab="Size sweep"), "size_sweep")
    assert "This needs PyTorch, which does not load here" in app.error[0].value


@pytest.mark.parametrize(("stand_in", "visit"), [(MISSING, visit_everything), (BROKEN, press_run)])
def test_the_pages_say_what_needs_torch(tmp_path, stand_in, visit):
    code = f"from tests.test_without_torch import *; {visit.__name__}()"
    done = python(tmp_path, stand_in, "-c", code)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr


@pytest.mark.parametrize(("stand_in", "reason"), [(MISSING, NO_TORCH), (BROKEN, "c10.dll")])
def test_record_says_that_it_needs_torch(tmp_path, stand_in, reason):
    done = python(tmp_path, stand_in, ROOT / "cli.py", "record")
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "needs PyTorch" in line and reason in line
