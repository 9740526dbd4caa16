"""The multiplier sees only the small elements. Scales come in once a block, as exponents."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import streamlit as st

from numerics.scaling.block_matmul import (
    OUTPUTS,
    CellSteps,
)
from ui import clicks, controls, figures, shell, stage
from ui.common.mx_block import ELEMENT_CHOICES
from ui.lessons.mx_matmul import ascend_tabs, by_hand, layer_tabs, pictures, scene
from ui.lessons.mx_matmul.scene import COLUMNS
from ui.number_text import equals, power, short
from ui.shell import Preset

Views = Mapping[str, Callable[[], None]]


PRESETS = (
    Preset(
        "One block",
        "With K = 32 a cell is one small dot product, shifted by one power of two.",
        {"depth": 32},
    ),
    Preset(
        "Mix the types",
        "Activations often get more bits than weights. Larger elements just mean smaller scales.",
        {"a_element": "E4M3"},
    ),
    Preset(
        "A ragged K",
        "The last block has 6 values. Zeros fill it up, and it still needs its own two scales.",
        {"depth": 70},
    ),
    Preset(
        "One token",
        "Generating text multiplies one row by a matrix, so reading B is most of the work.",
        {"a_shape": "Vector"},
    ),
    Preset(
        "Ascend's E1M2",
        "Its sizes are evenly spaced, from 0 to 1.75, so a small integer multiplier will do.",
        {"a_element": "E1M2", "b_element": "E1M2"},
    ),
)


@st.fragment
def lesson() -> None:
    main_controls, picture, presets = (
        controls.row("mx_matmul"),
        shell.main_picture(),
        st.container(),
    )
    with shell.more_settings("mx_matmul"):
        output = controls.format_choice("Output", "c_format", OUTPUTS, "fp32").name
        rows = controls.choice("A is a", "a_shape", {"Matrix": 4, "Vector": 1})
        transposed = controls.several("Stored transposed", "transposed", {"A": "A", "B": "B"}, [])
        with_bias = controls.choice("Bias", "with_bias", {"On": True, "Off": False})
        seed = controls.seed("matmul_seed")
    with main_controls:
        cells = {pictures.cell_label(*cell): cell for cell in np.ndindex(rows, COLUMNS)}
        row, column = controls.stops("Cell of C: row, column", "cell", cells, "0,1")
        k = controls.slider("K, the length of each sum", "depth", 1, 128, 96)
        element_a = controls.choice("Elements of A", "a_element", ELEMENT_CHOICES, "E2M1")
        element_b = controls.choice("Elements of B", "b_element", ELEMENT_CHOICES, "E2M1")
    with presets:
        shell.try_this("mx_matmul", PRESETS)

    with picture:
        shown = stage.show(
            "mx_product",
            scene.product,
            {"cell": "cell", "depth": "k"},
            cell=(row, column),
            k=k,
            element_a=element_a,
            element_b=element_b,
            rows=rows,
            with_bias=with_bias,
            output=output,
            transposed=transposed,
            seed=seed,
        )
    c, steps = shown.facts.c, shown.facts.steps
    shell.article()
    layer_views: Views = {
        "Errors": layer_tabs.real_layer,
        "Transposes": partial(layer_tabs.transposes, element_b),
        "Rotation": layer_tabs.hadamard,
    }
    ascend_views = {
        "Will it run?": ascend_tabs.will_it_run,
        "Memory order": ascend_tabs.memory_orders,
    }
    shell.deeper(
        "matmul_tab",
        {
            "The formula": partial(the_formula, steps),
            "Inside a block": partial(inside_a_block, steps),
            "By hand": partial(by_hand.show, element_a, element_b, k),
            "A real layer": partial(one_of, "layer_view", layer_views),
            "Run it live": partial(layer_tabs.run_it_live, element_a, element_b, seed),
            "On Ascend": partial(one_of, "ascend_view", ascend_views),
        },
    )
    a_turn, b_turn = (".T" * (name in transposed) for name in "AB")
    shell.in_your_code(
        f"""
        import numpy as np
        import numerics as nm

        rng, size = np.random.default_rng({seed}), {COLUMNS + rows}
        bias = rng.integers(-9, 10, {COLUMNS})
        blocks = [  # each is a bell curve of its own width
            rng.normal(size=(size, 32)) * 2.0 ** rng.integers(-1, 4, (size, 1))
            for _ in range({k // 32 + 1})
        ]
        lines = np.hstack(blocks)[:, :{k}]
        x, w = lines[{COLUMNS}:], lines[:{COLUMNS}].T

        a = nm.mx_encode(x{a_turn}, "{element_a.name}", axis={0 if a_turn else 1})  # blocks along K
        b = nm.mx_encode(w{b_turn}, "{element_b.name}", axis={1 if b_turn else 0})
        c = nm.mx_matmul(a{a_turn}, b{b_turn}, {"bias" if with_bias else None}, output="{output}")
        print(float(c[{row}, {column}]))  # {float(c[row, column])}
        """,
        "On an NVIDIA GPU with MX hardware, PyTorch's `scaled_mm` takes the elements and their "
        "scales. It reads the scales in tiles of 128 × 4, an order called swizzled, and you must "
        "put them in that order yourself. If you do not, the result is wrong with no warning.",
        """
        import torch
        import torch.nn.functional as F
        from torchao.prototype.mx_formats.mx_tensor import to_mx
        from torchao.prototype.mx_formats.utils import to_blocked

        scale_a, a = to_mx(inputs, torch.float8_e4m3fn, block_size=32)  # inputs is M × K
        scale_b, b = to_mx(weight, torch.float8_e4m3fn, block_size=32)  # weight is N × K
        scale_a, scale_b = to_blocked(scale_a), to_blocked(scale_b)  # swizzle them

        per_32, order = F.ScalingType.BlockWise1x32, F.SwizzleType.SWIZZLE_32_4_4
        c = F.scaled_mm(a, b.T, scale_a, per_32, scale_b, per_32, swizzle_a=order, swizzle_b=order)
        """,
    )


def one_of(key: str, views: Views) -> None:
    controls.choice("View", key, views, label_visibility="collapsed")()


def the_formula(steps: CellSteps) -> None:
    shell.prose(
        "On paper, each scale is spread (⊗) over its 32 values before the product. But within a "
        "block both scales are constant, so they move outside the sum. And they are powers of two, "
        "so multiplying them is adding their exponents."
    )
    terms = [
        f"{short(dot, 5)} × {power(2, int(exponent))}"
        for dot, exponent in zip(steps.dots, steps.exponents, strict=True)
    ]
    shell.formula(
        "C       = (scaleA ⊗ A) × (scaleB ⊗ B) + bias",
        "C[i, j] = Σ over blocks of (Σ A[i, k] × B[k, j]) × 2^(expA + expB) + bias[j]",
        f"        = {' + '.join([*terms, short(steps.bias)]).replace('+ −', '− ')}"
        f" {equals(steps.total, 6)}",
    )
    shell.prose(
        "The standard leaves the accumulator to each chip, so there is no single right last bit. "
        "This page sums in float64 and rounds once, as Huawei's reference scripts do."
    )


def inside_a_block(steps: CellSteps) -> None:
    with controls.row("inside_a_block"):
        blocks = {str(block + 1): block for block in range(steps.dots.size)}
        block = controls.choice("Block", "inside_block", blocks)
    figures.drawing(
        pictures.products(steps, block),
        "block_products",
        "Every multiplication in one block",
        lambda: [("a", "b", "product"), *pictures.product_rows(steps, block)],
    )
    shell.finding(
        f"This is all that the multiplier sees. The sum is **{short(steps.dots[block], 6)}**, and "
        f"shifting it by {power(2, int(steps.exponents[block]))} gives "
        f"**{short(steps.terms[block], 6)}**."
    )


shell.open_page(
    "mx_matmul",
    "Only the small elements. Their scales come in once for each block of 32, so MX saves "
    "arithmetic as well as memory.",
)
lesson()
clicks.listen(lambda click: controls.change({"cell": click.value}))
shell.close_lesson(
    "mx_matmul",
    takeaways=(
        "The multiplier sees only the small elements. Each block's sum is then shifted once.",
        "Blocks must run along K, so a matrix that is used both ways is quantised twice.",
        "With a wide accumulator, nearly all the error comes from rounding the inputs.",
        "A chip without MX hardware decodes first. A chip with it has rules on types and layouts.",
    ),
    sources={
        "Rouhani et al., Microscaling Data Formats for Deep Learning": "https://arxiv.org/abs/2310.10537",
        "Huawei, Ascend C documentation and examples: MxMatmul": "https://github.com/cannmirror/asc-devkit",
        "NVIDIA, Transformer Engine's NVFP4 recipe": "https://github.com/NVIDIA/TransformerEngine",
    },
)
