"""Every lecture link fits a small projector, and nothing is cut off on a phone."""

from course.addresses import address
from course.plans import LECTURE, QUANTISATION
from scripts.serving import settle

SLIDES = {
    address("", link)
    for plan in (LECTURE, QUANTISATION)
    for step in plan.steps
    for link in plan.links(step).values()
}


def test_the_lecture_fits_1280_by_720(visit, server):
    page, too_tall = visit("glossary"), {}
    page.set_viewport_size({"width": 1280, "height": 720})
    for path in sorted(SLIDES):
        page.goto(server.url + path)
        settle(page)
        assert page.locator(".pl-finding:visible, .pl-drawing:visible").count(), path
        if (height := page.evaluate("document.querySelector('.stMain').scrollHeight")) > 720:
            too_tall[path] = height
    assert too_tall == {}


def test_the_stride_sums_fit_a_phone(visit):
    sums = visit("tiled_layouts?tile_shape=5,+10,+200", width=390).locator(".pl-formula").first
    assert sums.evaluate("one => one.getBoundingClientRect().right") <= 390
    assert sums.evaluate("one => one.scrollWidth <= one.clientWidth")


def test_printed_notes_show_what_every_link_does(visit, tmp_path):
    page = visit("classroom")
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("button", name="Your notes, to print").click()
    download.value.save_as(tmp_path / "notes.html")
    page.context.set_offline(True)
    page.goto((tmp_path / "notes.html").as_uri())
    figures = page.locator("figure")
    assert figures.count() == sum(len(step.links) for step in LECTURE.steps)
    assert figures.count() == page.locator("figure:has(.pl-drawing, .main-svg)").count()
    assert "31.25% become exactly zero" in page.inner_text("body")
