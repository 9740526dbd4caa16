"""Serve a year group: copies of the app behind HAProxy, with their polls in Redis.

It runs until it is stopped, and starts again any part that dies. docs/deployment.md has the sizes.
"""

import argparse
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from jinja2 import Template

from numerics.live.host import usable_cores

HERE = Path(__file__).resolve().parent
MOST_REPLICAS = 256
_LOCAL = "127.0.0.1"
_LOOK_SECONDS = 1
_STOP_SECONDS = 5
_START_SECONDS = 120


class Part:
    """A program that is kept running. It dies with this process, however that ends."""

    def __init__(self, name: str, command: Sequence[str], folder: Path, **variables: str) -> None:
        self.name, self._folder = name, folder
        self._command = [_program("setpriv"), "--pdeathsig", "KILL", *command]
        self._environment = os.environ | variables
        self._process = self._start()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def wait_until_listening(self, address: Path | tuple[str, int]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(address):
            if not self.is_running or time.monotonic() > deadline:
                raise SystemExit(f"The {self.name} did not start.")
            time.sleep(0.1)

    def revive(self) -> None:
        if not self.is_running:
            print(f"The {self.name} has ended. Starting it again.", flush=True)
            self._process = self._start()

    def stop(self) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        self._process.kill()
        self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        # In a session of its own, so that Ctrl-C reaches only us and the parts stop in order.
        return subprocess.Popen(
            self._command,
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )


def _program(name: str) -> str:
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not found:
        raise SystemExit(
            f"This needs {name}. On Debian or Ubuntu: sudo apt-get install haproxy redis-server"
        )
    return found


def _answers(address: Path | tuple[str, int]) -> bool:
    with suppress(OSError):
        if isinstance(address, Path):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(address))
        else:
            socket.create_connection(address).close()
        return True
    return False


def _free_address(host: str, port: int) -> tuple[str, int]:
    """HAProxy would share a port with another HAProxy, and each would get half the visitors."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return probe.getsockname()[0], probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise SystemExit(f"Cannot listen on {host}, port {port}: {error}") from None


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:  # all at once, so that they differ
        probes = [stack.enter_context(socket.create_server((_LOCAL, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _replica(name: str, port: int, folder: Path, store_url: str) -> Part:
    settings = {
        "server.address": _LOCAL,
        "server.port": port,
        "server.headless": "true",
        "logger.hideWelcomeMessage": "true",
    }
    flags = [f"--{setting}={value}" for setting, value in settings.items()]
    return Part(
        f"app's {name}",
        [sys.executable, "-m", "streamlit", "run", "app.py", *flags, "--", name],
        HERE.parent,
        PRECISION_LAB_REDIS_URL=store_url,
        TMPDIR=str(folder),
        OMP_NUM_THREADS=os.environ.get("OMP_NUM_THREADS", "1"),  # the other cores are taken
    )


def serve(count: int, host: str, port: int, certificate: Path | None) -> None:
    haproxy, (host, port) = _program("haproxy"), _free_address(host, port)
    # Each visitor takes four of a replica's files, and the usual allowance is 1,024.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="replicas-")))
        parts: list[Part] = []

        def keep(part: Part) -> Part:
            parts.append(part)
            stack.callback(part.stop)
            return part

        store_url = os.environ.get("PRECISION_LAB_REDIS_URL")
        if not store_url:
            store = Part("store", [_program("redis-server"), str(HERE / "redis.conf")], folder)
            keep(store).wait_until_listening(folder / "redis.sock")
            store_url = f"unix://{folder / 'redis.sock'}"

        ports = {f"replica{n}": number for n, number in enumerate(_free_ports(count), 1)}
        replicas = [keep(_replica(name, ports[name], folder, store_url)) for name in ports]
        for replica, number in zip(replicas, ports.values(), strict=True):
            replica.wait_until_listening((_LOCAL, number))

        template = Template((HERE / "haproxy.cfg").read_text("utf-8"), keep_trailing_newline=True)
        settings = template.render(host=host, port=port, certificate=certificate, replicas=ports)
        (folder / "haproxy.cfg").write_text(settings, "utf-8")
        proxy = Part("proxy", [haproxy, "-db", "-f", "haproxy.cfg"], folder)
        keep(proxy).wait_until_listening((host, port))

        shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
        shown = f"[{shown}]" if ":" in shown else shown
        scheme = "https" if certificate else "http"
        print(f"Serving on {scheme}://{shown}:{port}. Ctrl-C stops it.", flush=True)
        while True:
            time.sleep(_LOOK_SECONDS)
            for part in parts:
                part.revive()


def _stop(*_: object) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not cut the clearing up short
    raise SystemExit(0)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m deploy.replicas", description=__doc__)
    parser.add_argument(
        "count", nargs="?", type=int, default=usable_cores(), help="default: one for each core"
    )
    parser.add_argument(
        "--host", default=_LOCAL, help="0.0.0.0 for everyone (default: this computer only)"
    )
    parser.add_argument("--port", type=int, default=8501, help="default: %(default)s")
    parser.add_argument(
        "--certificate", type=Path, metavar="PEM", help="serve HTTPS: a certificate and its key"
    )
    options = parser.parse_args()
    if not 1 <= options.count <= MOST_REPLICAS:
        parser.error(f"the count must be from 1 to {MOST_REPLICAS}")
    if options.certificate and not options.certificate.is_file():
        parser.error(f"there is no file {options.certificate}")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop)
    certificate = options.certificate and options.certificate.resolve()
    serve(options.count, options.host, options.port, certificate)


if __name__ == "__main__":
    main()
