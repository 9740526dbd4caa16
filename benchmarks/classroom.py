"""A class on one server: each student sits on a lesson and drags its slider every three seconds.

python -m benchmarks.classroom 100 200 300     # class sizes
python -m benchmarks.classroom 100 --busy      # while others time, train, upload and prompt
python -m benchmarks.classroom 100 --soak 20   # minutes of students coming and going
python -m benchmarks.classroom 200 --replicas 2   # behind the proxy
"""

import argparse
import asyncio
import io
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil

from benchmarks.visitor import Visitor
from course.catalog import LESSONS
from scripts.serving import ROOT, Server, cpu_seconds, own_share, replicas_of, serve, serve_replicas

PAUSE, ARRIVAL = 3.0, 10.0  # seconds between a student's moves, and for the class to come in


@dataclass
class Session:
    url: str
    start: float
    end: float
    seconds: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    runs: int = 0

    @property
    def over(self) -> bool:
        return time.monotonic() > self.end


async def student(session: Session, seat: int, moves_a_visit: int) -> None:
    rng = random.Random()
    await asyncio.sleep(rng.uniform(0, ARRIVAL))
    while not session.over:
        visitor = await Visitor.arrive(session.url, LESSONS[seat % len(LESSONS)].name)
        for _ in range(rng.randint(moves_a_visit // 2, moves_a_visit)):
            await asyncio.sleep(PAUSE * rng.uniform(0.5, 1.5))
            if session.over:
                break
            await visitor.fetch_frames()
            seconds = await visitor.move(rng)
            if time.monotonic() > session.start:
                session.seconds.append(seconds)
        session.errors += visitor.errors
        await visitor.socket.close()
        seat += 1


async def time_a_sweep(url: str) -> Visitor:
    visitor = await Visitor.arrive(url, "timing?timing_tab=Size+sweep")
    await visitor.press("run_")
    return visitor


async def train(url: str) -> Visitor:
    visitor = await Visitor.arrive(url, f"training_lab?train_seed={random.randrange(1, 9999)}")
    await visitor.press("run_")
    return visitor


async def upload(url: str) -> Visitor:
    visitor, file = await Visitor.arrive(url, "your_tensors?tensors_from=Upload"), io.BytesIO()
    np.save(file, np.random.default_rng().standard_normal((2000, 2500), np.float32))
    await visitor.upload("weights.npy", file.getvalue())
    return visitor


async def prompt(url: str) -> Visitor:
    visitor = await Visitor.arrive(url, "language_model?model_tab=Try+your+own+prompt")
    await visitor.press("run_")
    return visitor


async def keep_busy(session: Session, start_work: Callable[[str], Awaitable[Visitor]]) -> None:
    while not session.over:
        visitor = await start_work(session.url)
        assert visitor.refreshing, f"{visitor.page} did not start a live run"
        while visitor.refreshing and not session.over:
            await visitor.refresh()
        session.runs += not visitor.refreshing
        session.errors += visitor.errors
        await visitor.socket.close()


def megabytes(server: Server) -> tuple[float, float]:
    """Resident memory of the server alone or the largest replica, and what all of it takes."""
    first = psutil.Process(server.pid)
    everything = first, *first.children(recursive=True)
    alone = max(process.memory_info().rss for process in replicas_of(server).values() or [first])
    return alone / 1e6, sum(map(own_share, everything)) / 1e6


async def teach(server: Server, size: int, busy: bool, soak_minutes: float) -> None:
    start = time.monotonic() + ARRIVAL + 5
    session = Session(server.url, start, start + (60 * soak_minutes or 45))
    work = [student(session, seat, 20 if soak_minutes else 1000) for seat in range(size)]
    work += [keep_busy(session, task) for task in (time_a_sweep, train, upload, prompt) if busy]
    everyone, memory, spent = asyncio.gather(*work), [], []
    while not everyone.done():
        await asyncio.sleep(0.5)
        memory.append(megabytes(server))
        if session.start < time.monotonic() < session.end:
            spent.append((time.monotonic(), cpu_seconds(server)))
    await everyone
    middle, p95 = 1000 * np.percentile(session.seconds, [50, 95])
    alone, together = np.max(memory, axis=0)
    seconds, cpu = np.subtract(spent[-1], spent[0])
    print(
        f"{size} students, {len(session.seconds)} moves, {session.runs} live runs: median "
        f"{middle:.0f} ms, p95 {p95:.0f} ms, {len(session.errors)} errors "
        f"{set(session.errors) or ''}; peak {alone:.0f} MB, {together:.0f} MB in all; "
        f"{cpu / seconds:.2f} of a core"
    )
    if soak_minutes:
        print("Server MB, every two minutes:", *(f"{alone:.0f}" for alone, _ in memory[240::240]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sizes", nargs="*", type=int, default=[100])
    parser.add_argument("--busy", action="store_true")
    parser.add_argument("--soak", type=float, default=0, metavar="MINUTES")
    parser.add_argument("--script", type=Path, default=ROOT / "app.py")
    parser.add_argument("--replicas", type=int)
    options = parser.parse_args()
    for size in options.sizes:
        replicas, script = options.replicas, options.script.resolve()
        with serve_replicas(replicas) if replicas else serve(script) as server:
            asyncio.run(teach(server, size, options.busy, options.soak))


if __name__ == "__main__":
    main()
