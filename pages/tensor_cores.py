"""A tensor core lines a block of products up, cuts off their low bits, and rounds once."""

from functools import partial

import numpy as np
import streamlit as st

from numerics.chips.tensor_core_units import GPUS
from numerics.core.formats import get_format
from numerics.experiments import tensor_core_steps as steps
from numerics.reading.parse_products import parse_products
from ui import controls, shell, stage
from ui.common import tensor_core_check
from ui.lessons.tensor_cores import scene, tabs
from ui.shell import Preset
from ui.streamlit_internals import Container

MODES = {
    "FP16": ("fp16", "fp32"),
    "BF16": ("bf16", "fp32"),
    "TF32": ("tf32", "fp32"),
    "E4M3": ("e4m3", "fp32"),
    "E5M2": ("e5m2", "fp32"),
    "FP16, FP16 sum": ("fp16", "fp16"),
    "E4M3, FP16 sum": ("e4m3", "fp16"),
    "E5M2, FP16 sum": ("e5m2", "fp16"),
}
PRODUCTS, START = "1.1 × 0.7, 0.1 × 0.01, 0.03 × 0.07, 0.009 × 0.07", "0.1"
PRESETS = (
    Preset(
        "Three answers",
        "The same inputs, on three widths of window. Slide through the GPUs and watch its edge.",
        {},
    ),
    Preset(
        "Smaller in, larger out",
        "With c just under 1, the window sits one place lower and catches all four products. "
        "Type 1 for c and they fall off.",
        {"gpu": "V100", "products": ", ".join(["2^-12 × 2^-12"] * 4), "start": "1 - 2^-24"},
    ),
    Preset(
        "FP8 stalls",
        "For FP8 the window is 13 bits, so at 16384 a product of 1 falls off whole, however many "
        "follow. The FP8 stall tab has the fix.",
        {
            "gpu": "H100",
            "core_mode": "E4M3",
            "products": ", ".join(["1 × 1"] * 4),
            "start": "16384",
        },
    ),
    Preset(
        "Two giants cancel",
        "The large products set the window, then cancel. The small ones were cut off before that.",
        {
            "core_mode": "BF16",
            "products": "4096 × 4096, -4096 × 4096, 0.75 × 1, 0.25 × 1",
            "start": "0",
        },
    ),
    Preset(
        "A real V100",
        "Khattak and Mikaitis ran these inputs on a V100 and recorded 3.7866025 (0x407257B2).",
        {
            "gpu": "V100",
            "products": "-0.5483 × -0.455, -1.183 × -1.298, 0.4429 × 0.9414, 1.917 × 0.6523",
            "start": "0.33474416",
        },
    ),
)


@st.fragment
def lesson(code: Container) -> None:
    with controls.row("tensor_cores"):
        gpu = controls.stops("GPU", "gpu", {name: name for name in GPUS}, "A100")
        inputs, accumulator = map(get_format, controls.choice("Inputs", "core_mode", MODES))
        pairs = controls.text("Products", "products", PRODUCTS, partial(parse_products, most=32))
        c = controls.number("Add them to, c", "start", START)
    picture = shell.main_picture()
    shell.try_this("tensor_cores", PRESETS)
    shell.article()

    with code.container():
        if pairs is None or c is None:
            return
        with picture:
            settings = {"pairs": pairs, "c": c, "inputs": inputs, "accumulator": accumulator}
            shown = stage.show("adder", scene.adder, {"gpu": "gpu"}, **settings, gpu=gpu)
        shell.in_your_code(
            reproduce(*shown.facts),
            "No switch widens the window. PyTorch lets you choose what happens around it.",
            """
            matmul = torch.backends.cuda.matmul
            matmul.allow_bf16_reduced_precision_reduction = False  # partial sums stay in FP32
            matmul.allow_fp16_accumulation = False  # the default
            # FP8: with use_fast_accum=True, the total is never moved out to FP32.
            torch._scaled_mm(a, b, scale_a, scale_b, out_dtype=torch.float32, use_fast_accum=False)
            """,
        )


@st.fragment  # no tab depends on the main controls, so a move need not draw one again
def deeper() -> None:
    shell.deeper(
        "core_tab",
        {
            "Plain sums": tabs.plain_sums,
            "Order": tabs.order,
            "FP8 stall": tabs.fp8_stall,
            "The model": tabs.the_model,
            "A real H100": tensor_core_check.show,
        },
    )


def reproduce(operands: steps.Operands, comparison: steps.Comparison) -> str:
    numbers = f"a = {operands.a.tolist()}\nb = {operands.b.tolist()}\nc = {operands.c}"
    results = {gpu: np.float32(answer.value) for gpu, answer in comparison.answers.items()}
    return "\n".join(
        [
            *["from math import inf, nan"] * ("n" in numbers),
            "import numerics as nm\n",
            numbers,
            f'mode = dict(fmt="{operands.inputs.name}", accumulator="{operands.accumulator.name}")',
            *(
                f'print(nm.tensor_core_dot(a, b, c, "{gpu}", **mode))  # {result!s}'
                for gpu, result in results.items()
            ),
        ]
    )


shell.open_page(
    "tensor_cores",
    "It lines the products up, drops the bits that hang over, and rounds once. Each generation of "
    "GPU drops different bits.",
)
top, middle, code = st.container(), st.container(), st.empty()
with top:
    lesson(code)
with middle:
    deeper()
shell.close_lesson(
    "tensor_cores",
    takeaways=(
        "A narrow running total stops growing: in BF16, 256 + 1 is 256. Add in a wider format.",
        "A tensor core is not a chain of FP32 additions. It cuts, adds a block, and rounds once.",
        "GPUs differ in the last bits, so compare their results with a tolerance.",
        "On Ada and the H100, FP8 sums keep 13 bits. Move partial sums to FP32 as you go.",
    ),
    sources={
        "Khattak and Mikaitis, Accurate Models of NVIDIA Tensor Cores": "https://doi.org/10.1145/3830409",
        "Their models and recordings (BSD 2-Clause)": "https://github.com/north-numerical-computing/MATLAB-tensor-core",
        "Microsoft, MMA-Sim": "https://github.com/microsoft/MMA-Sim",
        "DeepSeek-V3's FP8 kernels": "https://github.com/deepseek-ai/DeepSeek-V3",
    },
)
