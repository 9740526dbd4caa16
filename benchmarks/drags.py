"""What a first visit, a move and a whole drag cost the server and its worker, in CPU time.

python -m benchmarks.drags [LESSON ...] [--before OTHER/app.py]

A drag is the slider's frames and one move. It is "new" if nobody has had those frames before.
"""

import argparse
import asyncio
import math
import random
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.visitor import Visitor
from course.catalog import LESSONS
from scripts.serving import Server, serve

VISITORS = 30
# Settings that give each visitor frames of their own.
OWN_SETTINGS: dict[str, Callable[[int], str]] = {
    "why_fewer_bits": lambda n: (
        f"model={('8B', '70B', '405B')[n % 3]}"
        f"&chip={('A100', 'H100', 'H200', 'B200')[n // 3 % 4]}&context={2 ** (14 + n // 12):,}"
    ),
    "rounding": lambda n: f"number={n}.3",
    "integers": lambda n: f"covered={95 - n % 15 * 5}&zero_point={n > 14}",
    "mx_blocks": lambda n: "block=" + ",".join(f"{n + place * 1.3:.1f}" for place in range(32)),
    "mixed_precision": lambda n: f"step_target=3.00{n}1",
    "loss_scaling": lambda n: f"grad_seed={n + 1}",
    "weight_stalling": lambda n: f"weight=1.{n}1",
    "split_multiply": lambda n: f"left=1.{n}11",
    "tensor_cores": lambda n: f"start=0.{n}11",
    "timing": lambda n: f"launch_us={5 + n % 20 * 5}&calls={3 + n // 20}",
    "tiled_layouts": lambda n: f"tile_shape=128,{130 + n}",
}


def cpu_seconds(server: Server) -> float:
    process = psutil.Process(server.pid)
    return sum(sum(one.cpu_times()[:2]) for one in (process, *process.children()))


async def cost(server: Server, work: list[Awaitable[object]]) -> float:
    """Mean milliseconds."""
    before = cpu_seconds(server)
    for one in work:
        await one
        await asyncio.sleep(0.06)  # back to back, each would stall in the transport
    return 1000 * (cpu_seconds(server) - before) / len(work)


async def measure(server: Server, lesson: str, with_new: bool) -> list[float]:
    rng, visitors = random.Random(), list[Visitor]()

    async def arrive(query: str = "") -> None:
        visitors.append(await Visitor.arrive(server.url, f"{lesson}?{query}"))

    async def drag(visitor: Visitor) -> None:
        await visitor.fetch_frames()
        await visitor.move(rng)

    await arrive()
    await drag(visitors[0])
    visit = await cost(server, [arrive() for _ in range(VISITORS)])
    shared = await cost(server, [drag(visitor) for visitor in visitors[1:]])
    move = await cost(server, [visitor.move(rng) for visitor in visitors[1:]])
    new = math.nan
    if with_new:
        for number in range(VISITORS):
            await arrive(OWN_SETTINGS[lesson](number))
        new = await cost(server, [drag(visitor) for visitor in visitors[-VISITORS:]])
    for visitor in visitors:
        assert not visitor.errors, visitor.errors
        await visitor.socket.close()
    return [visit, move, shared, new]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", default=[page.name for page in LESSONS])
    parser.add_argument("--before", type=Path, help="another checkout's app, measured in turn")
    options = parser.parse_args()
    print("| Lesson | First visit, ms | Move | Drag | New drag | Visit before | Move before |")
    print("|---" * 7 + "|")
    with ExitStack() as stack:
        server = stack.enter_context(serve())
        before = options.before and stack.enter_context(serve(options.before.resolve()))
        for lesson in options.lessons:
            costs = asyncio.run(measure(server, lesson, lesson in OWN_SETTINGS))
            if before and (options.before.parent / "pages" / f"{lesson}.py").exists():
                costs += asyncio.run(measure(before, lesson, with_new=False))[:2]
            cells = ("" if math.isnan(ms) else f"{ms:.1f}" for ms in [*costs, math.nan, math.nan])
            print(f"| {lesson} |", *(f"{cell} |" for cell in list(cells)[:6]), flush=True)


if __name__ == "__main__":
    main()
