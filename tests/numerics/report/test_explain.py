import ml_dtypes
import numpy as np
import pytest
import torch

import numerics as nm
from numerics.reading.printed_digits import read_matrix, read_printed
from numerics.report.explain import Mode, explain

A, B = "[[0.3744, 0.1656], [0.4707, 0.1663]]", "[[0.3946, 0.1186], [0.1569, 0.3145]]"
TPU_DEFAULT = Mode("TPU default (1 × BF16)")


def explained(a, b, result):
    return explain(read_matrix(a), read_matrix(b), read_printed(result))


def matching(a, b, result):
    return [mode for match in explained(a, b, result).matches for mode in match.modes]


def random_pair(seed, inner=8, dtype=np.float32):
    rng = np.random.default_rng(seed)
    scale = 10.0 ** rng.integers(-2, 3)
    return [(rng.normal(size=shape) * scale).astype(dtype) for shape in ((3, inner), (inner, 4))]


def in_full(x):
    return "\n".join("\t".join(map(repr, row)) for row in x.astype(float).tolist())


@pytest.mark.parametrize(
    "result",
    [
        "[[0.17405128 0.09669876]\n [0.21180916 0.10805416]]",
        "Array([[0.17405128, 0.09669876],\n       [0.21180916, 0.10805416]], dtype=float32)",
        "tensor([[0.17405128, 0.09669876],\n        [0.21180916, 0.10805416]], device='xla:0')",
        "[[1.7405128e-01 9.669876e-02]\n [2.1180916e-01 1.0805416e-01]]",
        "0,17405128;0,09669876\r\n0,21180916;0,10805416\r\n",
        "0.17405128,0.09669876\n0.21180916,0.10805416",
        "x\ty\n.17405128\t.09669876\n.21180916\t.10805416",
        "0.17405128, 0.09669876, 0.21180916, 0.10805416",
    ],
)
def test_the_reported_tpu_result_however_it_is_printed(result):
    explanation = explained(A, B, result)
    assert explanation.digits == 31
    assert [match.modes[0] for match in explanation.matches] == [TPU_DEFAULT]
    scores = [candidate.digits for candidate in explanation.ranking]
    assert scores == sorted(scores, reverse=True)


def test_the_reported_a100_result_is_rounded_tf32():
    modes = matching(
        "1.1111111 2.2222222\n3.3333333 4.4444444",
        "1.1111111 3.3333333\n2.2222222 4.4444444",
        "[[6.175251, 13.585552], [13.585552, 30.876255]]",
    )
    assert Mode("TF32, ties away", "A100") in modes
    assert not any("cut off" in mode.name or "BF16" in mode.name for mode in modes)


def test_a_tie_tells_the_tf32_conversions_apart():
    assert {mode.name for mode in matching("1024.5", "1", "tensor([[1025.]])")} == {
        "TF32, ties away"
    }


def test_the_last_bit_singles_out_six_passes():
    assert matching("1.2", "1.2", "1.4400002") == [Mode("TPU highest (6 × BF16)")]


def test_trailing_zeros_count():
    tie = "1.00390625"
    assert matching(tie, tie, "1.0")[0] == Mode("FP32, summed exactly")
    for exact_one in ("1.0000", "[[1.]]", "1,00000"):
        assert matching(tie, tie, exact_one)[0] == TPU_DEFAULT


@pytest.mark.parametrize(
    ("text", "digits", "unit"),
    [
        ("0.0120", 3, 1e-4),
        ("-6.550e+04", 4, 10),
        ("−1,50; 2,5", 3, 0.01),
        ("0.0000", 1, 1e-4),
        ("1/8", 3, 1e-3),
        ("[[1200., 5.]]", 4, 1),
    ],
)
def test_digits_are_counted_as_printed(text, digits, unit):
    printed = read_printed(text)
    assert (printed.digits[0, 0], printed.unit[0, 0]) == (digits, unit)


def test_a_near_miss_keeps_its_leading_digits():
    printed = read_printed("1.2345")
    results = (1.23454, 1.2346, 1.236, 1.25, 3, -1.2345, np.nan, np.inf)
    matched = [printed.digits_matched(np.array([[x]])).item() for x in results]
    assert matched == [5, 4, 3, 2, 0, 0, 0, 0]


@pytest.mark.parametrize("seed", range(8))
def test_recognises_what_real_libraries_compute_and_print(seed):
    a, b = random_pair(seed)
    left, right = torch.from_numpy(a), torch.from_numpy(b)
    printed = {
        "BF16 inputs and result": repr(left.bfloat16() @ right.bfloat16()),
        "FP16 inputs and result": repr((left.half() @ right.half()).numpy()),
        "FP64": repr(left.double() @ right.double()),
        "TPU high (3 × BF16)": str(nm.split_matmul(a, b, 3)),
    }
    for name, result in printed.items():
        assert Mode(name) in matching(in_full(a), in_full(b), result), result
    as_jax_prints = repr(nm.split_matmul(a, b, 1).astype(ml_dtypes.bfloat16))
    assert Mode("BF16 inputs and result") in matching(in_full(a), in_full(b), as_jax_prints)


@pytest.mark.parametrize("gpu", ["V100", "A100", "H100"])
def test_longer_rows_tell_tensor_cores_apart(gpu):
    a, b = random_pair(1, inner=64, dtype=np.float16)
    result = nm.tensor_core_dot(a[:, None], b.T, 0, gpu, "fp16")
    modes = matching(in_full(a), in_full(b), in_full(result))
    assert Mode("FP16 inputs", gpu) in modes
    assert {mode.gpu for mode in modes if "FP16" in mode.name} & {"V100", "A100", "H100"} == {gpu}


def test_a_wrong_product_is_none_of_these():
    explanation = explained(A, B, "[[0.1674, 0.1108], [0.2055, 0.1262]]")
    assert not explanation.matches
    assert not explanation.within_reordering


def test_fp32_in_another_order_is_close_but_no_match():
    a, b = random_pair(2, inner=32)
    backwards = (a[:, None] * b.T)[..., ::-1].cumsum(axis=-1)[..., -1]
    explanation = explained(in_full(a), in_full(b), in_full(backwards))
    assert not explanation.matches
    assert explanation.within_reordering


def test_infinity_and_nan_are_results_too():
    assert Mode("FP16 inputs and result") in matching("300", "300", "[[inf]]")
    assert {mode.name for mode in matching("465", "1", "nan")} == {"E4M3 inputs"}


def test_a_printed_vector_stands_for_a_column():
    assert len(explained("[[1, 2], [3, 4]]", "[5, 6]", "[17, 39]").matches) == 1


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (("1 2 3\n4 5 6", "1 2\n3 4", "1"), "3 columns and the second has 2 rows"),
        ((A, B, "1 2 3"), "is 2 × 2, but the result is 1 × 3"),
        (("[[1, 2], [3]]", B, "1"), "row 1 has 2 and row 2 has 1"),
        (("", B, "1"), "paste a matrix"),
        ((str([[1] * 17] * 17), B, "1"), "limit is 256"),
    ],
)
def test_bad_matrices_name_the_cause(texts, cause):
    with pytest.raises(ValueError, match=cause):
        explained(*texts)
