"""Photograph each lesson's main picture, light and dark, for its card on the home page.

python -m scripts.make_cards
"""

import io

from PIL import Image, ImageOps

from course.catalog import LESSONS
from scripts.serving import chromium, serve, settle
from ui.lessons.home.cards import FOLDER, SIZE

# Where the picture is not the first figure alone.
_PARTS = {"bit_layouts": ".pl-editor"}
_BACKGROUND = "app => getComputedStyle(app).backgroundColor"


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with serve() as server, chromium() as browser:
        for theme in ("light", "dark"):
            page = browser.new_page(viewport={"width": 1000, "height": 900}, color_scheme=theme)
            for lesson in LESSONS:
                page.goto(f"{server.url}/{lesson.name}?embed=true")
                settle(page)
                part = page.locator(_PARTS.get(lesson.name, ".pl-scene .pl-drawing")).first
                shot = Image.open(io.BytesIO(part.screenshot())).convert("RGB")
                background = page.locator(".stApp").evaluate(_BACKGROUND)
                card = ImageOps.pad(shot, SIZE, Image.Resampling.LANCZOS, background)
                card.save(FOLDER / f"{lesson.name}-{theme}.webp", quality=60)


if __name__ == "__main__":
    main()
