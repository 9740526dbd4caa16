"""A server and a browser on this machine, for the tests, the benchmarks and screenshots."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


@contextmanager
def serve(script: Path = ROOT / "app.py") -> Iterator[Server]:
    """Run a Streamlit script from its own folder, so that it gets no other folder's settings."""
    with listening(
        [sys.executable, "-m", "streamlit", "run", str(script)], script.parent
    ) as server:
        yield server


@contextmanager
def listening(command: list[str], folder: Path) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {"PORT": str(port), "ADDRESS": "127.0.0.1", "HEADLESS": "true"}
    environment = os.environ | {f"STREAMLIT_SERVER_{key}": value for key, value in settings.items()}
    environment["STREAMLIT_BROWSER_GATHER_USAGE_STATS"] = "false"
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL
    ) as process:
        try:
            while not _answers(port):
                if process.poll() is not None:
                    raise RuntimeError(f"{command} ended before it listened.")
                time.sleep(0.1)
            yield Server(f"http://127.0.0.1:{port}", process.pid)
        finally:
            process.kill()


def _answers(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def chromium_path() -> str | None:
    return shutil.which(os.environ.get("CHROMIUM", "chromium"))


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path())


def settle(page: Page) -> None:
    """Wait until the script has run and every element has been drawn."""
    page.wait_for_selector("h1", timeout=60_000)
    for _ in range(2):  # a finished run may start another
        page.wait_for_timeout(200)
        page.wait_for_function(
            """() => document.querySelector('[data-test-script-state="notRunning"]')
                && !document.querySelector('article:empty')
                && !window.precisionLab?.isBusy()
                && !document.querySelector('[data-testid="stSkeleton"]')
                && [...document.querySelectorAll('.stPlotlyChart')]
                    .every(chart => chart.querySelector('.main-svg'))""",
            timeout=60_000,
        )
