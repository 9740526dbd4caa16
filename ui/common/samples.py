"""Real tensors from one training step of a small language model (scripts/make_samples.py)."""

from functools import cache

from safetensors.numpy import load_file

from numerics.core.arrays import Array
from numerics.reading.tensor_files import SAMPLES

ORIGIN = "**Simulated** on tensors recorded from DistilGPT2 (Hugging Face, Apache 2.0)"


def sample(name: str) -> Array:
    """One read-only float32 tensor. `activations @ weights` is part of a real layer's product.

    activations, activation_gradients, logit_gradients: [128 tokens, 256 channels]
    weights, weight_gradients: [256 inputs, 128 outputs]
    norm_weights: [768]
    """
    return _load()[name]


@cache
def _load() -> dict[str, Array]:
    tensors = load_file(SAMPLES)
    for tensor in tensors.values():
        tensor.flags.writeable = False
    return tensors
