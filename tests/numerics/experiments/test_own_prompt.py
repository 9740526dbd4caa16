"""The NumPy network against transformers, on the real pythia-14m."""

import pytest

from numerics.experiments.own_prompt import SMALL_MODEL, answer_frames
from numerics.live.device import Device
from numerics.live.model_files import load_language_model
from numerics.scaling.schemes import get_scheme


@pytest.fixture(scope="module")
def reference():
    return load_language_model(SMALL_MODEL, Device("cpu", "CPU"), 64)


@pytest.mark.parametrize(
    ("prompt", "scheme", "activations"),
    [
        ("Once upon a time", "INT4", False),
        ("A", "MXFP4", False),
        ("海は 🌊 and the ferry left the harbour a little after six, when the", "NF4", False),
        ("One, two, three,", "BF16", True),
    ],
)
def test_it_says_what_transformers_does(reference, prompt, scheme, activations):
    *_, answer = answer_frames(prompt, scheme, activations)
    original = reference.continued(prompt)
    with reference.rounded(reference.all_in(get_scheme(scheme)), activations):
        rounded = reference.continued(prompt).prediction(original.candidates)
    assert answer.prompt.candidates == original.as_original(prompt).candidates
    pairs = (
        (answer.prompt.original, original.prediction(original.candidates)),
        (answer.rounded, rounded),
    )
    for ours, theirs in pairs:
        # A rounded input may fall either way, where two correct sums differ in their last bit.
        assert ours.odds == pytest.approx(theirs.odds, rel=0.05 if activations else 0.002)
        assert ours.continuation == theirs.continuation or activations


def test_rounded_activations_change_the_odds():
    both = (
        [*answer_frames("Once upon a time", "INT4", on)][-1].rounded.odds for on in (False, True)
    )
    assert next(both) != pytest.approx(next(both), rel=0.05)
