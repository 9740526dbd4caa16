"""The deeper sections of the split multiply lesson."""

from functools import lru_cache

import numpy as np
import streamlit as st

from course.tpu_results import TPU_RESULTS
from numerics.chips.split import SPLITS, as_float32, one_pass, split_matmul
from numerics.core.exact import Number
from numerics.experiments.long_multiply import BF16_PASSES, binary_product
from numerics.experiments.split_accuracy import bits_by_split, gaussian_pair
from ui import controls, figures, markup, shell
from ui.common import samples
from ui.lessons.split_multiply import pictures
from ui.number_text import hex_code

ASSUMED = "**Simulated**, assuming that each pass rounds its sum once"

# What torch_xla, JAX and PyTorch on CUDA call each split.
_NAMES = {
    "BF16, 1 pass": ('"default"', "BF16_BF16_F32", "out_dtype=torch.float32"),
    "BF16, 3 passes": ('"high"', "BF16_BF16_F32_X3", ""),
    "BF16, 6 passes": ('"highest"', "BF16_BF16_F32_X6", ""),
    "BF16, 9 passes": ("", "BF16_BF16_F32_X9", '"bfx9"'),
    "TF32": ("", "TF32_TF32_F32", '"tf32"'),
    "3xTF32": ("", "TF32_TF32_F32_X3", ""),
}


def in_binary(numbers: tuple[Number, Number] | None) -> None:
    shell.prose(
        "A TPU's multiplier takes BF16, which has 8 significant bits. FP32 has 24, so three pieces "
        "hold all of it. Set the multiplier above to **BF16** to see your numbers split that way."
    )
    if numbers is None:
        return
    drawing, rows = _by_passes(*numbers)
    figures.drawing(
        drawing,
        "binary_passes",
        "The product after 1, 3, 6 and 9 passes, with the bits that differ from FP32 struck out",
        lambda: [("passes", "product", "FP32 steps off"), *rows],
    )


@lru_cache(maxsize=64)  # moving the passes slider leaves this figure as it is
def _by_passes(a: Number, b: Number) -> tuple[markup.Html, list[tuple[int, float, int]]]:
    products = [binary_product(a, b, passes) for passes in BF16_PASSES]
    rows = [(len(product.used), float(product.total), product.steps_off) for product in products]
    return pictures.by_passes(products), rows


def on_a_tpu() -> None:
    shell.prose(
        "People ran these on real TPUs and published what came out. The simulated column is "
        "computed now, by the code that draws this page, and printed to the same length."
    )
    rows, matches = [], 0
    for result in TPU_RESULTS:
        simulated = split_matmul(result.a, result.b, result.passes).ravel().tolist()
        plain = one_pass(as_float32(result.a), as_float32(result.b)).ravel().tolist()
        for printed, ours, float32 in zip(result.printed, simulated, plain, strict=True):
            places = max(8, len(printed.partition(".")[2]))
            recorded, ours, float32 = (f"{x:.{places}f}" for x in (float(printed), ours, float32))
            matches += ours == recorded
            verdict = f"{ours}\N{NO-BREAK SPACE}{'✓' if ours == recorded else '✗'}"
            rows.append((result.label, result.passes, recorded, verdict, float32, result.source))
    header = ("Product", "Passes", "Recorded on a TPU", "Simulated", "In FP32", "From")
    origin = "**Recorded** on TPUs, beside values **simulated** here"
    figures.table(header, rows, "tpu_results", "Recorded TPU results and ours", origin)
    shell.finding(f"The simulation reproduces **{matches} of {len(rows)}** recorded values.")
    shell.prose(
        "Even six passes are not quite FP32: 1.2 × 1.2 comes out one step high, because ML and LM "
        "are skipped. That bit is also a clue. Cutting off both H and M could never give it. "
        "Cutting off H and rounding M gives it in any order, so that is what we simulate.",
        "It is not proof: the TPU's compiler is closed. If you have a TPU, square 1.07 at "
        f"`highest`. This model predicts `{hex_code(binary_product(1.07, 1.07, 6).code, 32)}`.",
    )


def whole_matrices() -> None:
    shell.prose(
        "Matrices split the same way, and each pass is one whole matrix product. A GPU's TF32 has "
        "11 significant bits to BF16's 8, so it needs fewer pieces."
    )
    with st.container(horizontal=True, gap="medium"):
        sources = {"Random": False, "A real layer": True}
        real = controls.choice("Matrices", "split_matrices", sources)
        seed = 0 if real else controls.seed("split_seed")
    bits = _bits(real, seed)
    origin = f"{samples.ORIGIN}, with one rounding a pass" if real else ASSUMED
    alt = "Correct bits against the number of passes, for BF16 and TF32 pieces"
    figures.chart(pictures.bits_against_passes(bits), "bits_by_passes", alt, origin)
    one, three, six, nine = (bits[split.name] for split in SPLITS if split.fmt == "bf16")
    shell.finding(
        f"One BF16 pass gets **{one:.1f} bits** right, three get **{three:.1f}** and six get "
        f"**{six:.1f}**. Nine get {nine:.1f}."
    )
    shell.formula("correct bits = −log₂(‖result − exact‖ / ‖exact‖)")
    rows = [
        (
            name,
            f"{bits[name]:.1f}",
            *(markup.tag("code", word) if word else "none" for word in words),
        )
        for name, words in _NAMES.items()
    ]
    header = ("Method", "Correct bits", "torch_xla on a TPU", "JAX", "PyTorch on CUDA")
    figures.table(header, rows, "split_names", "What each library calls each method", origin)
    shell.prose(
        "Beware of the word `high`: on a TPU it means three BF16 passes, and on CUDA one TF32 "
        'pass. `"tf32"` and `"bfx9"` are values of `torch.backends.cuda.matmul.fp32_precision`; '
        "the second needs PyTorch 2.15 and a Blackwell GPU. `out_dtype` is an argument of "
        "`torch.mm`, for inputs already in BF16. On a GPU, JAX's six passes cut M off where this "
        "model rounds it, so the last bit can differ."
    )


@lru_cache(maxsize=64)
def _bits(real: bool, seed: int) -> dict[str, float]:
    if real:
        return bits_by_split(samples.sample("activations"), samples.sample("weights"))
    return bits_by_split(*gaussian_pair(32, 256, np.random.default_rng(seed)))
