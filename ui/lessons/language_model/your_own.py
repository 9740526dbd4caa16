"""A visitor's own prompt, run live, and their own model's evaluation, from a file."""

from functools import partial

import streamlit as st

from numerics.measurements.evaluation import Answering, Evaluation, read_evaluation
from numerics.measurements.evaluation_request import LONGEST_PROMPT, checked_prompt
from ui import controls, figures, live, shell, uploads
from ui.lessons.language_model import pictures, scene, tabs
from ui.markup import quoted, verbatim
from ui.scratch import ScratchFile

_LOADED = "_evaluation"
_LIVE = "**Measured** on this server: pythia-14m (EleutherAI, Apache 2.0), with simulated formats"


def prompt(fmt: str, activations: bool) -> None:
    shell.prose(
        f"This runs a model a tenth the size, in {fmt}, so expect it to ramble even before it is "
        "rounded. The first run fetches it from Hugging Face (30 MB). Your prompt stays on this "
        "server and out of the page's address, and only you see the answer."
    )
    typed = st.text_input(
        f"A few words to continue, up to {LONGEST_PROMPT} characters",
        "My favourite thing about the sea is",
        key="own_prompt",
        persist_state="session",
    )
    try:
        arguments = {"prompt": checked_prompt(typed), "scheme": fmt, "activations": activations}
    except ValueError as error:
        controls.problem(str(error))
        return
    target = "numerics.experiments.own_prompt:answer_frames"
    live.panel("own_prompt", f"Continue it in {fmt}", target, arguments, partial(_answer, fmt))


def _answer(fmt: str, frames: list[Answering]) -> None:
    asked, changed = frames[-1].prompt, frames[-1].rounded
    if not (asked and changed):
        return
    rows = [
        ("token", "original", fmt),
        *zip(asked.candidates, asked.original.odds, changed.odds, strict=True),
    ]
    alt = "The small model's odds and continuation, beside the original's"
    figures.drawing(
        scene.beside_original(asked, changed, fmt), "own_prompt", alt, lambda: rows, _LIVE
    )
    shell.finding(scene.parting(asked, changed))


def model() -> None:
    shell.prose(
        "Run this on your own computer, with a name on the Hugging Face hub or a model's folder, "
        "and load the file here. It is shown only to you."
    )
    st.code("precision-lab evaluate MODEL --bits 5 --json > evaluation.json", "bash")
    uploads.box("Your evaluation.json", "evaluation_file", _load, max_upload_size=2)
    evaluation: Evaluation | None = st.session_state.get(_LOADED)
    if evaluation is None:
        return
    origin = f"**Recorded** in your file: {quoted(evaluation.model)}"
    origin += f" on the {verbatim(evaluation.device[:80])}" if evaluation.device else ""
    names = scene.formats_by_size(evaluation)
    place = st.selectbox("Format", range(len(names)), len(names) - 1, names.__getitem__, width=240)
    figures.still(scene.answer_of(evaluation, names[place], 0, False, origin), "own_answer")
    tabs.every_format(evaluation, origin, "own_formats")
    if layers := sorted(evaluation.layers, key=lambda layer: -layer.kl):
        how = "" if all(layer.tried for layer in layers) else scene.ESTIMATES
        rows = partial(pictures.layer_rows, layers)
        figures.drawing(
            pictures.layer_map(layers, 0),
            "own_layers",
            "A map of your model's layers",
            rows,
            origin + how,
        )
        shell.finding(f"The layer that does the most damage is {quoted(layers[0].name)}.")
    if evaluation.budget:
        tabs.budget(evaluation.budget, origin, "own_budget")


def _load(file: ScratchFile) -> None:
    st.session_state[_LOADED] = read_evaluation(file.path.read_bytes())
