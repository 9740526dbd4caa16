import psutil
from playwright.sync_api import expect

from scripts.serving import settle
from ui.common.device_recording import PATH


def test_committing_a_guess_reveals_the_readings_and_goes_in_the_link(visit):
    page = visit("timing")
    readings = page.locator(".st-key-figure_timeline")
    expect(readings).not_to_contain_text("204 µs")
    page.get_by_label("Your guess at what the script prints").fill("200")
    page.get_by_role("button", name="Commit my guess").click()
    expect(readings).to_contain_text("204 µs")
    assert "guess=200" in page.url


def test_a_live_sweep_leaves_torch_out_of_the_server_and_keeps_the_worker_small(visit, server):
    page = visit("timing?timing_tab=Size+sweep&sweep_budget=3+s")
    page.get_by_role("button", name="Run the sweep here").click()
    expect(page.get_by_text("on this app's").first).to_be_visible(timeout=90_000)
    expect(page.get_by_role("button", name="Run the sweep here")).to_be_visible()
    app = psutil.Process(server.pid)
    assert not any("libtorch" in part.path for part in app.memory_maps())
    # Only the CPU build of PyTorch is meant for so small a host.
    worker = max(app.children(), key=lambda child: child.memory_info().rss)
    if not any("libtorch_cuda" in part.path for part in worker.memory_maps()):
        assert worker.memory_info().rss < 450e6


def test_a_file_can_be_loaded_and_a_broken_one_gets_a_message(visit):
    page = visit("timing?timing_tab=Your+own+GPU")
    renamed = PATH.read_bytes().replace(b"NVIDIA", b"<i>Mine</i>")
    for data, shown in ((renamed, "Device: <i>Mine</i>"), (renamed[:99], "not complete JSON")):
        file = {"name": "recording.json", "mimeType": "application/json", "buffer": data}
        page.locator("input[type=file]").set_input_files(file)
        expect(page.get_by_text(shown)).to_be_visible()
        settle(page)
    expect(page.get_by_text("Showing your file")).to_contain_text("recording.json")
    expect(page.locator(".st-key-figure_file_ratio")).to_contain_text("1 times as fast")
    page.get_by_role("button", name="Remove it").click()
    expect(page.get_by_text("Until you load one")).to_be_visible()
