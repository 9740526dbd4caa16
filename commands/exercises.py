"""`precision-lab exercises FOLDER`: the notebooks in which students write the real thing."""

import argparse
from pathlib import Path

from commands.terminal import printable, refuse
from course.catalog import PAGES
from exercises.catalog import EXERCISES
from exercises.notebooks import notebook_bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="made if it does not exist")
    parser.add_argument(
        "--solutions", action="store_true", help="write the solved notebooks, under other names"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace changed notebooks, and lose the changes"
    )


def run(options: argparse.Namespace) -> int:
    """Returns the exit status, which is 1 unless every notebook is now as it was asked for."""
    folder, kept = options.folder, 0
    width = max(len(exercise.file_name(options.solutions)) for exercise in EXERCISES)
    try:
        if folder.exists() and not folder.is_dir():
            return refuse(f"{folder} is a file. Name a folder for the notebooks.")
        folder.mkdir(parents=True, exist_ok=True)
        for exercise in EXERCISES:
            path = folder / exercise.file_name(options.solutions)
            outcome = _write(path, notebook_bytes(exercise, options.solutions), options.overwrite)
            kept += outcome == "kept"
            print(f"{outcome:9}  {path.name:{width}}  after {PAGES[exercise.lesson].title}")
    except OSError as error:
        return refuse(f"Cannot write {error.filename or folder}: {error.strerror}.")
    if kept:
        return refuse(
            f"Kept {kept} that may hold your work. For fresh copies, name another folder, "
            "or add --overwrite to lose that work."
        )
    print(printable(f"They are in {folder}. Open one in Jupyter, or upload it to Colab."))
    return 0


def _write(path: Path, notebook: bytes, overwrite: bool) -> str:
    existed = path.exists()
    if existed and path.read_bytes() == notebook:
        return "unchanged"
    if existed and not overwrite:
        return "kept"
    path.write_bytes(notebook)
    return "replaced" if existed else "written"
