"""The exported book, opened from a folder with no server."""

import subprocess
import sys

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from course.catalog import LESSONS
from course.questions import QUESTION_NAMES, make_question
from scripts.serving import ROOT
from tests.browser.test_accessibility import WCAG

NAMES = [lesson.name for lesson in LESSONS]


def export(*arguments):
    command = [sys.executable, ROOT / "cli.py", "export", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def book(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("export") / "my book"
    done = export(folder, "--app", f"{server.url.removeprefix('http://')}/rounding?number=3")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def read(browser, book):
    contexts, problems = [], []

    def open_page(name, after="", width=1280, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("requestfailed", problems.append)
        page.on(
            "request", lambda one: one.url.startswith(("file:", "data:")) or problems.append(one)
        )
        page.goto((book / f"{name}.html").as_uri() + after)
        if name != "glossary" and options.get("java_script_enabled", True):
            page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def sentence(page):
    return page.locator(".pl-scene .pl-finding").inner_text()


def to_the_other_end(slider):
    slider.fill("0" if slider.input_value() != "0" else slider.get_attribute("max"))


@pytest.mark.parametrize("name", NAMES)
def test_a_lesson_is_small_whole_and_alive(read, book, name):
    assert (book / f"{name}.html").stat().st_size <= 480_000
    page = read(name, width=390, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for figure in page.locator("figure[data-deck]").all():
        before = figure.locator("> div").inner_html()
        to_the_other_end(figure.locator("input"))
        assert figure.locator("> div").inner_html() != before
    shown = set()
    for preset in page.locator(".bk-presets button").all():
        preset.click()
        expect(page.locator(".pl-point:visible")).to_have_count(1)
        shown.add(page.locator(".pl-scene > figure > div").inner_html())
    assert len(shown) >= 3
    for href in page.eval_on_selector_all("a[href]", "all => all.map(a => a.getAttribute('href'))"):
        assert href.startswith(("http", "#")) or (book / href).is_file(), href


@pytest.mark.parametrize(
    "name", ["bit_layouts", "loss_scaling", "weight_stalling", "language_model"]
)
def test_the_lab_opens_on_the_exact_state(read, visit, name):
    page = read(name)
    page.locator(".bk-presets button").last.click()
    page.locator(".pl-scene input").fill("1")
    assert sentence(visit(page.locator(".pl-scene .bk-lab").get_attribute("href"))) == sentence(
        page
    )


def test_back_and_reload_keep_the_state(read):
    page = read("loss_scaling")
    start = sentence(page)
    page.get_by_role("button", name="Scale too far").click()
    page.locator(".pl-scene input").fill("30")
    moved = sentence(page)
    page.reload()
    expect(page.locator(".pl-scene .pl-finding")).to_have_text(moved)
    page.go_back()
    expect(page.locator(".pl-scene .pl-finding")).to_have_text(start)


@pytest.mark.parametrize(
    ("name", "part", "words"), [("tiled_layouts", "4", "Tile 5,"), ("mx_matmul", "2,3", "C[2, 3]")]
)
def test_a_part_of_a_picture_can_be_clicked(read, name, part, words):
    page = read(name)
    page.locator(f'.pl-scene [data-value="{part}"]').first.click()
    expect(page.locator(".pl-scene")).to_contain_text(words)


def test_a_self_check_answers_and_asks_again(read):
    box, question = (
        read("rounding").locator("main > .bk-question").first,
        make_question(QUESTION_NAMES["rounding"][1], 0),
    )
    wrong = next(option for option in question.options if option.reply)
    expect(box.locator(".pl-finding:visible")).to_have_count(0)
    box.get_by_role("radio", name=question.label(wrong.value), exact=True).check()
    expect(box.locator(".pl-finding:visible")).to_contain_text(
        f"The answer is {question.label(question.answer)}"
    )
    expect(box.locator(".pl-finding:visible")).to_contain_text("Not quite")
    asked = box.locator("legend:visible").inner_text()
    box.get_by_role("button").click()
    assert box.locator("legend:visible").inner_text() != asked


@pytest.mark.parametrize(("which", "control"), [("scene", "Loss scale"), ("2", "Multiply by")])
def test_any_figure_can_be_embedded_alone(read, which, control):
    page = read("loss_scaling", f"?embed={which}")
    expect(page.locator("input:visible")).to_have_attribute("aria-label", control)
    expect(page.locator("h1:visible, h2:visible, nav:visible")).to_have_count(0)


def test_every_figure_is_there_without_scripts_and_on_paper(read):
    page = read("loss_scaling", java_script_enabled=False)
    page.emulate_media(media="print")
    expect(page.locator(".pl-drawing:visible")).to_have_count(6)
    expect(page.locator("input:visible, button:visible")).to_have_count(0)


@pytest.mark.parametrize("name", ["index", "glossary", "integers"])
def test_it_passes_axe(read, name):
    found = Axe().run(read(name), options=WCAG).response["violations"]
    assert [(rule["id"], node["html"][:160]) for rule in found for node in rule["nodes"]] == []


def test_an_export_replaces_only_its_own_files(book, tmp_path):
    (tmp_path / "rounding.html").write_bytes((book / "rounding.html").read_bytes())
    (tmp_path / "index.html").write_text("<p>My course</p>")
    assert "index.html is there already" in export(tmp_path).stderr
    assert len(list(tmp_path.iterdir())) == 2
    (tmp_path / "index.html").unlink()
    assert export(tmp_path).returncode == 0
    assert "in the lab<" not in (tmp_path / "rounding.html").read_text("utf-8")


@pytest.mark.parametrize(
    "address", ["javascript:alert(1)", "ftp://x.example", "https://a:b@x.example"]
)
def test_an_app_s_address_is_a_plain_web_address(tmp_path, address):
    assert "give an address such as" in export(tmp_path, "--app", address).stderr
