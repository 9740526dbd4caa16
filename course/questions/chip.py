"""Questions on tensor cores, timing, the MX product and tiled memory."""

from random import Random

import numpy as np

from course.catalog import Link
from course.question import Question
from numerics import mx_encode, quantize, stick_layout, tensor_core_dot
from numerics.chips.tiles import tile_up
from numerics.experiments.stalling import trajectory
from numerics.experiments.timeline import simulate_timeline
from numerics.measurements.timings import matmul_tflops
from numerics.scaling.block_matmul import cell_steps


def sum_of_ones(rng: Random) -> Question:
    count = 100 * rng.randrange(6, 40)
    total = trajectory(0, 1, "bf16", count)[-1]
    return Question(
        f"You add {count:,} ones, one after another, into a BF16 total. What is the result?",
        total,
        f"{total:g} + 1 is a tie between {total:g} and {total + 2:g}, and it goes back down.",
        Link("tensor_cores", {"core_tab": "Plain sums", "sum_length": count}),
        [
            (count, "That needs a wider accumulator, which is why tensor cores have one."),
            (
                quantize(count, "bf16"),
                "That rounds once. Here every sum is rounded.",
            ),
            (total / 2, "BF16 has 7 mantissa bits and a leading 1, so it counts further."),
        ],
    )


def off_the_window(rng: Random) -> Question:
    gpu, window = rng.choice([("A100", 24), ("H100", 25)])
    a = [rng.randrange(1, 9) + 0.75, rng.randrange(1, 9) + 0.75]
    result = tensor_core_dot([4096, -4096, *a], [4096, 4096, 1, 1], 0, gpu, "bf16")
    return Question(
        f"An {gpu} cuts each product toward zero, {window} bits below the largest one's exponent. "
        f"What does it give for 2^24 − 2^24 + {a[0]} + {a[1]} in one block?",
        result,
        f"The giants set the step to {2.0 ** (24 - window):g}. Each small product is cut to a "
        "multiple of that before anything cancels.",
        Link(
            "tensor_cores",
            {
                "gpu": gpu,
                "core_mode": "BF16",
                "products": f"4096 × 4096, -4096 × 4096, {a[0]} × 1, {a[1]} × 1",
                "start": 0,
            },
        ),
        [
            (sum(a), "A chain of additions would give that. A block aligns all its terms first."),
            (np.ceil(a).sum(), "The bits that fall off are dropped, not rounded."),
            (0, "The window is wide enough to keep the top of the small products."),
        ],
    )


def fp8_accumulator(rng: Random) -> Question:
    count, start = rng.randrange(2, 9), rng.choice([16384, 32768])
    ones = np.ones(count)
    return Question(
        f"For FP8 inputs, an H100 keeps 13 bits below the largest exponent. What does it give for "
        f"{count} products of 1 added to an FP32 accumulator of {start}?",
        tensor_core_dot(ones, ones, start, "H100", "e4m3"),
        f"At {start} the step is {start >> 13}, so each product of 1 is cut to nothing.",
        Link(
            "tensor_cores",
            {
                "gpu": "H100",
                "core_mode": "E4M3",
                "products": ", ".join(["1 × 1"] * count),
                "start": start,
            },
        ),
        [
            (start + count, "The accumulator is stored as FP32, but the adder is narrower."),
            (448, "Only the inputs are E4M3. The sum is not held to their range."),
            (float("nan"), "Nothing overflows: the accumulator has FP32's range."),
        ],
    )


def _timing_numbers(rng: Random) -> tuple[int, int, int]:
    return 5 * rng.randrange(2, 9), 50 * rng.randrange(2, 11), rng.randrange(3, 9)


def stopwatch(rng: Random) -> Question:
    launch, kernel, calls = _timing_numbers(rng)
    timeline = simulate_timeline(launch, kernel, calls, "never")
    return Question(
        f"A Python call takes {launch} µs to put a job in the GPU's queue, and then returns. The "
        f"GPU takes {kernel} µs for each job. What does a stopwatch around {calls} calls read?",
        timeline.clock_stops,
        "A call returns once its kernel is queued, so the stopwatch sees only the launches.",
        Link("timing", {"launch_us": launch, "kernel_us": kernel, "calls": calls, "reveal": True}),
        [
            (timeline.end, "That is when the GPU finishes. The host did not wait for it."),
            (calls * (launch + kernel), "That would need a wait after every call."),
        ],
        "µs",
    )


def synchronised(rng: Random) -> Question:
    launch, kernel, calls = _timing_numbers(rng)
    reads = {
        place: simulate_timeline(launch, kernel, calls, place).clock_stops
        for place in ("before_clock", "never", "every_call")
    }
    return Question(
        f"You launch {calls} kernels of {kernel} µs, at {launch} µs a launch, and synchronise once "
        "before you stop the clock. What does it read?",
        reads["before_clock"],
        "The first launch has to finish. The others overlap with kernels that are running.",
        Link(
            "timing",
            {
                "launch_us": launch,
                "kernel_us": kernel,
                "calls": calls,
                "reveal": True,
                "sync": "Before the clock stops",
            },
        ),
        [
            (reads["never"], "That is the reading without the synchronise."),
            (reads["every_call"], "The host launches the next kernel while the GPU works."),
            (calls * kernel, "Nearly: the GPU cannot start until the first launch is done."),
        ],
        "µs",
    )


def rate(rng: Random) -> Question:
    size, ms = 1000 * rng.randrange(4, 9), rng.choice([1, 2, 4, 5])
    tflops = matmul_tflops(size, ms)
    return Question(
        f"A product of two {size} × {size} matrices takes {ms} ms. How many TFLOP/s is that?",
        tflops,
        "It takes 2n³ operations: a multiplication and an addition for each term.",
        Link(
            "timing", {"timing_tab": "Published peaks", "peak_size": size, "peak_time": f"{ms} ms"}
        ),
        [
            (tflops / 2, "Count the additions as well as the multiplications."),
            (tflops * 1000, "That is in GFLOP/s. Tera is a thousand times more."),
        ],
        "TFLOP/s",
        within=0.6,
    )


def block_product(rng: Random) -> Question:
    a, b = [4, rng.choice([1, 2, 3])], [rng.choice([1, 2, 3]), 6]
    up, down = rng.randrange(3, 7), rng.randrange(1, 3)
    left = mx_encode(np.ldexp([a], up), "e2m1", axis=1)
    right = mx_encode(np.ldexp([b], -down).T, "e2m1", axis=0)
    result, dot = float(cell_steps(left, right, 0, 0).result), np.dot(a, b)
    return Question(
        f"One MX block has the elements {a[0]} and {a[1]}, with scale 2^{up}. Another has {b[0]} "
        f"and {b[1]}, with scale 2^-{down}. What is their dot product?",
        result,
        f"The small elements give {dot}. The scales' exponents add up to {up - down}, once a "
        "block.",
        Link(
            "mx_matmul",
            {
                "matmul_tab": "By hand",
                "hand_a": ", ".join(f"{x * 2**up}" for x in a),
                "hand_b": ", ".join(f"{x / 2**down:g}" for x in b),
            },
        ),
        [
            (dot, "That is what the multiplier works out. The scales are applied afterwards."),
            (dot * 2**up, "Both operands have a scale."),
            (dot * (2**up + 2**-down), "The exponents add, so the scales multiply."),
        ],
    )


def scales_per_row(rng: Random) -> Question:
    depth = rng.choice([k for k in range(33, 128) if k % 32])
    count = mx_encode(np.ones((1, depth)), "e2m1", axis=1).scales.size
    return Question(
        f"A is [4, {depth}] and B is [{depth}, 4], both in MX. How many times are scales applied "
        "in working out one cell of C?",
        count,
        "Once for each pair of blocks along K. The last block may be short.",
        Link("mx_matmul", {"depth": depth}),
        [
            (depth, "The products within a block share their scales, so they are summed first."),
            (count - 1, "The values left over after the full blocks need a block too."),
            (1, "That would be so with one scale for each row or tensor."),
        ],
    )


def scale_bytes_of_b(rng: Random) -> Question:
    depth, columns = 32 * rng.randrange(2, 5), rng.randrange(3, 30)
    count = mx_encode(np.ones((depth, columns)), "e4m3", axis=0).scales.size
    return Question(
        f"B is [K, N] = [{depth}, {columns}], ready for an MX product. How many scales does it "
        "have?",
        count,
        f"Blocks run along K, so scaleB is [{depth // 32}, {columns}].",
        Link("mx_matmul", {"matmul_tab": "By hand", "depth": depth, "hand_columns": columns}),
        [
            (depth, "That cuts blocks along N. A scale must be constant along the sum."),
            (depth // 32, "Each column has scales of its own."),
            (columns, "A column has a scale for every 32 of its values."),
        ],
    )


def tile_loads(rng: Random) -> Question:
    rows, tiles = 4 * rng.randrange(4, 16), rng.randrange(2, 7)
    tile = tile_up(stick_layout((rows, 64 * tiles), "fp16")).tiles[0]
    return Question(
        f"An FP16 matrix of {rows} × {64 * tiles} is stored row by row. One load fetches one "
        f"contiguous run. How many loads fetch a tile of {rows} rows and 64 columns?",
        tile.host_loads,
        "Each row of the tile is a run of its own, with other tiles' values in between.",
        Link("tiled_layouts", {"tile_shape": f"{rows}, {64 * tiles}"}),
        [
            (tile.device_loads, "That is the count once the matrix is stored tile by tile."),
            (rows * 64, "Neighbours in a row are contiguous, so they come together."),
            (64, "A run lies along a row, so count the tile's rows and not its columns."),
        ],
    )


def padded_bytes(rng: Random) -> Question:
    rows, columns = rng.randrange(3, 20), 64 * rng.randrange(1, 4) + rng.randrange(1, 30)
    layout = stick_layout((rows, columns), "fp16")
    return Question(
        f"A stick holds 64 FP16 values in 128 bytes. How many bytes does a matrix of {rows} × "
        f"{columns} take on the device?",
        layout.device_bytes,
        f"Each row takes {layout.device_size[0]} whole sticks.",
        Link(
            "tiled_layouts", {"tile_shape": f"{rows}, {columns}", "tile_tab": "Sticks and padding"}
        ),
        [
            (layout.device_bytes - layout.wasted_bytes, "That leaves out the padding."),
            (
                stick_layout((rows * columns,)).device_bytes,
                "Every row is padded, not just the end.",
            ),
            (layout.device_bytes / 2, "That counts values. Each takes two bytes."),
        ],
        "bytes",
    )


def device_offset(rng: Random) -> Question:
    rows, row, column = rng.randrange(5, 10), rng.randrange(1, 4), rng.randrange(65, 128)
    place = stick_layout((rows, 192), "fp16").locate((row, column))
    return Question(
        f"An FP16 matrix of {rows} × 192 is stored on the device as [3, {rows}, 64]: stick, row, "
        f"place in the stick. At what device offset is element [{row}, {column}]?",
        place.device_offset,
        f"Its device coordinates are {list(place.device_coordinates)}, and the strides are "
        f"[{rows * 64}, 64, 1].",
        Link(
            "tiled_layouts",
            {
                "tile_shape": f"{rows}, 192",
                "tile_element": f"{row}, {column}",
                "tile_tab": "One element",
            },
        ),
        [
            (place.host_offset, "That is its offset on the host, row by row."),
            (row * 64 + column % 64, "All the rows' first sticks come before any second stick."),
            (place.device_offset * 2, "That is in bytes. Offsets count elements."),
        ],
    )


QUESTIONS = {
    "tensor_cores": (sum_of_ones, off_the_window, fp8_accumulator),
    "timing": (stopwatch, synchronised, rate),
    "mx_matmul": (block_product, scales_per_row, scale_bytes_of_b),
    "tiled_layouts": (tile_loads, padded_bytes, device_offset),
}
