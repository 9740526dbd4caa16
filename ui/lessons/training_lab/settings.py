"""The training lab's larger controls: the recipes, the composer and the reader's own picture."""

from dataclasses import dataclass

import streamlit as st

from numerics.core.arrays import Array
from numerics.training import picture_files
from numerics.training.recipes import KEPT_FORMATS, OPERANDS, RECIPES, Recipe, Update
from numerics.training.targets import SIDE
from ui import controls
from ui.number_text import power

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
    file_id: str
    name: str
    picture: Array


def pick_recipes(default: tuple[str, ...]) -> list[Recipe]:
    """In the order that they were picked. With none picked, there is still FP32 to look at."""
    controls.DEFAULTS["train_recipes"] = list(default)
    names = st.multiselect(
        f"Recipes, up to {MOST_RECIPES}",
        list(RECIPES),
        default,
        max_selections=MOST_RECIPES,
        wrap=True,
        key="train_recipes",
        bind="query-params",
    )
    return [RECIPES[name] for name in names or ["FP32"]]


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
    """A file is decoded once. The result lives in this visitor's session and nowhere else."""
    file = st.file_uploader(
        f"Your picture. Its middle square is shrunk to {SIDE} × {SIDE}, and no one else sees it.",
        ["png", "jpg", "jpeg", "webp", "gif", "bmp"],
        key="train_file",
        max_upload_size=picture_files.MAX_BYTES // 10**6,
        help=picture_files.LIMITS,
    )
    known: Upload | None = st.session_state.pop("_train_upload", None)
    if file is None:
        return None
    if known is None or known.file_id != file.file_id:
        try:
            known = Upload(file.file_id, file.name, picture_files.read_picture(file.getvalue()))
        except ValueError as error:
            controls.problem(str(error))
            return None
    st.session_state["_train_upload"] = known
    return known
