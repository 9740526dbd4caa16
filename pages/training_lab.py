"""A real network learns a picture under several recipes, so that the damage can be seen."""

from collections.abc import Sequence
from hashlib import sha256

import streamlit as st

from course.training_stories import (
    BATCH_SWEEP,
    LARGE_BATCH,
    RATE_SWEEP,
    STORIES,
    batch_label,
    rate_label,
)
from numerics.training.recipes import RECIPES, Recipe
from numerics.training.runs import BATCH, STEPS, STEPS_PER_FRAME, Setup, TrainingFrame
from numerics.training.targets import BUILT_IN, built_in
from ui import controls, live, shell, stage
from ui.lessons.training_lab import scene, settings, tabs
from ui.lessons.training_lab.scene import Shown
from ui.lessons.training_lab.settings import Upload
from ui.scene import Named
from ui.shell import Preset

OWN = "Your own"
RATES = {rate_label(setup): setup.learning_rate for setup in RATE_SWEEP}
BATCHES = {batch_label(setup): setup.micro_batches for setup in BATCH_SWEEP}
BATCH_HELP = (
    f"The loss is averaged as over this many. Only {BATCH} really pass through the network."
)
FOLLOWED = {"train_step": "step", "train_rate": "rate", "train_batch": "micro_batches"}
PRESETS = tuple(Preset(story.label, story.why, story.link.settings) for story in STORIES)


@st.fragment
def lesson() -> None:
    with controls.row("training_lab"):
        step = controls.slider("Training step", "train_step", 0, STEPS, STEPS, STEPS_PER_FRAME)
        recipes = settings.pick_recipes(STORIES[0].recipes)
        subject = controls.choice(
            "Picture", "train_picture", {name: name for name in (*BUILT_IN, OWN)}
        )
    upload = settings.upload() if subject == OWN else None
    picture, presets = shell.main_picture(), st.container()
    with controls.row("training_setup"):
        rate = controls.stops("Learning rate", "train_rate", RATES, rate_label(LARGE_BATCH))
        batch = controls.stops(
            "Pixels in a batch", "train_batch", BATCHES, batch_label(LARGE_BATCH), help=BATCH_HELP
        )
        composing = controls.switch("Add your own recipe", "train_compose")
    if composing:
        recipes.append(settings.compose())

    with shell.more_settings("training_lab"):
        setup = Setup(rate, batch, controls.seed("train_seed"))
    with presets:  # after the controls that they set
        shell.try_this(
            "training_lab", PRESETS, assume=["train_step", "train_picture", "train_compose"]
        )
    shell.article()
    if subject == OWN and not upload:
        with picture:
            shell.finding("Choose a picture file above, and the networks will learn **that**.")
        shell.deeper("train_tab", tabs.tabs(recipes, None))
        return
    with picture:
        shown = watch(recipes, upload or subject, setup, step)
    shell.deeper("train_tab", tabs.tabs(recipes, shown))
    shell.in_your_code(
        snippet(recipes, upload or subject, setup),
        "In PyTorch, autocast rounds the products and leaves the weights in FP32 as a master copy. "
        "`model.bfloat16()` is the pure recipe. FP16 also needs a `GradScaler`.",
        """
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = loss_function(model(x), y)
        loss.backward()
        optimizer.step()
        """,
    )


def watch(recipes: list[Recipe], subject: Upload | str, setup: Setup, step: int) -> Shown | None:
    target = subject.picture if isinstance(subject, Upload) else built_in(subject)
    picture = (
        Named(sha256(target.tobytes()).hexdigest(), target)
        if isinstance(subject, Upload)
        else subject
    )
    shown = None

    def draw(frames: Sequence[TrainingFrame] = ()) -> None:
        nonlocal shown
        # Training is repeatable, so the setup and the length name a run.
        run = Named(f"{setup} {len(frames)}", (setup, frames)) if frames else None
        is_growing = bool(frames) and frames[-1].step < setup.steps
        shown = stage.show(
            "training",
            scene.training,
            {} if is_growing else FOLLOWED,
            recipes=recipes,
            picture=picture,
            rate=setup.learning_rate,
            micro_batches=setup.micro_batches,
            seed=setup.seed,
            step=step,
            live=run,
        ).facts

    live.panel(
        "training",
        "Train live",
        "numerics.live.training:train",
        {"recipes": recipes, "picture": target, "setup": setup},
        draw,
        settings=(tuple(recipes), target.tobytes(), setup),
        shared=not isinstance(subject, Upload),
        idle=draw,
    )
    return shown


def snippet(recipes: list[Recipe], subject: Upload | str, setup: Setup) -> str:
    listed = ", ".join(
        f'nm.RECIPES["{recipe.name}"]' if recipe.name in RECIPES else f"nm.{recipe!r}"
        for recipe in recipes
    )
    picture = f'"{subject}"'
    if isinstance(subject, Upload):
        picture = f'nm.read_picture(open({subject.name!r}, "rb").read())'
    sizes = [recipe.bytes_per_weight for recipe in recipes]
    return f"""
        import numerics as nm
        from numerics.live.training import train

        recipes = [{listed}]
        setup = nm.{setup!r}
        print([recipe.bytes_per_weight for recipe in recipes])  # {sizes}

        if __name__ == "__main__":  # this takes a few seconds
            for frame in train(recipes, {picture}, setup):
                print(frame.step, {{name: seen.loss for name, seen in frame.snapshots.items()}})
        """


shell.open_page(
    "training_lab",
    "A real network learns this picture once for each recipe, so you can see what rounding costs.",
)
lesson()
shell.close_lesson(
    "training_lab",
    takeaways=(
        "Low precision rarely raises an error. The network just learns less, so keep a yardstick.",
        "Too little range flushes gradients. The cure is to scale the loss, a tensor or a block.",
        "Too little precision loses updates. Use a master copy, Kahan or stochastic rounding.",
        "Adam's state needs range too. A small gradient, squared, is zero in FP16.",
        "A recipe that is harmless in a small test can fail with a larger batch or a smaller step.",
    ),
    sources={
        "Micikevicius et al., Mixed Precision Training": "https://arxiv.org/abs/1710.03740",
        "Kalamkar et al., A Study of BFLOAT16 for Deep Learning Training": "https://arxiv.org/abs/1905.12322",
        "PyTorch, automatic mixed precision": "https://pytorch.org/docs/stable/amp.html",
        "PyTorch, a report of Adam giving NaN in FP16": "https://github.com/pytorch/pytorch/issues/147437",
    },
)
