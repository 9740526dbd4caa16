"""From an exercise's Markdown source to its blank or solved notebook.

Each `python` fence becomes a code cell, and the text between them becomes Markdown cells.
"""

import re
from pathlib import Path

from course.catalog import PAGES
from exercises.bundle import setup_cell
from exercises.catalog import Exercise

MIME_TYPE = "application/x-ipynb+json"

_CODE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_SOLUTION = re.compile(r"^( *)# BEGIN SOLUTION\n(.*?)^ *# END SOLUTION\n", re.MULTILINE | re.DOTALL)
_STUB = r"\1raise NotImplementedError  # replace this line with your code\n"

_OPENING = """\
# {title}

{task} This follows the lesson **{lesson}** in Precision Lab.

Run each cell in turn with Shift+Enter, starting with the folded one just below. Colab has all \
that it needs. Elsewhere, if it cannot find a module, run `%pip install numpy ml_dtypes` in a new \
cell."""

_FOLDED = {"cellView": "form", "jupyter": {"source_hidden": True}}  # on Colab, and in Jupyter
_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


def notebook_bytes(exercise: Exercise, solved: bool = False) -> bytes:
    """The .ipynb file. The same sources always give the same bytes."""
    from nbformat import v4, writes  # here, since the app and the other commands start without it

    title = f"{exercise.title}: a solution" if solved else exercise.title
    opening = _OPENING.format(title=title, task=exercise.task, lesson=PAGES[exercise.lesson].title)
    cells = [
        v4.new_markdown_cell(opening),
        v4.new_code_cell(setup_cell(exercise.name), metadata=_FOLDED),
    ]
    for is_code, text in source_cells(exercise, solved):
        cells.append(v4.new_code_cell(text) if is_code else v4.new_markdown_cell(text))
    for place, cell in enumerate(cells):
        cell.id = f"cell-{place}"
    return f"{writes(v4.new_notebook(cells=cells, metadata=_METADATA))}\n".encode()


def source_cells(exercise: Exercise, solved: bool) -> list[tuple[bool, str]]:
    """Whether each cell is code, and its text."""
    source = Path(__file__).with_name(f"{exercise.name}.md").read_text("utf-8")
    parts = _CODE.split(_SOLUTION.sub(r"\2" if solved else _STUB, source))
    return [(place % 2 == 1, part.strip()) for place, part in enumerate(parts) if part.strip()]
