"""Reading a visitor's JSON into frozen records, by their annotations."""

from __future__ import annotations

import json
import sys
import types
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

_annotations = cache(get_type_hints)
_DEEPEST_PLACE = 200  # characters. A record may hold one of its own kind


def one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


@dataclass(frozen=True)
class JsonReader:
    """Each ValueError names the place in the file, and what is wrong there."""

    noun: str
    advice: str  # on how to make such a file
    most_bytes: int
    most_items: int  # in one list
    most_letters: int  # in one text
    tidy: Callable[[str], str] = one_line

    def parse(self, data: bytes | str) -> Any:
        if len(data) > self.most_bytes:
            limit = f"{self.most_bytes / 1e6:g} MB"
            raise ValueError(f"The {self.noun} may be at most {limit}, and this is larger.")
        try:
            return json.loads(data)
        except json.JSONDecodeError as error:
            cause = f"{error.msg}: line {error.lineno}, column {error.colno}"
            raise ValueError(f"This is not complete JSON ({cause}). {self.advice}") from None
        except (ValueError, RecursionError):
            raise ValueError(f"This cannot be read as JSON text. {self.advice}") from None

    def record(self, kind: Any, saved: dict[str, Any], version: int) -> Any:
        if (found := self._read(int, saved.get("version"), "version")) != version:
            raise ValueError(f"This {self.noun} is version {found}, and this app reads {version}.")
        return self._read(kind, saved, "")

    def _read(self, kind: Any, value: Any, place: str) -> Any:
        container, inner = get_origin(kind), get_args(kind)
        if container is types.UnionType:
            return None if value is None else self._read(inner[0], value, place)
        if container is tuple:
            self._require(isinstance(value, list), place, "a list")
            most = self.most_items
            self._require(len(value) <= most, place, f"at most {most} items long")
            return tuple(self._read(inner[0], x, f"{place}[{at}]") for at, x in enumerate(value))
        if container is dict:
            self._require(isinstance(value, dict), place, "an object")
            names, items = (tuple[side, ...] for side in inner)  # type: ignore[valid-type]
            read = self._read(names, [*value], place), self._read(items, [*value.values()], place)
            return dict(zip(*read, strict=True))
        if is_dataclass(kind):
            return self._read_record(kind, value, place)
        if kind is str:
            self._require(isinstance(value, str), place, "text")
            most = self.most_letters
            self._require(len(value) <= most, place, f"at most {most} characters long")
            return self.tidy(value.encode(errors="ignore").decode())
        if kind is bool:
            self._require(isinstance(value, bool), place, "true or false")
            return value
        is_number = type(value) in (int, float) and abs(value) <= sys.float_info.max
        self._require(is_number, place, "a number")
        is_whole = value % 1 == 0 and abs(value) < 2**53
        self._require(kind is float or is_whole, place, "a whole number")
        return kind(value)

    def _read_record(self, kind: Any, value: Any, place: str) -> Any:
        self._require(isinstance(value, dict), place, "an object")
        self._require(len(place) < _DEEPEST_PLACE, place[:40], "less deeply nested")
        read = {}
        for field in fields(kind):
            inside = f"{place}.{field.name}".lstrip(".")
            if field.name in value:
                annotation = _annotations(kind)[field.name]
                read[field.name] = self._read(annotation, value[field.name], inside)
            elif field.default is MISSING:
                raise ValueError(f"This {self.noun} has no {inside}.")
        try:
            return kind(**read)
        except ValueError as error:
            raise ValueError(f"In this {self.noun}{place and ', at '}{place}: {error}") from None

    def _require(self, holds: bool, place: str, wanted: str) -> None:
        if not holds:
            raise ValueError(f"In this {self.noun}, {place} should be {wanted}.")
