"""A class uploads at once, while PyTorch is loaded: the peak memory of the server and its workers.

python -m benchmarks.uploads [STUDENTS]
"""

import argparse
import asyncio
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image

from benchmarks.classroom import megabytes, train
from benchmarks.visitor import Visitor
from scripts.serving import Server, serve

PICTURES, TENSORS = "training_lab?train_picture=Your+own", "your_tensors?tensors_from=Upload"


def files() -> list[tuple[str, str, bytes]]:
    rng, photo, tensor, bomb = np.random.default_rng(), io.BytesIO(), io.BytesIO(), io.BytesIO()
    Image.fromarray(rng.integers(0, 70, (3000, 4000, 3), np.uint8)).save(photo, "JPEG", quality=85)
    np.save(tensor, rng.standard_normal((2000, 2500), np.float32))
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("x.npy", bytes(400_000_000))
    return [
        (PICTURES, "photo.jpg", photo.getvalue()),
        (TENSORS, "weights.npy", tensor.getvalue()),
        (TENSORS, "bzip2.npz", bomb.getvalue()),
    ]


async def follow(visitor: Visitor) -> Visitor:
    while visitor.refreshing:
        await visitor.refresh()
    return visitor


async def crowd(server: Server, size: int, path: str, name: str, content: bytes) -> None:
    async def upload(visitor: Visitor) -> Visitor:
        await visitor.upload(name, content)
        return await follow(visitor)

    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(size))
    await follow(await train(server.url))
    visitors = [await Visitor.arrive(server.url, path) for _ in range(size)]
    everyone, memory = asyncio.gather(*map(upload, visitors)), [megabytes(server)]
    while not everyone.done():
        await asyncio.sleep(0.02)
        memory.append(megabytes(server))
    errors = sum(len(visitor.errors) for visitor in await everyone)
    alone, together = np.max(memory, axis=0)
    print(f"| {name}, {len(content):,} bytes | {alone:.0f} | {together:.0f} | {errors} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("students", nargs="?", type=int, default=60)
    students = parser.parse_args().students
    print("| Each uploads | Peak MB, server | With its workers | Errors |\n" + "|---" * 4 + "|")
    for file in files():
        with serve() as server:
            asyncio.run(crowd(server, students, *file))


if __name__ == "__main__":
    main()
