"""What a capture says of itself, in its file's metadata."""

from __future__ import annotations

import json
from collections.abc import Mapping

VERSION = 2  # the first had no metadata, and so no version and no order
MODEL_OUTPUT = "(output)"  # in place of a module's name


def capture_metadata(order: list[str]) -> dict[str, str]:
    return {"kind": "capture", "version": str(VERSION), "order": json.dumps(order)}


def recorded_order(metadata: Mapping[str, str]) -> list[str] | None:
    """The tensors' names as they appeared, if that was saved."""
    if metadata.get("kind") != "capture":
        return None
    try:
        version, order = int(metadata["version"]), list(map(str, json.loads(metadata["order"])))
    except (LookupError, ValueError, TypeError, RecursionError):
        raise ValueError("The capture's record of its order is damaged.") from None
    if version > VERSION:
        raise ValueError(f"This capture is of version {version}. Upgrade Precision Lab to read it.")
    return order
