"""Every lecture link fits a small projector, and nothing is cut off on a phone."""

from course.addresses import address
from course.plans import LECTURE
from scripts.serving import settle

SLIDES = {address("", link) for step in LECTURE.steps for link in LECTURE.links(step).values()}


def test_the_lecture_fits_1280_by_720(visit, server):
    page, too_tall = visit("glossary"), {}
    page.set_viewport_size({"width": 1280, "height": 720})
    for path in sorted(SLIDES):
        page.goto(server.url + path)
        settle(page)
        if (height := page.evaluate("document.querySelector('.stMain').scrollHeight")) > 720:
            too_tall[path] = height
    assert too_tall == {}


def test_the_stride_sums_fit_a_phone(visit):
    sums = visit("tiled_layouts?tile_shape=5,+10,+200", width=390).locator(".pl-formula").first
    assert sums.evaluate("one => one.getBoundingClientRect().right") <= 390
    assert sums.evaluate("one => one.scrollWidth <= one.clientWidth")
