import numpy as np
import pytest
import torch

import numerics as nm
from numerics.experiments.integer_steps import Coding, counts_by_fate, integer_steps
from numerics.experiments.remedies import CalibratedLayer

SAMPLES = nm.load_tensors(nm.SAMPLES)
LAYER = CalibratedLayer(SAMPLES["weights"].T, *np.split(SAMPLES["activations"], [96]))


@pytest.mark.parametrize("group", ["tensor", "row", 16])
@pytest.mark.parametrize(("bits", "symmetric", "clip"), [(2, True, 0.35), (5, False, 0.8)])
def test_the_steps_end_where_the_library_does(group, bits, symmetric, clip):
    x = SAMPLES["activations"]
    steps = integer_steps(x, Coding(bits, group, symmetric, clip))
    stored = nm.int_encode(x, bits, group, symmetric, clip=clip)
    np.testing.assert_array_equal(steps.codes.reshape(x.shape), stored.codes)
    np.testing.assert_array_equal(steps.decoded.reshape(x.shape), stored.decode())
    assert x[5, 138] in steps.group_at(5 * 256 + 138).values


def test_fates_by_hand():
    steps = integer_steps(np.array([-6.0, -3.4, 0, 0.3, 1.2, 3.6]), Coding(3, clip=0.5))
    assert steps.decoded.tolist() == [[-3, -3, 0, 0, 1, 3]]
    assert (steps.share_of(steps.clipped), steps.share_of(steps.lost)) == (2 / 5, 1 / 5)
    assert counts_by_fate(steps, 6, 2).tolist() == [[1, 2], [0, 1], [1, 1]]
    assert steps.bits_per_value == (6 * 3 + 32) / 6


@pytest.mark.parametrize("sharing", ["fixed", "token"])
@pytest.mark.parametrize("apart", [[], [138, 64]])
def test_int8_layers_agree_with_torch(sharing, apart):
    weights, fitted, unseen = map(torch.tensor, (LAYER.weights, LAYER.fitted, LAYER.unseen))
    exact, outputs = unseen @ weights.T, unseen[:, apart] @ weights[:, apart].T
    for matrix in (weights, fitted, unseen):
        matrix[:, apart] = 0

    def int8(x, peaks):
        zeros = torch.zeros(len(peaks), dtype=torch.int32)
        return torch.fake_quantize_per_channel_affine(x, peaks / 127, zeros, 0, -127, 127)

    peaks = unseen.abs().amax(1) if sharing == "token" else fitted.abs().max().repeat(len(unseen))
    outputs += int8(unseen, peaks) @ int8(weights, weights.abs().amax(1)).T
    error = (outputs - exact).norm() / exact.norm()
    assert LAYER.int8_error(sharing, len(apart)) == pytest.approx(error.item(), rel=1e-3)


def test_a_channel_s_error_is_that_of_changing_it_alone():
    rounded, one = nm.int_encode(LAYER.weights).decode(), LAYER.weights.copy()
    one[:, 64] = rounded[:, 64]
    assert LAYER.channel_errors(rounded)[64] == pytest.approx(LAYER.errors(one).unseen, rel=1e-4)
