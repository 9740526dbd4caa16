import csv
import io
import json
import re
import zipfile

import numpy as np
import psutil
import torch
from playwright.sync_api import expect

from scripts.serving import settle


def test_a_checkpoint_goes_from_upload_to_download_without_torch_in_the_server(
    visit, server, tmp_path
):
    torch.save({"layer": {"w": torch.linspace(-1, 3, 64).bfloat16()}}, tmp_path / "model.pt")
    page = visit("your_tensors?tensors_from=Upload")
    page.locator("input[type=file]").set_input_files(tmp_path / "model.pt")
    expect(page.locator(".yt-board")).to_contain_text("layer.w", timeout=120_000)
    with page.expect_download() as download:
        page.get_by_role("button", name="Whole report as JSON").click()
    assert json.loads(download.value.path().read_text())["tensors"][0]["largest"] == 3
    assert not any("libtorch" in part.path for part in psutil.Process(server.pid).memory_maps())

    page.get_by_role("tab", name="Worst block").click()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open this block").click()
    expect(opened.value.locator("textarea")).to_have_value(re.compile(", 3$"))


def test_a_refused_upload_says_why_in_sight_and_keeps_the_last_report(visit):
    page = visit("your_tensors?tensors_from=Upload")

    def upload(name, content):
        settle(page)
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        page.locator("input[type=file]").set_input_files(file)

    upload("good.csv", b"0.5, 1.25\n2.5, 3.5")
    expect(page.locator(".yt-board")).to_contain_text("good", timeout=60_000)
    with zipfile.ZipFile(sheet := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "")
    upload("sheet.xlsx", sheet.getvalue())
    expect(page.get_by_text("Save the sheet as CSV")).to_be_visible()
    expect(page.locator(".yt-board")).to_contain_text("good")
    upload("large.npy", bytes(27_000_000))
    assert page.get_by_text("or smaller").bounding_box()["width"] > 100


def test_a_csv_has_every_row_and_its_name(visit, tmp_path):
    def saved(page, figure):
        with page.expect_download() as download:
            page.locator(f".st-key-figure_{figure}").get_by_role("button", name="CSV").click()
        return list(csv.reader(download.value.path().read_text("utf-8").splitlines()))

    np.savez(tmp_path / "many.npz", **{f"t{number}": np.ones(4) for number in range(45)})
    page = visit("your_tensors?tensors_from=Upload&tensor_tab=All+tensors")
    page.locator("input[type=file]").set_input_files(tmp_path / "many.npz")
    assert {row[0] for row in saved(page, "all_tensors")[1:]} == {f"t{n}" for n in range(45)}
    schemes = saved(visit("mx_blocks?blocks_tab=Bits+and+noise"), "bits_and_noise")
    assert {"MXFP4", "NVFP4", "FP8 per row"} <= {row[0] for row in schemes}
