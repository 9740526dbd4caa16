"""A teacher's own questions, waiting phones, a store that fails, and Community Cloud's frame."""

import csv

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from scripts.serving import serve, settle
from tests.browser.test_classroom import button, download, open_room
from tests.redis_server import PASSWORD, RedisServer

POLL = "classroom?classroom_tab=Live+poll"
PROMPT = "Is 2**3 and 2**4 <b>BF16</b>?\n$5 or $6"
OPTIONS = ["=1+1", "*a* `b` :smile: www.example.org", "1. $x$ [y](z)", "- <i>z</i> &amp;"]


def type_question(page, prompt, options):
    page.get_by_label("Your question").fill(prompt)
    page.get_by_label("Options, one a line").fill("\n".join(options))


def phone_for(public, visit):
    return visit(public.rpartition("/")[2].partition("&")[0].replace("screen=", "room="), width=390)


def test_a_teacher_s_own_questions_from_typing_to_results(from_afar):
    desk = from_afar(f"{POLL}&poll_from=My+own")
    type_question(desk, "Tea?", ["Yes"])
    button(desk, "Open a room").click()
    expect(desk.get_by_text("You have 1.")).to_be_visible()
    expect(desk.get_by_label("Your question")).to_have_value("Tea?")
    desk.get_by_label("Options, one a line").fill("Yes\nNo")
    private, public = open_room(desk)
    remote, phone = from_afar(private.rpartition("/")[2]), phone_for(public, from_afar)
    button(phone, "No").click()
    expect(phone.get_by_text("Your vote for No is in.")).to_be_visible()
    button(remote, "Close the voting").click()
    expect(phone.get_by_text("You said No. Voting has closed.")).to_be_visible()

    remote.get_by_text("Ask a question of your own").click()
    type_question(remote, PROMPT, OPTIONS)
    remote.get_by_role("radio", name="2", exact=True).click()
    button(remote, "Ask it now").click()
    expect(remote.get_by_label("Your question")).to_have_value("")
    options = phone.locator(".st-key-poll_options button")
    expect(options).to_have_count(4)
    assert phone.inner_text(".cr-prompt") == PROMPT
    assert [text.replace("\u2060", "") for text in options.all_inner_texts()] == OPTIONS
    assert "BF16" not in remote.url
    options.nth(1).click()
    expect(remote.get_by_text("in this room: 1 vote")).to_be_visible()
    type_question(remote, "Later", ["a", "b"])
    button(remote, "Add it to the list").click()
    button(remote, "Reveal the answer").click()
    expect(phone.get_by_text(f"Right. The answer is {OPTIONS[1]}.")).to_be_visible()
    button(remote, "Next question").click()
    expect(phone.get_by_text("question 2 of 2")).to_be_visible()

    with download(remote, "Download the results").open(encoding="utf-8-sig", newline="") as text:
        rows = list(csv.reader(text))
    assert rows[2:5] == [
        ["1", "Tea?", "No", "", "1", "100.0"],
        ["2", PROMPT, "'=1+1", "no", "0", "0.0"],
        ["2", PROMPT, OPTIONS[1], "yes", "1", "100.0"],
    ]
    assert rows[-1] == ["3", "Later", "b", "", "0", ""]


def test_a_waiting_phone_runs_no_script_and_notices_a_dead_line(visit):
    private, public = open_room(visit(POLL))
    phone, sent, lines = phone_for(public, visit), [], []

    def tap(line):
        far_end = line.connect_to_server()
        lines.append(line)

        def pass_on(frame):
            sent.append(BackMsg.FromString(frame).WhichOneof("type"))
            if len(lines) > 1 or sent[-1] != "app_heartbeat":
                far_end.send(frame)

        line.on_message(pass_on)

    phone.route_web_socket("**/stream", tap)
    phone.reload()
    expect(phone.get_by_text("You have one vote")).to_be_visible()
    settle(phone)
    sent.clear()
    phone.wait_for_timeout(4500)
    phone.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    phone.wait_for_timeout(500)
    assert sent == ["app_heartbeat"]
    phone.wait_for_selector(
        '[data-test-connection-state]:not([data-test-connection-state="CONNECTED"])'
    )
    button(visit(private), "Reveal the answer").click()
    expect(phone.get_by_text("You did not vote")).to_be_visible()
    assert len(lines) == 2


def test_a_store_that_is_down_gives_a_message_and_the_poll_resumes(visit, tmp_path):
    with RedisServer(tmp_path) as store, serve(PRECISION_LAB_REDIS_URL=store.url) as server:
        private, public = open_room(visit(f"{server.url}/{POLL}"))
        remote, phone = visit(private), visit(public.replace("screen=", "room="), width=390)
        remote.get_by_text("Ask a question of your own").click()
        type_question(remote, "Kept?", ["a", "b"])
        # Otherwise the click would first send the box, and that run would take the button away.
        remote.get_by_label("Options, one a line").blur()
        settle(remote)
        store.kill()
        button(remote, "Ask it now").click()
        phone.locator(".st-key-poll_options button").first.click()
        desk, projector = visit(f"{server.url}/{POLL}"), visit(public)
        for page in (phone, remote, desk, projector):
            expect(page.get_by_text("database is not answering")).to_be_visible()
            assert PASSWORD not in page.content()
            assert "Traceback" not in page.inner_text("body")
        store.start()
        expect(phone.get_by_text("Try it again")).to_be_visible()
        phone.locator(".st-key-poll_options button").first.click()
        for page in (remote, projector):
            expect(page.get_by_text("in this room: 1 vote")).to_be_visible()
        expect(button(desk, "Open a room")).to_be_visible()
        expect(remote.get_by_label("Options, one a line")).to_have_value("a\nb")


def test_no_link_leads_into_community_cloud_s_frame(visit):
    def addresses(page):
        return page.evaluate(
            """() => [...document.querySelectorAll('a[href]:not([href^="#"])')].map(link => {
                link.dispatchEvent(new Event("pointerdown", {bubbles: true}));
                return link.href;
            })"""
        )

    with serve(STREAMLIT_SERVER_BASE_URL_PATH="~/+") as server:
        inner = f"{server.url}/~/+"
        desk = visit(f"{inner}/{POLL}")
        private, public = open_room(desk)
        remote = visit(private.replace(server.url, inner))
        button(remote, "Reveal the answer").click()
        projector = visit(public.replace(server.url, inner))
        assert projector.inner_text(".cr-join p").startswith(f"{server.url}/classroom?room=")
        expect(projector.get_by_role("link", name="See it in the lesson")).to_be_visible()
        home = visit(f"{inner}/")
        for page in (desk, remote, projector, home, visit(f"{inner}/classroom")):
            assert addresses(page)
            assert [address for address in addresses(page) if "/~/" in address] == []
        home.get_by_role("link", name="Start here").click()
        expect(home.locator("h1")).to_have_text("Why fewer bits?")
        assert home.url.startswith(inner)  # a plain click stays in the frame
