"""The training lab's larger controls: the recipes, the composer and the reader's own picture."""

from dataclasses import dataclass

import streamlit as st

from numerics.core.arrays import Array
from numerics.live.jobs import CHORES
from numerics.training import picture_files
from numerics.training.recipes import KEPT_FORMATS, OPERANDS, RECIPES, Recipe, Update
from numerics.training.targets import SIDE
from ui import controls, uploads
from ui.number_text import power
from ui.scratch import ScratchFile

MOST_RECIPES = 4
UPDATES: dict[str, Update] = {
    "To nearest": "nearest_even",
    "Kahan": "kahan",
    "Stochastic": "stochastic",
}
_SCALES = {
    "None": (1.0, False),
    **{f"Static {power(2, exponent)}": (2.0**exponent, False) for exponent in (8, 16, 24, 40)},
    "Dynamic": (2.0**16, True),
}


@dataclass(frozen=True)
class Upload:
    name: str
    picture: Array


def pick_recipes(default: tuple[str, ...]) -> list[Recipe]:
    """In the order that they were picked. With none picked, there is still FP32 to look at."""
    label = f"Recipes, up to {MOST_RECIPES}"
    picked = controls.ordered(label, "train_recipes", RECIPES, default, MOST_RECIPES)
    return picked or [RECIPES["FP32"]]


def compose() -> Recipe:
    operands = {name: name for name in OPERANDS}
    kept = {name.upper(): name for name in KEPT_FORMATS}
    with controls.row("own_products"):
        weights = controls.choice("Weights", "own_weights", operands, "BF16")
        activations = controls.choice("Activations", "own_activations", operands, "BF16")
        gradients = controls.choice("Gradients", "own_gradients", operands, "MXFP4")
        scale, dynamic = controls.choice("Loss scale", "own_scale", _SCALES)
    with controls.row("own_optimiser"):
        master = controls.choice("Weights are kept in", "own_master", kept)
        state = controls.choice("Adam's state is kept in", "own_state", kept)
        update = controls.choice("Adding updates", "own_update", UPDATES)
        at_random = controls.switch(
            "Stochastic gradients",
            "own_stochastic",
            help="Round the gradients up or down at random, so that they are right on average.",
        )
    return Recipe(
        "Yours", weights, activations, gradients, master, state, update, scale, dynamic, at_random
    )


def upload() -> Upload | None:
    """Only the shrunken picture is kept, in this visitor's session and nowhere else."""
    uploads.box(
        f"Your picture. Its middle square is shrunk to {SIDE} × {SIDE}, and no one else sees it.",
        "train_file",
        _take,
        max_upload_size=picture_files.MAX_BYTES // 10**6,
        help=f"PNG, JPEG, WebP, GIF or BMP. {picture_files.LIMITS}",
    )
    kept: Upload | None = st.session_state.get("_train_upload")
    return kept


def _take(file: ScratchFile) -> None:
    picture = CHORES.call(picture_files.read_picture_file, file)
    st.session_state["_train_upload"] = Upload(file.name, picture)
