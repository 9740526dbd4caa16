"""Loading a language model from the hub or a folder. No code that comes with a model runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.utils.tqdm import enable_progress_bars

from numerics.live import host
from numerics.live.device import Device
from numerics.live.language_model import LanguageModel

_SAFELY = {"trust_remote_code": False}
_BYTES_A_WEIGHT = 4


def load_language_model(name: str, device: Device, tokens_at_once: int) -> LanguageModel:
    """ValueError says why not. The size is checked before any weight is fetched."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    enable_progress_bars()  # the hub's alone, for downloads
    name = str(folder) if (folder := Path(name).expanduser()).exists() else name
    if folder.is_file() or (not folder.exists() and (name.count("/") > 1 or name[:1] in "/.~")):
        raise ValueError(
            f"{name} is not a model's folder, nor a name on the hub such as org/model."
        )
    with _explained(name):
        config = transformers.AutoConfig.from_pretrained(name, **_SAFELY)
    _require_plain_causal(name, config)
    stored = config.dtype if isinstance(config.dtype, torch.dtype) else torch.float32
    with _explained(name), torch.device("meta"):
        outline = transformers.AutoModelForCausalLM.from_config(config, **_SAFELY)
    _require_room(name, outline, device, tokens_at_once)

    with _explained(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **_SAFELY)
        network, loading = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True, **_SAFELY
        )
    if missing := sorted(loading["missing_keys"]):
        raise ValueError(f"{name} lacks weights that a language model needs, such as {missing[0]}.")
    model = LanguageModel(network, tokenizer, 8 * stored.itemsize)
    network.to(device.kind)
    if not len(model.encode("a few words")):
        raise ValueError(f"{name} has no tokenizer. Save one in its folder with save_pretrained.")
    if model.head is None or not model.layers or _looks_ahead(model):
        raise ValueError(_not_causal(name))
    return model


def _require_plain_causal(name: str, config: Any) -> None:
    if config.is_encoder_decoder or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        raise ValueError(_not_causal(name))
    if getattr(config, "quantization_config", None):
        raise ValueError(f"{name} is quantised already. Give the model that it was made from.")


def _not_causal(name: str) -> str:
    return f"{name} does not predict each next token from those before it, as GPT and Llama do."


def _require_room(name: str, outline: Any, device: Device, tokens: int) -> None:
    """The original weights wait on the host while rounded ones stand in for them."""
    count = sum(parameter.numel() for parameter in outline.parameters())
    linear = count - outline.get_input_embeddings().weight.numel()
    model, spare = _BYTES_A_WEIGHT * count, _BYTES_A_WEIGHT * linear
    # For each token, a few copies of every layer's output and of the odds.
    widths = sum(len(weight) for weight in outline.parameters() if weight.ndim > 1)
    working_bytes = 4 * _BYTES_A_WEIGHT * tokens * widths
    places = [("this computer", model + spare + working_bytes, host.free_memory())]
    if not device.is_host:
        places = [
            ("this computer", model, host.free_memory()),
            (f"the {device.name}", model + working_bytes, device.free_memory()),
        ]
    for place, needed, free in places:
        if needed > free:
            raise ValueError(
                f"{name} has {count / 1e6:,.0f} million weights, and in FP32 needs about "
                f"{needed / 1e9:.2f} GB on {place}, which has {free / 1e9:.2f} GB free."
            )


@torch.no_grad()
def _looks_ahead(model: LanguageModel) -> bool:
    """BERT loads as a causal model too, and would be shown the token that it has to predict."""
    first, second = (model.logits(torch.tensor([5, later]))[0, 0] for later in (6, 7))
    return bool((first - second).abs().max() > 1e-3 * first.abs().max())


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub, the network and each file format have errors of their own
        cause = " ".join(str(error).split())
        if "trust_remote_code" in cause:
            cause = "it needs code of its own, and that is never run here."
        raise ValueError(f"{name} cannot be loaded: {cause[:300]}") from None
