"""A visitor's prompt, continued by a very small model as it is stored and as it is rounded."""

from __future__ import annotations

import io
import json
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from tqdm import tqdm

from numerics.experiments.predictions import NEW_TOKENS, Continued
from numerics.experiments.small_model import SmallModel
from numerics.measurements.evaluation import Answering
from numerics.measurements.evaluation_request import checked_prompt
from numerics.reading.tensor_files import load_tensors
from numerics.scaling.schemes import get_scheme

SMALL_MODEL = "EleutherAI/pythia-14m"  # the only one that a visitor can run
_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def answer_frames(prompt: str, scheme: str, activations: bool) -> Iterator[Answering]:
    """The last frame has the answer. Nothing stays in memory for the next job."""
    prompt, folder = checked_prompt(prompt), (yield from _fetched())
    config = json.loads((folder / "config.json").read_bytes())
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    stored = load_tensors(folder / "model.safetensors")
    weights = {name: stored.pop(name).astype(np.float32) for name in list(stored)}
    tokens = tokenizer.encode(prompt).ids

    def continued(model: SmallModel) -> Continued:
        steps = list(islice(model.likeliest(tokens), NEW_TOKENS))
        new, end = [token for token, _ in steps], config["eos_token_id"]
        odds = steps[0][1] if steps else np.zeros(config["vocab_size"])
        decode = partial(tokenizer.decode, skip_special_tokens=False)
        return Continued(tokens, new[: new.index(end) + 1] if end in new else new, odds, decode)

    original = continued(SmallModel(config, weights))
    rounded = continued(SmallModel(config, weights, get_scheme(scheme), activations))
    yield Answering(1.0, original.as_original(prompt), rounded.prediction(original.candidates))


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
