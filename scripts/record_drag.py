"""Film a drag for the README: `python -m scripts.record_drag`."""

import io

from PIL import Image

from scripts.serving import ROOT, chromium, serve, settle

LAST_STOP = 40
MILLISECONDS, PAUSE = 90, 900


def main() -> None:
    with serve() as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 900, "height": 512}, color_scheme="light")
        page.goto(f"{server.url}/loss_scaling?embed=true&present=true")
        settle(page)
        slider = page.locator(".st-key-scale")
        track, thumb = (
            slider.bounding_box(),
            slider.locator("input").locator("../..").bounding_box(),
        )
        assert track and thumb
        level = thumb["y"] + thumb["height"] / 2
        page.mouse.move(thumb["x"] + thumb["width"] / 2, level)
        page.wait_for_function("window.precisionStage.has('scale')")
        page.mouse.down()
        frames = []
        for stop in range(LAST_STOP + 1):
            page.mouse.move(track["x"] + track["width"] * stop / LAST_STOP, level)
            frames.append(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
    first, *rest = (frame.quantize(64, dither=Image.Dither.NONE) for frame in frames)
    durations = [PAUSE, *[MILLISECONDS] * (len(rest) - 1), PAUSE]
    first.save(
        ROOT / "docs" / "drag.gif", save_all=True, append_images=rest, duration=durations, loop=0
    )


if __name__ == "__main__":
    main()
