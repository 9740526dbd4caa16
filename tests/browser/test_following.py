"""Pictures follow their sliders with no round trip: main scenes, and the articles' figures."""

import json

import pytest
from playwright.sync_api import expect

from course.catalog import LESSONS
from scripts.serving import settle

# Bit layouts has no slider: its bits are buttons.
WITH_SLIDERS = ["", *(lesson.name for lesson in LESSONS if lesson.name != "bit_layouts")]
SCENE = "document.querySelector('.pl-scene').innerHTML"
AFTER_TWO_FRAMES = f"""() => new Promise(resolve =>
    requestAnimationFrame(() => requestAnimationFrame(() => resolve({SCENE}))))"""
# What a visitor could see: the scene's words on every frame that is painted.
WATCH = """() => {
  const seen = (window.seen = []);
  const look = () => {
    const now = document.querySelector('.pl-scene')?.textContent;
    if (!seen.length || now !== seen.at(-1)) seen.push(now);
    requestAnimationFrame(look);
  };
  look();
}"""


def sliders(page):
    return list(json.loads(page.locator(".pl-scene").get_attribute("data-sliders")))


def wait_for_frames(page, key):
    page.wait_for_function("key => window.precisionStage.has(key)", arg=key)
    settle(page)


def way(page, key):
    """Where the thumb is, and three places on the way to the far end."""
    slider = page.locator(f".st-key-{key}")
    slider.scroll_into_view_if_needed()
    thumb = slider.locator("input[type=range]").locator("xpath=../..").bounding_box()
    whole = slider.bounding_box()
    x, y = thumb["x"] + thumb["width"] / 2, thumb["y"] + thumb["height"] / 2
    end = whole["x"] + (whole["width"] if x < whole["x"] + whole["width"] / 2 else 0)
    return [(x + (end - x) * share, y) for share in (0, 0.3, 0.6, 0.97)]


def assert_release_changes_nothing(page, key, release):
    held, address = page.locator(".pl-scene").text_content(), page.url
    page.evaluate(WATCH)
    release()
    page.wait_for_function("old => location.href !== old", arg=address)
    settle(page)
    assert f"{key}=" in page.url
    assert page.evaluate("window.seen") == [held]
    # What is left on the page is now the server's own picture.
    assert page.locator(".pl-scene").evaluate("scene => !scene.shown")


@pytest.mark.parametrize("path", WITH_SLIDERS)
def test_every_main_slider_is_followed_while_held(from_afar, path):
    page = from_afar(path)
    keys = sliders(page)
    shown = page.locator(".stSlider:visible").evaluate_all(
        """all => all.filter(one => one.getBoundingClientRect().top
                < document.querySelector('.pl-scene').getBoundingClientRect().top)
            .map(one => one.closest('[class*=st-key-]').className.match(/st-key-(\\w+)/)[1])"""
    )
    assert set(shown) <= set(keys)
    for key in [key for key in keys if page.locator(f".st-key-{key}").is_visible()]:
        page = page if key == keys[0] else from_afar(path)
        start, *places = way(page, key)
        page.mouse.move(*start)
        wait_for_frames(page, key)
        before, pictures = page.evaluate(SCENE), []
        page.mouse.down()
        for place in places:
            page.mouse.move(*place)
            pictures.append(page.evaluate(AFTER_TWO_FRAMES))
        assert pictures[-1] != before, key
        assert_release_changes_nothing(page, key, page.mouse.up)


def test_a_finger_is_followed(from_afar):
    page = from_afar("loss_scaling", width=390, has_touch=True, is_mobile=True)
    wait_for_frames(page, "scale")
    screen, (start, *places) = page.context.new_cdp_session(page), way(page, "scale")

    def touch(kind, *points):
        fingers = [{"x": x, "y": y} for x, y in points]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    pictures = [page.evaluate(SCENE)]
    touch("touchStart", start)
    for place in places:
        touch("touchMove", place)
        pictures.append(page.evaluate(AFTER_TWO_FRAMES))
    assert len(set(pictures)) == len(pictures)
    assert_release_changes_nothing(page, "scale", lambda: touch("touchEnd"))


def test_quick_keys_are_followed_and_no_older_reply_shows(from_afar):
    page = from_afar("split_multiply?passes=1")
    page.locator(".st-key-passes input").focus()
    wait_for_frames(page, "passes")
    page.evaluate(WATCH)
    for passes in range(2, 8):
        page.keyboard.press("ArrowRight")
        assert f"With {passes} " in page.evaluate(AFTER_TWO_FRAMES)
        page.wait_for_timeout(130)
    settle(page)
    counts = [int(text.split("With ")[1][0]) for text in page.evaluate("window.seen")]
    assert counts == list(range(1, 8))
    assert "passes=7" in page.url


def test_frames_of_other_settings_are_never_shown(from_afar):
    page = from_afar("split_multiply")
    slider = page.locator(".st-key-passes input")
    slider.focus()
    wait_for_frames(page, "passes")
    page.get_by_label("First number, a").fill("1.234")
    page.keyboard.press("Enter")
    expect(page.locator(".pl-scene")).to_contain_text("0.034")
    page.evaluate(WATCH)
    slider.press("ArrowRight")
    expect(page.locator(".pl-scene")).to_contain_text("With 4 passes")
    assert not any("9.1" in text for text in page.evaluate("window.seen"))


def listen(page):
    """The sizes of all that the server sends from now on."""
    sizes, tools = [], page.context.new_cdp_session(page)
    tools.send("Network.enable")
    tools.on(
        "Network.webSocketFrameReceived",
        lambda event: sizes.append(len(event["response"]["payloadData"])),
    )
    return sizes


def test_an_article_needs_no_server_and_outlasts_a_move(visit):
    page = visit("bit_layouts")
    received, figure = listen(page), page.locator("article figure").first
    figure.locator("input").press("ArrowRight")
    expect(figure).to_contain_text("2 + 1/2 + 1/8 = 2.625")
    page.wait_for_timeout(300)
    assert received == []
    page.get_by_role("button", name="Step up").click()
    settle(page)
    assert received
    expect(figure).to_contain_text("2.625")


def test_the_next_lesson_has_its_own_article(visit):
    page = visit("bit_layouts")
    page.get_by_role("link", name="Next: Rounding").click()
    expect(page.locator("article h2").first).to_contain_text("The gaps double")
    page.go_back()
    expect(page.locator("article h2").first).to_contain_text("Binary digits")


def test_presenter_view_hides_the_article(visit):
    assert visit("rounding?present=true").locator("article").count() == 0


@pytest.mark.parametrize("lesson", [lesson.name for lesson in LESSONS])
def test_no_frame_of_an_article_spills_on_a_phone(visit, lesson):
    spilling = visit(lesson, width=390).evaluate(
        """() => [...document.querySelectorAll('article > *')].flatMap(part => {
            const slider = part.querySelector('input');
            const spills = () => part.scrollWidth > part.clientWidth + 1
                || part.getBoundingClientRect().right > innerWidth;
            if (!slider) return spills() ? [part.textContent] : [];
            return Array.from({ length: +slider.max + 1 }, (_, stop) => {
                slider.value = stop;
                slider.oninput();
                return spills() && part.querySelector('label').textContent;
            }).filter(Boolean);
        })"""
    )
    assert spilling == []
