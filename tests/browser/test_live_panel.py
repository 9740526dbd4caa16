"""The live panel as visitors meet it. A job here runs until its gate file exists."""

import re
from pathlib import Path
from urllib.parse import quote

import psutil
import pytest
from playwright.sync_api import expect

from numerics.live.jobs import ABANDONED_AFTER
from scripts.serving import serve, settle


@pytest.fixture(scope="module")
def panel_server(browser):
    with serve(Path(__file__).with_name("live_app.py")) as running:
        yield running


@pytest.fixture
def server(panel_server):
    return panel_server


@pytest.fixture
def start(visit, tmp_path):
    def press_run(gate, more=""):
        page = visit(f"?gate={quote(str(tmp_path / gate))}{more}")
        page.get_by_role("button", name="Run").click()
        return page

    yield press_run
    for gate in ("first", "second"):
        (tmp_path / gate).touch()


def frames_line(page):
    line = page.get_by_text("Frames")
    expect(line).to_be_visible()
    return re.fullmatch(r"Frames (\d+) from process (\d+) since (.*)", line.inner_text()).groups()


def messages_in_a_second(page):
    """Each refresh sends one to the server."""
    settle(page)
    page.wait_for_timeout(500)
    return page.evaluate(
        """async () => {
          let sent = 0;
          const send = WebSocket.prototype.send;
          WebSocket.prototype.send = function (data) { sent++; send.call(this, data); };
          await new Promise(resolve => setTimeout(resolve, 1000));
          return sent;
        }"""
    )


def test_the_second_visitor_waits_and_then_runs_and_refreshing_ends(start, tmp_path):
    first = start("first")
    frames_line(first)
    second = start("second")
    expect(second.get_by_text("Waiting: 1 run ahead of yours")).to_be_visible()
    expect(second.get_by_text("Frames")).to_have_count(0)
    expect(second.get_by_text("Idle")).to_be_visible()
    (tmp_path / "first").touch()
    expect(first.get_by_role("button", name="Run")).to_be_visible()
    assert frames_line(second)[1] == frames_line(first)[1]
    assert messages_in_a_second(first) == 0


def test_a_shared_run_goes_on_for_the_visitor_who_did_not_stop_it(start):
    first, second = start("first", "&shared"), start("first", "&shared")
    assert frames_line(first)[2] == frames_line(second)[2]
    first.get_by_role("button", name="Stop").click()
    expect(first.get_by_text("Stopped before the end.")).to_be_visible()
    assert messages_in_a_second(first) == 0
    assert int(frames_line(second)[0]) > int(frames_line(first)[0])
    expect(second.get_by_role("button", name="Stop")).to_be_visible()


def test_a_job_stops_when_its_visitor_closes_the_page(start):
    first = start("first")
    frames_line(first)
    second = start("second")
    expect(second.get_by_text("Waiting")).to_be_visible()
    first.close()
    expect(second.get_by_text("Frames")).to_be_visible()


@pytest.mark.parametrize(
    ("clicked", "shown"), [("Other settings", "Idle"), ("Elsewhere", "Nothing runs here")]
)
def test_moving_on_within_the_page_ends_the_refreshing(start, clicked, shown):
    page = start("first")
    frames_line(page)
    page.get_by_text(clicked).click()
    expect(page.get_by_text(shown)).to_be_visible()
    assert messages_in_a_second(page) == 0
    expect(page.get_by_text("Frames")).to_be_hidden()


def test_refreshing_slows_down_when_a_class_joins(start, visit, tmp_path):
    page = start("first")
    frames_line(page)
    other = visit(f"?gate={quote(str(tmp_path / 'first'))}")
    with page.expect_event("console", lambda message: message.text == "every 2500"):
        page.evaluate(
            """() => {
              const set = setInterval;
              window.setInterval = (call, ms) => (console.log(`every ${ms}`), set(call, ms));
            }"""
        )
        other.get_by_role("button", name="A class joins").click()
    assert messages_in_a_second(page) <= 1


def test_a_killed_worker_is_a_message_and_the_next_run_works(start):
    page = start("first")
    pid = frames_line(page)[1]
    psutil.Process(int(pid)).kill()
    expect(page.get_by_text("most likely for lack of memory")).to_be_visible()
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text(re.compile(f"from process (?!{pid} )"))).to_be_visible()


def test_a_run_goes_on_while_its_visitor_looks_at_another_tab(start):
    page = start("first")
    since = frames_line(page)[2]
    page.get_by_text("Elsewhere").click()
    page.wait_for_timeout(1000 * (ABANDONED_AFTER + 1))
    page.get_by_role("tab", name="Live").click()
    expect(page.get_by_role("button", name="Stop").last).to_be_visible()
    expect(page.get_by_text("Stopped before")).to_have_count(0)
    assert frames_line(page)[2] == since
