"""The recording that ships with the app, and how any measurement says where it came from."""

from functools import cache

from numerics.measurements.recording import Recording, read_recording
from ui.markup import verbatim
from ui.paths import ASSETS

PATH = ASSETS / "recordings" / "h100.json"


@cache
def shipped() -> Recording:
    """The unedited output of `python -m numerics.live` on a real GPU."""
    return read_recording(PATH.read_bytes())


def recorded(recording: Recording) -> str:
    torch = recording.versions.get("torch")
    version = f" with PyTorch {verbatim(torch)}" if torch else ""
    return f"**Recorded** on {verbatim(recording.device)}{version}, {recording.day}"


def measured(device: str) -> str:
    return f"**Measured** on this app's {verbatim(device)}"
