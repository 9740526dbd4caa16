import ml_dtypes
import numpy as np
import pytest
import torch

import numerics as nm
from course.tpu_results import TPU_RESULTS
from numerics.reading.pasted_matrix import read_printed

A, B = "[[0.3744, 0.1656], [0.4707, 0.1663]]", "[[0.3946, 0.1186], [0.1569, 0.3145]]"
TPU_DEFAULT, SOME_ORDER = "TPU default (1 × BF16)", "FP32, summed in some order"


def modes(a, b, result):
    return nm.explain_product(a, b, result).modes


def formats(a, b, result):
    return {name.split()[0].rstrip(",") for name in modes(a, b, result)}


def random_pair(seed, inner=8, dtype=np.float32, size=4):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=shape).astype(dtype) for shape in ((size, inner), (inner, size))]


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
        "array([[0.174051, 0.0966988],\n       [0.211809, 0.108054]], dtype=float32)",
        "          0         1\n0  0.174051  0.096699\n1  0.211809  0.108054",
        "[[tensor(0.1741), tensor(0.0967)], [tensor(0.2118), tensor(0.1081)]]",
        "1.7405E-01\t9.6699E-02\n2.1181E-01\t1.0805E-01",
        "1.741×10⁻¹; 9.670×10⁻²\n2.118×10⁻¹; 1.081×10⁻¹",
        "17.41% 9.67%\n21.18% 10.81%",
    ],
)
def test_the_reported_tpu_result_however_it_is_printed(result):
    found = nm.explain_product(A, B, result)
    assert (found.verdict, found.modes[0]) == ("match", TPU_DEFAULT)
    assert formats(A, B, result) == {"TPU", "BF16"}


@pytest.mark.parametrize("recorded", TPU_RESULTS, ids=lambda recorded: recorded.label)
@pytest.mark.parametrize("form", [str, list, np.array])
def test_the_recorded_tpu_results(recorded, form):
    a, b = (form([list(row) for row in x]) for x in (recorded.a, recorded.b))
    found = modes(a, b, form([float(entry) for entry in recorded.printed]))
    assert any(name.startswith("TPU") and f"({recorded.passes} ×" in name for name in found)
    assert (TPU_DEFAULT in found) == (recorded.passes == 1)


def test_the_reported_a100_result_is_rounded_tf32():
    found = modes(
        "1.1111111 2.2222222\n3.3333333 4.4444444",
        "1.1111111 3.3333333\n2.2222222 4.4444444",
        "[[6.175251, 13.585552], [13.585552, 30.876255]]",
    )
    assert "TF32, ties away on A100 tensor cores" in found
    assert not any("cut off" in name or "BF16" in name for name in found)


@pytest.mark.parametrize("form", [str, "tensor({})".format, list, np.array])
def test_four_decimals_cannot_tell_fp32_from_three_passes(form):
    a, b = [[-0.8733, 0.4376], [-0.4866, -0.7840]], [[-0.2983, -0.9361], [-0.5051, 1.5187]]
    found = nm.explain_product(*map(form, (a, b, [[0.0395, 1.4821], [0.5411, -0.7351]])))
    assert found.verdict == "undecided"
    assert {SOME_ORDER, "TPU high (3 × BF16)"} <= set(found.modes)
    assert TPU_DEFAULT not in found.modes


def test_inputs_that_hit_a_long_result_as_written_were_typed():
    in_fp32 = "[[0.17372088, 0.09648504], [0.21183069, 0.10812637]]"
    assert nm.explain_product(A, B, f"array({in_fp32}, dtype=float32)").verdict == "match"
    assert "TPU high (3 × BF16)" in modes(f"tensor({A})", f"tensor({B})", in_fp32)


@pytest.mark.parametrize(
    "one", ["[[1.0]]", "1", "1.0", "[[1.]]", "tensor(1.)", "1.0000", "1,00000"]
)
def test_an_exact_one_rules_out_fp32(one):
    found = formats("[[1.0]]", "[[1.000244140625]]", one)
    assert "TF32" in found
    assert not found & {"FP32", "FP64"}


def test_zeros_and_narrow_inputs_are_no_sign_of_typing():
    a, b = "[[0.0000, 0.4769], [1.0864, 0.0000]]", "[[0.0000, 0.8699], [0.1207, 0.0000]]"
    assert "TF32, ties away" in modes(a, b, "[[0.05753459 0.]\n [0. 0.94436264]]")


def test_a_result_that_bf16_could_hold_need_not_be_bf16():
    a = "[[-8.7529e-04, -9.1711e-05], [2.2896e-04, -1.5077e-05]]"
    b = "[[-5.8114e-04, -5.7029e-06], [4.6558e-03, -8.7301e-04]]"
    assert "E5M2 inputs" in modes(a, b, "[[7.4506e-08, 7.8231e-08], [-2.2352e-07, 1.3039e-08]]")


def test_a_tie_tells_the_tf32_conversions_apart():
    assert all("ties away" in name for name in modes("1024.5", "1", "tensor([[1025.]])"))
    assert nm.explain_product("1024.5", "1", "1025").verdict == "match"


def test_the_last_bit_singles_out_six_passes():
    assert modes("1.2", "1.2", "1.4400002") == ("TPU highest (6 × BF16)",)


@pytest.mark.parametrize(
    ("text", "reach", "dtype"),
    [
        ("[[1.0, 0.5]]", 0, None),
        ("[[1.000244140625]]", 0, None),
        ("1/8", 0, None),
        ("tensor([[1200., 5.]])", 0, "fp32"),
        ("tensor([[1, 2]])", 0, None),
        ("tensor([[1.0000, 0.5000]], device='cuda:0')", 5e-5, "fp32"),
        ("tensor(0.1234, dtype=torch.float64, grad_fn=<DotBackward0>)", 5e-5, "fp64"),
        ("tensor([[0.1234567890123]])", 5e-14, None),
        ("torch.tensor([[0.5, 2.5]])", 0, None),
        ("[[1. 2.]]", 5e-9, None),
        ("[[0.3        0.12345678]]", 5e-9, None),
        ("[[-0.784, 0.4376]]", 5e-5, None),
        ("-6.550e+04", 5, None),
        ("−1,50; 2,5", 5e-3, None),
        ("np.float16(0.3745)", 5e-5, "fp16"),
        ("Array(1.5, dtype=float32)", 5e-9, "fp32"),
        ("array([[12.5, 0.123535]], dtype=dtype(bfloat16))", 5e-5, "bf16"),
        ("array([[1, 2]], dtype=float32)", 5e-6, "fp32"),
    ],
)
def test_the_spelling_says_how_far_the_first_entry_is_known(text, reach, dtype):
    printed = read_printed(text)
    assert printed.step[0, 0] / 2 == pytest.approx(reach, rel=1e-9, abs=0)
    assert (printed.dtype and printed.dtype.name) == dtype


def test_numpys_shortest_fp16_is_not_the_nearest_decimal():
    assert "FP16 inputs and result" in modes("10008", "1", "array([[10010.]], dtype=float16)")
    assert not modes("10008", "1", "[[10010.0]]")
    tiny = np.float16([[-1.2e-6, 4e-7]])
    assert "FP16 inputs and result" in modes("1", tiny, repr(tiny))


def test_a_pasted_dtype_is_used():
    result = "tensor([[0.5000]], dtype=torch.bfloat16)"
    assert formats("0.5", "1", result) == {"BF16"}
    assert "FP64" not in formats("0.5", "1", "tensor([[0.5000]])")
    assert modes(*["tensor([[1.]], dtype=torch.float64)"] * 3) == ("FP64",)
    in_fp8 = torch.tensor([[20.0]]).to(torch.float8_e4m3fn)
    assert formats("3", "7", repr(in_fp8)) == formats("3", "7", in_fp8) == {"E4M3"}


@pytest.mark.parametrize(
    ("length", "total", "name"), [(1024, 256, "BF16"), (4096, 256, "BF16"), (4096, 2048, "FP16")]
)
def test_a_running_sum_sticks(length, total, name):
    found = nm.explain_product(str([[1.0] * length]), str([[1.0]] * length), f"[[{total}.0]]")
    assert (found.verdict, found.modes[0]) == ("match", f"{name} running sum")


@pytest.mark.parametrize(("a", "b"), [(1e-40, 1e10), (1e-20, 1e-20)])
def test_what_a_cpu_gives_when_it_flushes_subnormals(a, b):
    a, b = torch.tensor([[a, 0.0]]), torch.tensor([[b], [1.0]])
    kept, texts = a @ b, (repr(a), repr(b))
    if not torch.set_flush_denormal(True):
        pytest.skip("This CPU cannot flush subnormals")
    try:
        flushed = (a * b.T).sum()
    finally:
        torch.set_flush_denormal(False)
    assert SOME_ORDER in modes(*texts, repr(kept))
    assert SOME_ORDER not in modes(*texts, repr(flushed))
    assert f"{SOME_ORDER}, subnormals flushed" in modes(*texts, repr(flushed))


def test_flushed_fp16_inputs():
    a, b = random_pair(0, dtype=np.float16)
    a *= np.float16(1e-4)
    result = np.where(np.abs(a) < 2.0**-14, 0, a).astype(np.float32) @ b.astype(np.float32)
    assert modes(a, b, result) == ("FP16 inputs, FP32 result, subnormals flushed",)


@pytest.mark.parametrize("gpu", ["V100", "A100", "H100"])
def test_longer_rows_tell_tensor_cores_apart(gpu):
    a, b = random_pair(1, inner=64, dtype=np.float16)
    found = modes(a, b, nm.tensor_core_dot(a[:, None], b.T, 0, gpu, "fp16"))
    named = {name.split()[-3] for name in found if name.startswith("FP16") and " on " in name}
    assert named & {"V100", "A100", "H100"} == {gpu}


def test_fp32_in_another_order_is_still_fp32():
    a, b = random_pair(2, inner=32)
    found = modes(a, b, (a[:, None] * b.T)[..., ::-1].cumsum(axis=-1)[..., -1])
    assert SOME_ORDER in found
    assert "FP32, summed in order" not in found


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_an_unknown_chip_is_a_near_miss(bits):
    a, b = random_pair(bits)
    narrow = nm.Format("unknown", 8, bits)
    found = nm.explain_product(a, b, nm.quantize(a, narrow) @ nm.quantize(b, narrow))
    assert (found.verdict, found.near_miss, found.slip) == ("none", True, "")


def test_so_is_a_narrow_sum_in_two_halves():
    assert nm.explain_product([1] * 1024, [1] * 1024, 512).near_miss


@pytest.mark.parametrize(
    ("wrong", "slip"),
    [
        (lambda a, b: a @ b.T, "B is transposed"),
        (lambda a, b: b @ a, "A and B are swapped"),
        (lambda a, b: -a @ b, "the sign is wrong"),
        (lambda a, b: a[:, [0, 2, 3]] @ b[[0, 2, 3]], "term 2 of 4 is missing from each sum"),
        (lambda a, b: a @ b + np.diag(np.float32([0, 0, 0.05, 0])), "entry [2, 2] alone is wrong"),
    ],
)
def test_common_slips_are_named(wrong, slip):
    a, b = random_pair(3, inner=4)
    found = nm.explain_product(*(repr(torch.tensor(x)) for x in (a, b, wrong(a, b))))
    assert (found.verdict, found.slip) == ("none", slip)


def test_a_slip_that_a_mode_imitates_is_undecided():
    found = nm.explain_product([1] * 257, [1] * 257, "tensor(256., dtype=torch.bfloat16)")
    assert found.verdict == "undecided"
    assert "missing" in found.slip


def test_one_wrong_entry_is_found_in_a_large_product():
    a, b = random_pair(4, inner=256, size=256)
    result = a @ b
    assert nm.explain_product(a, b, result).families == ("FP32 accuracy",)
    result[17, 201] += 0.05
    assert nm.explain_product(a, b, result).slip == "entry [17, 201] alone is wrong"


def test_infinity_and_nan_are_results_too():
    assert formats("300", "300", "[[inf]]") == {"FP16"}
    assert formats("465", "1", "nan") == {"E4M3"}
    assert SOME_ORDER in modes("inf 1", "0 1", "nan")
    assert SOME_ORDER in modes("inf 1", "-2 1", "-inf")
    assert SOME_ORDER not in modes("inf 1", "-2 1", "inf")
    for in_some_order in ("inf", "3e38"):
        assert SOME_ORDER in modes("3e38 3e38 -3e38", "1 1 1", in_some_order)
    assert not modes("1 2", "3 4", "nan")


def test_arrays_of_any_library_and_vectors():
    a, b = random_pair(5, dtype=ml_dtypes.bfloat16)
    left, right = (torch.tensor(x.astype(float), requires_grad=True).bfloat16() for x in (a, b))
    assert modes(a, b, left @ right)[0] == "BF16 inputs and result"
    assert SOME_ORDER in modes("[[1, 2], [3, 4]]", "[5, 6]", "[17, 39]")
    assert SOME_ORDER in modes(np.arange(3), [1, 2, 3], np.float32(8))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (("1 2 3\n4 5 6", "1 2\n3 4", "1"), "3 columns and the second has 2 rows"),
        ((A, B, "1 2 3"), "is 2 × 2, but the result is 1 × 3"),
        (("[[1, 2], [3]]", B, "1"), "Matrix A: .*row 1 has 2 and row 2 has 1"),
        (([[1, 2], [3]], B, "1"), "Matrix A: That is not a matrix"),
        ((A, "", "1"), "Matrix B: Type or paste"),
        ((A, B, []), "The result: It is empty"),
        ((A, B, None), "The result: That is not a matrix"),
        ((A, B, "[[1, x], [2, 3]]"), "The result: .*x"),
        ((A + "\n" + B, B, "1"), "2 arrays"),
        ((np.ones((2, 2, 2)), B, "1"), "batch of matrices"),
        ((str(np.ones((2, 2, 2))), B, "1"), "batch of matrices"),
        ((repr(torch.ones(1, 1024)), B, "1"), r"print\(x.tolist"),
        ((str([1] * 65_537), B, "1"), "limit is 65,536"),
    ],
)
def test_bad_matrices_name_the_cause(given, cause):
    with pytest.raises(ValueError, match=cause):
        nm.explain_product(*given)
