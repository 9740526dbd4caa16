"""Record the Your tensors page's examples of two runs that part.

python -m scripts.record_comparisons [--all]    --all also tries correct runs, which must agree
"""

import copy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from numerics.live.capture import capture
from numerics.report.comparison import RunComparison, comparison_frames
from numerics.report.comparison_data import comparison_json
from scripts.make_samples import TEXT
from ui.paths import ASSETS

T5, SMOL = "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M"
TRANSLATION = "translate English to German: The house is wonderful.", "Das Haus ist wunderbar."
Change = Callable[[Any], Any]


def without_upcast(model: Any) -> Any:
    """FP16, with every RMSNorm squaring its input in FP16 too."""

    def forward(norm: Any, x: torch.Tensor) -> Any:
        mean_square = x.pow(2).mean(-1, keepdim=True)
        return norm.weight * x * torch.rsqrt(mean_square + norm.variance_epsilon)

    for module in model.modules():
        if type(module).__name__.endswith("RMSNorm"):
            module.forward = forward.__get__(module)
    return model.half()


def compared(name: str, label: str, change: Change) -> RunComparison:
    kind = AutoModelForSeq2SeqLM if name == T5 else AutoModelForCausalLM
    model = kind.from_pretrained(name, dtype=torch.float32)
    encode = AutoTokenizer.from_pretrained(name).encode
    texts = TRANSLATION if name == T5 else (TEXT, TEXT)
    tokens, labels = (encode(text, return_tensors="pt")[:, :64] for text in texts)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        paths = Path(folder) / "FP32", Path(folder) / label
        for path, run in zip(paths, (model, change(copy.deepcopy(model))), strict=True):
            with capture(run, path, weights=False):
                loss = run(tokens, labels=labels).loss
            print(f"{name}, {path.name}: loss {loss:.3f}")
        *_, last = comparison_frames(*paths)
    assert last.result
    found = last.result.first_non_finite, last.result.first_divergence
    nearest = max(t.error / t.explained for t in last.result.tensors if t.error and t.explained)
    print(" ", *(tensor and tensor.name for tensor in found), f"{nearest:.2f} of the limit")
    return last.result


def main() -> None:
    examples: dict[str, tuple[str, str, Change]] = {
        "t5_overflow": (T5, "FP16", torch.nn.Module.half),
        "norm_without_upcast": (SMOL, "FP16, no upcast", without_upcast),
        "correct_fp16": (SMOL, "FP16", torch.nn.Module.half),
    }
    for file, example in examples.items():
        text = comparison_json(compared(*example))
        (ASSETS / "recordings" / f"{file}.json").write_text(text, "utf-8")
    if "--all" in sys.argv:
        for name in T5, SMOL, "distilbert/distilgpt2", "EleutherAI/pythia-14m":
            compared(name, "BF16", torch.nn.Module.bfloat16)
            compared(name, "FP16", torch.nn.Module.half)
            compared(name, "FP64", torch.nn.Module.double)


if __name__ == "__main__":
    main()
