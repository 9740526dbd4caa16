from playwright.sync_api import expect

from scripts.serving import settle


def test_scrub_pick_a_preset_and_follow_its_link(visit):
    page = visit("training_lab")
    pictures = page.locator(".st-key-main_picture img")
    expect(pictures).to_have_count(5)
    assert pictures.evaluate_all("all => all.every(image => image.naturalWidth === 64)")
    page.get_by_role("slider").first.press("ArrowLeft")
    expect(page.locator(".pl-finding")).to_contain_text("After 570 steps")
    page.get_by_role("button", name="Updates vanish").click()
    expect(page.locator(".pl-finding")).to_contain_text("BF16 pure")
    settle(page)
    expect(visit(page.url).locator(".pl-finding")).to_contain_text("After 570 steps, BF16 pure")


def test_a_run_can_be_watched_and_stopped(visit):
    page = visit("training_lab?train_recipes=NVFP4&train_recipes=MXFP4&train_seed=5")
    page.get_by_role("button", name="Train live").click()
    main = page.locator(".st-key-main_picture")
    expect(main).to_contain_text("Measured", timeout=90_000)
    page.get_by_role("button", name="Stop").last.click()
    expect(main).to_contain_text("Stopped before the end")
    expect(main.locator("img")).to_have_count(3)
