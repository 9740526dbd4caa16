"""`precision-lab export FOLDER`: the course as a static site."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from commands.terminal import last_frame, printable, refuse
from course.addresses import app_root, reach
from course.catalog import LESSONS


@dataclass(frozen=True)
class _Written:
    progress: float


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="it is made if need be")
    parser.add_argument(
        "--app", type=_app_address, default="", metavar="URL", help="a running app to link to"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace files that an export did not write"
    )


def run(options: argparse.Namespace) -> int:
    """Returns the exit status. Nothing is written unless everything can be."""
    from ui.book.site import MARK, book_files  # this loads Streamlit

    folder, files = options.folder.expanduser(), {}

    def build() -> Iterator[_Written]:
        for name, content in book_files(options.app):
            files[folder / name] = content
            yield _Written(min(len(files) / (len(LESSONS) + 1), 1))

    try:
        folder.mkdir(parents=True, exist_ok=True)
        last_frame(build(), "Drawing")
        foreign = [path for path, new in files.items() if _is_foreign(path, new, MARK)]
        if foreign and not options.overwrite:
            return refuse(
                f"Nothing was written, because {foreign[0]} is there already and is not the "
                "book's own. Choose another folder, or add --overwrite."
            )
        for path, content in files.items():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        return refuse(f"{error.filename or folder} cannot be written: {error.strerror}.")
    print(
        printable(
            f"Wrote {len(LESSONS)} lessons. Open {(folder / 'index.html').resolve().as_uri()}"
        )
    )
    return 0


def _is_foreign(path: Path, new: bytes, mark: str) -> bool:
    """Someone's own page, or a notebook that has been worked in."""
    if not path.exists() or path.suffix not in (".html", ".ipynb"):
        return False
    old = path.read_bytes()
    return old != new and mark.encode() not in old[:500]


def _app_address(text: str) -> str:
    """As people copy it: perhaps without https://, or from inside one of the lessons."""
    if not (typed := text.strip()):
        return ""
    try:
        if "://" not in typed:
            typed = f"{'https' if reach(f'//{typed}') == 'anywhere' else 'http'}://{typed}"
        parts = urlsplit(typed)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or parts.username or " " in typed:
        raise argparse.ArgumentTypeError("give an address such as https://example.org/lab")
    return app_root(typed)
