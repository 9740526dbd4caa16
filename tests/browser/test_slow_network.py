"""Nothing that a visitor enters in a lesson is lost, with 200 ms between them and the server."""

import io
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect

from scripts.serving import serve, settle


def address(page):
    settle(page)
    return {key: values[-1] for key, values in parse_qs(urlsplit(page.url).query).items()}


def finding(page):
    return page.locator(".st-key-main_picture .pl-finding").first


def slider(page, name):
    return page.get_by_role("slider", name=name)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def assert_a_reload_changes_nothing(page):
    def state():
        settle(page)
        return finding(page).inner_text(), page.evaluate("precisionLab.settings()"), address(page)

    before = state()
    page.reload()
    assert state() == before


@pytest.mark.parametrize("pause", [20, 120])
def test_quick_arrow_presses_all_count(from_afar, pause):
    page = from_afar("loss_scaling")
    for _ in range(5):
        slider(page, "Loss scale").press("ArrowRight")
        page.wait_for_timeout(pause)
    assert address(page) == {"scale": "5"}
    expect(slider(page, "Loss scale")).to_have_value("5")
    expect(finding(page)).to_contain_text("1.77%")


def test_text_counts_without_enter(from_afar):
    page = from_afar("split_multiply")
    page.get_by_label("First number").fill("1.234")
    slider(page, "Passes").press("ArrowRight")
    assert address(page) == {"left": "1.234", "passes": "4"}
    assert_a_reload_changes_nothing(page)


@pytest.mark.parametrize("pause", [0, 90])
def test_edits_just_after_a_preset_join_it(from_afar, pause):
    page = from_afar("loss_scaling")
    button(page, "Scale too far").click()
    for _ in range(4):
        page.wait_for_timeout(pause)
        slider(page, "Spread").press("ArrowRight")
    assert address(page) == {"centre": "-3", "scale": "24", "spread": "2"}
    assert_a_reload_changes_nothing(page)


def test_the_later_of_an_edit_and_a_preset_wins(from_afar):
    page = from_afar("loss_scaling")
    button(page, "Scale too far").click()
    slider(page, "Loss scale").press("End")
    assert address(page) == {"centre": "-3", "scale": "40"}
    slider(page, "Spread").press("End")
    button(page, "No scaling").click()
    assert address(page) == {}
    assert_a_reload_changes_nothing(page)


def test_quick_steps_each_start_from_the_last(from_afar):
    page = from_afar("bit_layouts?value=1")
    for _ in range(3):
        button(page, "Step up").click()
    assert address(page) == {"value": "0x3F83"}


def test_back_undoes_one_preset_and_forward_redoes_it(from_afar):
    page = from_afar("loss_scaling")
    button(page, "Scale too far").click()
    first = address(page), finding(page).inner_text()
    button(page, "Squeeze into 8 bits").click()
    second = address(page), finding(page).inner_text()
    page.go_back()
    assert (address(page), finding(page).inner_text()) == first
    page.go_forward()
    assert (address(page), finding(page).inner_text()) == second
    assert first != second


def test_back_from_another_page_finds_the_state_that_was_left(from_afar):
    page = from_afar("loss_scaling?centre=-3&scale=24")
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Rounding").click()
    expect(page.locator("h1")).to_have_text("Rounding")
    assert address(page) == {}
    page.go_back()
    expect(finding(page)).to_contain_text("27.25% overflow")
    assert address(page) == {"centre": "-3", "scale": "24"}


def test_a_closed_tab_keeps_its_text_through_a_reload(from_afar):
    page = from_afar("rounding?rounding_tab=Overflow")
    page.get_by_label("A large number").fill("123456")
    page.get_by_role("tab", name="Ties").click()
    assert address(page) == {"rounding_tab": "Ties", "large": "123456"}
    page.reload()
    page.get_by_role("tab", name="Overflow").click()
    expect(page.get_by_label("A large number")).to_have_value("123456")


def test_the_address_drops_what_a_preset_takes_off_the_screen(from_afar):
    page = from_afar("mx_matmul?matmul_tab=Inside+a+block&inside_block=3&cell=3,2")
    button(page, "One block").click()
    assert "inside_block" not in address(page)
    button(page, "One token").click()
    assert address(page) == {"matmul_tab": "Inside a block", "a_shape": "Vector"}
    assert_a_reload_changes_nothing(page)


def test_a_lesson_answers_after_the_server_restarts(from_afar, relay):
    page = from_afar("loss_scaling?scale=4")
    relay.cut()
    with serve() as restarted:
        relay.target = restarted.url
        relay.mend()
        expect(slider(page, "Loss scale")).to_be_enabled(timeout=60_000)
        page.wait_for_selector('[data-test-connection-state="CONNECTED"]')
        slider(page, "Loss scale").press("ArrowRight")
        expect(finding(page)).to_contain_text("1.77%")
        assert address(page) == {"scale": "5"}


def test_a_preset_works_on_the_reader_s_own_block(from_afar):
    page = from_afar("mx_blocks")
    page.get_by_label("The block: type").fill("1, 2, 3")
    button(page, "Raise an outlier").click()
    assert address(page) == {"block": "1, 2, 3", "outlier": "3"}
    expect(page.locator(".pl-stat").first).to_contain_text("24")
    page.get_by_text("Ties", exact=True).click()
    assert address(page)["block"].startswith("6, 5")
    page.go_back()
    expect(page.get_by_label("The block: type")).to_have_value("1, 2, 3")


def test_a_picture_and_its_run_outlast_a_nudge_and_a_visit_elsewhere(from_afar):
    page, file = from_afar("training_lab?train_picture=Your+own&train_recipes=FP32"), io.BytesIO()
    expect(button(page, "Train live")).to_have_count(0)
    Image.new("RGB", (90, 70), "teal").save(file, "PNG")
    upload = {"name": "mine.png", "mimeType": "image/png", "buffer": file.getvalue()}
    page.locator("input[type=file]").set_input_files(upload)
    page.get_by_role("button", name="Train live").click()
    expect(finding(page)).to_contain_text("After 600 steps", timeout=120_000)
    result = finding(page).inner_text()
    for key, shown in (("ArrowLeft", "not recorded"), ("ArrowRight", result)):
        slider(page, "Learning rate").press(key)
        expect(finding(page)).to_contain_text(shown)
    for name in ("Glossary", "Training lab"):
        page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
        expect(page.locator("h1")).to_have_text(name)
    expect(finding(page)).to_have_text(result)
    assert address(page) == {"train_picture": "Your own", "train_recipes": "FP32"}


def test_a_link_is_read_kindly_and_says_what_it_cannot_use(from_afar):
    page = from_afar("loss_scaling?grad_format=e4m3&scale=99")
    expect(finding(page)).to_contain_text("in E4M3")
    expect(page.get_by_text("from 0 to 40")).to_be_visible()
    assert address(page) == {"grad_format": "E4M3"}


def test_a_link_to_a_deeper_tab_scrolls_to_it(from_afar):
    page = from_afar("weight_stalling?stalling_tab=Memory")
    expect(page.get_by_label("Parameters")).to_be_in_viewport()
    expect(from_afar("weight_stalling?update=1e-3").locator("h1")).to_be_in_viewport()


def test_on_a_phone_the_menu_gets_out_of_the_way(from_afar):
    page = from_afar("rounding", width=390)
    page.get_by_test_id("stExpandSidebarButton").click()
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Loss scaling").click()
    expect(page.locator("h1")).to_have_text("Loss scaling")
    settle(page)
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
