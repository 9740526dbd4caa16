"""Record the training runs that the training lab shows before anyone presses its button.

Run it as `python -m scripts.record_training`. It takes about five minutes on one core.
"""

import json
import platform
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from PIL import Image

from course import training_stories as stories
from numerics.live.training import train
from numerics.training.recipes import RECIPES
from numerics.training.runs import history
from ui.common.saved_training import MEASURES, NUMBERS, PICTURES, RunKey


def shown_trials() -> list[RunKey]:
    """These keep every frame."""
    every_recipe = [(name, "Balloon", stories.LARGE_BATCH) for name in RECIPES]
    told = [(name, "Balloon", story.setup) for story in stories.STORIES for name in story.recipes]
    return every_recipe + told


def checking_trials() -> list[RunKey]:
    """These keep only their last loss."""
    repeats = [
        (name, picture, replace(story.setup, seed=seed))
        for story in stories.STORIES
        for name in story.recipes
        for picture, seed in stories.REPEATS
    ]
    sweeps = [
        (name, "Balloon", setup)
        for harmed, setups in (
            (stories.HARMED_BY_BATCH, stories.BATCH_SWEEP),
            (stories.HARMED_BY_RATE, stories.RATE_SWEEP),
        )
        for name in ("FP32", *harmed)
        for setup in setups
    ]
    return repeats + sweeps


def main() -> None:
    shown, trials, rows = shown_trials(), [], []
    for name, picture, setup in dict.fromkeys(shown + checking_trials()):
        frames = list(train([name], picture, setup))
        trial: dict[str, Any] = {"recipe": name, "picture": picture, "setup": asdict(setup)}
        trial["final_loss"] = frames[-1].snapshots[name].loss
        print(trial, flush=True)
        if (name, picture, setup) in shown:
            trial["history"] = {key: history(frames, name, key).tolist() for key in MEASURES}
            rows.append(np.hstack(history(frames, name, "picture").tolist()).astype(np.uint8))
        trials.append(trial)

    NUMBERS.parent.mkdir(exist_ok=True)
    release = torch.__version__.partition("+")[0]
    about = {
        "version": 1,
        "made_with": f"PyTorch {release} on one {platform.machine()} CPU core",
        "steps": [frame.step for frame in frames],
    }
    NUMBERS.write_text(json.dumps(about | {"trials": trials}) + "\n", "utf-8")
    # JPEG's error at this quality is far below the best network's, and the losses are exact.
    Image.fromarray(np.vstack(rows)).save(PICTURES, quality=95, subsampling=0, optimize=True)


if __name__ == "__main__":
    main()
