import re

import pytest

import numerics as nm
from course.catalog import LESSONS
from tests.helpers import ROOT, check_prints

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    code
    for page in PAGES
    for code in re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8"))
]


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_prints_what_it_says(code):
    check_prints(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_lesson():
    readme = PAGES[0].read_text("utf-8")
    assert all(f"| `{lesson.name}` | {lesson.question} |" in readme for lesson in LESSONS)


def test_the_manual_names_all_of_the_library():
    manual = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in nm.__all__ if not re.search(rf"(nm\.|`){name}\b", manual)] == []
    assert all(getattr(nm, name) is not None for name in nm.__all__)


def test_the_changelog_opens_with_this_version():
    changelog = (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert re.search(r"(?m)^## (\S+)", changelog)[1] == nm.__version__
