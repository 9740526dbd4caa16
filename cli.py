"""The `precision-lab` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

# A wheel keeps the app's packages beside this file, which is where Streamlit finds them too.
sys.path.insert(0, str(Path(__file__).parent))

from commands import compare, evaluate, exercises, export, report, serve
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
        ("report", report, "say what each format does to the tensors in a file"),
        ("compare", compare, "find where two captured runs of one model part"),
        ("evaluate", evaluate, "measure what formats do to a language model"),
        ("export", export, "write the course as a static site"),
        ("record", record, "time this computer's device and probe its precision"),
        ("exercises", exercises, "write the course's exercises as notebooks"),
    ):
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that a Windows code page lacks
    try:
        status = int(options.run(options))
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`. Python would flush again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status


if __name__ == "__main__":
    sys.exit(main())
