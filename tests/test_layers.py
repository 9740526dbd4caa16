"""What import-linter cannot see. Its contracts are in pyproject.toml."""

import ast
import inspect
import pkgutil
import re
import subprocess
import sys
from collections import Counter

import pytest

from tests.helpers import ROOT, source_files

SOURCES = source_files("*.py")
JOBS = {
    name
    for path in SOURCES
    for name in re.findall(r'"(\w+(?:\.\w+)+:\w+)"', path.read_text("utf-8"))
}


@pytest.mark.parametrize("name", sorted(JOBS))
def test_a_job_s_name_leads_to_a_generator(name):
    assert inspect.isgeneratorfunction(pkgutil.resolve_name(name))


def test_the_search_for_job_names_finds_them():
    assert {"numerics.live.training:train", "numerics.report.file_report:report_frames"} <= JOBS


def test_no_folder_outgrows_a_glance():
    sizes = Counter(path.parent for path in SOURCES if path.name != "__init__.py")
    assert max(sizes.values()) <= 22, sizes.most_common(1)


def test_a_public_class_name_means_one_thing():
    names = Counter(
        node.name
        for path in SOURCES
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []


def loaded_after(code):
    report = "; import sys; print(*{'torch', 'streamlit', 'pandas'} & set(sys.modules))"
    command = [sys.executable, "-c", code + report]
    return subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout.split()


def test_the_library_and_the_command_load_neither_torch_nor_streamlit():
    assert loaded_after("import numerics, cli") == []


def test_opening_every_page_loads_neither_torch_nor_pandas():
    visit = "from course.catalog import PAGES; from tests.helpers import open_page"
    assert loaded_after(f"{visit}; [open_page(name) for name in PAGES]") == ["streamlit"]
