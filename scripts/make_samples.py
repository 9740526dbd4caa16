"""Make numerics/reading/samples.safetensors from one training step of DistilGPT2.

Run it as `python -m scripts.make_samples`.
"""

import tempfile
from pathlib import Path

from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from numerics.live.capture import capture

MODEL = "distilbert/distilgpt2"
BLOCK = "transformer.h.3"
TOKENS, CHANNELS = 128, 256
TEXT = (
    "The ferry left the harbour a little after six, when the water was still grey and the gulls "
    "had not yet found the fishing boats. On the upper deck a surveyor was checking her figures. "
    "She had measured the same sea wall three times, with three different tapes, and had three "
    "different answers. None of them was wrong, she explained to the cook, who had brought her "
    "tea. Each tape had marks only so far apart, and whatever fell between two marks had to be "
    "given to one of them. The cook said that it was much the same with flour. By the time the "
    "island came into view they had agreed that a small error, made a thousand times in the same "
    "direction, would sink any boat and spoil any loaf."
)


def main() -> None:
    model = AutoModelForCausalLM.from_pretrained(MODEL).float().eval()
    tokens = AutoTokenizer.from_pretrained(MODEL)(TEXT, return_tensors="pt").input_ids
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "step.safetensors"
        with capture(model, path):
            model(tokens, labels=tokens).loss.backward()
        step = load_file(path)

    # The input of one MLP layer, in the window of channels that holds its largest outliers.
    activations = step[f"activation/{BLOCK}.ln_2"][0, :TOKENS]
    start = int(activations.abs().mean(0).argmax()) // CHANNELS * CHANNELS
    window = slice(start, start + CHANNELS)
    samples = {
        "activations": activations[:, window],
        "weights": step[f"weight/{BLOCK}.mlp.c_fc.weight"][window, :TOKENS],
        "weight_gradients": step[f"gradient/{BLOCK}.mlp.c_fc.weight"][window, :TOKENS],
        "activation_gradients": step[f"activation_gradient/{BLOCK}.mlp.c_fc"][
            0, :TOKENS, :CHANNELS
        ],
        "logit_gradients": step["activation_gradient/lm_head"][0, :TOKENS, ::196][:, :CHANNELS],
        "norm_weights": step[f"weight/{BLOCK}.ln_2.weight"],
    }
    credit = {"model": MODEL, "authors": "Hugging Face", "licence": "Apache-2.0", "block": BLOCK}
    target = Path(__file__).parents[1] / "numerics" / "reading" / "samples.safetensors"
    save_file({name: tensor.contiguous() for name, tensor in samples.items()}, target, credit)


if __name__ == "__main__":
    main()
