from itertools import product

import pytest

from numerics.experiments.timeline import simulate_timeline


def tick_by_tick(launch, kernel, calls, synchronise):
    """Host and device each do one microsecond of their work at every tick."""
    program = (
        ["launch"] * (launch - 1) + ["queue"] + ["wait"] * (synchronise == "every_call")
    ) * calls
    program += ["wait"] * (synchronise == "before_clock")
    now = backlog = worked = 0
    while program:
        if program[0] == "wait" and not backlog:
            program.pop(0)
            continue
        now, worked, backlog = now + 1, worked + bool(backlog), max(0, backlog - 1)
        if program[0] != "wait":
            backlog += kernel * (program.pop(0) == "queue")
    return now, worked // kernel, now + backlog


@pytest.mark.parametrize("synchronise", ["never", "after_clock", "before_clock", "every_call"])
def test_agrees_with_a_clockwork_machine(synchronise):
    for launch, kernel, calls in product((1, 3, 7), (1, 3, 20), (1, 2, 8)):
        run = simulate_timeline(launch, kernel, calls, synchronise)
        stops, finished, end = tick_by_tick(launch, kernel, calls, synchronise)
        assert (run.clock_stops, run.finished, run.end) == (stops, finished, end)
        assert run.reading == stops / calls
        assert run.idle_share == pytest.approx((end - kernel * calls) / end)


def test_waiting_after_the_clock_holds_the_host_but_not_the_clock():
    run = simulate_timeline(20, 200, 5, "after_clock")
    assert (run.clock_stops, run.waits) == (100, ((100, 1020),))


@pytest.mark.parametrize(
    "arguments",
    [(0, 1, 1, "never"), (1, float("nan"), 1, "never"), (1, 1, 0, "never"), (1, 1, 1, "x")],
)
def test_refuses_nonsense(arguments):
    with pytest.raises(ValueError, match=r"positive|one of"):
        simulate_timeline(*arguments)
