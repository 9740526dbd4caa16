import os
from contextlib import closing

import pytest
from playwright.sync_api import expect

from scripts.relay import Relay
from scripts.serving import chromium, chromium_path, serve, settle

expect.set_options(timeout=30_000)


# Not for the whole run: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        reason = "Chromium is not on the PATH (or named by $CHROMIUM)"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def server(browser):
    with serve() as running:
        yield running


@pytest.fixture
def visit(browser, server):
    """Opens a path, or a whole address, as a new visitor."""
    contexts = []

    def open_path(path, width=1280, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.goto(path if "://" in path else f"{server.url}/{path}")
        settle(page)
        return page

    yield open_path
    for context in contexts:
        context.close()


@pytest.fixture
def relay(server):
    with closing(Relay(server.url)) as running:
        yield running


@pytest.fixture
def from_afar(visit, relay):
    """Like `visit`, with 200 ms on every round trip once the page has loaded."""

    def open_path(path, **options):
        relay.delay = 0
        page = visit(f"{relay.url}/{path}", **options)
        relay.delay = 0.2
        return page

    return open_path
