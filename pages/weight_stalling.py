"""An update below half the spacing rounds away, however often it is added."""

from functools import partial

import streamlit as st

from numerics.reading.parse import parse_finite
from ui import controls, shell, stage
from ui.lessons.weight_stalling import pictures, scene, tabs
from ui.lessons.weight_stalling.pictures import STEPS
from ui.shell import Preset

PRESETS = (
    Preset(
        "Stalls at 4",
        "It runs too slowly up to 2, then too fast, and stops where half a gap exceeds 0.01.",
        {},
    ),
    Preset(
        "Never moves",
        "Near 1, BF16's values are 0.0078 apart. Every sum rounds straight back to 1.",
        {"update": "1e-3"},
    ),
    Preset(
        "Start small",
        "The same update works while the weight is small. Only their ratio matters.",
        {"update": "1e-3", "weight": "0.01"},
    ),
    Preset(
        "Try FP16",
        "Three more mantissa bits put the stall eight times further away, but it is still there.",
        {"update": "1e-3", "weight": "3.5", "weight_format": "FP16"},
    ),
)


@st.fragment
def lesson() -> None:
    with controls.row("weight_stalling"):
        fmt = controls.format_choice(
            "Weight's format", "weight_format", ("bf16", "fp16", "e4m3"), "bf16"
        )
        update = controls.stops("Each update adds", "update", pictures.RATES, "1e-2")
        start = controls.text("Starting weight", "weight", "1", partial(parse_finite, most=fmt.max))
    picture = shell.main_picture()
    shell.try_this("weight_stalling", PRESETS)
    if start is None:  # go on, or the tabs would lose their settings
        start = 1.0
        with picture:
            shell.prose("Until the starting weight can be read, **this starts from 1**.")

    with picture:
        settings = {"start": start, "update": update, "fmt": fmt}
        run: scene.Run = stage.show(
            "weight_path", scene.weight_path, {"update": "update"}, **settings
        ).facts
    shell.article()
    shell.deeper(
        "stalling_tab",
        {
            "One addition": partial(tabs.one_addition, run),
            "Where it stalls": tabs.where_it_stalls,
            "Remedies": partial(tabs.remedies, run),
            "A real layer": partial(tabs.real_layer, fmt),
            "Memory": tabs.memory,
        },
    )
    shell.in_your_code(
        f"""
        import numerics as nm

        weight, update = {run.path[0]}, nm.quantize({update}, "fp32")
        for _ in range({STEPS}):
            weight = nm.quantize(weight + update, "{fmt.name}")
        print(weight)  # {run.path[-1]}
        """,
        "In PyTorch, `autocast` leaves the weights in FP32 as the master copy. Casting the model "
        "does not.",
        """
        with torch.autocast("cuda", dtype=torch.bfloat16):  # safe
            loss = loss_function(model(x), y)

        model.to(torch.bfloat16)  # small updates are lost
        """,
    )


shell.open_page(
    "weight_stalling",
    "Late in training most updates are tiny, and a narrow weight may ignore them.",
)
lesson()
shell.close_lesson(
    "weight_stalling",
    takeaways=(
        "An update below half the spacing is lost whole, and repeating it does not help.",
        "In BF16 that is any update under about 0.2% to 0.4% of the weight.",
        "A master copy, Kahan's carry and stochastic rounding each let small updates count.",
        "Multiply in 16 bits, but add updates in 32 unless you have one of the other remedies.",
    ),
    sources={
        "Micikevicius et al., Mixed Precision Training": "https://arxiv.org/abs/1710.03740",
        "Kalamkar et al., A Study of BFLOAT16 for Deep Learning Training": "https://arxiv.org/abs/1905.12322",
    },
)
