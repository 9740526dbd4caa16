from playwright.sync_api import expect

from scripts.serving import serve, settle
from tests.browser.test_classroom import button, open_room
from tests.test_updates import checkout, push  # noqa: F401


def test_open_pages_carry_on_after_a_push(visit, checkout):  # noqa: F811
    with serve(checkout / "deploy/streamlit_app.py", PRECISION_LAB_UPDATES="on") as server:
        private, public = open_room(visit(f"{server.url}/classroom?classroom_tab=Live+poll"))
        remote, phone = visit(private), visit(public.replace("screen=", "room="), width=390)
        phone.locator(".st-key-poll_options button").first.click()
        remote.get_by_text("Ask a question of your own").click()
        remote.get_by_label("Your question").fill("Half typed")
        remote.get_by_label("Options, one a line").fill("a\nb")
        reader = visit(f"{server.url}/loss_scaling?scale=13")
        slider = reader.locator(".st-key-scale").get_by_role("slider")
        slider.press("ArrowRight")
        settle(reader)

        push(checkout)
        expect(reader.get_by_text("Pushed!")).to_be_visible()
        assert reader.url.endswith("?scale=14")
        slider.press("ArrowRight")
        settle(reader)
        assert reader.url.endswith("?scale=15")
        expect(phone.get_by_text("Your vote for")).to_be_visible()
        expect(remote.get_by_text("in this room: 1 vote")).to_be_visible()
        button(remote, "Ask it now").click()
        expect(phone.get_by_text("Half typed")).to_be_visible()
