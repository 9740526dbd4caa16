"""A card for each page, with its main picture (scripts/make_cards.py)."""

from functools import cache

from ui.markup import data_uri
from ui.paths import ASSETS

FOLDER = ASSETS / "cards"
SIZE = (400, 170)


@cache  # bounded by the pages and the two themes
def picture(page: str, theme: str) -> str | None:
    path = FOLDER / f"{page}-{theme}.webp"
    return data_uri(path.read_bytes(), "webp") if path.exists() else None
