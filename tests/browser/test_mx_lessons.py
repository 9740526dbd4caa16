from playwright.sync_api import expect

from scripts.serving import settle


def test_a_click_on_a_cell_of_c_picks_it_and_enters_the_link(visit):
    page = visit("mx_matmul")
    for cell in ("2,3", "1,0"):
        page.locator(f'.pl-scene [data-value="{cell}"]').click()
        expect(page.locator(".pl-scene .mm-ledger")).to_contain_text(
            f"C[{cell.replace(',', ', ')}]"
        )
    page.wait_for_url("**cell=1%2C0*")
    expect(visit(page.url).locator(".pl-scene .mm-chosen")).to_have_attribute("data-value", "1,0")
    page.locator('article [data-value="3,3"]').click()
    settle(page)
    assert "cell=1%2C0" in page.url


def test_an_example_block_enters_the_link(visit):
    page = visit("mx_blocks")
    page.get_by_role("radio", name="Short block").click()
    expect(page.locator(".mx-bars i")).to_have_count(5)
    page.wait_for_url("**block=*")
    expect(visit(page.url).locator(".mx-bars i")).to_have_count(5)
