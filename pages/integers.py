"""Evenly spaced codes share a scale. Who shares it, and how far it reaches, decide the error."""

from functools import partial

import streamlit as st

from ui import controls, shell, stage
from ui.lessons.integers import remedy_tabs, scene, tabs
from ui.shell import Preset

PRESETS = (
    Preset(
        "Clip the tails",
        "Half the range means half the step. A few weights are clipped, and all the rest gain.",
        {"covered": 50},
    ),
    Preset(
        "Meet an outlier",
        "These are the layer's inputs. One of them is 8.2, and the scale stretches to reach it.",
        {"int_tensor": "Activations"},
    ),
    Preset(
        "Fence it in",
        "Now a large input spoils only its own group. The strong band holds a column of them.",
        {"int_tensor": "Activations", "scale_for": "64 values"},
    ),
    Preset(
        "The usual INT4",
        "Small groups, each with a zero point that slides its codes to where its weights are.",
        {"scale_for": "64 values", "zero_point": True},
    ),
    Preset(
        "Only two bits",
        "Three codes are left, and most weights round to zero. Now cover less of the range.",
        {"int_bits": 2},
    ),
)


@st.fragment
def lesson() -> None:
    with controls.row("integers"):
        bits = controls.slider("Bits in a code", "int_bits", scene.BITS[0], scene.BITS[-1], 4)
        group = controls.stops("One scale for", "scale_for", scene.GROUPS, "The tensor")
        covered = controls.slider("Range covered", "covered", 10, 100, 100, 5, format="%d%%")
        zero_point = controls.switch("Zero point", "zero_point")
    picture, presets = shell.main_picture(), st.container()
    with shell.more_settings("integers"):
        name = controls.choice(
            "The layer's", "int_tensor", {"Weights": "weights", "Activations": "activations"}
        )
    with presets:
        shell.try_this("integers", PRESETS)

    with picture:
        follow = {"int_bits": "bits", "scale_for": "group", "covered": "covered"}
        settings = {"bits": bits, "group": group, "covered": covered, "zero_point": zero_point}
        steps = stage.show("integers", scene.quantised, follow, name=name, **settings).facts
    shell.article()
    shell.deeper(
        "integers_tab",
        {
            "The formula": partial(tabs.the_formula, steps),
            "By hand": partial(tabs.by_hand, steps.coding),
            "Every width": partial(tabs.every_width, name, steps.coding),
            "NF4 and floats": tabs.rivals,
            "Outliers": remedy_tabs.outliers,
            "SmoothQuant": remedy_tabs.smoothquant,
            "AWQ": partial(remedy_tabs.awq, bits),
            "GPTQ": partial(remedy_tabs.gptq, bits),
        },
    )
    turned = ".T  # a row for each output" if name == "weights" else ""
    shared_by = f'"{group}"' if isinstance(group, str) else group
    options = f"bits={bits}, group={shared_by}, symmetric={not zero_point}, clip={covered / 100}"
    shell.in_your_code(
        f"""
        import numpy as np
        import numerics as nm

        x = nm.load_tensors(nm.SAMPLES)["{name}"]{turned}
        stored = nm.int_encode(x, {options})
        error = np.linalg.norm(stored.decode() - x) / np.linalg.norm(x)
        print(f"{{error:.1%}}")  # {steps.error:.1%}
        """,
        "In PyTorch, torchao replaces the weights of a model's linear layers with 4-bit groups.",
        """
        from torchao.quantization import Int4WeightOnlyConfig, quantize_

        quantize_(model, Int4WeightOnlyConfig(group_size=64))
        """,
    )


shell.open_page(
    "integers",
    "A large model can fit on a laptop if each weight is one of just 16 evenly spaced values.",
)
lesson()
shell.close_lesson(
    "integers",
    takeaways=(
        "A value is (code − zero point) × scale. Each extra bit roughly halves the error.",
        "Clipping a few large values buys finer steps for all the others, up to a point.",
        "One outlier stretches the scale of all that share it. Groups confine it, and cost bits.",
        "SmoothQuant, AWQ and GPTQ protect a layer's outputs. Judge them on text they never saw.",
    ),
    sources={
        "Jacob et al., Quantization and Training of Neural Networks for Efficient "
        "Integer-Arithmetic-Only Inference": "https://arxiv.org/abs/1712.05877",
        "Dettmers et al., LLM.int8()": "https://arxiv.org/abs/2208.07339",
        "Xiao et al., SmoothQuant": "https://arxiv.org/abs/2211.10438",
        "Lin et al., AWQ": "https://arxiv.org/abs/2306.00978",
        "Frantar et al., GPTQ": "https://arxiv.org/abs/2210.17323",
        "Dettmers et al., QLoRA, which introduced NF4": "https://arxiv.org/abs/2305.14314",
    },
)
