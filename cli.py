"""The `precision-lab` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

# A wheel keeps the app's packages beside this file, which is where Streamlit finds them too.
sys.path.insert(0, str(Path(__file__).parent))

from commands import report, serve
from numerics import __version__
from numerics.live import command as record


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="precision-lab",
        description="Lessons on low-precision arithmetic. With no command, this starts the app.",
        epilog=serve.SERVING_A_ROOM,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    serve.add_arguments(parser)
    parser.set_defaults(run=serve.run)
    commands = parser.add_subparsers(title="commands")
    for name, module, summary in (
        ("report", report, "say which formats the tensors in a file can live with"),
        ("record", record, "time this computer's device and probe its precision"),
    ):
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    return int(options.run(options))


if __name__ == "__main__":
    sys.exit(main())
