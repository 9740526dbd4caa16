import math

import numpy as np
import pytest

from numerics.training.runs import Setup, Snapshot, TrainingFrame, colour_error, loss_ratio
from numerics.training.targets import BUILT_IN, as_target


@pytest.mark.parametrize(
    "wrong",
    [{"learning_rate": 0}, {"learning_rate": math.nan}, {"micro_batches": 0}, {"seed": -1},
     {"steps": 2.5}, {"steps": math.inf}],
)  # fmt: skip
def test_a_bad_setup_names_its_fault(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong)).replace("_", ".")):
        Setup(**wrong)


def test_the_learning_rate_falls_to_a_tenth():
    rates = [Setup(0.02, steps=100).learning_rate_at(step) for step in (0, 50, 100)]
    assert rates == pytest.approx([0.02, 0.011, 0.002])


def test_nan_ranks_last():
    losses = {"nan": math.nan, "high": 2.0, "inf": math.inf, "low": 1.0}
    frame = TrainingFrame(
        0, 0, {name: Snapshot(None, loss, 0, 0, 1, 0) for name, loss in losses.items()}
    )
    assert frame.ranking() == ["low", "high", "inf", "nan"]
    assert [loss_ratio(3, 2), loss_ratio(0, 0), loss_ratio(1, 0)] == [1.5, 1, math.inf]


def test_colour_error_does_not_wrap_around():
    black, red = np.uint8([[[0, 0, 0]]]), np.uint8([[[255, 0, 0]]])
    assert colour_error(black, red).item() == pytest.approx(math.sqrt(1 / 3))


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_pictures_have_detail_and_cannot_be_changed(name):
    picture = as_target(name)
    assert picture.shape == (64, 64, 3)
    assert picture.std(axis=(0, 1)).min() > 30
    assert not picture.flags.writeable


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        ("Cat", "Unknown picture"),
        (np.zeros((4, 4), np.uint8), "shape"),
        (np.zeros((0, 4, 3), np.uint8), "shape"),
        (np.zeros((513, 1, 3), np.uint8), "at most 512"),
        (np.full((2, 2, 3), 0.5), "integers"),
        (np.full((2, 2, 3), 256), "0 to 255"),
    ],
)
def test_a_bad_target_is_explained(picture, cause):
    with pytest.raises(ValueError, match=cause):
        as_target(picture)
