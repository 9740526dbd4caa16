import io
import tempfile
import time
from decimal import Decimal

import numpy as np
import pytest

from numerics.experiments.mx_steps import read_block
from tests.helpers import check_prints, open_page, page_text, rerun
from ui.lessons.your_tensors.scene import sample_report
from ui.lessons.your_tensors.tabs import _as_typed

TABS = ("Exponents", "Formats", "Loss scale", "Updates", "Worst block", "All tensors")


def finish(app):
    deadline = time.monotonic() + 120
    while rerun(app).get("progress"):
        assert time.monotonic() < deadline, "the reading never ended"
        time.sleep(0.1)
    return app


def upload(name, content):
    app = open_page("your_tensors", tensors_from="Upload")
    app.file_uploader[0].set_value((name, content, "application/octet-stream"))
    return finish(app)


def npz(**tensors):
    np.savez(buffer := io.BytesIO(), **tensors)
    return buffer.getvalue()


def test_what_the_presets_say_is_true_of_the_samples():
    tensors = {tensor.name: tensor.outcomes for tensor in sample_report().tensors}
    weights, logits = tensors["weights"], tensors["logit_gradients"]
    assert weights["MXFP4"].quality < 20 <= weights["NVFP4"].quality
    assert round(weights["FP8 per row"].signal_to_noise) == 32
    assert round(weights["FP16"].signal_to_noise - weights["BF16"].signal_to_noise) == 18
    assert logits["FP16"].signal_to_noise < logits["BF16"].signal_to_noise
    assert "For weights alone it is INT8" in page_text(open_page("your_tensors", quality=35))
    assert "For weights alone it is NF4" in page_text(open_page("your_tensors", quality=20))
    wary = page_text(open_page("your_tensors", tensor="logit_gradients"))
    assert "it is BF16" in wary
    assert "68% lost" in wary
    fooled = page_text(open_page("your_tensors", tensor="logit_gradients", flush_limit="100%"))
    assert "it is FP8 per tensor, which flushes 6" in fooled


def test_an_upload_is_read_at_once_stays_text_and_private_and_is_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    name = "<img src=x>**`a`**"
    awkward = {name: [np.nan, 1e300, 1.1], "zeros": np.zeros(3), "ids": np.arange(3)}
    app = upload("step.npz", npz(**awkward, **{f"w{n}": np.float32([n / 7]) for n in range(50)}))
    assert "1 tensor already holds NaN or infinity" in page_text(app)
    assert name in page_text(app)
    for chosen in name, "zeros", "w3":
        app.selectbox[0].set_value(chosen)
        for tab in TABS:
            app.session_state["tensor_tab"] = tab
            assert not rerun(app).error
            assert not any("<img" in element.proto.body for element in app.get("html"))
    app.selectbox[1].set_value(40)
    app.session_state["tensor_tab"] = "All tensors"
    assert "Skipped: int64" in page_text(rerun(app))
    assert name not in page_text(open_page("your_tensors", tensors_from="Upload"))
    assert not list(tmp_path.glob("precision-lab-*"))


@pytest.mark.parametrize(
    ("content", "cause"), [(npz(w=np.ones(11)), "limit here is 10"), (b"PK\3\4", "cut short")]
)
def test_a_refused_upload_names_the_cause(monkeypatch, content, cause):
    monkeypatch.setenv("PRECISION_LAB_MAX_VALUES", "10")
    assert cause in upload("w.npz", content).error[0].value


def test_a_paste_is_diagnosed_and_a_bad_one_is_kept():
    app = open_page("your_tensors", tensors_from="Paste")
    app.text_area[0].set_value("tensor([0.5, 6.0, -3.0])")
    assert "For pasted alone it is E" in page_text(finish(app))
    app.text_area[0].set_value("1,5")
    assert "ambiguous" in finish(app).error[0].value
    assert app.text_area[0].value == "1,5"


def test_the_snippet_of_a_paste_runs_as_it_stands(tmp_path, monkeypatch):
    app = open_page("your_tensors", tensors_from="Paste")
    app.text_area[0].set_value('# it\'s "mine"\n0.5 1.7\n-3 0.01')
    code = finish(app).code[0].value
    monkeypatch.chdir(tmp_path)
    check_prints(code)


def test_shards_are_one_model_whose_names_can_be_filtered(tmp_path, monkeypatch):
    x = np.random.default_rng(0).normal(size=(8, 32))
    first = {f"h.{n}.mlp.c_fc.weight": x * (n + 1) for n in range(7)}
    files = {"a.npz": npz(**first), "b.npz": npz(**{"norm.weight": x[0]})}
    app = open_page("your_tensors", tensors_from="Upload")
    app.file_uploader[0].set_value([(*file, "application/octet-stream") for file in files.items()])
    assert "in every large matrix" in page_text(finish(app))
    app.text_input(key="own_names").set_value("h.3")
    assert "That covers 14.0% of the file's bytes" in page_text(rerun(app))
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert "axis=0" in app.code[0].value
    check_prints(app.code[0].value)


@pytest.mark.parametrize(
    ("example", "finding"),
    [
        (
            "An overflow in FP16",
            "infinity is in activation/encoder.block.6.layer.1.DenseReluDense.wo",
        ),
        ("A norm without its upcast", "part at activation/model.layers.3.input_layernorm"),
        ("A healthy FP16 run", "no module adds more error"),
    ],
)
def test_the_recorded_runs_show_what_they_are_called(example, finding):
    assert finding in page_text(
        open_page("your_tensors", tensors_from="Two runs", two_runs=example)
    )


def test_two_captures_may_come_one_after_the_other():
    app = open_page("your_tensors", tensors_from="Two runs", two_runs="Your own captures")
    for value in 1.0, np.inf:
        content = npz(**{"activation/<b>*": np.float32([value, 2])})
        app.file_uploader[0].set_value(("run.npz", content, "application/octet-stream"))
        finish(app)
    assert "infinity is in activation/<b>*, in the run run.npz (second)" in page_text(app)


def test_a_block_link_carries_ties_exactly():
    values = [1.25 * 2.0**-40, -0.0, 5 * 2.0**70, 0.1]
    assert Decimal(repr(values[0])) != values[0]
    assert read_block(", ".join(map(_as_typed, values))).tolist() == values
