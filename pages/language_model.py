"""What formats do to a real language model, and which of its layers do the damage."""

from functools import partial

import streamlit as st

from ui import controls, shell, stage
from ui.lessons.language_model import scene, tabs, your_own
from ui.shell import Preset

RECORDED = scene.recorded()
FORMATS = {name: name for name in scene.formats_by_size(RECORDED)}
PROMPTS = {f"{prompt.text} …": at for at, prompt in enumerate(RECORDED.prompts)}
KEPT_WIDE = {str(count): count for count in scene.kept_wide_scores(RECORDED)}
PRESETS = (
    Preset(
        "Eight bits",
        "The odds barely move. This is why 8-bit weights are seldom argued about.",
        {"model_format": "INT8"},
    ),
    Preset(
        "Four bits",
        "It still writes English, but its odds have shifted. Small models suffer more than large.",
        {},
    ),
    Preset(
        "Break it",
        "With four codes for a weight, nothing of the model is left, and no error is raised.",
        {"model_format": "INT2"},
    ),
    Preset(
        "Round the activations",
        "The same eight bits now do over ten times the harm, because activations have outliers.",
        {"model_format": "INT8", "round_activations": True},
    ),
    Preset(
        "Spare the worst layers",
        'A few layers do much of the damage. "A budget of bits", below, spares them more cheaply.',
        {"model_view": "Its layers", "kept_wide": "16"},
    ),
)


@st.fragment
def lesson() -> None:
    top, picture = controls.row("language_model"), shell.main_picture()
    with top:
        by_layer = controls.choice(
            "Look at", "model_view", {"Its answer": False, "Its layers": True}
        )
        if by_layer:
            fmt, activations = RECORDED.ranked_in, False
            kept = controls.stops("Worst layers left in 16 bits", "kept_wide", KEPT_WIDE, "0")
        else:
            fmt = controls.stops("Format", "model_format", FORMATS, "INT4")
            prompt = controls.choice("Prompt", "model_prompt", PROMPTS)
            activations = controls.switch("Activations too", "round_activations")
    with picture:
        if by_layer:
            stage.show("layers", scene.layers, {"kept_wide": "kept"}, kept=kept)
        else:
            settings = {"fmt": fmt, "prompt": prompt, "activations": activations}
            stage.show("answer", scene.answer, {"model_format": "fmt"}, **settings)
    shell.try_this("language_model", PRESETS, also_reset=["model_prompt"])
    shell.article()
    assert RECORDED.budget
    shell.deeper(
        "model_tab",
        {
            "Every format": partial(tabs.every_format, RECORDED, scene.origin()),
            "Try your own prompt": partial(your_own.prompt, fmt, activations),
            "Perplexity": tabs.perplexity_by_size,
            "A budget of bits": partial(tabs.budget, RECORDED.budget, scene.origin()),
            "Your own model": your_own.model,
            "By hand": tabs.by_hand,
        },
    )
    more = f" --keep-wide {kept}" if by_layer and kept else " --activations" if activations else ""
    shell.in_your_code(
        """
        import numpy as np

        original, rounded = np.array([0.5, 0.5]), np.array([0.8, 0.2])
        print(f"{np.sum(original * np.log(original / rounded)):.3f}")  # 0.223
        """,
        "That is the KL divergence at one token. This command averages it over a text, and "
        "measures again what you see above. Name any other model, or its folder.",
        f"""
        precision-lab evaluate {RECORDED.model} --tokens {RECORDED.tokens} --formats {fmt}{more}
        """,
    )


shell.open_page(
    "language_model",
    "Decibels say how well the numbers survive. Only running the model says whether it does.",
)
lesson()
shell.close_lesson(
    "language_model",
    takeaways=(
        "A language model gives odds for the next token. Rounding shifts them, and raises no "
        "error.",
        "Perplexity scores a model on a text. KL says how far it has moved from the original.",
        "Layers with the same noise in their weights do very different damage, so measure the "
        "model.",
        "Bits that are spent on the sensitive layers buy more than bits that are spread evenly.",
    ),
    sources={
        "SmolLM2-135M (Hugging Face, Apache 2.0)": "https://huggingface.co/HuggingFaceTB/SmolLM2-135M",
        "pythia-14m (EleutherAI, Apache 2.0)": "https://huggingface.co/EleutherAI/pythia-14m",
        "Lewis Carroll, Alice's Adventures in Wonderland (1865, public domain)": "",
    },
)
