"""A visitor's prompt, continued by a very small model as it is stored and as it is rounded."""

from __future__ import annotations

import io
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tqdm import tqdm

from numerics.live.device import Device
from numerics.live.language_model import NEW_TOKENS, LanguageModel
from numerics.live.model_files import load_language_model
from numerics.measurements.evaluation import Answering
from numerics.measurements.evaluation_request import SMALL_MODEL, checked_prompt
from numerics.scaling.schemes import get_scheme

_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


def answer_frames(prompt: str, scheme: str, activations: bool) -> Iterator[Answering]:
    """The last frame has the answer. Nothing of the prompt is kept."""
    prompt = checked_prompt(prompt)
    model = _loaded((yield from _fetched()))
    original, candidates = model.prompted(prompt)
    with model.rounded(model.all_in(get_scheme(scheme)), activations):
        rounded = model.predict(prompt, candidates)
    yield Answering(1.0, original, rounded)


@cache
def _loaded(folder: Path) -> LanguageModel:
    return load_language_model(str(folder), Device("cpu", "CPU"), NEW_TOKENS)


def _fetched() -> Generator[Answering, None, Path]:
    """The model's folder. Only the first use needs the network."""
    with suppress(OSError):
        return _download(local_files_only=True)
    bars: list[Any] = []

    def bar(**options: Any) -> Any:
        options.pop("name", None)
        bars.append(tqdm(**options | {"file": io.StringIO(), "disable": False}))
        return bars[-1]

    with ThreadPoolExecutor(1) as thread:
        download = thread.submit(_download, tqdm_class=bar)
        while not download.done():
            weights = [each for each in bars if (each.total or 0) > 10**7]
            yield Answering(weights[-1].n / weights[-1].total if weights else 0.0)
            wait([download], 0.3)
    try:
        return download.result()
    except Exception:  # the hub, a proxy, the network and the disk each have errors of their own
        raise ValueError(
            f"{SMALL_MODEL} could not be fetched from Hugging Face, so this server may be "
            "offline. The recording above works without it."
        ) from None


def _download(**options: Any) -> Path:
    paths = [hf_hub_download(SMALL_MODEL, file, **options) for file in _FILES]
    return Path(paths[-1]).parent
