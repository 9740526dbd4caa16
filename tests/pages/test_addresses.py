"""Links on slides must keep working, so every URL key, default and option label is pinned.

To pin new ones, run `python -m tests.pages.test_addresses`. A line that its diff removes or changes
breaks somebody's link.
"""

import json
from pathlib import Path

import pytest

from course.cases import CASES
from course.catalog import PAGES
from tests.helpers import bound_controls, open_page, tab_bars

PINNED = Path(__file__).with_name("addresses.json")
# States that draw controls which no tab shows by itself.
MORE_STATES = {
    "mx_matmul": [
        *({"matmul_tab": "A real layer", "layer_view": v} for v in ("Transposes", "Rotation")),
        {"matmul_tab": "On Ascend", "ascend_view": "Memory order"},
    ],
    "training_lab": [{"train_compose": True}],
    "case_files": [{"case": case.title} for case in CASES],
    "classroom": [
        {"classroom_tab": "Live poll", "poll_from": "By lesson"},
        {"sheet": "A", "lessons": "rounding", "student": "B"},
    ],
}


def described(control):
    if control.type in ("slider", "number_input"):
        return f"{control.value}, from {control.min:g} to {control.max:g}"
    return [control.value, *getattr(control, "options", ())]


def parameters(name):
    first = open_page(name)
    found = {key: list(labels) for key, labels in tab_bars(first).items()}
    states = [{key: label} for key, labels in found.items() for label in labels[1:]]
    for app in [first, *(open_page(name, **state) for state in states + MORE_STATES.get(name, []))]:
        for control in bound_controls(app):
            found.setdefault(control.key, described(control))
    return found


@pytest.mark.parametrize("name", ["home", *PAGES])
def test_keys_defaults_and_labels_are_as_released(name):
    assert parameters(name) == json.loads(PINNED.read_text("utf-8"))[name]


def test_no_two_pages_share_a_key():
    keys = [key for page in json.loads(PINNED.read_text("utf-8")).values() for key in page]
    assert [key for key in keys if keys.count(key) > 1 and key != "present"] == []


if __name__ == "__main__":
    pages = (
        f'"{name}": {{\n'
        + ",\n".join(
            f'  "{key}": {json.dumps(value, ensure_ascii=False)}'
            for key, value in sorted(parameters(name).items())
        )
        + "\n}"
        for name in ["home", *PAGES]
    )
    PINNED.write_text("{" + ",\n".join(pages) + "}\n", "utf-8")
