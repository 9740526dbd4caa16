import numpy as np
import pytest

from tests.helpers import open_page, page_text, presets, rerun

RECORDED_ON_V100 = float(np.uint32(0x407257B2).view(np.float32))


@pytest.mark.parametrize(
    ("preset", "said"),
    [
        ("Three answers", "3 different answers"),
        ("Smaller in, larger out", "returns ≈1.00000012. A larger c, 1, gives a smaller sum: 1."),
        ("FP8 stalls", "The H100 cuts bits off 4 terms and returns 16384."),
        ("Two giants cancel", "cuts bits off 2 terms and returns 0."),
        ("A real V100", f"returns ≈{RECORDED_ON_V100:.9g}."),
    ],
)
def test_each_preset_makes_its_point(preset, said):
    app = open_page("tensor_cores")
    presets(app, "tensor_cores")[preset].click()
    assert said in page_text(rerun(app))


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({}, "sticks at 256 from term 256 on. Pairwise gives 4096"),
        ({"gpu": "V100", "core_mode": "BF16"}, "no BF16 mode"),
        ({"gpu": "B200", "core_mode": "E4M3"}, "No published recording covers this FP8 mode"),
        ({"gpu": "V100", "products": "1*1," * 9, "start": "0"}, "block 3 of 3"),
        ({"products": "inf * 0, 1 * 1"}, "returns NaN"),
        ({"products": "1e30 * 1e30, 1e-30 * 1e-30", "core_mode": "BF16"}, "returns ∞"),
        ({"products": "1, 2"}, "two factors"),
        ({"core_tab": "Order", "sum_of": "256, 1, 1, -256"}, "Four orders give 2 answers"),
        ({"core_tab": "FP8 stall"}, "stalls at 16384. Moved to FP32 every 128, it reaches 32768"),
        ({"core_tab": "FP8 stall", "stall_gpu": "B200"}, "the total reaches 32768"),
        ({"core_tab": "A real H100"}, "Recorded"),
        ({"core_tab": "The model"}, "Khattak and Mantas Mikaitis"),
    ],
)
def test_the_page_says_what_happened(query, said):
    assert said in page_text(open_page("tensor_cores", **query))
