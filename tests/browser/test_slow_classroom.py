"""Worksheets and polls lose nothing and count nothing twice, over a slow and broken network."""

import json
from datetime import UTC, datetime

from playwright.sync_api import expect

from course.answer_file import AnswerFile
from course.plans import LAB_LESSONS
from course.worksheet import make_worksheet
from scripts.serving import serve, settle
from tests.browser.test_classroom import button, download, open_room

SHEET = "classroom?sheet=CS1&lessons=rounding"


def answer_file(student, **answers):
    text = AnswerFile("CS1", student, datetime.now(UTC), answers).text()
    return {"name": f"{student}.json", "mimeType": "application/json", "buffer": text.encode()}


def load(page, file):
    if not page.get_by_text("Your answer file").is_visible():
        page.get_by_text("Go on from").click()
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_label("Your student ID")).to_have_value(file["name"][:-5])
    settle(page)


def saved(page):
    button(page, "Save my answers").click()
    file = json.loads(download(page, "Download the file").read_text())
    page.keyboard.press("Escape")
    settle(page)
    return file["student"], [*file["answers"].values()]


def test_loaded_answers_survive_a_reload(from_afar):
    page = from_afar(SHEET)
    load(page, answer_file("AB1", tie="300", fp8_overflow="NaN", stochastic_odds=""))
    page.reload()
    page.get_by_label("(question 3)").fill("40")
    assert saved(page) == ("AB1", ["300", "NaN", "40"])


def test_two_students_answers_never_mix(from_afar):
    page = from_afar(f"{SHEET}&student=AB1&my_tie=1&my_fp8_overflow=2")
    load(page, answer_file("CD2", tie="", fp8_overflow="", stochastic_odds="3"))
    assert saved(page) == ("CD2", ["", "", "3"])
    for typed, answers in (("EF3", ["", "", ""]), ("ab 1", ["1", "2", ""])):
        page.get_by_label("Your student ID").fill(typed)
        assert saved(page)[1] == answers


def test_back_returns_to_the_student_s_sheet(from_afar):
    page = from_afar(f"{SHEET}&student=AB1&my_tie=7")
    page.get_by_test_id("stSidebarNav").get_by_role("link", name="Rounding").click()
    expect(page.locator("h1")).to_have_text("Rounding")
    settle(page)
    page.go_back()
    expect(page.get_by_label("(question 1)")).to_have_value("7")


def test_text_typed_before_a_break_or_a_restart_is_saved(from_afar, relay):
    def reconnect():
        page.wait_for_selector(
            '[data-test-connection-state]:not([data-test-connection-state="CONNECTED"])'
        )
        page.wait_for_timeout(1500)
        relay.mend()
        page.wait_for_selector('[data-test-connection-state="CONNECTED"]', timeout=60_000)

    page = from_afar(f"{SHEET}&student=AB1")
    page.get_by_label("(question 1)").fill("12")
    relay.cut()
    reconnect()
    assert saved(page) == ("AB1", ["12", "", ""])
    page.reload()
    page.get_by_label("(question 2)").fill("34")
    relay.cut()
    with serve() as restarted:
        relay.target = restarted.url
        reconnect()
        assert saved(page) == ("AB1", ["12", "34", ""])


def test_marks_and_the_class_code_outlast_a_look_at_the_lab(from_afar):
    desk = from_afar("classroom?classroom_tab=Worksheets&class_code=cs1")
    expect(desk.get_by_alt_text("QR code of the worksheet")).to_be_visible()
    for count, student in enumerate(("AB1", "CD2"), 1):
        desk.locator("input[type=file]").set_input_files(answer_file(student, tie="1"))
        expect(desk.get_by_text(f"Marked {count} student")).to_be_visible()
        settle(desk)
    desk.get_by_role("tab", name="Lab").click()
    assert "class_code=CS1" in desk.get_by_role("link", name="Mark the files").get_attribute("href")
    handout = download(desk, "Students' handout").read_text("utf-8")
    lessons = ",".join(make_worksheet("CS1", LAB_LESSONS).lessons)
    assert f"sheet=CS1&amp;lessons={lessons}" in handout
    assert "attr(href)" in handout  # so that paper shows each address
    desk.get_by_role("tab", name="Worksheets").click()
    expect(desk.get_by_text("Marked 2 students")).to_be_visible()


def test_a_reload_is_no_second_vote_and_a_double_tap_is_one_step(from_afar):
    private, public = open_room(from_afar("classroom?classroom_tab=Live+poll"))
    remote = from_afar(private.rpartition("/")[2])
    phone = from_afar(public.rpartition("/")[2].replace("screen=", "room="), width=390)
    phone.locator(".st-key-poll_options button").first.click()
    expect(phone.get_by_text("Your vote for")).to_be_visible()
    phone.add_init_script(
        "setInterval(() => document.querySelector('.st-key-poll_options button')?.click(), 5)"
    )
    phone.reload()
    expect(phone.get_by_text("Your vote for")).to_be_visible()
    phone.close()
    settle(remote)
    expect(remote.get_by_text("in this room: 1 vote")).to_be_visible()

    box = button(remote, "Next question").bounding_box()
    for _ in range(3):
        remote.mouse.click(box["x"] + 20, box["y"] + 15)
        remote.wait_for_timeout(250)
    settle(remote)
    expect(remote.get_by_text("question 2 of")).to_be_visible()

    remote.get_by_text("or close the room").click()
    button(remote, "Close the room").last.click()
    button(remote, "Keep it open").click()
    remote.reload()
    expect(remote.get_by_text("question 2 of")).to_be_visible()
