"""The real proxy, store and two replicas, started by the command in deploy/."""

import csv
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import requests
from playwright.sync_api import expect

from scripts.serving import ROOT, replicas_of, serve_replicas, settle
from tests.browser.test_classroom import button, download, open_room
from tests.browser.test_slow_classroom import SHEET, answer_file, load, saved
from tests.redis_server import require


@pytest.fixture(scope="module")
def server(browser):
    require("haproxy")
    require("redis-server")
    with serve_replicas(2) as running:
        yield running


def eventually(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def replica_of(page):
    return next(one["value"] for one in page.context.cookies() if one["name"] == "lab_replica")


def dealt(server):
    return {requests.get(server.url).cookies.get("lab_replica") for _ in range(4)}


def store_of(server):
    children = psutil.Process(server.pid).children()
    return next(child for child in children if "redis" in child.name())


def vote(phone, option):
    phone.locator(".st-key-poll_options button").nth(option).click()
    expect(phone.get_by_text("Your vote for")).to_be_visible()


def test_the_frontend_is_compressed_and_cached_and_visitors_stick(server):
    assert dealt(server) == {"replica1", "replica2"}
    cookies = {"lab_replica": "replica2", "lab_visitor": "x"}
    assert not any(requests.get(server.url, cookies=cookies).cookies for _ in range(4))
    script = requests.get(server.url).text.partition('src="./')[2].partition('"')[0]
    plain = requests.get(f"{server.url}/{script}", headers={"Accept-Encoding": "identity"})
    packed = requests.get(f"{server.url}/{script}", stream=True)
    assert "immutable" in packed.headers["Cache-Control"]
    assert "Age" in packed.headers  # from the proxy's own cache
    assert len(packed.raw.read()) < len(plain.content) / 2
    assert requests.get(f"{server.url}/{script}").content == plain.content


def test_only_this_computer_can_connect_and_the_store_has_no_port(server):
    parts = psutil.Process(server.pid).children()
    ports = [one for part in parts for one in part.net_connections() if one.status == "LISTEN"]
    assert [one.laddr.ip for one in ports] == ["127.0.0.1"] * 3
    assert Path(store_of(server).cwd()).stat().st_mode & 0o077 == 0


def test_a_second_start_on_the_same_port_says_so(server):
    command = [sys.executable, "-m", "deploy.replicas", "--port", str(urlsplit(server.url).port)]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert ended.stderr.startswith("Cannot listen on 127.0.0.1")


def test_a_killed_replica_loses_no_vote_and_its_visitors_carry_on(server, visit):
    private, public = open_room(visit("classroom?classroom_tab=Live+poll"))
    phones = {"replica1": [], "replica2": []}
    while min(map(len, phones.values())) < 2:
        phone = visit(public.replace("screen=", "room="), width=390)
        phones[replica_of(phone)].append(phone)
    remote = visit(private)
    doomed = replica_of(remote)
    sheet = remote.context.new_page()  # another tab of the same browser
    sheet.goto(f"{server.url}/{SHEET}")
    settle(sheet)
    load(sheet, answer_file("AB1", tie="1"))
    early, late = ([group[place] for group in phones.values()] for place in (0, 1))
    for phone in early:
        vote(phone, 0)
    expect(remote.get_by_text("in this room: 2 votes")).to_be_visible()

    # Stopped, it is not started again, so its visitors have to move.
    keeper = psutil.Process(server.pid)
    keeper.suspend()
    try:
        replicas_of(server)[doomed].kill()
        for page in (remote, *phones[doomed]):
            eventually(lambda page=page: replica_of(page) != doomed)
        for page in (remote, sheet, *phones[doomed]):
            page.wait_for_selector('[data-test-connection-state="CONNECTED"]', timeout=60_000)
            settle(page)
        for phone in late:
            vote(phone, 1)
    finally:
        keeper.resume()
    eventually(lambda: doomed in dealt(server))

    for phone in early:
        expect(phone.get_by_text("Your vote for")).to_be_visible()
    assert saved(sheet) == ("AB1", ["1", "", ""])
    load(sheet, answer_file("CD2", tie="2"))
    button(remote, "Reveal the answer").click()
    for phone in early + late:
        expect(phone.get_by_text("You said")).to_be_visible()

    store_of(server).kill()
    eventually(
        lambda: any("redis" in one.name() and one.status() != "zombie" for one in keeper.children())
    )
    expect(remote.get_by_text("in this room: 4 votes")).to_be_visible()
    with download(remote, "Download the results").open(encoding="utf-8-sig") as text:
        votes = [int(row["votes"]) for row in csv.DictReader(text)]
    assert (votes[:2], sum(votes)) == ([2, 2], 4)


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_everything_stops_with_the_command(server, end):
    with serve_replicas(1) as other:
        keeper = psutil.Process(other.pid)
        parts, folder = keeper.children(recursive=True), Path(store_of(other).cwd())
        assert len(parts) == 3
        getattr(keeper, end)()
        eventually(lambda: not any(one.is_running() and one.status() != "zombie" for one in parts))
    assert folder.exists() == (end == "kill")
    shutil.rmtree(folder, ignore_errors=True)
