"""The home page's picture: one network, trained with four kinds of arithmetic."""

from course.training_stories import LARGE_BATCH
from numerics.core.arrays import Array
from numerics.training.recipes import RECIPES
from numerics.training.runs import CLOSE, loss_ratio
from numerics.training.targets import built_in
from ui.common.images import jpeg
from ui.common.saved_training import saved_runs
from ui.markup import Html, tag
from ui.number_text import rounded
from ui.scene import Scene

_CAPTIONS = {
    "FP32": "32 bits",
    "FP16 unscaled": "16 bits, carelessly",
    "FP16 static": "16 bits, with one fix",
    "NVFP4": "4 bits, with care",
}


def learning(step: int) -> Scene:
    frames = saved_runs().frames([RECIPES[name] for name in _CAPTIONS], "Balloon", LARGE_BATCH)
    seen = next(frame for frame in frames if frame.step == step).snapshots
    cards = [_card(caption, seen[name].picture) for name, caption in _CAPTIONS.items()]
    careless, fixed = (
        _against(loss_ratio(seen[name].loss, seen["FP32"].loss))
        for name in ("FP16 unscaled", "FP16 static")
    )
    return Scene(
        tag("div", _card("The picture to learn", built_in("Balloon")), *cards, class_="home-row"),
        f"A small AI model learns to draw this picture, four times over. After {step} steps, the "
        f"careless run's error is **{careless}** as with 32 bits. With one fix, called a loss "
        f"scale, it is **{fixed}**.",
        "A picture, and what a network draws of it when trained in 32, 16 and 4 bits",
        lambda: [("run", "loss"), *((_CAPTIONS[name], one.loss) for name, one in seen.items())],
        saved_runs().origin,
    )


def _against(ratio: float) -> str:
    return "about the same" if 1 / CLOSE < ratio < CLOSE else f"{rounded(ratio, 2)} times as large"


def _card(caption: str, picture: Array) -> Html:
    image = tag("img", src=jpeg(picture), alt=caption, decoding="sync")
    return tag("div", image, tag("b", caption))
