"""The training lab's comparisons. In each, one recipe does badly for a reason of its own."""

from dataclasses import dataclass, replace

from course.catalog import Link
from numerics.training.runs import BATCH, Setup

LARGE_BATCH = Setup(micro_batches=4096)
SMALL_STEPS = Setup(learning_rate=0.0002, micro_batches=4096)


def rate_label(setup: Setup) -> str:
    return f"{setup.learning_rate:g}"


def batch_label(setup: Setup) -> str:
    return f"{setup.micro_batches * BATCH:,}"


@dataclass(frozen=True)
class Story:
    """The first recipe is the yardstick for the others."""

    label: str
    why: str
    recipes: tuple[str, ...]
    setup: Setup = LARGE_BATCH

    @property
    def link(self) -> Link:
        return Link(
            "training_lab",
            {
                "train_recipes": list(self.recipes),
                "train_rate": rate_label(self.setup),
                "train_batch": batch_label(self.setup),
            },
        )


UPDATES_VANISH = Story(
    "Updates vanish",
    "At this small learning rate, most updates are under half the gap between two BF16 "
    "weights. A master copy and Kahan keep them. Stochastic rounding keeps their average.",
    ("BF16 master", "BF16 pure", "BF16 Kahan", "BF16 stochastic"),
    SMALL_STEPS,
)

STORIES = (
    Story(
        "Gradients vanish",
        "Averaged over two million pixels, most gradients are too small for FP16. A loss scale "
        "lifts them back into range. With a batch of 512 pixels there is nothing to cure.",
        ("FP32", "FP16 unscaled", "FP16 static", "FP16 dynamic"),
    ),
    UPDATES_VANISH,
    Story(
        "Adam blows up",
        "Adam divides by the root of the average squared gradient. In FP16 that average rounds to "
        "zero, so the first step is enormous. FP32 or BF16 has the range to hold it.",
        ("FP32", "FP16 pure", "FP16 static", "BF16 pure"),
    ),
    Story(
        "FP8 needs scales",
        "Nothing under 8 × 10⁻⁶ survives in E5M2, and in this large batch no gradient is that big. "
        "A scale for each tensor, or for each MX block, brings them back.",
        ("FP32", "FP8 unscaled", "FP8 scaled", "MXFP8"),
    ),
    Story(
        "Down to four bits",
        "With a scale for each block, even four bits learn, but coarse weights and activations "
        "leave a grain. Eight bits remove most of it. Four-bit gradients alone do little harm.",
        ("FP32", "MXFP4", "NVFP4", "MXFP8"),
    ),
)

# Each story is also recorded with these pictures and seeds.
REPEATS = (*(("Balloon", seed) for seed in range(5)), ("Test card", 0), ("Mandelbrot", 0))

# Where the harm begins: these recipes are recorded at every batch size or learning rate.
BATCH_SWEEP = tuple(Setup(micro_batches=count) for count in (1, 16, 256, 1024, 4096, 16384))
RATE_SWEEP = tuple(
    replace(LARGE_BATCH, learning_rate=rate) for rate in (1e-4, 2e-4, 5e-4, 1e-3, 3e-3, 1e-2)
)
HARMED_BY_BATCH = ("FP16 unscaled", "FP8 unscaled")
HARMED_BY_RATE = ("BF16 pure",)
