"""A first visit to a lesson on a 10 Mbit link: the book beside the app.

python -m benchmarks.book [LESSON ...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser

from course.catalog import LESSONS
from scripts.serving import ROOT, chromium, free_port, serve

LINK = {"offline": False, "latency": 40, "downloadThroughput": 1.25e6, "uploadThroughput": 1.25e6}
_WATCH = """window.painted = new Promise(resolve => {
  const look = () => document.querySelector('.pl-scene .pl-finding')
    ? requestAnimationFrame(() => resolve(performance.now())) : requestAnimationFrame(look);
  look();
})"""


def first_paint(browser: Browser, url: str) -> float:
    """Milliseconds until the main picture and its sentence are painted, with an empty cache."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        tools = context.new_cdp_session(page)
        tools.send("Network.enable")
        tools.send("Network.emulateNetworkConditions", LINK)
        page.add_init_script(_WATCH)
        page.goto(url)
        return float(page.evaluate("window.painted"))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serve() as app, chromium() as browser:
        subprocess.run([sys.executable, ROOT / "cli.py", "export", folder], check=True)
        port = str(free_port())
        command = [sys.executable, "-m", "http.server", port, "-b", "127.0.0.1", "-d", folder]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as host:
            try:
                first_paint(browser, app.url)  # the app's first visitor also pays for its imports
                print("| Lesson | kB | Book, ms | App, ms | Sooner |\n|---|---|---|---|---|")
                for name in sys.argv[1:] or [lesson.name for lesson in LESSONS]:
                    urls = f"http://127.0.0.1:{port}/{name}.html", f"{app.url}/{name}"
                    book, live = (
                        median(first_paint(browser, url) for _ in range(3)) for url in urls
                    )
                    size = (Path(folder) / f"{name}.html").stat().st_size / 1000
                    print(f"| {name} | {size:.0f} | {book:.0f} | {live:.0f} | {live / book:.0f}x |")
            finally:
                host.kill()


if __name__ == "__main__":
    main()
