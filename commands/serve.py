"""`precision-lab` with no subcommand: the app."""

import argparse
import runpy
import socket
import sys

from ui.paths import ROOT

SERVING_A_ROOM = """\
To serve a room, add --host 0.0.0.0 and give out the network address that it prints.
Anyone who can reach that address can use the app: there are no accounts."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", help="the address to listen on (default: this computer only)")
    parser.add_argument("--port", type=int, help="default: 8501, or the next that is free")


def run(options: argparse.Namespace) -> int:
    host = options.host or "localhost"
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, options.port or 0), family=family).close()
    except (OSError, OverflowError) as error:
        print(f"Cannot listen on {host}: {error}", file=sys.stderr)
        return 1
    if options.host is None:
        print(SERVING_A_ROOM, flush=True)
    flags = ["--server.address", host]
    if options.port is not None:
        flags += ["--server.port", str(options.port)]
    sys.argv = ["streamlit", "run", str(ROOT / "app.py"), *flags]
    runpy.run_module("streamlit", run_name="__main__")
    return 0
