import pytest
from playwright.sync_api import expect

from scripts.serving import settle


def finding(page):
    return page.locator(".st-key-main_picture .pl-finding")


@pytest.mark.parametrize("width", [1280, 390])
def test_the_windows_edge_parts_kept_bits_from_cut_ones(visit, width):
    page = visit("tensor_cores?gpu=V100", width)
    edges = []
    for gpu in ("V100", "A100"):
        expect(finding(page)).to_contain_text(gpu)
        edges.append(page.locator(".pl-scene .tc-beyond").bounding_box()["x"])
        for cell in page.locator(".tc-row").nth(1).locator("i").all():
            is_cut = "cut" in cell.get_attribute("class")
            assert (cell.bounding_box()["x"] > edges[-1] - 1) == is_cut
        page.get_by_role("slider").first.press("ArrowRight")
    assert edges[0] < edges[1]


def test_picking_a_tile_and_mistyping_a_shape(visit):
    page = visit("tiled_layouts?tile_element=1,2")
    page.get_by_role("slider").first.press("ArrowRight")
    expect(finding(page)).to_contain_text("Tile 3, of 64 × 64 elements, takes 64 loads")
    assert page.locator(".tile-memory img").first.evaluate("image => image.naturalWidth") > 0

    for shape in ("64 by", "64 x 64"):
        page.get_by_role("textbox", name="Shape").fill(shape)
        page.keyboard.press("Enter")
        settle(page)
    expect(finding(page)).to_contain_text("Tile 1, of 64 × 64 elements, takes 1 load")
    expect(page.get_by_role("textbox", name="Host index")).to_have_value("1,2")


def test_clicks_pick_a_tile_and_an_element_and_enter_the_link(visit):
    page = visit("tiled_layouts")
    page.locator('[data-pick="tile"][data-value="4"]').click()
    expect(finding(page)).to_contain_text("Tile 5,")

    last = page.locator('[data-pick="element"][data-value="5"]')
    box = last.bounding_box()
    last.click(position={"x": box["width"] * 0.2, "y": box["height"] * 0.8})
    expect(finding(page)).to_contain_text("Tile 6,")
    page.wait_for_url("**tile_element=*")
    typed = visit(page.url).get_by_role("textbox", name="Host index").input_value()
    assert list(map(int, typed.split(","))) == pytest.approx([64 + 51, 128 + 12], abs=2)


def test_a_move_redraws_the_snippet_once_and_leaves_the_open_tab(visit):
    page = visit("tensor_cores?core_tab=Order")
    for c in ("0.5", "half", "0.25"):
        page.get_by_role("textbox", name="Add them to, c").fill(c)
        page.keyboard.press("Enter")
        settle(page)
        expect(page.locator(".stCode")).to_have_count(0 if c == "half" else 2)
    expect(page.locator(".stCode").first).to_contain_text("c = 0.25")
    expect(page.get_by_text("Four orders give")).to_be_visible()
    assert "core_tab=Order" in page.url

    page.get_by_role("tab", name="The model").click()
    expect(page.get_by_text("Two numbers describe")).to_be_visible()
    assert "start=0.25" in page.url
