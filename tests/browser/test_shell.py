import csv
import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from scripts.serving import serve, settle


def finding(page):
    return page.locator(".st-key-main_picture .pl-finding")


def test_a_cold_deep_link_opens_with_its_state_and_the_menu(visit):
    with serve() as fresh:
        page = visit(f"{fresh.url}/loss_scaling?centre=-3&scale=24&scaling_tab=Every+scale")
        expect(finding(page)).to_contain_text("27.25% overflow")
        expect(page.get_by_role("tab", name="Every scale")).to_have_attribute(
            "aria-selected", "true"
        )
        expect(page.get_by_test_id("stSidebarNav")).to_contain_text("Inside the chip")
        fetched = page.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
        assert [address for address in fetched if not address.startswith(fresh.url)] == []


def test_a_slider_move_redraws_and_its_link_can_be_shared(visit):
    page = visit("loss_scaling")
    page.get_by_role("slider", name="Loss scale").press("End")
    expect(finding(page)).to_contain_text("overflow")
    expect(page).to_have_url(re.compile("scale=40"))
    expect(finding(visit(page.url))).to_have_text(finding(page).inner_text())


def test_a_preset_goes_into_the_url(visit):
    page = visit("weight_stalling")
    page.get_by_text("Never moves", exact=True).click()
    expect(finding(page)).to_contain_text("never moves")
    expect(page).to_have_url(re.compile("update=1e-3"))


def test_bits_flip_by_click_and_by_keyboard(visit):
    page = visit("bit_layouts?value=1")
    page.get_by_label("sign bit 0").click()
    expect(finding(page)).to_contain_text("0xBF80 means exactly −1")
    for key in ("End", "Space", "ArrowLeft", "Enter", "ArrowLeft", "Space"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("value=0xBF87"))
    expect(finding(visit(page.url))).to_contain_text("−1.0546875")


def test_all_64_bits_survive_the_browser(visit):
    page = visit("bit_layouts?format=FP64&value=-1")
    page.get_by_label("mantissa bit 0", exact=True).click()
    expect(finding(page)).to_contain_text("0xBFF0000000000001")


def test_a_prediction_links_to_the_state_that_shows_it(visit):
    page = visit("weight_stalling?weight_format=FP16")
    page.get_by_text("Predict first").click()
    settle(page)  # the box slides open
    page.locator('[class*="st-key-answer_final_weight"] button').first.click()
    answer = re.search(r"answer is ([\d.]*\d)", page.get_by_text("The answer is").inner_text())[1]
    with page.expect_popup() as opened:
        page.get_by_text("See it in the lesson").click()
    expect(finding(opened.value)).to_contain_text(re.compile(rf"BF16 weight .* {answer}\b"))


def test_figures_download_as_images_and_data(visit):
    page = visit("weight_stalling?stalling_tab=Remedies")
    for key in ("weight_path", "remedies"):
        with page.expect_download() as image:
            page.locator(f".st-key-figure_{key}").get_by_role("button", name="PNG").click()
        colours = Image.open(image.value.path()).convert("RGB").getcolors(10**6)
        assert any(colour == (0x4A, 0x7F, 0xE8) and count > 200 for count, colour in colours)
    with page.expect_download() as data:
        page.locator(".st-key-figure_remedies").get_by_role("button", name="CSV").click()
    assert ["no remedy", "1000", "4.0"] in csv.reader(data.value.path().read_text().splitlines())


def test_presenter_view_lasts_from_page_to_page(visit):
    page = visit("rounding?present=true")
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_role("link", name="Loss scaling").click()
    expect(page.locator("h1")).to_have_text("Loss scaling")
    settle(page)
    expect(page.get_by_text("Takeaways")).to_have_count(0)


def test_a_saved_image_stands_alone_and_whole(visit):
    page = visit("bit_layouts?format=FP16&value=3.3&bits_tab=Limits", width=390)
    page.evaluate(
        """() => {
          const write = XMLSerializer.prototype.serializeToString;
          XMLSerializer.prototype.serializeToString = function (svg) {
            window.shown = [...svg.querySelectorAll(".pl-png-only, .pl-png-caption")]
              .filter((part) => part.style.display !== "none").map((part) => part.textContent);
            return write.call(this, svg);
          };
        }"""
    )

    def save(key):
        with page.expect_download() as image:
            page.locator(f".st-key-figure_{key}").get_by_role("button", name="PNG").click()
        return Image.open(image.value.path())

    save("number")
    bits, caption = page.evaluate("shown")
    assert bits == f"{np.float16(3.3).view(np.uint16):016b}"
    assert caption == "Bit layouts  ·  Format: FP16  ·  A number to store: 3.3"
    table = page.locator(".st-key-figure_limits table").bounding_box()
    assert save("limits").width >= 2 * table["width"] > 2 * 390
