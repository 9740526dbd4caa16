import pytest

from numerics.measurements.peaks import CHIPS, find_chip, matmul_intensity
from numerics.measurements.timings import RuleTrial, Timing, matmul_tflops, parse_ms
from ui.lessons.timing.time_text import judged


def test_the_median_ignores_a_cold_call_that_ruins_the_mean():
    timing = Timing((990.0, 4.0, 1.0, 3.0, 2.0), 0, True)
    assert (timing.median_ms, timing.mean_ms, timing.middle_half_ms) == (3, 200, (2, 4))
    assert Timing((1.0, 2.0), 0, True).median_ms == 1.5


def test_a_rate_counts_two_operations_for_each_term():
    assert matmul_tflops(1000, 1.0) == 2
    assert matmul_intensity(3, "fp32") == 2 * 27 / (3 * 9 * 4)
    assert matmul_intensity(4, "e4m3") == 2 * 64 / (16 + 16 + 32)


@pytest.mark.parametrize(
    "text",
    ["0.2", "0,2 ms", " .2MS ", "200 µs", "200μs", "200us", "200 usec", "200 microseconds",
     "2e-4 s", "2e-4s", "200000 ns", "0.2 milliseconds", "1/5 ms", "0.0002 sec."],
)  # fmt: skip
def test_times_as_people_type_them(text):
    assert parse_ms(text) == pytest.approx(0.2)


def test_a_bare_number_takes_the_unit_of_its_box():
    assert (parse_ms("200", "µs"), parse_ms("2 ms", "µs")) == (0.2, 2)


@pytest.mark.parametrize(
    "text",
    ["", "ms", "0", "-1", "nan", "inf", "1e400", "fast", "3 hours", "1,234", "2 m", "5 h", "1d"],
)
def test_what_is_not_a_time_is_refused(text):
    with pytest.raises(ValueError, match=r"time|number|ambiguous"):
        parse_ms(text)


@pytest.mark.parametrize(
    ("reported", "chip"),
    [
        ("Tesla T4", "T4"),
        ("NVIDIA L4", "L4"),
        ("NVIDIA A100-SXM4-40GB", "A100 SXM 40 GB"),
        ("NVIDIA H100 80GB HBM3", "H100 SXM"),
        ("NVIDIA H200", "H200 SXM"),
        ("NVIDIA GeForce RTX 4090", "RTX 4090"),
        *(
            (other, None)
            for other in ("NVIDIA L40S", "NVIDIA H100 PCIe", "NVIDIA T400", "NVIDIA GB200")
        ),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", None),
    ],
)
def test_a_chip_is_not_mistaken_for_its_relatives(reported, chip):
    assert find_chip(reported) is CHIPS.get(chip)


def test_the_roof_is_a_slope_and_then_a_ceiling():
    t4 = CHIPS["T4"]
    assert (t4.roof("fp16", 100), t4.ridge("fp16"), t4.roof("fp16", 1000)) == (32, 203.125, 65)
    assert [t4.is_impossible("fp32", rate) for rate in (8.1, 8.2)] == [False, True]
    assert [t4.is_impossible("bf16", rate) for rate in (9, 66)] == [False, True]


STEADY, NOISY = (1.0, 1.01, 0.99, 1.0), (0.7, 1.0, 1.0, 1.1, 1.6, 2.0)


@pytest.mark.parametrize(
    ("device", "chosen", "honest", "verdict"),
    [
        ("GPU", Timing((1.4,) * 4, 10, True), STEADY, "rules are the same"),
        ("CPU", Timing((1.4,) * 4, 10, False), STEADY, "rules are the same"),
        ("GPU", Timing((1.4,) * 4, 0, True), NOISY, "own spread"),
        ("GPU", Timing((1.4,), 10, True), STEADY, "1.4 times too long"),
        ("GPU", Timing((0.1,) * 4, 10, False), STEADY, "10 times too short"),
    ],
)
def test_noise_is_not_blamed_on_the_rules(device, chosen, honest, verdict):
    assert verdict in judged(RuleTrial(device, "fp32", 8, chosen, Timing(honest, 10, True)))
