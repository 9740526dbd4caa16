"""Record the language model lesson's evaluation. It takes about a quarter of an hour on one core.

python -m scripts.record_language_model
"""

from commands.terminal import last_frame
from numerics.live.evaluation import evaluation_frames
from numerics.measurements.evaluation import write_evaluation
from numerics.measurements.evaluation_request import EvaluationRequest
from numerics.scaling.schemes import EVERY_SCHEME
from ui.paths import ASSETS

FORMATS = (
    *("BF16", "INT8", "FP8 per row", "MXFP8", "INT6", "MXFP6", "INT5"),
    *("INT4", "NF4", "NVFP4", "MXFP4", "INT3", "INT2"),
)
REQUEST = EvaluationRequest(
    "HuggingFaceTB/SmolLM2-135M",
    tokens=4096,
    schemes=tuple(EVERY_SCHEME[name] for name in FORMATS),
    activations=True,
    bits=5,
    prompts=(
        "Once upon a time, there was a",
        "The capital of France is",
        "To make a cup of tea, first",
        "One, two, three, four,",
    ),
    keep_wide=(1, 2, 4, 8, 16, 32, 64, 128),
    rank_in=EVERY_SCHEME["INT4"],
)


def main() -> None:
    evaluation = last_frame(evaluation_frames(REQUEST), "Evaluating").result
    assert evaluation
    (ASSETS / "recordings" / "smollm2.json").write_text(write_evaluation(evaluation), "utf-8")


if __name__ == "__main__":
    main()
