"""Finished training runs (scripts/record_training.py), to show without loading torch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from numerics.training.recipes import RECIPES, Recipe
from numerics.training.runs import Setup, Snapshot, TrainingFrame
from numerics.training.targets import SIDE
from ui.paths import ASSETS

NUMBERS = ASSETS / "training" / "runs.json"
PICTURES = ASSETS / "training" / "pictures.jpg"  # a row for each run, a column for each frame
MEASURES = ("loss", "flushed", "lost", "loss_scale", "skipped")

RunKey = tuple[str, str, Setup]  # the recipe's name, the picture's name and the rest


@dataclass(frozen=True)
class SavedRuns:
    made_with: str
    steps: list[int]
    runs: dict[RunKey, list[Snapshot]]
    final_losses: dict[RunKey, float]  # of many more trials than `runs`

    @property
    def origin(self) -> str:
        return f"**Recorded** with {self.made_with}. The narrow formats are simulated."

    def frames(self, recipes: Sequence[Recipe], picture: str, setup: Setup) -> list[TrainingFrame]:
        """What `train` yielded for these arguments, or nothing if they were not recorded."""
        trials = [(recipe.name, picture, setup) for recipe in recipes if recipe in RECIPES.values()]
        if len(trials) < len(recipes) or not self.runs.keys() >= set(trials):
            return []
        runs = {trial[0]: self.runs[trial] for trial in trials}
        return [
            TrainingFrame(
                step, step / setup.steps, {name: run[index] for name, run in runs.items()}
            )
            for index, step in enumerate(self.steps)
        ]


@cache
def saved_runs() -> SavedRuns:
    saved = json.loads(NUMBERS.read_text("utf-8"))
    with Image.open(PICTURES) as sheet:
        tiles = np.asarray(sheet).reshape(-1, SIDE, len(saved["steps"]), SIDE, 3).swapaxes(1, 2)
    trials = {
        (trial["recipe"], trial["picture"], Setup(**trial["setup"])): trial
        for trial in saved["trials"]
    }
    whole = {key: trial["history"] for key, trial in trials.items() if "history" in trial}
    runs = {
        key: list(map(Snapshot, pictures, *(history[measure] for measure in MEASURES)))
        for (key, history), pictures in zip(whole.items(), tiles, strict=True)
    }
    losses = {key: trial["final_loss"] for key, trial in trials.items()}
    return SavedRuns(saved["made_with"], saved["steps"], runs, losses)
