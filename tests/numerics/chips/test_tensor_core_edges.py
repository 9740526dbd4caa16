"""The model against instructions recorded on an NVIDIA H100 80GB HBM3, with CUDA 13.0.

wgmma was issued by Triton 3.6's `tl.dot`, and mma.sync by inline PTX, each with its own c. Each
array is 12 rows of [A, B transposed, C, the GPU's D], named by instruction, input format,
accumulator and kind of input. "Unrounded" hands the TF32 instruction whole FP32 numbers.

The file is a fixed recording of the hardware. The script that made it was not kept, so it cannot be
made again from this repository, and must never be rewritten from the model's own output.
"""

from pathlib import Path

import numpy as np
import pytest

from numerics import tensor_core_dot
from tests.helpers import assert_same

with np.load(Path(__file__).with_name("h100_instructions.npz")) as saved:
    RECORDED = dict(saved)


@pytest.mark.parametrize("name", RECORDED)
def test_the_model_gives_the_recorded_bits(name):
    instruction, fmt, accumulator, inputs = name.split("|")
    a, b = np.hsplit(RECORDED[name][:, :-24], 2)
    c, d = np.hsplit(RECORDED[name][:, -24:], 2)
    options = {}
    if instruction == "mma.sync" and fmt in ("e4m3", "e5m2"):
        options["fp8_path"] = "via_fp16"
    if inputs == "Unrounded":
        options["input_rounding"] = "toward_zero"
    assert_same(tensor_core_dot(a[:, None], b, c, "H100", fmt, accumulator, **options), d)
