"""Sums worked out on paper that tell every GPU and format apart, with no recording to lean on."""

import pytest

import numerics as nm
from numerics.chips.tensor_core_units import GPUS

# The products in a block, N, and the bits in the window, W, as Khattak and Mikaitis give them.
PUBLISHED = {
    ("V100", "fp16"): (4, 23),
    **{(gpu, fmt): (8, 24) for gpu in ("A100", "Ada") for fmt in ("fp16", "bf16")},
    **{(gpu, "tf32"): (4, 24) for gpu in ("A100", "Ada")},
    **{(gpu, fmt): (16, 25) for gpu in ("H100", "B200") for fmt in ("fp16", "bf16")},
    **{(gpu, "tf32"): (8, 25) for gpu in ("H100", "B200")},
    **{("Ada", fmt): (16, 13) for fmt in ("e4m3", "e5m2")},
    **{("H100", fmt): (32, 13) for fmt in ("e4m3", "e5m2")},
    **{("B200", fmt): (32, 25) for fmt in ("e4m3", "e5m2")},
}
every_unit = pytest.mark.parametrize(("gpu", "fmt"), PUBLISHED)


def giants_cancel(gpu, fmt, below, place):
    """256² - 256², and at `place` a product that lies `below` bits under them."""
    a, b = [0.0] * 70, [0.0] * 70
    a[:2], b[:2] = (256, -256), (256, 256)
    small = 16 - below
    a[place], b[place] = 2.0 ** (small // 2), 2.0 ** (small - small // 2)
    return nm.tensor_core_dot(a, b, 0, gpu, fmt)


def test_every_unit_is_here():
    assert {(gpu, fmt) for gpu in GPUS for fmt in GPUS[gpu]} == set(PUBLISHED)


@every_unit
def test_the_window_s_last_bit_survives_and_the_next_does_not(gpu, fmt):
    _, window = PUBLISHED[gpu, fmt]
    assert giants_cancel(gpu, fmt, window, place=2) == 2.0 ** (16 - window)
    assert giants_cancel(gpu, fmt, window + 1, place=2) == 0


@every_unit
def test_a_product_escapes_the_giants_only_in_the_next_block(gpu, fmt):
    block, _ = PUBLISHED[gpu, fmt]
    assert giants_cancel(gpu, fmt, 28, place=block - 1) == 0
    assert giants_cancel(gpu, fmt, 28, place=block) == 2.0**-12


@every_unit
def test_the_result_is_cut_off_and_not_rounded(gpu, fmt):
    """With k bits kept, 1 + 1 + 1 + (1 + 3/2^k) lies three quarters of a step above 4."""
    kept = min(PUBLISHED[gpu, fmt][1], 23)
    assert nm.tensor_core_dot([1] * 3, [1] * 3, 1 + 3 * 2.0**-kept, gpu, fmt) == 4
    assert nm.tensor_core_dot([1] * 3, [1] * 3, 1 + 4 * 2.0**-kept, gpu, fmt) == 4 + 4 * 2.0**-kept


@pytest.mark.parametrize(("gpu", "last_bit"), [("V100", -42), ("A100", -44), ("Ada", -44),
                                               ("H100", -46), ("B200", -46)])  # fmt: skip
def test_an_fp16_sum_s_window_has_a_floor(gpu, last_bit):
    """2^-25 is a tie between 0 and FP16's smallest value. Any bit that is kept tips it up."""

    def tipped_by(bit):
        a, b = [2.0**-12, 2.0**-24], [2.0**-13, 2.0 ** (bit + 24)]
        return nm.tensor_core_dot(a, b, 0, gpu, "fp16", "fp16")

    assert (tipped_by(last_bit), tipped_by(last_bit - 1)) == (2.0**-24, 0)


@pytest.mark.parametrize(("gpu", "last_bit"), [("A100", -156), ("Ada", -156), ("H100", -158),
                                               ("B200", -158)])  # fmt: skip
def test_an_fp32_sum_s_window_has_a_floor(gpu, last_bit):
    """Any bit that is kept pulls FP32's smallest value down, and it is then cut off to zero."""

    def less(bit):
        a, b = [2.0**-74, -(2.0**-74)], [2.0**-75, 2.0 ** (bit + 74)]
        return nm.tensor_core_dot(a, b, 0, gpu, "bf16")

    assert (less(last_bit), less(last_bit - 1)) == (0, 2.0**-149)


@pytest.mark.parametrize(("alias", "gpu"), [("A2", "A100"), ("L40S", "Ada"), ("H200", "H100")])
def test_another_name_is_the_same_chip(alias, gpu):
    for fmt in GPUS[gpu]:
        for probe in [(below, place) for below in (14, 25, 28) for place in (4, 8, 16)]:
            assert giants_cancel(alias, fmt, *probe) == giants_cancel(gpu, fmt, *probe)
