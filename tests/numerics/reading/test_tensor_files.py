import argparse
import io
import pickle
import tracemalloc
import zipfile
from collections import deque

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

import numerics as nm
from numerics.reading import file_arrays
from numerics.reading.file_arrays import Limits, tiles, upload_limits
from numerics.reading.tensor_files import load_tensors, open_tensors
from tests.helpers import assert_same

X = np.random.default_rng(0).normal(size=(5, 6))
FLOATS = "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz"


def zoo():
    tensors = {name: torch.tensor(X).to(getattr(torch, name)) for name in FLOATS.split()}
    return tensors | {"int": torch.arange(3), "one": torch.tensor(2.5), "none": torch.zeros(0, 2)}


def save_compressed(tensors, path):
    torch.save(tensors, plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as out:
        for name in source.namelist():
            out.writestr(name, source.read(name))


def save_repacked(tensors, path):
    torch.save(tensors, plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w") as out:
        out.mkdir("archive/data")
        for name in reversed(source.namelist()):
            out.writestr(name, source.read(name))


def save_without_crcs(tensors, path):
    torch.serialization.set_crc32_options(False)
    try:
        torch.save(tensors, path)
    finally:
        torch.serialization.set_crc32_options(True)


def save_old(tensors, path):
    torch.save(tensors, path, _use_new_zipfile_serialization=False)


@pytest.mark.parametrize(
    "save", [save_file, torch.save, save_compressed, save_repacked, save_without_crcs, save_old]
)
def test_every_type_comes_back_as_it_was_saved(tmp_path, save):
    tensors = {k: v for k, v in zoo().items() if save is not save_old or "float8" not in k}
    save(tensors, tmp_path / "model.bin")
    loaded = load_tensors(tmp_path / "model.bin")
    assert loaded.keys() == tensors.keys()
    for name, tensor in tensors.items():
        assert f"torch.{loaded[name].dtype.name}" == str(tensor.dtype)
        assert_same(loaded[name], tensor.double().numpy())


def test_nested_checkpoints_views_and_what_is_not_an_array(tmp_path):
    x, loop = torch.tensor(X), []
    loop.append(loop)
    saved = {"model": {"w": torch.nn.Parameter(x.T)}, "state": [x[1:, ::2], x[0].expand(2, 6)]}
    torch.save(saved | {"step": 3, "loop": loop, "sparse": x.to_sparse()}, tmp_path / "c.pt")
    with pytest.warns(UserWarning, match="sparse"):
        loaded = load_tensors(tmp_path / "c.pt")
    assert list(loaded) == ["model.w", "state.0", "state.1"]
    for array, expected in zip(loaded.values(), [X.T, X[1:, ::2], X[[0, 0]]], strict=True):
        assert_same(array, expected)


def test_packed_codes_are_skipped_without_shifting_their_neighbours(tmp_path):
    packed = torch.zeros(3, 2, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    save_file({"a": packed, "b": torch.tensor([True, False])}, tmp_path / "p.safetensors")
    with open_tensors(tmp_path / "p.safetensors") as contents:
        assert contents.skipped == {"a": "packed 4-bit codes"}
        assert contents.arrays["b"][()].tolist() == [True, False]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("most", [4, 7, 24, 1000])
def test_tiles_of_any_layout_come_in_row_major_order(tmp_path, monkeypatch, save, most):
    monkeypatch.setattr(file_arrays, "_MOST_MAPPED_BYTES", 64)
    x = np.arange(60.0).reshape(2, 5, 6)
    save(tmp_path / "x.npz", c=x, f=np.asfortranarray(x), big=x.astype(">f4"))
    with open_tensors(tmp_path / "x.npz") as contents:
        for array in contents.arrays.values():
            pieces = [array[tile].ravel() for tile in tiles(array.shape, most)]
            assert max(map(len, pieces)) <= most
            assert_same(np.concatenate(pieces), x.ravel())


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_no_pickled_code_runs(tmp_path):
    trap = LeavesAMark(tmp_path / "mark")
    torch.save({"w": trap}, tmp_path / "a.pt")
    save_old({"w": trap}, tmp_path / "b.pt")
    np.save(tmp_path / "c.npy", np.array([trap]))
    np.savez(tmp_path / "d.npz", w=np.array([trap]))
    (tmp_path / "e.pt").write_bytes(pickle.dumps(trap))
    for path in list(tmp_path.iterdir()):
        with pytest.raises(ValueError, match=r"could run code|pickled objects"):
            load_tensors(path)
    assert not trap.path.exists()


class Callback:
    pass


class AttributeDict(dict):
    pass


@pytest.mark.parametrize("save", [torch.save, save_old])
def test_a_lightning_checkpoint_gives_its_tensors_and_runs_nothing(tmp_path, save):
    trap, layer = LeavesAMark(tmp_path / "mark"), torch.nn.Linear(2, 3)
    checkpoint = {
        "state_dict": {"w": torch.tensor(X)},
        "callbacks": {Callback: {"best": torch.tensor(0.5), "path": tmp_path}},
        "hyper_parameters": AttributeDict(rate=np.float64(1), grid=np.arange(3), trap=trap),
        "args": argparse.Namespace(mean=torch.ones(2), recent=deque([1.0, 2.0])),
        "whole": torch.nn.Sequential(layer) if save is torch.save else [layer.state_dict()],
    }
    save(checkpoint, tmp_path / "last.ckpt")
    with pytest.warns(UserWarning, match="Not loaded.*Callback"):
        loaded = load_tensors(tmp_path / "last.ckpt")
    assert_same(loaded["state_dict.w"], X)
    assert_same(loaded["whole.0.weight"], layer.weight.detach().numpy())
    assert len(loaded) == 5
    assert not trap.path.exists()


SAVERS = {
    "x.npy": lambda path: np.save(path, X),
    "x.npz": lambda path: np.savez_compressed(path, x=X),
    "x.pt": lambda path: torch.save(torch.tensor(X), path),
    "x.safetensors": lambda path: save_file({"x": torch.tensor(X)}, path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_cut_empty_and_oversized_files_get_a_message(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    assert_same(load_tensors(path)["x"], X)
    for limits, cause in (Limits(values=29), "values"), (Limits(tensors=0), "tensors"):
        with pytest.raises(ValueError, match=f"{cause}, and the limit"), open_tensors(path, limits):
            pass
    whole = path.read_bytes()
    for length in 0, 3, 20, len(whole) // 2, len(whole) - 1:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut short" if length else "empty"):
            load_tensors(path)


def test_a_file_that_unpacks_too_large_is_refused_before_it_is_unpacked(tmp_path):
    np.savez_compressed(tmp_path / "z.npz", z=np.zeros(4_000_000, np.float32))
    tracemalloc.start()
    with pytest.raises(ValueError, match="4,000,000"), open_tensors(tmp_path / "z.npz", Limits(99)):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_npy_that_lost_its_type_says_so(tmp_path, dtype):
    np.save(tmp_path / "x.npy", X.astype(dtype))
    with pytest.raises(ValueError, match="do not name bfloat16"):
        load_tensors(tmp_path / "x.npy")


def test_a_compressed_checkpoint_is_measured_before_torch_unpacks_it(tmp_path):
    save_compressed({"w": torch.zeros(9000)}, path := tmp_path / "z.pt")
    with pytest.raises(ValueError, match="unpacks to over"), open_tensors(path, Limits(9000)):
        pass


def test_limits_follow_the_environment(monkeypatch):
    monkeypatch.setenv("PRECISION_LAB_MAX_VALUES", "2e8")
    assert upload_limits() == Limits(200_000_000, 1000)
    monkeypatch.setenv("PRECISION_LAB_MAX_TENSORS", "lots")
    with pytest.raises(ValueError, match="PRECISION_LAB_MAX_TENSORS"):
        upload_limits()


def from_text(tmp_path, text):
    (tmp_path / "x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    with open_tensors(tmp_path / "x.csv") as contents:
        return {name: array[()] for name, array in contents.arrays.items()}


@pytest.mark.parametrize("shape", [(300, 3), (4, 1), (1, 5), (2, 2)])
@pytest.mark.parametrize(
    "write",
    [
        lambda x, out: np.savetxt(out, x),
        lambda x, out: np.savetxt(out, x, delimiter=",", header="layer 1"),
        lambda x, out: pd.DataFrame(x).to_csv(out),
        lambda x, out: pd.DataFrame(x).to_csv(out, index=False),
        lambda x, out: pd.DataFrame(x).to_csv(out, sep="\t", index=False, header=False),
        lambda x, out: pd.DataFrame(x).to_csv(out, sep=";", decimal=",", lineterminator="\r\n"),
        lambda x, out: pd.DataFrame(x).add_prefix("dim_").to_csv(out, quoting=1),
    ],
)
def test_tables_as_numpy_and_pandas_save_them(tmp_path, shape, write):
    x = np.random.default_rng(1).normal(size=shape) * 1e-4
    write(x, out := io.StringIO())
    (array,) = from_text(tmp_path, out.getvalue()).values()
    assert_same(array, x.squeeze())


def test_named_columns_are_tensors_and_labels_are_not(tmp_path):
    text = "Run 7\n\nstep;layer;weight;gradient\n1;a;1.234,5;\n2;b;0,5;1E-07\n;;;\n3;c;−2;inf\n"
    loaded = from_text(tmp_path, "\ufeff" + text)
    assert list(loaded) == ["weight", "gradient"]
    assert_same(loaded["weight"], [1234.5, 0.5, -2])
    assert_same(loaded["gradient"], [np.nan, 1e-7, np.inf])


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("Report,\n,\n0.5,1.5\n2.5,3.5", "x", [[0.5, 1.5], [2.5, 3.5]]),
        ("layer,w\na,\nb,0.5\nc,1.5", "w", [np.nan, 0.5, 1.5]),
        ('layer,w\n"a\nb",0.5\nc,1.5\n"d ""\r\n\r\n1,2",2.5', "w", [0.5, 1.5, 2.5]),
        ('w\n""\n0.5\n""\n1.5', "w", [np.nan, 0.5, np.nan, 1.5]),
        ("w\nn/a\n0.5\n1.5", "w", [np.nan, 0.5, 1.5]),
        ("layer,w\n-,-\na,0.5\nb,1.5\nTotal,2.0", "w", [0.5, 1.5]),
    ],
)
def test_titles_units_and_totals_are_not_data_but_gaps_are(tmp_path, text, name, expected):
    assert_same(from_text(tmp_path, text)[name], expected)


@pytest.mark.parametrize("header", [True, False, ["d1", "d2", "d3"]])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("gaps", [[0], [2], [3, 4], [0, 2, 4]])
def test_pandas_rows_of_nan_are_kept(tmp_path, header, index, gaps):
    x = X[:, :3].copy()
    x[gaps] = np.nan
    (array,) = from_text(tmp_path, pd.DataFrame(x).to_csv(index=index, header=header)).values()
    assert_same(array, x)


@pytest.mark.parametrize("columns", [None, ["d1", "d2"]])
def test_a_table_of_nan_is_not_its_heading(tmp_path, columns):
    text = pd.DataFrame(np.full((3, 2), np.nan), columns=columns).to_csv(index=False)
    assert_same(from_text(tmp_path, text)["x"], np.full((3, 2), np.nan))


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("0,1,2\n0.5,1.5,2.5\n3.5,4.5,5.5", "Line 1 counts the columns"),
        ("1,2,3\n0.5,1.5,2.5\n3.5,4.5,5.5", "Line 1 counts the columns"),
        ("row,1,2,3\na,0.5,1.5,2.5\nb,3.5,4.5,5.5", "Line 1 counts the columns"),
        ("0.5,1.5,2.5\r\n,,\r\n3.5,4.5,5.5\r\n,,\r\n", "left out: 2, from line 2"),
    ],
)
def test_a_line_that_is_left_out_is_named(tmp_path, text, note):
    (tmp_path / "x.csv").write_text(text)
    with pytest.warns(UserWarning) as warned:
        assert_same(load_tensors(tmp_path / "x.csv")["x"], [[0.5, 1.5, 2.5], [3.5, 4.5, 5.5]])
    assert note in str(warned[-1].message)


def test_printed_tensors_keep_their_names_shapes_and_types(tmp_path):
    tensors = {"a.w": torch.tensor(X + 9).bfloat16().reshape(5, 2, 3), "n": torch.arange(2).int()}
    loaded = from_text(tmp_path, repr(tensors))
    assert loaded["a.w"].dtype == ml_dtypes.bfloat16
    assert_same(loaded["a.w"], tensors["a.w"].double().numpy())
    assert loaded["n"].dtype == np.int32


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n0.5,1.5\n0.5,#DIV/0!\n2.5,1.5", "Line 3"),
        ("a,b\n0.5,about 2\n0.5,1.5\n2.5,1.5", "Line 2"),
        ("0.5,1.5\n0.5,1.5\n2.5", "Line 3 has 1"),
        ("a,b\n", "no numbers"),
        (",w\n0,\n1,\n2,", "no numbers under 'w'"),
        ("step;loss\n1;\n2;\n3;", "no numbers under 'loss'"),
        ("name,w\nlayer 1,\nlayer 2,", "no numbers"),
        ('name,w\n"a,0.5\nb,1.5', "Line 2 opens a quotation"),
        ("[[1, 2], [3]]", "differ in length"),
        (repr(torch.zeros(2000)), "not printed"),
        ("1,5\n2,5", "ambiguous"),
        ("1.5".encode("utf-16"), "UTF-8"),
        ("version https://git-lfs.github.com/spec/v1", "LFS"),
    ],
)
def test_wrong_text_gets_a_message(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        from_text(tmp_path, text)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_an_archive_that_cannot_be_unpacked_by_degrees_is_refused_unread(tmp_path, method):
    with zipfile.ZipFile(tmp_path / "bomb.npz", "w", method) as archive:
        archive.writestr("x.npy", bytes(20_000_000))
    tracemalloc.start()
    with pytest.raises(ValueError, match="bzip2, LZMA"):
        nm.load_tensors(tmp_path / "bomb.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
