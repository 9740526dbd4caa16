import base64
import io
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

from course.catalog import LESSONS
from exercises.catalog import EXERCISE_OF, EXERCISES
from exercises.notebooks import notebook_bytes, source_cells
from tests.exercises.attempts import defined, solution
from tests.helpers import ROOT

every_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda one: one.name)


def notebook(exercise, solved):
    read = nbformat.reads(notebook_bytes(exercise, solved).decode(), nbformat.NO_CONVERT)
    nbformat.validate(read)
    return read


def outputs_in_a_kernel(read, folder, **options):
    NotebookClient(read, timeout=60, resources={"metadata": {"path": folder}}, **options).execute()
    return [output for cell in read.cells for output in cell.get("outputs", [])]


@every_exercise
def test_a_solved_notebook_runs(exercise, tmp_path):
    outputs = outputs_in_a_kernel(notebook(exercise, solved=True), tmp_path)
    assert {output.name for output in outputs} == {"stdout"}
    assert re.search(r"Passed: all \d+ inputs.*\n.", "".join(output.text for output in outputs))


def test_blanks_and_a_mistake_stop_at_the_check_with_no_traceback(tmp_path):
    together = nbformat.v4.new_notebook()
    for exercise in EXERCISES:
        code = [cell.source for cell in notebook(exercise, False).cells if cell.cell_type == "code"]
        together.cells += map(nbformat.v4.new_code_cell, code[:3])
    hasty = solution("honest_timer", "synchronize() => pass")
    together.cells += map(nbformat.v4.new_code_cell, [hasty, "check(honest_time)"])
    outputs = outputs_in_a_kernel(together, tmp_path, allow_errors=True)
    *blanks, mistake = (output.traceback for output in outputs if output.output_type == "error")
    assert [lines[0][:20] for lines in blanks] == ["Nothing to check yet"] * len(EXERCISES)
    assert mistake[0].startswith("✗")
    assert "synchronise is missing before the clock stops" in mistake[-1]


@every_exercise
def test_a_notebook_needs_only_numpy_and_ml_dtypes(exercise, tmp_path):
    packages = Path(np.__file__).parents[1]
    for package in (*packages.glob("numpy*"), *packages.glob("ml_dtypes*")):
        (tmp_path / package.name).symlink_to(package)
    code = [cell.source for cell in notebook(exercise, True).cells if cell.cell_type == "code"]
    script = ["import sys; sys.path.append('.')", code[0], *code, "import numerics"]
    ran = subprocess.run(
        [sys.executable, "-I", "-S", "-X", "utf8", "-"],
        input="\n".join(script),
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
    )
    assert "Passed: all" in ran.stdout
    assert ran.stderr.endswith("No module named 'numerics'\n")


def test_the_first_cell_works_once_a_missing_library_is_installed(tmp_path):
    setup = notebook(EXERCISES[0], False).cells[1].source
    cells = ["import sys; sys.modules['ml_dtypes'] = None", setup, "del sys.modules['ml_dtypes']"]
    read = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, [*cells, setup])))
    missing, loaded = outputs_in_a_kernel(read, tmp_path, allow_errors=True)
    assert (missing.ename, loaded.text) == ("ModuleNotFoundError", "Ready.\n")


@every_exercise
def test_a_blank_holds_no_line_of_the_solution(exercise):
    blank = "\n".join(cell.source for cell in notebook(exercise, False).cells)
    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(re.search('_packed = "(.*)"', blank)[1])))
    everything = "\n".join([blank, *(archive.read(name).decode() for name in archive.namelist())])
    source = (ROOT / "exercises" / f"{exercise.name}.md").read_text("utf-8")
    hidden = source.partition("# BEGIN SOLUTION")[2].partition("# END SOLUTION")[0]
    lines = [line.strip() for line in hidden.splitlines() if len(line.strip()) > 25]
    assert lines
    assert [line for line in lines if line in everything] == []
    assert "SOLUTION" not in blank


@pytest.mark.parametrize("exercise", EXERCISES[:-1], ids=lambda one: one.name)
def test_a_brief_s_examples_are_true(exercise):
    text = " ".join(text for is_code, text in source_cells(exercise, False) if not is_code)
    examples = re.findall(r"`([^`]+)`\s+gives\s+`([^`]+)`", text)
    assert examples
    for call, result in examples:
        np.testing.assert_equal(
            eval(call, defined(exercise.name, solution(exercise.name))), eval(result)
        )


def test_exercises_follow_their_lessons_in_order():
    assert [lesson.name for lesson in LESSONS if lesson.name in EXERCISE_OF] == [
        exercise.lesson for exercise in EXERCISES
    ]
