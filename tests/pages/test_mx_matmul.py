import re

import numpy as np
import pytest

import numerics as nm
from numerics.scaling.block_matmul import example_operands
from tests.helpers import open_page, page_text, rerun, run_live

ASCEND = {"matmul_tab": "On Ascend"}


def cell_value(**query):
    found = re.search(r"rounded to \w+: (\S+)", page_text(open_page("mx_matmul", **query)))
    return float(found[1].replace("−", "-"))


def test_the_chosen_cell_is_the_product_of_the_decoded_operands():
    x, w, _ = example_operands(4, 70, 4, np.random.default_rng(3))
    a, b = nm.mx_quantize(x, "e2m1"), nm.mx_quantize(w, "e1m2", axis=0)
    query = {"matmul_seed": 3, "depth": 70, "b_element": "E1M2", "cell": "2,3", "with_bias": "Off"}
    assert cell_value(**query) == cell_value(**query, transposed="B")
    assert cell_value(**query) == pytest.approx(a[2] @ b[:, 3], rel=1e-7)


def test_a_vector_or_a_short_k_drops_choices_that_no_longer_exist():
    app = open_page("mx_matmul", cell="3,3", matmul_tab="Inside a block", inside_block=3)
    app.button_group(key="a_shape").set_value("Vector")
    app.slider(key="depth").set_value(1)
    app.session_state["matmul_tab"] = "Inside a block"
    shown = page_text(rerun(app))
    assert "C[0, 1], rounded" in shown and "1 small E2M1 × E2M1 product " in shown


def test_ascend_gives_calls_only_for_what_runs():
    app = open_page("mx_matmul", **ASCEND, ascend_scaleb_in="UB")
    assert "Yes: every" in page_text(app) and "512 bytes" in page_text(app)
    assert sum(code.language == "cpp" for code in app.code) == 2
    app = open_page("mx_matmul", **ASCEND, ascend_a="E2M1", ascend_k=31)
    assert "breaks 2 rules" in page_text(app) and "pad K from 31 to 32" in page_text(app)
    assert all(code.language != "cpp" for code in app.code)
    assert "whole number" in open_page("mx_matmul", **ASCEND, ascend_k="1.5").error[0].value


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"layer_view": "Transposes"}, "the two copies of the whole matrix disagree"),
        ({"layer_view": "Rotation", "rotation": 2}, "× 1.0"),
        ({"layer_view": "Rotation", "rotation": 256}, "The largest value falls"),
        ({**ASCEND, "ascend_view": "Memory order"}, "32 elements along K"),
        ({**ASCEND, "ascend_view": "Memory order", "ascend_width": "FP4"}, "64 elements along K"),
    ],
)
def test_each_view_within_a_tab_makes_its_point(query, said):
    assert said in page_text(open_page("mx_matmul", **{"matmul_tab": "A real layer"} | query))


def test_the_live_run_says_how_the_device_did_it():
    app = open_page("mx_matmul", matmul_tab="Run it live", a_element="E1M2")
    shown = page_text(run_live(app, "mx_matmul"))
    assert "decoded first" in shown and "no MX product for E1M2" in shown and "Measured" in shown
