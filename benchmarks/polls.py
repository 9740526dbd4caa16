"""What a poll costs its server: phones join a room, wait, vote, and follow the remote.

python -m benchmarks.polls 100 500             # phones, on one process
python -m benchmarks.polls 500 --replicas 2    # behind the proxy, with the room in Redis
python -m benchmarks.polls 100 --script OTHER/app.py
"""

import argparse
import asyncio
import random
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from streamlit.proto.BackMsg_pb2 import BackMsg

from benchmarks.classroom import megabytes
from benchmarks.visitor import Visitor
from scripts.serving import ROOT, Server, cpu_seconds, serve, serve_replicas

WAIT = 30  # seconds in which nothing happens
HEARTBEAT = 15  # as in ui/classroom/voter.js
RATE = 40  # phones that join, or vote, in a second
PATIENCE = 300  # seconds for any one step


async def wait_for(phone: Visitor, words: str) -> None:
    """As a browser waits: asking again if the page tells it to, and otherwise only listening."""
    share = random.random()  # of the first interval, since phones are not in step
    while words not in phone.html:
        interval = phone.refreshing.interval if phone.refreshing else HEARTBEAT
        with suppress(TimeoutError):
            await asyncio.wait_for(phone.finish_run(), interval * share)
            continue
        share = 1
        if phone.refreshing:
            await phone.rerun(phone.refreshing.fragment_id)
        else:
            await phone.socket.send(BackMsg(app_heartbeat=True).SerializeToString())


async def follow(link: str, url: str) -> Visitor:
    return await Visitor.arrive(url, link.rpartition("/")[2])


async def hold_a_poll(server: Server, size: int) -> None:
    desk = await Visitor.arrive(server.url, "classroom?classroom_tab=Live+poll")
    await desk.press("open_room")
    remote = await follow(desk.links["Open my private remote"], server.url)
    code = re.findall(r"screen=(\w+)", desk.links["Open the projector screen"])[0]
    phones: dict[int, Visitor] = {}

    async def join(seat: int) -> None:
        await asyncio.sleep(seat / RATE)
        phones[seat] = await follow(f"classroom?room={code}", server.url)
        await phones[seat].join_poll(f"phone{seat}")

    async def wait(seat: int) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(wait_for(phones[seat], "The answer is"), WAIT)

    async def vote(seat: int) -> None:
        await asyncio.sleep(seat / RATE)
        await phones[seat].press(f"vote_0_{seat % 2}")

    async def measure(step: Callable[[int], Awaitable[None]], button: str = "") -> str:
        start, before = time.monotonic(), cpu_seconds(server)
        steps = [*map(step, range(size)), *([remote.press(button)] if button else [])]
        await asyncio.wait_for(asyncio.gather(*steps), PATIENCE)
        cpu, seconds = cpu_seconds(server) - before, time.monotonic() - start
        if step is wait:
            return f"{100 * cpu / seconds:.2f}% of a core"
        return f"{1000 * cpu / size:.1f} ms a phone" + (f", {seconds:.1f} s" if button else "")

    report = {
        "join": await measure(join),
        "wait": await measure(wait),
        "vote": await measure(vote),
        "reveal": await measure(lambda seat: wait_for(phones[seat], "The answer is"), "reveal_"),
    }
    assert f"{size:,} vote" in remote.html, "votes were lost or doubled"
    report["next"] = await measure(lambda seat: wait_for(phones[seat], "question 2 of"), "next_")
    errors = {error for phone in phones.values() for error in phone.errors}
    report["MB"] = "{:.0f}, and {:.0f} in all".format(*megabytes(server))
    print(f"{size} phones:", "; ".join(f"{name} {cost}" for name, cost in report.items()), *errors)
    await asyncio.gather(*(one.socket.close() for one in (desk, remote, *phones.values())))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sizes", nargs="*", type=int, default=[100])
    parser.add_argument("--replicas", type=int)
    parser.add_argument("--script", type=Path, default=ROOT / "app.py")
    options = parser.parse_args()
    for size in options.sizes:
        replicas, script = options.replicas, options.script.resolve()
        with serve_replicas(replicas) if replicas else serve(script) as server:
            asyncio.run(hold_a_poll(server, size))


if __name__ == "__main__":
    main()
