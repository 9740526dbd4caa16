import dataclasses
import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

from numerics.chips import ascend
from numerics.chips.ascend import Config, Placement, check
from numerics.chips.ascend_calls import host_calls, kernel_calls
from numerics.chips.ascend_layouts import journey

PLAIN = Config(64, 128, 128)
UB, TURNED, VECTOR = Placement("UB"), Placement(transposed=True), Placement(layout="VECTOR")
UB_TURNED = Placement("UB", transposed=True)
FP4 = {"a_type": "e2m1", "b_type": "e1m2"}


def fixes(**changes):
    return " ".join(fix for rule in check(replace(PLAIN, **changes)) for fix in rule.fixes)


@pytest.mark.parametrize(("k", "scale_k"), [(30, 2), (64, 2), (65, 4), (70, 4), (128, 4), (129, 6)])
def test_scale_k(k, scale_k):
    assert replace(PLAIN, k=k).scale_k == scale_k
    duties = "".join(rule.duty for rule in check(replace(PLAIN, k=k)))
    assert (f"from {scale_k - 1} to {scale_k}" in duties) == (k in (30, 65, 70, 129))


@pytest.mark.parametrize(
    ("place", "sizes"),
    [
        (UB, (2048, 512)),
        (UB_TURNED, (256, 4096)),
        (Placement(), (0, 0)),
        (Placement("UB", "NZ"), (0, 0)),
    ],
)
def test_temporary_buffer(place, sizes):
    config = replace(PLAIN, scale_a=place, scale_b=place)
    assert (config.buffer_bytes("scaleA"), config.buffer_bytes("scaleB")) == sizes
    assert config.temporary_bytes == sum(sizes)


def test_the_buffer_pads_only_the_inner_axis():
    config = Config(5, 33, 70, scale_a=UB_TURNED, scale_b=UB)
    assert config.temporary_bytes == 32 * 4 + 4 * 64


def test_exactly_eight_pairs_of_elements_run():
    names = ("e5m2", "e4m3", "e3m2", "e2m3", "e2m1", "e1m2", "int8")
    running = {(a, b) for a in names for b in names if not fixes(a_type=a, b_type=b)}
    assert running == {(a, b) for kin in (names[:2], names[4:6]) for a in kin for b in kin}


@pytest.mark.parametrize(
    ("broken", "advice", "mended"),
    [
        ({"template": "IBShare"}, "Norm or MDL", {"template": "Norm"}),
        ({"c_type": "e4m3"}, "Make C FP32", {"c_type": "bf16"}),
        ({"k": 96, "b": UB}, "Pad K with zeros to 128", {"k": 100}),
        ({"k": 96, "b": UB}, "both A and B in GM", {"b": Placement()}),
        ({**FP4, "k": 31}, "In A, pad K from 31 to 32", {"a": TURNED}),
        ({**FP4, "n": 7}, "In B, pad N from 7 to 8", {"b": TURNED}),
        ({"a": UB_TURNED, "m": 40}, "pad M from 40 to 64", {"m": 64}),
        ({**FP4, "b": UB, "n": 32}, "pad N from 32 to 64", {"n": 64}),
        ({"scale_a": UB}, "pad scaleK from 4 to 32 (K = 1024)", {"k": 1024}),
        ({"scale_b": UB_TURNED}, "In scaleB, pad scaleK", {"scale_b": UB}),
        ({"a": Placement("TSCM")}, "Store A as NZ", {"a": Placement("TSCM", "NZ")}),
        ({"a": VECTOR, "scale_a": VECTOR}, "Set M to 1", {"m": 1}),
        ({"a": VECTOR, "m": 1}, "scaleA as VECTOR too", {"scale_a": VECTOR}),
        (
            {"a": Placement("UB", "VECTOR"), "scale_a": VECTOR, "m": 1},
            "Move A to GM",
            {"a": VECTOR},
        ),
        (
            {"a": VECTOR, "scale_a": replace(VECTOR, transposed=True), "m": 1},
            "Do not transpose scaleA",
            {"scale_a": VECTOR},
        ),
        ({"b": VECTOR}, "Store B as ND or NZ", {"b": Placement()}),
    ],
)
def test_each_broken_rule_has_a_fix_that_works(broken, advice, mended):
    assert advice in fixes(**broken)
    assert fixes(**broken | mended) == ""
    with pytest.raises(ValueError, match="will not run"):
        host_calls(replace(PLAIN, **broken))


def in_order(lines, *wanted):
    places = ["\n".join(lines).index(part) for part in wanted]
    return places == sorted(places)


def test_the_calls_follow_the_documented_order_and_the_configuration():
    config = replace(
        PLAIN, **FP4, b=Placement("TSCM", "NZ", True, "UB"), scale_b=UB, template="Norm"
    )
    assert in_order(
        host_calls(config),
        "SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT4_E2M1, false)",
        "SetBType(TPosition::TSCM, CubeFormat::NZ, DataType::DT_FLOAT4_E1M2, true)",
        "SetScaleBType(TPosition::VECOUT, CubeFormat::ND, false)",
        *("SetCType", "SetBiasType", "MXMODE", "SetShape(64, 128, 128)", "SetOrgShape"),
        *("SetBufferSpace", "EnableBias(true)", "GetTiling"),
    )
    assert in_order(
        kernel_calls(config),
        "<TPosition::TSCM, TPosition::VECOUT,",
        "CubeFormat::NZ, fp4x2_e1m2_t, true, TPosition::VECOUT,",
        *("CFG_NORM", "REGIST_MATMUL_OBJ", "SetLocalWorkspace(workspace);  // 512 bytes"),
        *("SetTensorA(gmA, false)", "SetTensorB(tscmB, true)", "SetTensorScaleB", "SetBias"),
        *("IterateAll", "End()"),
    )
    bare = replace(PLAIN, bias_type=None)
    text = "".join(host_calls(bare) + kernel_calls(bare))
    assert "SetBias" not in text and "SetLocalWorkspace" not in text


@pytest.mark.parametrize(("bits", "c0"), [(8, 32), (4, 64)])
def test_operand_offsets_match_huaweis_formulas(bits, c0):
    r, c = np.indices((40, 130))
    nd, l1, l0 = (stage.offsets for stage in journey("A", r.shape, bits))
    assert (nd == r * 130 + c).all()
    assert (l1 == c // c0 * 48 * c0 + r * c0 + c % c0).all() and (l0 == l1).all()
    k, n = np.indices((130, 40))
    _, l1, l0 = (stage.offsets for stage in journey("B", k.shape, bits))
    assert (l1 == n // c0 * 144 * c0 + k * c0 + n % c0).all()
    assert (l0 == k // c0 * 48 * c0 + n * c0 + k % c0).all()


def test_scale_offsets_match_huaweis_formulas():
    i, j = np.indices((40, 5))
    tiled = i // 16 * 16 * 6 + j // 2 * 32 + i % 16 * 2 + j % 2
    nd, l1, l0 = (stage.offsets for stage in journey("scaleA", (40, 5)))
    assert (nd == i * 6 + j).all() and (l1 == tiled).all() and (l0 == tiled).all()
    nd, l1, l0 = (stage.offsets.T for stage in journey("scaleB", (5, 40)))
    assert (nd == j // 2 * 80 + 2 * i + j % 2).all() and (l1 == tiled).all() and (l0 == tiled).all()


@pytest.mark.parametrize("element", ["e4m3", "e2m1"])
@pytest.mark.parametrize("k", [1, 33, 70, 96, 130, 1000])
def test_all_the_fixes_name_one_size_and_it_meets_every_rule(element, k):
    places = [ascend.Placement(at, "ND", turned) for at in ("GM", "UB") for turned in (False, True)]
    for placements in itertools.product(places, repeat=4):
        config = ascend.Config(7, 9, k, element, element, *placements)
        fixes = " ".join(fix for rule in ascend.check(config) for fix in rule.fixes)
        sizes = set(re.findall(r"\b([MNK]) (?:from \d+ to|with zeros to|=) (\d+)", fixes))
        assert len(dict(sizes)) == len(sizes), fixes
        padded = dataclasses.replace(config, **{axis.lower(): int(size) for axis, size in sizes})
        assert not any(rule.fixes for rule in ascend.check(padded)), fixes
