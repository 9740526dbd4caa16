"""Bits cost memory, traffic and silicon, so halving them pays three times over."""

from functools import partial

import streamlit as st

from numerics.experiments.serving_costs import ACCELERATORS, MODELS, Costs
from ui import controls, shell, stage
from ui.lessons.why_fewer_bits import scene, tabs
from ui.shell import Preset

CONTEXTS = {f"{2**power:,}": 2**power for power in range(10, 18)}

PRESETS = (
    Preset("Too big", "At 16 bits each weight takes two bytes, and 70 billion need two chips.", {}),
    Preset(
        "Halve the bits",
        "The same model now just fits one chip, and every token has half as much to read.",
        {"number_bits": "8 bits"},
    ),
    Preset(
        "A long document",
        "The model keeps notes on every token that it has seen, and now they no longer fit.",
        {"number_bits": "8 bits", "context": "131,072"},
    ),
    Preset(
        "Down to four bits",
        "Room to spare, and a multiplier of four cells. But four bits hold only 16 patterns.",
        {"number_bits": "4 bits", "context": "131,072"},
    ),
)


@st.fragment
def lesson() -> None:
    with controls.row("why_fewer_bits"):
        fmt = controls.stops("Each number takes", "number_bits", scene.WIDTHS, "16 bits")
        model = controls.choice("Weights (B = billion)", "model", MODELS, "70B")
        context = controls.stops("Tokens of text so far", "context", CONTEXTS, "8,192")
        chip = controls.choice("Chip", "chip", ACCELERATORS, "H100")
    with shell.main_picture():
        follow = {"number_bits": "fmt", "context": "context"}
        settings = {"model": model, "fmt": fmt, "context": context, "chip": chip}
        costs: Costs = stage.show("costs", scene.costs, follow, **settings).facts
    shell.try_this("why_fewer_bits", PRESETS, also_reset=["model", "chip"])
    shell.article()
    shell.deeper(
        "why_tab",
        {
            "The sums": partial(tabs.the_sums, model, fmt, context, chip, costs),
            "Any model": tabs.any_model,
            "What is left out": tabs.left_out,
        },
    )
    shell.in_your_code(
        f"""
        weights, notes_a_token = {model.weights:_}, {model.cached_for_a_token:_}
        bits, tokens, bytes_a_second = {fmt.bits}, {context}, {chip.bandwidth:g}

        size = (weights + notes_a_token * tokens) * bits / 8
        print(f"{{size / 1e9:.1f}} GB")  # {costs.bytes / 1e9:.1f} GB
        print(f"{{bytes_a_second / size:.1f}} a second")  # {costs.tokens_a_second:.1f} a second
        """,
        "In PyTorch, one call converts a model, and you can count its bytes before and after.",
        """
        model.to(torch.bfloat16)
        sum(weights.nbytes for weights in model.parameters())
        """,
    )


shell.open_page(
    "why_fewer_bits", "A language model is billions of numbers, and each has to be stored and read."
)
lesson()
shell.close_lesson(
    "why_fewer_bits",
    takeaways=(
        "A model's size is its count of numbers times the bytes of each. That decides if it fits.",
        "Every token reads every weight, so half the bits allow twice the tokens a second.",
        "A multiplier's grid grows as the square of its digits, so narrow ones are far smaller.",
        "The price is that numbers must be rounded. The rest of the course is about paying it.",
    ),
    sources={
        "How to Scale Your Model, the chapter on GPUs": "https://github.com/jax-ml/scaling-book/blob/1234196b/gpus.md",
        "Meta, the shapes of the Llama models": "https://github.com/meta-llama/llama-models/blob/084b88e9/models/sku_list.py",
    },
)
