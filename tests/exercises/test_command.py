import pytest

from exercises.catalog import EXERCISES
from exercises.notebooks import notebook_bytes
from tests.command import run_command


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_blanks_and_solutions_share_a_new_folder(tmp_path, capsys):
    folder = tmp_path / "my course" / "week é"
    for options in ([], ["--solutions"], []):
        status, out, _ = run_command(capsys, "exercises", folder, *options)
        assert status == 0
    assert out.count("unchanged") == 8
    assert contents(folder) == {
        exercise.file_name(solved): notebook_bytes(exercise, solved)
        for exercise in EXERCISES
        for solved in (False, True)
    }


def test_a_student_s_work_is_replaced_only_on_request(tmp_path, capsys):
    work = tmp_path / "2_round_to_even.ipynb"
    work.write_text("an evening's work")
    status, out, error = run_command(capsys, "exercises", tmp_path)
    assert (status, work.read_text(), len(contents(tmp_path))) == (1, "an evening's work", 8)
    assert f"kept       {work.name}" in out
    assert "--overwrite" in error
    assert run_command(capsys, "exercises", tmp_path, "--overwrite")[0] == 0
    assert work.read_bytes() == notebook_bytes(EXERCISES[1])


@pytest.mark.parametrize(
    ("folder", "says"),
    [("file", "is a file"), ("file/inside", "Not a directory"), ("x" * 300, "too long")],
    ids=["a file", "inside a file", "a long name"],
)
def test_a_bad_folder_gets_a_message(folder, says, tmp_path, capsys):
    (tmp_path / "file").write_text("mine")
    status, out, error = run_command(capsys, "exercises", tmp_path / folder)
    assert (status, out, contents(tmp_path)) == (1, "", {"file": b"mine"})
    assert says in error
