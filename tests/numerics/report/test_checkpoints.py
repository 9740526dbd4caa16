"""What a checkpoint means: its summed axes, its scales, its shared storage and what matters."""

import json
import os
import subprocess
import sys

import gguf
import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

import numerics as nm
from numerics.reading.coded_arrays import with_scales
from numerics.reading.file_arrays import tiles
from numerics.reading.tensor_files import open_tensors
from numerics.report.file_report import report_frames
from numerics.report.report_data import report_json
from numerics.report.roles import summed_axes
from tests.command import run_command
from tests.helpers import ROOT, assert_same


def normal(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


@pytest.fixture
def reported(capsys):
    def read(*arguments):
        status, text, errors = run_command(capsys, "report", *arguments, "--json")
        assert status == 0, errors
        document = json.loads(text)
        return document | {"tensors": {entry["tensor"]: entry for entry in document["tensors"]}}

    return read


@pytest.fixture
def saved(tmp_path):
    def save(tensors):
        save_file(tensors, tmp_path / "model.safetensors")
        return tmp_path / "model.safetensors"

    return save


def in_tiles(path, name):
    with open_tensors(path) as contents:
        array = with_scales(contents).arrays[name]
        pieces = [array[tile].ravel() for tile in tiles(array.shape, 50)]
    return np.concatenate(pieces).reshape(array.shape)


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ({"fc.weight": (10, 20)}, (1,)),
        ({"layer1.conv1.weight": (64, 3, 7, 7)}, (1, 2, 3)),
        ({"pos_conv.weight": (64, 48, 128)}, (1, 2)),
        ({"experts.w1": (8, 64, 128)}, (2,)),
        ({"Conv_0.kernel": (3, 3, 16, 32)}, (0, 1, 2)),
        ({"h.0.mlp.c_proj.weight": (32, 8), "h.0.mlp.c_fc.weight": (8, 32)}, (0,)),
        ({"h.0.mlp.c_proj.weight": (8, 32), "h.0.mlp.c_fc.weight": (32, 8)}, (1,)),
        ({"activation/attn": (2, 4, 8, 8)}, (3,)),
        ({"activation/conv": (2, 4, 8, 8), "weight/conv.weight": (4, 3, 3, 3)}, (1,)),
    ],
)
def test_the_summed_axes(shapes, expected):
    assert next(iter(summed_axes(shapes).values())) == expected


def test_a_checkpoint_is_judged_by_its_large_matrices(saved, reported, capsys):
    wild = normal(128) * 10 ** (4 * normal(1, 128)[0])
    tensors = {"conv.weight": normal(128, 128, 3, 3), "bn.running_var": wild}
    path = saved(tensors | {"bn.count": torch.tensor(5), "attn.bias": torch.ones(1, 1, 32, 32)})
    document = reported(path)
    verdict, conv = document["verdict"], document["tensors"]["conv.weight"]
    assert conv["formats"]["FP8 per row"]["bytes"] == 147_968
    assert verdict["smallest_common_format"] == conv["smallest_format"]
    rest = 128 * 4 + 32 * 32 * 4
    assert verdict["common_bytes"] == conv["formats"][conv["smallest_format"]]["bytes"] + rest
    assert verdict["covered_share"] == conv["stored_bytes"] / (conv["stored_bytes"] + rest + 8)
    by_last = reported(path, "--axis", "-1")["tensors"]["conv.weight"]
    assert by_last["formats"]["FP8 per row"]["bytes"] == 344_064
    assert "has no axis 4" in run_command(capsys, "report", path, "--axis", "4")[2]

    text = run_command(capsys, "report", path)[1]
    assert "That covers 99.2% of the file's bytes" in text
    assert "precision-lab evaluate" in text
    assert not any(words in text for words in ("loss scale", "running_var", "for each tensor"))


@pytest.mark.parametrize(
    ("name", "shape", "block"),
    [
        ("weight_scale", (), (200, 300)),
        ("weight_scale", (200, 1), (1, 300)),
        ("weight_scale", (200,), (1, 300)),
        ("scale_weight", (1,), (200, 300)),
        ("weight_scale_inv", (2, 3), (128, 128)),
        ("weight_scale", (200, 10), (1, 30)),
    ],
)
def test_fp8_codes_are_judged_with_their_scales(saved, reported, name, shape, block):
    codes = (normal(200, 300) * 99).clamp(-448, 448).to(torch.float8_e4m3fn)
    scales = normal(1, *shape)[0].abs() * 1e-4
    grid = scales.reshape(len(scales) if shape else 1, -1)
    spread = grid.repeat_interleave(block[0], 0).repeat_interleave(block[1], 1)
    expected = codes.float() * spread[:200, :300]
    path = saved({"fc.weight": codes, f"fc.{name}": scales})
    assert_same(in_tiles(path, "fc.weight"), expected.numpy())
    (entry,) = reported(path)["tensors"].values()
    assert entry["largest"] == expected.abs().max()
    assert entry["stored_bytes"] == 200 * 300 + 4 * scales.numel()
    assert nm.load_tensors(path)["fc.weight"].dtype.name == "float8_e4m3fn"


def test_codes_whose_scales_do_not_fit_are_not_judged(saved, reported):
    codes = normal(64, 64).to(torch.float8_e4m3fn)
    document = reported(saved({"a.weight": codes, "a.weight_scale": normal(7, 7), "b": normal(4)}))
    assert "do not fit" in document["skipped"]["a.weight"]
    assert document["verdict"]["covered_share"] < 0.01


def test_the_scales_of_packed_weights_are_not_taken_for_weights(saved, reported, capsys):
    scales = {
        "l.weight_scale": normal(64, 8).to(torch.float8_e4m3fn),
        "l.weight_scale_2": normal(1),
    }
    path = saved(
        {"l.weight": torch.ones(64, 64, dtype=torch.uint8), "n.weight": normal(64)} | scales
    )
    assert list(reported(path)["tensors"]) == ["n.weight"]
    assert "Most of this file cannot be judged: 94.7%" in run_command(capsys, "report", path)[1]


def test_a_closed_pipe_is_no_traceback(saved):
    command = [sys.executable, ROOT / "cli.py", "report", saved({"x": normal(4)})]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_gpt_oss_blocks_decode_as_transformers_decodes_them(saved, reported):
    rng = np.random.default_rng(0)
    blocks = torch.from_numpy(rng.integers(0, 256, (2, 6, 3, 16), np.uint8))
    scales = torch.from_numpy(rng.integers(118, 126, (2, 6, 3), np.uint8))
    path = saved({"experts.down_proj_blocks": blocks, "experts.down_proj_scales": scales})
    expected = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32).transpose(1, 2)
    assert_same(in_tiles(path, "experts.down_proj"), expected.numpy())
    (entry,) = reported(path)["tensors"].values()
    assert entry["formats"]["MXFP4"]["snr_db"] == "inf"
    assert entry["formats"]["MXFP4"]["bytes"] == entry["stored_bytes"] == 36 * 17


@pytest.mark.parametrize("zipped", [True, False])
def test_shared_storage_counts_once(tmp_path, reported, zipped):
    tied, fused = normal(64, 32), normal(32, 64)
    tensors = {"wte.weight": tied, "head.weight": tied, "turned.weight": tied.T, "row": tied[3]}
    tensors |= {"q.weight": fused[:, :32], "k.weight": fused[:, 32:]}
    torch.save(tensors, tmp_path / "m.pt", _use_new_zipfile_serialization=zipped)
    document = reported(tmp_path / "m.pt")
    assert document["verdict"]["stored_bytes"] == 2 * 64 * 32 * 4
    assert document["verdict"]["covered_share"] == 1
    assert document["skipped"] == dict.fromkeys(
        ["head.weight", "turned.weight", "row"], "shares its storage with wte.weight"
    )


def test_gguf_tensors_decode_as_its_library_decodes_them(tmp_path, reported):
    x, path, kinds = normal(6, 256).numpy(), tmp_path / "m.gguf", gguf.GGMLQuantizationType
    writer, expected = gguf.GGUFWriter(path, "llama"), {}
    writer.add_token_list([f"word {n}" for n in range(500)])
    writer.add_token_scores([0.5] * 500)
    for kind in kinds.F32, kinds.F16, kinds.BF16, kinds.Q8_0, kinds.Q4_0, kinds.MXFP4:
        writer.add_tensor(f"{kind.name}.weight", packed := gguf.quantize(x, kind), raw_dtype=kind)
        expected[f"{kind.name}.weight"] = gguf.dequantize(packed, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    for name, values in expected.items():
        assert_same(in_tiles(path, name), values)
    entry = reported(path)["tensors"]["Q4_0.weight"]
    assert (entry["dtype"], entry["stored_bytes"]) == ("Q4_0", 6 * 8 * 18)
    whole = path.read_bytes()
    for length in 10, 100, 3000, len(whole) - 99:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut short"):
            nm.load_tensors(path)


def test_a_folder_its_index_and_its_shards_are_one_model(tmp_path, reported, capsys):
    codes = normal(32, 32).to(torch.float8_e4m3fn)
    parts = {"a.weight": codes, "b.weight": normal(8, 32)}, {"a.weight_scale": torch.tensor(0.5)}
    shards = [tmp_path / f"model-0000{n}-of-00002.safetensors" for n in (1, 2)]
    for part, shard in zip(parts, shards, strict=True):
        save_file(part, shard)
    places = {name: shard.name for part, shard in zip(parts, shards, strict=True) for name in part}
    (index := tmp_path / "model.safetensors.index.json").write_text(
        json.dumps({"weight_map": places})
    )
    torch.save(parts[0], tmp_path / "pytorch_model.bin")
    results = [reported(*given) for given in ([tmp_path], [index], shards, [index, *shards])]
    assert all(result["tensors"] == results[0]["tensors"] for result in results)
    assert results[0]["tensors"]["a.weight"]["largest"] == codes.float().abs().max() / 2
    assert reported(shards[0])["notes"] == ["This is only 1 of the model's 2 shards."]
    assert len(reported(shards[0], tmp_path / "pytorch_model.bin")["tensors"]) == 4

    assert list(reported(tmp_path, "--only", "B.*ght")["tensors"]) == ["b.weight"]
    assert "No tensor's name contains 'c'" in run_command(capsys, "report", index, "--only", "c")[2]
    shards[1].unlink()
    assert f"not here: {shards[1].name}" in run_command(capsys, "report", tmp_path)[2]


def test_an_index_reaches_no_file_outside_its_folder(tmp_path, saved):
    outside, index = saved({"secret": normal(2)}), tmp_path / "upload" / "x.index.json"
    index.parent.mkdir()
    for target in str(outside), f"../{outside.name}":
        index.write_text(json.dumps({"weight_map": {"secret": target}}))
        with pytest.raises(ValueError, match="not here"):
            nm.load_tensors(index)


def test_several_cores_give_what_one_does(saved, monkeypatch):
    monkeypatch.setattr("numerics.report.file_report._WORTH_A_PROCESS", 1)
    path = saved({"a.weight": normal(1100, 1024).bfloat16(), "b": normal(9)})
    alone, shared = (list(report_frames(path, cores=n))[-1].result for n in (1, 2))
    assert report_json(alone) == report_json(shared)


@pytest.mark.parametrize(("options", "name"), [([], rb"\u91cd"), (["--csv"], "重".encode())])
def test_a_name_that_the_terminal_lacks_is_still_printed(saved, options, name):
    command = [sys.executable, ROOT / "cli.py", "report", saved({"重": normal(4)}), *options]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert name in subprocess.run(command, env=environment, capture_output=True, check=True).stdout
