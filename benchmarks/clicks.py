"""The server's CPU time for a cold and a warm click on every tab, and for costly requests.

python -m benchmarks.clicks [--all]
"""

import argparse
import asyncio
import io
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from random import Random
from typing import Any
from urllib.parse import urlencode

import numpy as np
import psutil
from PIL import Image

from benchmarks.visitor import Visitor
from course.answer_file import AnswerFile
from course.cases import CASES
from course.catalog import PAGES
from course.plans import LAB_LESSONS
from course.worksheet import make_worksheet
from scripts.serving import Server, serve

BAR_MS = 100
COSTLY: dict[str, list[dict[str, Any]]] = {
    "case_files": [
        *({"case": case.title} for case in CASES),
        {"case": "Stuck at 256", "sum_count": 100_000},
        {"case": "Stuck at 256", "sum_count": 100_000, "sum_term": 0.1, "sum_fix": "true"},
        {"case": "Untrained norms", "norm_steps": 100_000, "norm_fix": "true"},
        {"case": "Long contexts", "rope_length": 131_072, "rope_fix": "true"},
    ],
    "tensor_cores": [
        {"core_tab": "Plain sums", "sum_format": fmt, "sum_terms": terms}
        for fmt in ("BF16", "FP16", "FP32")
        for terms in ("Tenths", "1/n")
    ]
    + [{"core_tab": "FP8 stall", "stall_terms": "Random, 0 to 1", "promote": 32768}],
    "mx_matmul": [
        {"matmul_tab": "A real layer", "layer_view": "Transposes"},
        {"matmul_tab": "A real layer", "layer_view": "Rotation"},
        {"matmul_tab": "On Ascend", "ascend_view": "Memory order"},
    ],
    "tiled_layouts": [
        {"tile_tab": "Sticks and padding", "tile_shape": "1000, 1000"},
        {"tile_tab": "A view, compiled", "view_step": "Run"},
    ],
    "glossary": [{"term": "a " * 5000}],
}

Click = Callable[[], Awaitable[object]]


async def cost(server: Server, click: Click) -> float:
    process = psutil.Process(server.pid)
    before = sum(process.cpu_times()[:2])
    await click()
    return 1000 * (sum(process.cpu_times()[:2]) - before)


async def every_tab(server: Server) -> dict[str, list[float]]:
    costs = {}
    for page in ["home", *PAGES]:
        visitor = await Visitor.arrive(server.url, "" if page == "home" else page)
        states = [{key: label} for key, labels in visitor.tabs.items() for label in labels[1:]]
        for state in [*states, *COSTLY.get(page, [])]:
            click = partial(visitor.go_to, urlencode(state))
            costs[f"{page} {state}"[:90]] = [await cost(server, click) for _ in range(2)]
            if visitor.first("slider"):
                moves = [await cost(server, partial(visitor.move, Random())) for _ in range(2)]
                costs[f"{page} {state}"[:90]].append(max(moves))
        assert not visitor.errors, visitor.errors
        await visitor.socket.close()
    return costs


async def with_files(server: Server) -> dict[str, list[float]]:
    photo, pixels = io.BytesIO(), np.random.default_rng().integers(0, 9, (3900, 3900, 3), np.uint8)
    Image.fromarray(pixels).save(photo, "PNG", compress_level=1)
    trainer = await Visitor.arrive(server.url, "training_lab?train_picture=Your+own")
    costs = {
        "a 15-megapixel picture": [
            await cost(server, partial(trainer.upload, "photo.png", photo.getvalue()[:19_000_000]))
        ]
    }
    desk = await Visitor.arrive(server.url, "classroom?classroom_tab=Worksheets")
    answers = dict.fromkeys(make_worksheet("PRACTICE", LAB_LESSONS).names, "1")
    for number in range(300):
        file = AnswerFile("PRACTICE", f"S{number}", datetime.now(UTC), answers)
        await desk.send_file(file.file_name, file.text().encode())
    costs["marking 300 files"] = [await cost(server, desk.hand_over_files)]
    await desk.type_into("roster", "\n".join(f"S{number}" for number in range(500)))
    for name in ("Worksheets to print", "Answer key (CSV)"):
        costs[f"{name}, 500 students"] = [await cost(server, partial(desk.download, name))]
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="list every click, not the ten dearest")
    options = parser.parse_args()
    with serve() as server:
        costs = asyncio.run(every_tab(server)) | asyncio.run(with_files(server))
    ranked = sorted(costs.items(), key=lambda entry: -max(entry[1]))
    print("| Click | CPU, ms: first, second, then a move |\n|---|---|")
    for name, times in ranked if options.all else ranked[:10]:
        print(f"| {name} | {', '.join(f'{ms:.0f}' for ms in times)} |")
    over = sum(max(times) > BAR_MS for times in costs.values())
    print(f"{over} of {len(costs)} cost more than {BAR_MS} ms.")


if __name__ == "__main__":
    main()
