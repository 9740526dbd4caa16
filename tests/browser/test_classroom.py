"""A class in real browsers: each person has a browser context of their own."""

import csv
import json
import re

from playwright.sync_api import expect

from course.worksheet import make_worksheet
from scripts.serving import serve, settle


def button(page, name):
    return page.get_by_role("button", name=name)


def open_room(page):
    """The addresses of the private remote and of the projector's screen."""
    button(page, "Open a room").click()
    names = "Open my private remote", "Open the projector screen"
    return [page.get_by_role("link", name=name).get_attribute("href") for name in names]


def download(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return started.value.path()


def test_a_poll_from_opening_to_closing(visit):
    desk = visit("classroom?classroom_tab=Live+poll")
    expect(desk.get_by_text("phones cannot reach it")).to_be_visible()
    private, public = open_room(desk)
    secret = private.rpartition("=")[2]
    assert secret not in desk.url + desk.inner_text("body")
    remote, projector = visit(private), visit(public)
    phones = [visit(projector.inner_text(".cr-join p"), width=390) for _ in range(3)]

    for phone, choice in zip(phones, (0, 1, 1), strict=True):
        options = phone.locator(".st-key-poll_options button")
        expect(options.last).to_be_in_viewport(ratio=1)
        options.nth(choice).click()
        expect(phone.get_by_text("Your vote for")).to_be_visible()
    counts = projector.locator(".cr-bars > div > span:last-child")
    expect(counts.nth(0)).to_have_text("1")
    expect(counts.nth(1)).to_have_text("2")
    phones[0].reload()
    expect(phones[0].get_by_text("Your vote for")).to_be_visible()

    remote.reload()
    button(remote, "Reveal the answer").click()
    for page in (projector, *phones):
        expect(page.get_by_text("The answer is")).to_be_in_viewport()
        expect(button(page, re.compile("Reveal|Next"))).to_have_count(0)
        assert secret not in page.url + page.content()
    expect(projector.get_by_text("✓ right")).to_have_count(1)

    expect(projector.get_by_role("link", name="See it in the lesson")).to_have_attribute(
        "href", re.compile(r"bit_layouts\?.*present=true")
    )

    button(remote, "Next question").click()
    for phone in phones:
        expect(phone.get_by_text("question 2 of")).to_be_visible()
    phones[0].locator(".st-key-poll_options button").first.click()
    expect(projector.get_by_text("in this room: 1 vote")).to_be_visible()

    remote.get_by_text("or close the room").click()
    button(remote, "Close the room").last.click()
    button(remote, "Yes, close it").click()
    for page in (projector, phones[2]):
        expect(page.get_by_text("There is no open room")).to_be_visible()


def test_links_work_behind_a_base_path(visit, monkeypatch):
    monkeypatch.setenv("STREAMLIT_SERVER_BASE_URL_PATH", "cs/lab")
    with serve() as server:
        _, public = open_room(visit(f"{server.url}/cs/lab/classroom?classroom_tab=Live+poll"))
        join = visit(public).inner_text(".cr-join p")
        assert join.startswith(f"{server.url}/cs/lab/classroom?room=")
        desk = visit(f"{server.url}/cs/lab/classroom?classroom_tab=Live+poll")
        desk.get_by_label("Room code").fill(join.rpartition("=")[2].lower())
        desk.keyboard.press("Enter")
        expect(desk.get_by_text("You have one vote")).to_be_visible()
        assert join.rpartition("?")[2] in desk.url


def test_a_worksheet_from_setting_to_marks(visit):
    desk = visit("classroom?classroom_tab=Worksheets")
    desk.get_by_label("Class code").fill("cs 101")
    desk.keyboard.press("Enter")
    expect(desk.locator(".stCode")).to_contain_text("sheet=CS101")
    button(desk, "Honest timing").click()
    expect(desk.locator(".stCode")).to_contain_text("timing")
    link = desk.inner_text(".stCode").strip()
    for tab in ("Lab", "Worksheets"):
        desk.get_by_role("tab", name=tab).click()
        settle(desk)
    expect(desk.locator(".stCode")).to_have_text(link)

    questions = make_worksheet("CS101", ["rounding"]).questions("AB12")
    student = visit(link)
    student.get_by_label("Your student ID").fill("ab 12")
    student.keyboard.press("Enter")
    student.get_by_label("(question 1)").fill("no idea")
    student.keyboard.press("Enter")
    expect(student.get_by_text("is not a number")).to_be_visible()
    student.reload()
    student.get_by_label("(question 3)").fill(f"{questions['stochastic_odds'].answer:.0f} %")
    button(student, "Save my answers").click()  # with no Enter first
    expect(student.get_by_role("dialog")).to_contain_text("1 of 15")
    draft = download(student, "Download the file").read_bytes()

    def as_file(name, data):
        return {"name": name, "mimeType": "application/json", "buffer": data}

    later = visit(link)
    later.get_by_text("Go on from").click()
    later.locator("input[type=file]").set_input_files(as_file("mine.json", draft))
    expect(later.get_by_label("(question 1)")).to_have_value("no idea")
    later.get_by_label("(question 2)").fill("NaN")
    button(later, "Save my answers").click()
    final = download(later, "Download the file").read_bytes()

    others = (json.loads(draft) | {"student": f"S{n}"} for n in range(100))
    files = [as_file(f"{n}.json", json.dumps(other).encode()) for n, other in enumerate(others)]
    files += [as_file("draft.json", draft), as_file("final.json", final), as_file("<b>.txt", b"hi")]
    desk.locator("input[type=file]").set_input_files(files)
    expect(desk.get_by_text("Marked 101 students from 103 files")).to_be_visible(timeout=90_000)
    expect(desk.locator(".cr-notices tbody th")).to_have_text(["<b>.txt", "draft.json"])
    with download(desk, "Marks (CSV)").open(encoding="utf-8-sig") as text:
        first, *rest = csv.DictReader(text)
    assert (first["student"], first["mark"], first["out of"], len(rest)) == ("AB12", "2", "15", 100)
