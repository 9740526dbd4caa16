"""A server and a browser on this machine, for the tests, the benchmarks and screenshots."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


@contextmanager
def serve(script: Path = ROOT / "app.py", **variables: str) -> Iterator[Server]:
    """Run a Streamlit script from its own folder, so that it gets no other folder's settings."""
    command = [sys.executable, "-m", "streamlit", "run", str(script)]
    with listening(command, script.parent, **variables) as server:
        yield server


@contextmanager
def serve_replicas(count: int) -> Iterator[Server]:
    """The proxy, the store and the replicas, by the command that a teacher would use."""
    port = str(free_port())
    command = [sys.executable, "-m", "deploy.replicas", str(count), "--port", port]
    with _running(command, ROOT, int(port), {"PRECISION_LAB_REDIS_URL": ""}) as server:
        try:
            yield server
        finally:
            with suppress(psutil.NoSuchProcess):  # so that it clears up after itself
                psutil.Process(server.pid).terminate()
                psutil.Process(server.pid).wait(30)


def cpu_seconds(server: Server) -> float:
    """Of the server and all that it has started and is still running."""
    first = psutil.Process(server.pid)
    return sum(sum(one.cpu_times()[:2]) for one in (first, *first.children(recursive=True)))


def own_share(process: psutil.Process) -> int:
    """Its bytes of memory. Added up, these count a shared page once, as a container's cap does."""
    with suppress(psutil.NoSuchProcess):
        memory = process.memory_full_info()
        return int(getattr(memory, "pss", memory.rss))  # only Linux can divide shared pages up
    return 0


def replicas_of(server: Server) -> dict[str, psutil.Process]:
    """By the name that the proxy's cookie gives them."""
    found = {}
    for child in psutil.Process(server.pid).children():
        with suppress(psutil.NoSuchProcess):
            if name := re.search(r" -- (replica\d+)$", " ".join(child.cmdline())):
                found[name[1]] = child
    return found


@contextmanager
def listening(command: list[str], folder: Path, **variables: str) -> Iterator[Server]:
    port = free_port()
    settings = {"PORT": str(port), "ADDRESS": "127.0.0.1", "HEADLESS": "true"}
    variables |= {f"STREAMLIT_SERVER_{key}": value for key, value in settings.items()}
    with _running(command, folder, port, variables) as server:
        yield server


@contextmanager
def _running(
    command: list[str], folder: Path, port: int, variables: dict[str, str]
) -> Iterator[Server]:
    # An edit in the checkout must not disturb a test or a timing that is under way.
    quiet = {"STREAMLIT_BROWSER_GATHER_USAGE_STATS": "false", "PRECISION_LAB_UPDATES": "off"}
    environment = os.environ | quiet | variables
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


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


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
