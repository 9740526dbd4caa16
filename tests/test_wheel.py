"""The built wheel, installed away from the checkout, with this environment's dependencies."""

import asyncio
import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest

from benchmarks.visitor import Visitor
from course.catalog import PAGES
from exercises.catalog import EXERCISES
from exercises.notebooks import notebook_bytes
from scripts.serving import listening
from tests.helpers import ROOT


def run(*command, folder):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT, folder=folder)
    venv.create(folder / "env")
    paths = sysconfig.get_paths("venv", {"base": str(folder / "env")})
    Path(paths["purelib"], "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    pip = (sys.executable, "-m", "pip", "--python", folder / "env")
    run(*pip, "install", "--no-deps", "--no-index", *folder.glob("*.whl"), folder=folder)
    return Path(paths["scripts"])


def test_the_library_imports(programs, tmp_path):
    code = "import numerics as nm; print(nm.quantize(465, 'e4m3', saturate=True), nm.__file__)"
    value, place = run(programs / "python", "-c", code, folder=tmp_path).split(maxsplit=1)
    assert value == "448.0"
    assert Path(place).is_relative_to(programs.parent)


def test_the_samples_travel_with_their_licence(programs, tmp_path):
    code = "import numerics as nm; print(nm.SAMPLES.with_suffix('.LICENSE').read_text())"
    assert "Apache License" in run(programs / "python", "-c", code, folder=tmp_path)


def test_report_and_record_run(programs, tmp_path):
    np.save(tmp_path / "layer.npy", np.linspace(-1, 1, 64))
    report = run(programs / "precision-lab", "report", "layer.npy", "--json", folder=tmp_path)
    assert len(json.loads(report)["tensors"]) == 1
    run(programs / "precision-lab", "record", "--seconds", "1", folder=tmp_path)
    assert json.loads(next(tmp_path.glob("*.json")).read_text("utf-8"))["version"] == 1


def test_the_exercises_are_those_of_the_checkout(programs, tmp_path):
    run(programs / "precision-lab", "exercises", ".", "--solutions", folder=tmp_path)
    for exercise in EXERCISES:
        assert (tmp_path / exercise.file_name(True)).read_bytes() == notebook_bytes(exercise, True)


def test_the_command_serves_every_page_with_its_theme(programs, tmp_path):
    async def visit_all(url):
        for name in ["", *PAGES]:
            visitor = await Visitor.arrive(url, name)
            await visitor.socket.close()
            assert visitor.errors == []
            assert visitor.primary_colour == "#2458c6"

    with listening([str(programs / "precision-lab")], tmp_path) as server:
        asyncio.run(visit_all(server.url))
