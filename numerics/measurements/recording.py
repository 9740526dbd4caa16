"""One run of everything on a real device, as a JSON file that can be read without that device.

The file mirrors the records: each is an object with its fields. A reader ignores fields that it
does not know, and `version` goes up only when an older reader would misread the file.
"""

from __future__ import annotations

import datetime
import json
import sys
import types
from dataclasses import MISSING, asdict, dataclass, fields, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

from numerics.measurements.probe_results import ProbeResult
from numerics.measurements.sweep import Sweep
from numerics.measurements.tensor_core_cases import TensorCoreCheck
from numerics.measurements.timings import RuleTrial

FORMAT = "precision-lab recording"
VERSION = 1
MOST_BYTES = 1_000_000
MOST_ITEMS = 200  # in one list
MOST_LETTERS = 300  # in one text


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
    if len(data) > MOST_BYTES:
        raise ValueError(f"A recording is at most {MOST_BYTES / 1e6:g} MB, and this is larger.")
    advice = "Make one with python -m numerics.live."
    try:
        saved = json.loads(data)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"This is not complete JSON ({error.msg}: {place}). {advice}") from None
    except (ValueError, RecursionError):
        raise ValueError(f"This cannot be read as JSON text. {advice}") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(f"This is JSON, but not a Precision Lab recording. {advice}")
    if (version := _read(int, saved.get("version"), "version")) != VERSION:
        raise ValueError(f"This recording is version {version}, and this app reads {VERSION}.")
    recording: Recording = _read(Recording, saved, "")
    return recording


def _read(kind: Any, value: Any, place: str) -> Any:
    """Build a value of the annotated type from parsed JSON."""
    container, inner = get_origin(kind), get_args(kind)
    if container is types.UnionType:
        return None if value is None else _read(inner[0], value, place)
    if container is tuple:
        _require(isinstance(value, list), place, "a list")
        _require(len(value) <= MOST_ITEMS, place, f"at most {MOST_ITEMS} items long")
        return tuple(_read(inner[0], item, f"{place}[{at}]") for at, item in enumerate(value))
    if container is dict:
        _require(isinstance(value, dict), place, "an object")
        names, items = (tuple[side, ...] for side in inner)  # type: ignore[valid-type]
        read = _read(names, [*value], place), _read(items, [*value.values()], place)
        return dict(zip(*read, strict=True))
    if is_dataclass(kind):
        return _read_record(kind, value, place)
    if kind is str:
        _require(isinstance(value, str), place, "text")
        _require(len(value) <= MOST_LETTERS, place, f"at most {MOST_LETTERS} characters long")
        return "".join(filter(str.isprintable, " ".join(value.split())))
    if kind is bool:
        _require(isinstance(value, bool), place, "true or false")
        return value
    _require(type(value) in (int, float) and abs(value) <= sys.float_info.max, place, "a number")
    _require(kind is float or (value % 1 == 0 and abs(value) < 2**53), place, "a whole number")
    return kind(value)


def _read_record(kind: Any, value: Any, place: str) -> Any:
    _require(isinstance(value, dict), place, "an object")
    kinds, read = get_type_hints(kind), {}
    for field in fields(kind):
        inside = f"{place}.{field.name}".lstrip(".")
        if field.name in value:
            read[field.name] = _read(kinds[field.name], value[field.name], inside)
        elif field.default is MISSING:
            raise ValueError(f"This recording has no {inside}.")
    try:
        return kind(**read)
    except ValueError as error:
        raise ValueError(f"In this recording{place and ', at '}{place}: {error}") from None


def _require(holds: bool, place: str, wanted: str) -> None:
    if not holds:
        raise ValueError(f"In this recording, {place} should be {wanted}.")
