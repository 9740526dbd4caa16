"""Small gradients underflow in a narrow format. A loss scale slides them back into its range."""

from functools import partial

import streamlit as st

from ui import controls, shell, stage
from ui.lessons.loss_scaling import scene, tabs
from ui.shell import Preset

PRESETS = (
    Preset(
        "No scaling",
        "FP16 has nothing between zero and 6 × 10⁻⁸, and 30% of the bell lies below half that.",
        {},
    ),
    Preset(
        "Scale by 2¹⁶",
        "Multiply the loss, and every gradient grows as much. Divide again in FP32 before use.",
        {"scale": 16},
    ),
    Preset(
        "Scale too far",
        "Larger gradients and a larger scale fall off the other end. One overflow spoils the step.",
        {"centre": -3.0, "scale": 24},
    ),
    Preset("Use BF16", "BF16 has FP32's exponent, so it needs no scale.", {"grad_format": "BF16"}),
    Preset(
        "Squeeze into 8 bits",
        "E4M3 spans under six powers of ten. This bell is wider, so no one scale saves it all.",
        {"grad_format": "E4M3", "scale": 24},
    ),
)


@st.fragment
def lesson() -> None:
    main_controls, picture = controls.row("loss_scaling"), shell.main_picture()
    presets = st.container()
    with shell.more_settings("loss_scaling"):
        layer = controls.choice(
            "Gradients of", "grad_source", {"A made-up bell": None, **tabs.LAYERS}
        )
        seed = controls.seed("grad_seed")
    with main_controls:
        fmt = controls.format_choice(
            "Format", "grad_format", ("fp16", "bf16", "e5m2", "e4m3"), "fp16"
        )
        log2_scale = controls.slider("Loss scale", "scale", 0, tabs.SCALES[-1], 0, format="2^%d")
        real = layer is not None
        centre = controls.slider(
            "Typical gradient", "centre", -12.0, 0.0, -7.0, 0.5, format="10^%g", disabled=real
        )
        spread = controls.slider(
            "Spread, in powers of ten", "spread", 0.25, 3.0, 1.0, 0.25, disabled=real
        )
    with presets:
        shell.try_this("loss_scaling", PRESETS, also_reset=["spread", "grad_source"])

    with picture:
        follow = {"scale": "log2_scale"} | (
            {} if real else {"centre": "centre", "spread": "spread"}
        )
        settings = {"fmt": fmt, "log2_scale": log2_scale, "centre": centre, "spread": spread}
        shown = stage.show("gradients", scene.gradients, follow, **settings, seed=seed, layer=layer)
    workshop, fates = shown.facts
    made_by = f"10 ** np.random.default_rng({seed}).normal({centre}, {spread}, 4000)"
    if layer:
        made_by = f'nm.load_tensors(nm.SAMPLES)["{layer}"].astype(float)'
    shell.article()
    shell.deeper(
        "scaling_tab",
        {
            "The formula": partial(tabs.the_formula, workshop),
            "Every scale": partial(tabs.every_scale, workshop),
            "Real gradients": partial(tabs.real_gradients, workshop),
            "Dynamic scaling": partial(tabs.dynamic_scaling, workshop, seed),
            "By hand": tabs.by_hand,
        },
    )
    shell.in_your_code(
        f"""
        import numpy as np
        import numerics as nm

        gradients = {made_by}
        stored = nm.quantize(gradients[gradients != 0] * 2.0**{log2_scale}, "{fmt.name}")
        lost, overflowed = np.mean(stored == 0), np.mean(~np.isfinite(stored))
        print(f"{{lost:.2%}}, {{overflowed:.2%}}")  # {fates.lost:.2%}, {fates.overflowed:.2%}
        """,
        "In PyTorch, `GradScaler` picks the scale, unscales the gradients and skips bad steps.",
        """
        scaler = torch.amp.GradScaler()
        with torch.autocast("cuda", dtype=torch.float16):
            loss = loss_function(model(x), y)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        """,
    )


shell.open_page(
    "loss_scaling",
    "A gradient that rounds to zero teaches its weight nothing, and no error tells you so.",
)
lesson()
shell.close_lesson(
    "loss_scaling",
    takeaways=(
        "FP16 lacks the range for small gradients: below about 3 × 10⁻⁸, one is gone.",
        "Multiplying the loss by a power of two shifts every gradient and adds no rounding error.",
        "The best scale is just under overflow, so dynamic scaling skips a step now and then.",
        "BF16 needs no loss scale. Narrower formats need block scales, as in MX.",
    ),
    sources={
        "Micikevicius et al., Mixed Precision Training": "https://arxiv.org/abs/1710.03740",
        "Kalamkar et al., A Study of BFLOAT16 for Deep Learning Training": "https://arxiv.org/abs/1905.12322",
        "PyTorch, automatic mixed precision": "https://pytorch.org/docs/stable/amp.html",
    },
)
