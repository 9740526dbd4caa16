"""What the pages say about numbers of the reader's own. Each expectation was worked out by hand."""

import re

import pytest

from tests.helpers import open_page, page_text

BINARY = {"multiplier": "BF16", "passes": 6}


@pytest.mark.parametrize(
    ("page", "query", "says", "does_not_say"),
    [
        ("bit_layouts", {"format": "FP16", "value": 1000}, "Neighbour above1000.5", None),
        ("bit_layouts", {"format": "FP16", "value": 70000}, "it became ∞", "Errornone"),
        ("bit_layouts", {"value": 257}, "exactly halfway", "The nearest"),
        ("bit_layouts", {"format": "FP64", "value": "0.1"}, "≈ 0.1", "= 0.1 "),
        ("rounding", {"rounding_tab": "Overflow", "large": "nan"}, "6 cannot be stored", None),
        ("mx_blocks", {"block": "5.001, 5"}, "5.001 5.001 6", None),
        ("mx_blocks", {}, "MXFP4", None),
        ("tensor_cores", {"products": "1.125 × 1.375"}, "1.125 × 1.375", "1.12 "),
        ("tensor_cores", {"products": "2*3+1"}, "between numbers", "returns"),
        ("split_multiply", {"left": "-1e-45", "right": 1, **BINARY}, "is 1 FP32 step ", None),
        ("timing", {"reveal": True, "sync": "Before the clock stops", "calls": 8, "kernel_us": 30,
                    "launch_us": 15}, "prints 31.875 µs", "31.9"),
        ("timing", {}, "Commit a guess", " 20 µs"),
        ("timing", {"timing_tab": "Three rules", "rule_sync": True}, "any gap is noise", "too lo"),
        ("timing", {"timing_tab": "Published peaks", "peak_size": "1024x1024", "peak_time": 0.1},
         "21.5 TFLOP/s", "impossible"),
        ("timing", {"timing_tab": "Published peaks", "peak_size": "1000 x 2000 x 500",
                    "peak_time": 1}, "is 2 TFLOP/s", None),
        ("loss_scaling", {"spread": 0.25}, "1.45%", "30% of the bell"),
        ("loss_scaling", {"scaling_tab": "Every scale", "grad_source": "Hidden layer"},
         "From 2² to 2²³", "2²⁸"),
        ("weight_stalling", {"stalling_tab": "Remedies", "update": "1e-6"}, "Kahan stalls", None),
        ("weight_stalling", {"stalling_tab": "Remedies", "update": "1e-5"}, "Kahan stalls", None),
        ("weight_stalling", {"stalling_tab": "Remedies"}, "Kahan 11", "Kahan stalls"),
        ("mx_matmul", {"matmul_tab": "On Ascend", "ascend_a_in": "UB"}, "from 70 to 128", "to 96"),
        ("mx_matmul", {"matmul_tab": "On Ascend", "ascend_m": "64x64"}, "not a shape", None),
        ("tiled_layouts", {"tile_shape": "1000, 1000", "tile_element": "600, 300"},
         "from element [512, 256]", None),
        ("glossary", {"term": "a " * 500}, "the limit is 100", None),
        ("case_files", {"case": "Times one", "tf32_a": 8192.5}, "should be 8192.5", "as it should"),
        ("case_files", {"case": "Long contexts", "rope_position": 16385, "rope_guess":
                        "Just show me"}, "✗ should be 16385", "✓ right"),
        ("case_files", {"case": "NaN from Adam", "adam_eps": 0}, "in any precision", "as it sh"),
        ("case_files", {"case": "NaN from Adam", "adam_eps": 1e-3, "adam_gradient": 1},
         "as it should be but for ordinary rounding", "✗"),
        ("case_files", {"case": "Masked row", "mask_scores": "-16.3, -17.1, -18.7",
                        "mask_fix": True}, "as it should be", "✗"),
        ("case_files", {"case": "Masked row", "mask_mask": "-1e9", "mask_fix": True}, "✗", None),
        ("case_files", {"case": "Stuck at 256", "sum_term": 0.1, "sum_count": 100_000,
                        "sum_fix": True}, "as it should be", "✗"),
        ("case_files", {"case": "Untrained norms", "norm_rate": 1e-8, "norm_steps": 100_000},
         "where it should be 0.999", None),
    ],
)  # fmt: skip
def test_the_page_says(page, query, says, does_not_say):
    text = page_text(open_page(page, **query))
    assert says in text
    assert does_not_say is None or does_not_say not in text


def markup(app):
    return "".join(element.proto.body for element in app.get("html"))


@pytest.mark.parametrize(
    ("left", "right", "underlined"),
    [
        ("9.111", "9.222", "84.021"),
        ("0.009111", "0.009222", "8.4021"),
        ("9111e6", "9222e6", "8.4021"),
    ],
)
def test_the_digits_that_match_are_underlined_at_any_size(left, right, underlined):
    ledger = markup(open_page("split_multiply", left=left, right=right))
    assert re.findall(r"\+ MH</th><td><b>(.*?)</b>", ledger) == [underlined]


@pytest.mark.parametrize("tick", [0, 8, 9, 11, 21, 22])
def test_the_systolic_count_is_of_the_cells_drawn_as_finished(tick):
    app = open_page("tiled_layouts", tile_tab="Systolic array", tick=tick)
    said = re.search(r"(?:so far: |all )(\d+)(?:\.| sums)", page_text(app))[1]
    assert int(said) == markup(app).count('<i class="tile-done">')


def test_the_snippet_keeps_the_timing_guess_a_guess():
    assert not any("20 µs" in code.value for code in open_page("timing").code)


@pytest.mark.parametrize(
    ("page", "key", "word", "read_as"),
    [
        ("bit_layouts", "format", "e4m3", "E4M3"),
        ("bit_layouts", "format", "bfloat16", "BF16"),
        ("weight_stalling", "update", "0.001", "1e-3"),
        ("tensor_cores", "gpu", "h100", "H100"),
        ("timing", "sync", "after_every_call", "After every call"),
        ("timing", "reveal", "1", True),
        ("loss_scaling", "scale", "16.0", 16),
        ("training_lab", "train_recipes", ["fp32", "mxfp4"], ["FP32", "MXFP4"]),
    ],
)
def test_a_link_may_spell_a_value_in_another_way(page, key, word, read_as):
    app = open_page(page, **{key: word})
    assert (app.session_state[key], list(app.toast)) == (read_as, [])


@pytest.mark.parametrize(
    ("key", "word"),
    [("scale", "41"), ("scale", "2.5"), ("spread", "nan"), ("grad_format", "fp9"),
     ("grad_seed", "-1"), ("scaling_tab", "Nowhere")],
)  # fmt: skip
def test_a_link_s_unusable_value_is_named(key, word):
    [toast] = open_page("loss_scaling", **{key: word}).toast
    assert f"{key}={word}" in toast.value.replace("\\", "")
