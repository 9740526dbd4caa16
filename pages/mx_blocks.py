"""A block of narrow values shares one scale, and its largest value decides that scale."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import streamlit as st

from numerics.core.arrays import Array
from numerics.core.formats import Format
from numerics.experiments.mx_steps import (
    BlockSteps,
    block_at,
    block_steps,
    read_block,
)
from numerics.scaling.mx import SCALE_RULES
from numerics.scaling.schemes import MX
from ui import controls, figures, shell, stage
from ui.common.mx_block import ELEMENT_CHOICES, mx_name, scale_text
from ui.common.mx_walkthrough import show_steps
from ui.lessons.mx_blocks import scene, tabs
from ui.lessons.mx_blocks.tabs import real_tensor
from ui.number_text import decibels, format_label, short
from ui.shell import Preset

BLOCK = (
    "3.2, -5.2, 1.8, 8.4, -0.6, 4.4, -2.5, 6.8, 1.2, -10.4, 3.8, 28.8, -5.8, 0.3, 2.2, -3.6, "
    "7.6, -1.4, 12.8, 2.8, -4.6, 0.8, -6.4, 1.6, 9.4, -3.2, 5.4, -0.2, 2.4, -8.8, 4.2, -2"
)
PRESETS = (
    Preset(
        "Raise an outlier",
        "One value grew 8 times, so the shared scale did too. The others did not change, and "
        "most of them vanished.",
        {"outlier": 3},
    ),
    Preset(
        "Give it exponent bits",
        "With the same outlier, E4M3 loses no value: its exponent reaches far below the largest.",
        {"outlier": 3, "element": "E4M3"},
    ),
    Preset(
        "Never clip",
        "A larger scale makes room for 28.8, and doubles the size below which values vanish.",
        {"scale_rule": "rceil"},
    ),
    Preset(
        "Use integers",
        "Evenly spaced elements are the most precise near the top. Now raise the outlier.",
        {"element": "INT8"},
    ),
)
OUTCOME_HEADER = ("Scale", "Became zero", "Clipped", "Signal-to-noise (dB)")
RULE_MEANINGS = {
    "floor": "never (the standard's advice)",
    "ceil": "unless the largest is a power of two",
    "rceil": "if the largest would lie above the largest element",
    "even": "if the largest rounds up to a power of two",
}


@st.fragment
def lesson() -> None:
    with controls.row("mx_blocks"):
        doublings = controls.slider("Multiply the largest by", "outlier", 0, 20, 0, format="2^%d")
        element = controls.choice("Store each value as", "element", ELEMENT_CHOICES, "E2M1")
    picture, presets = shell.main_picture(), st.container()
    typed = controls.text("The block: type or paste your own", "block", BLOCK, read_block, lines=2)
    offer_examples()
    with shell.more_settings("mx_blocks"):
        rule = controls.choice("Scale rule", "scale_rule", {rule: rule for rule in SCALE_RULES})
    with presets:
        shell.try_this("mx_blocks", PRESETS, assume=["block"])

    given = tuple((read_block(BLOCK) if typed is None else typed).tolist())
    with picture:
        settings = {"values": given, "doublings": doublings, "element": element, "rule": rule}
        steps: BlockSteps = stage.show(
            "mx_block", scene.block, {"outlier": "doublings"}, **settings
        ).facts
        values = steps.values
        if typed is None:
            st.caption("Your block cannot be read (see below), so this is the example block.")

    shell.article()
    shell.deeper(
        "blocks_tab",
        {
            "Step by step": partial(show_steps, steps, "mx_block"),
            "Element types": partial(element_types, values, element, rule),
            "Scale rules": partial(scale_rules, values, element, rule),
            "Block size": partial(tabs.block_size, element, rule),
            "A whole tensor": partial(tabs.whole_tensor, element, rule),
            "Bits and noise": partial(tabs.bits_and_noise, rule),
        },
    )
    specials = "" if np.isfinite(values).all() else "from math import inf, nan; "
    shell.in_your_code(
        f"""
        {specials}import numerics as nm

        x = {values.tolist()}
        block = nm.mx_encode(x, "{element.name}", scale_rule="{rule}", block_size={values.size})
        print(block.scales)  # [{steps.scale_byte}]
        print(block.packed().tobytes().hex())  # {steps.packed.hex()}
        print(block.decode()[:4].tolist())  # {steps.decoded[:4].tolist()}
        """,
        "In PyTorch, torchao converts tensors. Its MX support is a prototype, so names may change.",
        """
        from torchao.prototype.mx_formats.mx_tensor import MXTensor

        packed = MXTensor.to_mx(weights, torch.float4_e2m1fn_x2, block_size=32)
        decoded = packed.dequantize(torch.float32)
        """,
    )


def offer_examples() -> None:
    def real(name: str) -> str:
        return ", ".join(map(str, block_at(real_tensor(name)[0], 138)))

    examples: dict[str, Callable[[], str]] = {
        "Bell curve": lambda: BLOCK,
        "Real weights": partial(real, "weights"),
        "Real activations": partial(real, "activations"),
        "Real gradients": partial(real, "activation_gradients"),
        "Ties": lambda: "6, 5, 3.5, 2.5, 1.75, 1.25, 0.75, 0.25",
        "Zeros": lambda: ", ".join("0" * 32),
        "One NaN": lambda: BLOCK.replace("28.8", "nan"),
        "Short block": lambda: "3.2, -5.2, 1.8, 8.4, -0.4",
    }
    state = st.session_state

    def load() -> None:
        if chosen := state.block_example:
            controls.change({"block": examples[chosen](), "outlier": 0})
        state.block_example = None

    st.pills("Or fill it with", list(examples), key="block_example", on_change=load, wrap=True)


def element_types(values: Array, element: Format, rule: str) -> None:
    shell.prose(
        "Here is your block in every element type. Exponent bits let small values survive beside a "
        "large one; mantissa bits make each value finer. E1M2 is Huawei's addition to the standard."
    )
    count = controls.count("Values to store", "stored_values", 1024, 1, 10**15, width=240)
    every = {name: block_steps(values, fmt, rule) for name, fmt in ELEMENT_CHOICES.items()}
    limits = [
        (
            name,
            mx_name(steps.element),
            f"{math.ceil(MX(name, steps.element).bits((count,)) / 8):,}" if count else "",
            short(steps.element.min_positive, 3),
            short(steps.element.max, 3),
        )
        for name, steps in every.items()
    ]
    figures.table(
        (
            "Element",
            "Known as",
            "Bytes for those, in blocks of 32",
            "Smallest",
            "Largest",
            *OUTCOME_HEADER,
        ),
        [(*row, *outcome(steps)) for row, steps in zip(limits, every.values(), strict=True)],
        "element_types",
        "The block in every element type",
        highlight=list(every).index(format_label(element)),
    )


def scale_rules(values: Array, element: Format, rule: str) -> None:
    shell.prose(
        "Every rule starts from the same power of two. That can leave the largest value above the "
        "largest element, where it may be clipped. Going one power higher makes room for it, but "
        "small values then have half the resolution. The rules differ only in when they do so."
    )
    shell.formula("scale = 2^(⌊log₂ largest value⌋ − ⌊log₂ largest element⌋), or twice that")
    figures.table(
        ("Rule", "Goes one higher", *OUTCOME_HEADER),
        [
            (name, meaning, *outcome(block_steps(values, element, name)))
            for name, meaning in RULE_MEANINGS.items()
        ],
        "scale_rules",
        "The block under every scale rule",
        highlight=list(RULE_MEANINGS).index(rule),
    )


def outcome(steps: BlockSteps) -> tuple[object, ...]:
    quality = "NaN" if steps.is_nan else decibels(steps.signal_to_noise)
    return scale_text(steps), steps.flushed.sum(), steps.clipped.sum(), quality


shell.open_page(
    "mx_blocks",
    "Let 32 neighbouring numbers share one scale factor, and each needs only a few bits.",
)
lesson()
shell.close_lesson(
    "mx_blocks",
    takeaways=(
        "An MX value is a shared power of two times a small element: 4.25 bits in all for MXFP4.",
        "The largest value sets the scale, so one outlier can turn its neighbours into zeros.",
        "Small blocks limit the harm to a few values. That matters most for 4-bit elements.",
        "Signal-to-noise scores a format in decibels, and one more bit is worth about 6.",
    ),
    sources={
        "Rouhani et al., Microscaling Data Formats for Deep Learning": "https://arxiv.org/abs/2310.10537",
        "Microsoft, microxcaling": "https://github.com/microsoft/microxcaling",
        "torchao, MX and NVFP4 tensors": "https://github.com/pytorch/ao",
        "DeepSeek-V3, FP8 kernels": "https://github.com/deepseek-ai/DeepSeek-V3",
    },
)
