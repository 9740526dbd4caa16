import pytest

from course import addresses
from course.catalog import Link


@pytest.mark.parametrize(
    ("page", "root", "reach"),
    [
        ("https://lab.example.org/classroom", "https://lab.example.org", "anywhere"),
        ("https://lab.example.org/~/+/classroom", "https://lab.example.org", "anywhere"),
        ("https://lab.example.org/~/+", "https://lab.example.org", "anywhere"),
        ("https://lab.example.org/~/+/", "https://lab.example.org", "anywhere"),
        ("https://classroom", "https://classroom", "this network"),
        ("https://example.org/cs/lab", "https://example.org/cs/lab", "anywhere"),
        ("https://example.org/cs/lab/classroom", "https://example.org/cs/lab", "anywhere"),
        ("http://localhost:8501/classroom", "http://localhost:8501", "this computer"),
        ("http://127.0.0.1:80/classroom", "http://127.0.0.1:80", "this computer"),
        ("http://0.0.0.0:80/classroom", "http://0.0.0.0:80", "this computer"),
        ("http://[::1]:80/classroom", "http://[::1]:80", "this computer"),
        ("http://192.168.1.5:80/classroom", "http://192.168.1.5:80", "this network"),
        ("http://laptop.local/classroom", "http://laptop.local", "this network"),
    ],
)
def test_the_address_that_students_get(page, root, reach):
    assert addresses.app_root(page) == root
    assert addresses.reach(root) == reach
    link = Link("classroom", {"sheet": "A&B+É"})
    assert addresses.address(root, link) == f"{root}/classroom?sheet=A%26B%2B%C3%89"
