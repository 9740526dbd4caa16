import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import numerics as nm
from numerics.chips.split import SPLITS, get_split, pieces_of
from numerics.experiments.split_accuracy import bits_by_split, correct_bits, gaussian_pair
from numerics.measurements.recording import read_recording
from tests.helpers import ROOT, assert_same

every_split = pytest.mark.parametrize("split", SPLITS, ids=lambda split: split.name)


def square(value, passes):
    return int(nm.split_matmul([[value]], [[value]], passes).view(np.uint32)[0, 0])


def products(a, b, passes, fmt="bf16"):
    return nm.split_matmul(a[:, None, None], b[:, None, None], passes, fmt).ravel()


def masked(x, mask, add=0):
    return ((x.view(np.uint32) + np.uint32(add)) & np.uint32(mask)).view(np.float32)


def bf16(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float32)


def by_hand(a, b, passes, fmt):
    """Each algorithm written out with bit masks and ml_dtypes."""

    def pieces(x):
        if fmt == "tf32":
            high = masked(x, 0xFFFFE000, 0x1000 * (passes == 1))
            return high, masked(x - high, 0xFFFFE000, 0x1000), None
        high = bf16(x) if passes == 1 else masked(x, 0xFFFF0000)
        middle = masked(x - high, 0xFFFF0000) if passes == 9 else bf16(x - high)
        return high, middle, x - high - middle

    (ah, am, al), (bh, bm, bl) = pieces(a), pieces(b)
    if passes <= 3:
        return ah * bh if passes == 1 else am * bh + ah * bm + ah * bh
    smallest = al * bl + al * bm + am * bl if passes == 9 else np.float32(0)
    return smallest + am * bm + ah * bl + al * bh + ah * bm + am * bh + ah * bh


def test_recorded_tpu_squares():
    assert square(1 + 2**-8, 1) == 0x3F800000
    assert square(1 + 2**-8, 6) == 0x3F810080
    assert square(1.2, 6) == 0x3FB851ED


def test_recorded_tpu_matrix():
    a, b = [[0.3744, 0.1656], [0.4707, 0.1663]], [[0.3946, 0.1186], [0.1569, 0.3145]]
    printed = np.float32([[0.17405128, 0.09669876], [0.21180916, 0.10805416]])
    assert np.array2string(nm.split_matmul(a, b, passes=1)) == np.array2string(printed)


def test_six_passes_are_the_default_and_nine_mend_the_last_bit():
    assert nm.split_matmul([1.2], [1.2]).view(np.uint32) == 0x3FB851ED
    assert [square(1.2, passes) for passes in (1, 3, 9)] == [0x3FB94800, 0x3FB85228, 0x3FB851EC]


@every_split
def test_single_products_match_the_algorithm_written_out(split):
    rng = np.random.default_rng(1)
    a, b = (rng.normal(size=(2, 50_000)) * 2.0 ** rng.integers(-20, 20, (2, 50_000))).astype("f4")
    assert_same(products(a, b, split.passes, split.fmt), by_hand(a, b, split.passes, split.fmt))


@pytest.mark.parametrize(("passes", "bits"), [(1, 8), (3, 14), (6, 22)])
def test_error_lies_in_the_window_that_torch_xla_tests_on_tpus(passes, bits):
    a, b = np.random.default_rng(2).uniform(0.99, 1.01, (2, 1024)).astype(np.float32)
    worst = np.abs(products(a, b, passes) - a.astype(float) * b).max()
    allowed = (1 + 2.0**-bits) ** 2 - 1
    assert allowed / 4 < worst <= allowed


@pytest.mark.parametrize("passes", [6, 9])
def test_three_pieces_hold_all_of_a_float32(passes):
    x = np.random.default_rng(3).normal(size=50_000).astype(np.float32)
    pieces = pieces_of(x, get_split(passes)).values()
    assert_same(sum(piece.astype(float) for piece in pieces), x)
    for piece in pieces:
        assert_same(bf16(piece), piece)


def test_each_pass_is_a_whole_matmul_rounded_once():
    a, b = gaussian_pair(3, 40, np.random.default_rng(4))
    left, right = pieces_of(a, get_split(3)), pieces_of(b, get_split(3))
    expected = np.zeros((3, 3), np.float32)
    for first, second in ("MH", "HM", "HH"):
        for i, j in np.ndindex(3, 3):
            pairs = zip(left[first][i].tolist(), right[second][:, j].tolist(), strict=True)
            expected[i, j] += np.float32(math.fsum(x * y for x, y in pairs))
    assert_same(nm.split_matmul(a, b, 3), expected)


@every_split
def test_infinity_stays_and_nan_spreads(split):
    a = [[np.inf, 1.2], [-np.inf, 1.2], [np.nan, 1.2], [np.inf, -np.inf], [3e38, 3e38], [1, 2]]
    result = nm.split_matmul(a, [[1, 0], [1.5, 1]], split.passes, split.fmt)
    assert_same(result[:, 0], [np.inf, -np.inf, np.nan, np.nan, np.inf, 4])
    assert np.isnan(result[0, 1])


def test_a_truncated_high_piece_does_not_overflow():
    assert nm.split_matmul([3.4e38], [1], passes=1) == np.inf
    assert nm.split_matmul([3.4e38], [1], passes=6) == np.float32(3.4e38)


def test_tf32_sends_a_tie_away_from_zero():
    assert nm.split_matmul([1024.5], [1], 1, "tf32") == 1025
    assert nm.split_matmul([1024.5], [1], 3, "TF32") == 1024.5


@pytest.mark.parametrize(
    ("left", "right"),
    [((4,), (4,)), ((3, 4), (4,)), ((4,), (4, 2)), ((5, 1, 3, 4), (2, 4, 6)), ((2, 0), (0, 3))],
)
@pytest.mark.parametrize("dtype", [np.int8, np.float64, ml_dtypes.bfloat16])
def test_shapes_types_and_strides_follow_matmul(left, right, dtype):
    rng = np.random.default_rng(5)
    a, b = (rng.integers(-9, 9, shape)[..., ::-1] for shape in (left, right))
    result = nm.split_matmul(a.astype(dtype), b.astype(dtype))
    assert result.dtype == np.float32
    np.testing.assert_array_equal(result, np.float32(a @ b), strict=True)


def test_inputs_become_float32_first():
    assert nm.split_matmul([1 + Fraction(1, 2**8) + Fraction(1, 2**40)], [1], passes=1) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.ones((2, 3)), np.ones((2, 3))), "3 columns and the second has 2 rows"),
        ((np.ones((2, 1, 1)), np.ones((3, 1, 1))), "batch sizes"),
        ((1.2, 1.2), r"\[\[x\]\]"),
        (([1], [1], 10), "1 to 9"),
        (([1], [1], 6, "tf32"), "tf32 takes 1 or 3"),
        ((["1"], [1]), "real numbers"),
    ],
)
def test_bad_calls_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        nm.split_matmul(*arguments)


def test_correct_bits():
    results = (1 + 2**-10, 1, 5, np.nan)
    assert [correct_bits(1, result) for result in results] == [10, math.inf, 0, 0]


def test_more_passes_give_more_bits():
    bits = bits_by_split(*gaussian_pair(32, 256, np.random.default_rng(6)))
    order = ["BF16, 1 pass", "TF32", "BF16, 3 passes", "3xTF32", "BF16, 6 passes", "FP32"]
    assert [bits[name] for name in order] == sorted(bits[name] for name in order)
    assert bits["TF32"] - bits["BF16, 1 pass"] == pytest.approx(3, abs=0.2)


def test_tf32_products_recorded_on_an_h100():
    recording = read_recording((ROOT / "assets" / "recordings" / "h100.json").read_bytes())
    probe = next(probe for probe in recording.probes if probe.setting == "tf32")
    measured = {square.label: square.measured for square in probe.squares}
    for value in (1.2, 1.07):
        assert nm.split_matmul([value], [value], 1, "tf32").view(np.uint32) == measured[str(value)]
