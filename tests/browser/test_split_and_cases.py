from playwright.sync_api import expect

from scripts.serving import settle


def test_stepping_through_the_passes_by_keyboard(visit):
    page = visit("split_multiply?passes=1")
    finding = page.locator(".pl-finding").first
    expect(finding).to_contain_text("83.72,")
    page.get_by_role("slider", name="Passes").press("ArrowRight")
    expect(finding).to_contain_text("83.9202,")
    expect(page.locator(".pl-scene .sm-latest")).to_contain_text("0.2002")


def test_a_solved_case_survives_in_its_link_and_leads_to_its_lesson(visit):
    page = visit("case_files")
    page.get_by_text("NaN from a cast").click()
    page.get_by_text("It overflowed, and has no infinity").click()
    expect(page.locator(".cf-answer")).to_contain_text("Yes.")
    page.get_by_text("Switch on the fix").click()
    expect(page.locator(".pl-finding").first).to_contain_text("448, 448, as it should be")
    settle(page)

    shared = visit(page.url)
    expect(shared.locator(".cf-answer")).to_contain_text("Yes.")
    expect(shared.locator(".pl-finding").first).to_contain_text("With the fix on")
    with shared.expect_popup() as opened:
        shared.get_by_role("link", name="The lesson behind it").click()
    expect(opened.value.get_by_label("A large number")).to_have_value("465")


def test_pasting_a_result_and_sharing_it(visit):
    page = visit("case_files")
    box = page.get_by_label("A @ B on your device")
    box.fill("tensor([[0.1738, 0.0967],\n        [0.2119, 0.1079]], dtype=torch.bfloat16)")
    box.press("Control+Enter")
    verdict = "BF16 inputs and result reproduces every digit"
    expect(page.locator(".pl-finding").last).to_contain_text(verdict)
    expect(visit(page.url).locator(".pl-finding").last).to_contain_text(verdict)


def test_long_rows_are_explained_and_stay_out_of_the_address(from_afar):
    page = from_afar("case_files")
    row = str([[0.5] * 4096])
    for label, text in (("Matrix A", row), ("Matrix B", row), ("A @ B on your device", "64")):
        box = page.locator(".st-key-controls_explain").get_by_label(label)
        box.fill(text)
        box.press("Control+Enter")
    finding = page.locator(".pl-finding").last
    expect(finding).to_contain_text("BF16 running sum reproduces")
    expect(page.get_by_text("too long for the address")).to_be_visible()
    settle(page)
    assert "mine_" not in page.url

    page.get_by_text("NaN from a cast").click()
    page.get_by_label("A @ B on your device").fill("512")
    page.get_by_label("A @ B on your device").press("Control+Enter")
    expect(finding).to_contain_text("FP16 running sum reproduces")
    settle(page)
    assert "mine_" not in page.url

    page.get_by_role("button", name="Too few digits").click()
    expect(finding).to_contain_text("cannot decide")
    settle(page)
    page.reload()
    expect(page.locator(".pl-finding").last).to_contain_text("cannot decide")
