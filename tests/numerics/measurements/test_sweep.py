"""The sweep's planning, against a pretend device whose clock the test keeps."""

import pytest

from numerics.measurements.sweep import FEWEST_CALLS, SIZES, Point, Sweep, find_plateau, grow_sweep


def point(fmt, size, tflops):
    ms = 2 * size**3 / tflops / 1e9
    return Point(fmt, size, ms, ms, ms, 0.01, 0.0)


def sweep_on(tflops, seconds=10.0, memory=10**12, fails_at=None):
    now = 0.0

    def measure(fmt, size, spare_seconds):
        nonlocal now
        if (fmt, size) == fails_at:
            raise ValueError("No room.")
        measured = point(fmt, size, tflops[fmt])
        now += FEWEST_CALLS * measured.ms / 1000 + spare_seconds + 1e-8 * size**2
        return measured

    frames = list(grow_sweep(Sweep("Pretend", seconds, 1), [*tflops], measure, memory, lambda: now))
    return frames, now


@pytest.mark.parametrize("seconds", [0.5, 3, 10, 30])
def test_a_slow_format_ends_early_and_the_budget_holds(seconds):
    frames, took = sweep_on({"fp32": 0.1, "fp16": 0.1 / 30}, seconds)
    curves = frames[-1].curves
    assert seconds / 5 < took <= seconds
    assert curves["fp16"][-1].size * 2 <= curves["fp32"][-1].size
    assert all("time budget" in cut.reason for cut in frames[-1].cuts)


def test_points_arrive_one_at_a_time_and_progress_only_rises():
    frames, _ = sweep_on({"bf16": 800, "e4m3": 1500}, 60)
    assert [len(frame.points) for frame in frames[:-1]] == list(range(1, 2 * len(SIZES) + 1))
    progress = [frame.progress for frame in frames]
    assert progress == sorted(progress)
    assert (progress[-1], frames[-1].cuts) == (1, ())


def test_memory_ends_a_format_before_it_is_asked_for():
    sweep = sweep_on({"fp32": 50}, memory=30_000_000)[0][-1]
    assert sweep.points[-1].size == 1024
    assert "1,536 needs more memory" in sweep.cuts[0].reason


def test_a_refusal_ends_only_its_own_format():
    sweep = sweep_on({"fp32": 50, "bf16": 800}, fails_at=("fp32", 256))[0][-1]
    assert (sweep.curves["fp32"][-1].size, sweep.cuts[0].reason) == (128, "No room.")
    assert sweep.curves["bf16"][-1].size > 4096


@pytest.mark.parametrize(
    ("rates", "plateau"),
    [
        ([1, 8, 60, 95, 100, 97], (512, 97)),
        ([1, 8, 60, 100, 80, 70], (512, 80)),
        ([1, 50, 52, 51, 100, 101], (1024, 100.5)),
        ([1, 2, 4, 8, 16, 32], None),
        ([5], None),
        ([], None),
    ],
)
def test_a_plateau_is_where_the_climb_is_seen_to_end(rates, plateau):
    curve = [point("fp32", 64 << step, rate) for step, rate in enumerate(rates)]
    assert find_plateau(curve) == pytest.approx(plateau)
