"""One run of everything on a real device, as a JSON file that can be read without that device.

The file mirrors the records: each is an object with its fields. A reader ignores fields that it
does not know, and `version` goes up only when an older reader would misread the file.
"""

from __future__ import annotations

import datetime
import json
from dataclasses import asdict, dataclass

from numerics.measurements.json_records import JsonReader
from numerics.measurements.probe_results import ProbeResult
from numerics.measurements.sweep import Sweep
from numerics.measurements.tensor_core_cases import TensorCoreCheck
from numerics.measurements.timings import RuleTrial

FORMAT = "precision-lab recording"
VERSION = 1
MOST_BYTES = 1_000_000
MOST_ITEMS = 200  # in one list
MOST_LETTERS = 300  # in one text
_READER = JsonReader(
    "recording", "Make one with python -m numerics.live.", MOST_BYTES, MOST_ITEMS, MOST_LETTERS
)


@dataclass(frozen=True)
class Recording:
    device: str
    backend: str  # cuda, mps, xpu, xla or cpu
    date: str  # ISO 8601
    versions: dict[str, str]
    sweep: Sweep
    trials: tuple[RuleTrial, ...] = ()
    probes: tuple[ProbeResult, ...] = ()
    tensor_core_check: TensorCoreCheck | None = None

    def __post_init__(self) -> None:
        try:
            datetime.datetime.fromisoformat(self.date)
        except ValueError:
            raise ValueError(f"The date {self.date[:40]!r} is not like 2026-12-31.") from None

    @property
    def day(self) -> datetime.date:
        return datetime.datetime.fromisoformat(self.date).date()

    def trial(self, warm_up: bool, synchronise: bool) -> RuleTrial | None:
        for trial in self.trials:
            if (trial.chosen.warm_ups > 0, trial.chosen.synchronised) == (warm_up, synchronise):
                return trial
        return None


def write_recording(recording: Recording) -> str:
    saved = {"format": FORMAT, "version": VERSION, **asdict(recording)}
    return json.dumps(saved, indent=1, allow_nan=False) + "\n"


def read_recording(data: bytes | str) -> Recording:
    """ValueError names the place in the file and what is wrong there."""
    saved = _READER.parse(data)
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(f"This is JSON, but not a Precision Lab recording. {_READER.advice}")
    recording: Recording = _READER.record(Recording, saved, VERSION)
    return recording
