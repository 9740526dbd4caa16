"""Training does its large jobs in 16 bits and its delicate ones in 32."""

from functools import partial

import streamlit as st

from numerics.core.formats import Format
from numerics.experiments.training_step import BATCH, Problem, Safeguards, StepValues
from numerics.reading.parse import parse_finite
from ui import controls, shell, stage
from ui.lessons.mixed_precision import scene, tabs
from ui.shell import Preset

NUMBERS = {
    "step_weight": ("Weight", "1.5"),
    "step_input": ("Input", "2"),
    "step_target": ("Right answer", "3.005"),
    "step_rate": ("Learning rate", "0.01"),
}

PRESETS = (
    Preset("The whole recipe", "Three safeguards, and the weight learns. Now take each away.", {}),
    Preset(
        "No loss scale",
        "Divided among a million examples, each share falls below FP16's smallest value.",
        {"use_scale": False},
    ),
    Preset(
        "A 16-bit sum",
        "Once the total is about 2,000 times a share, adding one more changes nothing.",
        {"wide_sum": False},
    ),
    Preset(
        "No 32-bit copy",
        "Everything is right until the very end, where the update rounds away.",
        {"master_copy": False},
    ),
    Preset(
        "BF16, unscaled",
        "BF16 reaches as far down as FP32 does, so it can do without the loss scale.",
        {"step_format": "BF16", "use_scale": False},
    ),
)


@st.fragment
def lesson() -> None:
    with controls.row("mixed_precision"):
        reached = controls.slider(
            "Go through the stages", "step_stage", 1, scene.STAGES, scene.STAGES
        )
        loss_scale = controls.switch("Scale the loss", "use_scale", True)
        wide_sum = controls.switch("Add up in 32 bits", "wide_sum", True)
        master_copy = controls.switch("Keep a 32-bit weight", "master_copy", True)
    picture, presets = shell.main_picture(), st.container()
    with shell.more_settings("mixed_precision"):
        narrow = controls.format_choice("16-bit format", "step_format", ("fp16", "bf16"), "fp16")
        read = partial(parse_finite, most=60_000)
        typed = [controls.text(label, key, text, read) for key, (label, text) in NUMBERS.items()]
    with presets:
        shell.try_this("mixed_precision", PRESETS, also_reset=["step_stage"], assume=list(NUMBERS))

    numbers = [float(number) for number in typed if number is not None]
    problem = Problem(*numbers) if len(numbers) == len(NUMBERS) else Problem()
    guards = Safeguards(master_copy, loss_scale, wide_sum)
    with picture:
        if len(numbers) < len(NUMBERS):
            shell.prose("Until your numbers can be read, **this shows the example**.")
        settings = {"problem": problem, "narrow": narrow, "guards": guards, "reached": reached}
        seen = stage.show("training_step", scene.step, {"step_stage": "reached"}, **settings).facts
    shell.article()
    shell.deeper(
        "step_tab",
        {
            "Every combination": partial(tabs.every_combination, problem, narrow, guards),
            "In PyTorch": tabs.in_pytorch,
        },
    )
    shell.in_your_code(
        snippet(problem, narrow, guards, seen),
        "In PyTorch, `autocast` picks the formats and `GradScaler` looks after the loss scale.",
        """
        scaler = torch.amp.GradScaler()
        with torch.autocast("cuda", dtype=torch.float16):
            loss = loss_function(model(x), y)  # stages 1 to 3
        scaler.scale(loss).backward()  # stages 4 to 6
        scaler.step(optimizer)  # stages 7 and 8
        scaler.update()
        """,
    )


def snippet(problem: Problem, narrow: Format, guards: Safeguards, seen: StepValues) -> str:
    total = "total = narrow(batch * share * x)"
    if not guards.wide_sum:
        total = """total = 0.0
        for _ in range(5000):  # the rest of the batch changes nothing
            total = narrow(total + wide(share * x))"""
    return f"""
        import math
        import numerics as nm

        def wide(value): return float(nm.quantize(value, "fp32"))
        def narrow(value): return float(nm.quantize(value, "{narrow.name}"))

        kept, scale, batch = {"wide" if guards.master_copy else "narrow"}, {seen.scale:g}, {BATCH}
        weight, x = kept(wide({problem.weight})), narrow(wide({problem.input}))
        miss = wide(narrow(narrow(weight) * x) - wide({problem.target}))
        share = narrow(scale * 2 * miss / batch)
        {total}
        if math.isfinite(total):  # or the step is skipped
            weight = kept(weight - wide({problem.learning_rate}) * wide(total / scale))
        print(weight)  # {seen.new_weight}
        """


shell.open_page("mixed_precision", "Follow one step of learning, on a model with just one weight.")
lesson()
shell.close_lesson(
    "mixed_precision",
    takeaways=(
        "A training step predicts, scores, finds the gradient, and moves each weight against it.",
        "The multiplications are most of the work, and 16 bits are enough for them.",
        "Sums and weights gather many small changes, so they stay in 32 bits.",
        "There are two ways to fail: too little range, and too little precision.",
    ),
    sources={
        "Micikevicius et al., Mixed Precision Training": "https://arxiv.org/abs/1710.03740",
        "PyTorch, automatic mixed precision": "https://pytorch.org/docs/stable/amp.html",
    },
)
