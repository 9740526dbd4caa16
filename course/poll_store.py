"""Where polls are kept: named tables of text, in memory or in Redis. No rule of a poll is here."""

import threading
from collections.abc import Mapping
from typing import Protocol

# The value that each (table, key) must have. None stands for no entry.
Expected = Mapping[tuple[str, str], str | None]


class StoreDown(ValueError):
    """Its message is for visitors, so it never holds any part of the store's address."""


class Store(Protocol):
    def get(self, table: str, key: str) -> str | None: ...

    def values(self, table: str) -> list[str]: ...

    def put(self, table: str, key: str, value: str | None, expected: Expected) -> int | None:
        """Set an entry, or with None remove it, in one step with checking what is expected.

        Returns the table's new size, or None if something was not as expected.
        """

    def drop(self, *tables: str) -> None: ...


class MemoryStore:
    def __init__(self, tables: dict[str, dict[str, str]]) -> None:
        self._tables = tables
        self._lock = threading.RLock()

    def get(self, table: str, key: str) -> str | None:
        with self._lock:
            return self._tables.get(table, {}).get(key)

    def values(self, table: str) -> list[str]:
        with self._lock:
            return list(self._tables.get(table, {}).values())

    def put(self, table: str, key: str, value: str | None, expected: Expected) -> int | None:
        with self._lock:
            if any(self.get(*place) != wanted for place, wanted in expected.items()):
                return None
            if value is None:
                self._tables.get(table, {}).pop(key, None)
            else:
                self._tables.setdefault(table, {})[key] = value
            return len(self._tables.get(table, {}))

    def drop(self, *tables: str) -> None:
        with self._lock:
            for table in tables:
                self._tables.pop(table, None)
