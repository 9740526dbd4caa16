import os
import platform
import time
from itertools import pairwise

import psutil
import pytest

from numerics.live import jobs


@pytest.fixture
def queue():
    return jobs.JobQueue(idle_exit_after=1.0)


def submit(queue, name, share_as=None, options=None, visitor="visitor", **arguments):
    return queue.submit(visitor, f"tests.live_jobs:{name}", arguments, share_as, **options or {})


def wait(condition, *watched):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline, "the queue never got there"
        for job in watched:
            job.watch("visitor")
        time.sleep(0.01)


def finish(*watched):
    wait(lambda: not any(job.active for job in watched), *watched)
    return watched[-1]


def test_jobs_run_one_at_a_time_in_order_in_one_other_process(queue):
    line = [submit(queue, "count", frames=3, pause=0.02) for _ in range(3)]
    assert (queue.ahead_of(line[2]), queue.audience()) == (2, 3)
    finish(*line)
    ticks = [tick for job in line for tick in job.frames]
    assert [tick.number for tick in ticks] == [0, 1, 2] * 3
    assert all(early.moment <= late.moment for early, late in pairwise(ticks))
    assert len({tick.pid for tick in ticks} - {psutil.Process().pid}) == 1
    assert [job.state for job in line] == ["done"] * 3


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has to be asked")
def test_the_worker_gives_back_what_a_job_has_freed(queue):
    line = [submit(queue, "churn", megabytes=100), submit(queue, "count", frames=1)]
    worker = psutil.Process(finish(*line).frames[0].pid)
    assert worker.memory_info().rss < 100e6


def test_leaving_stops_a_running_job_and_skips_a_waiting_one(queue):
    running, waiting = (submit(queue, "count", frames=10**6, pause=0.01) for _ in range(2))
    wait(lambda: running.frames, running, waiting)
    waiting.leave("visitor")
    running.leave("visitor")
    after = finish(submit(queue, "count", frames=1))
    assert (running.state, waiting.state, waiting.frames) == ("stopped", "stopped", [])
    assert after.frames[0].pid == running.frames[0].pid
    assert running.arguments == {}


def test_an_abandoned_job_that_never_yields_again_is_killed(queue, monkeypatch):
    job = submit(queue, "count", frames=2, pause=600)
    wait(lambda: job.frames, job)
    monkeypatch.setattr(jobs, "ABANDONED_AFTER", 0.1)
    monkeypatch.setattr(jobs, "KILLED_AFTER", 0.1)
    wait(lambda: job.state == "stopped")
    assert not psutil.pid_exists(job.frames[0].pid)


def test_a_hung_job_is_ended_even_while_watched(queue, monkeypatch):
    job = submit(queue, "count", frames=2, pause=600)
    wait(lambda: job.frames, job)
    monkeypatch.setattr(jobs, "HUNG_AFTER", 0.1)
    assert "stopped answering" in finish(job).message


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("fail", {"error": ValueError("No FP8 here.")}, "No FP8 here."),
        ("fail", {"error": MemoryError()}, "not enough free memory"),
        ("fail", {"error": RuntimeError("CUDA out of memory. Tried")}, "not enough free memory"),
        ("missing", {}, "could not finish"),
        ("unpicklable", {}, "could not finish"),
        ("count", {"frames": lambda: 1}, "could not start"),
        ("torch_version", {}, "would load PyTorch here"),
    ],
)
def test_a_failure_is_a_message_and_the_line_moves_on(queue, name, arguments, message):
    failing, after = submit(queue, name, **arguments), submit(queue, "count", frames=1)
    finish(failing, after)
    assert (failing.state, after.state) == ("failed", "done")
    assert message in failing.message


def test_a_finished_run_is_shared_only_if_it_is_repeatable(queue):
    job = submit(queue, "count", "key", frames=1)
    assert submit(queue, "count", "key", {"repeatable": False}, "other", frames=1) is job
    finish(job)
    assert submit(queue, "count", "key", frames=1) is job
    assert finish(submit(queue, "count", frames=1)) is not job
    assert finish(submit(queue, "count", "key", {"repeatable": False}, frames=1)) is not job


def test_a_cold_job_replaces_the_worker_and_an_idle_worker_exits(queue):
    warm, cold = (
        submit(queue, "count", frames=1),
        submit(queue, "count", None, {"cold": True}, frames=1),
    )
    finish(warm, cold)
    assert not psutil.pid_exists(warm.frames[0].pid)
    wait(lambda: not psutil.pid_exists(cold.frames[0].pid))
    assert finish(submit(queue, "count", frames=1)).state == "done"


def test_a_full_line_refuses_more(queue, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_WAITING", 1)
    job = submit(queue, "count", frames=10**6, pause=0.01)
    with pytest.raises(ValueError, match="already waiting"):
        submit(queue, "count", frames=1)
    job.leave("visitor")


def test_a_job_goes_on_unwatched_while_its_visitor_is_there(queue, monkeypatch):
    monkeypatch.setattr(jobs, "ABANDONED_AFTER", 0.2)
    job, there = submit(queue, "count", frames=10**6, pause=0.01), [True]
    job.watch("visitor", lambda: there[0])
    wait(lambda: len(job.frames) > 60 or not job.active)
    assert job.state == "running"
    there[0] = False
    wait(lambda: job.state == "stopped")


def test_a_call_runs_elsewhere_and_passes_on_a_refusal(queue):
    assert queue.call(divmod, 7, 2) == (3, 1)
    assert queue.call(os.getpid) != os.getpid()
    with pytest.raises(ValueError, match="invalid literal"):
        queue.call(int, "seven")
