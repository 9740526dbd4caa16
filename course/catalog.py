"""Every page of the course, in teaching order."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    name: str  # the file's stem and the URL's path
    title: str
    part: str
    icon: str
    question: str


CORE, CHIP, WORK = "The core path", "Inside the chip", "Workbenches"
ABOUT_PART = {
    CORE: "Read these in order. Each builds on the one before.",
    CHIP: "How the hardware does it. Take these after the core path.",
    WORK: "Try it all on a real network, and on your own numbers.",
}

LESSONS = (
    Page("why_fewer_bits", "Why fewer bits?", CORE, "compress",
         "What does a model gain by throwing bits away?"),
    Page("bit_layouts", "Bit layouts", CORE, "view_week", "What do the bits of a float mean?"),
    Page("rounding", "Rounding", CORE, "straighten", "Where does a number go if it won't fit?"),
    Page("integers", "Integers", CORE, "linear_scale",
         "Can a weight be just a small whole number?"),
    Page("mx_blocks", "MX blocks", CORE, "view_module",
         "Can tiny floats share a scale that costs almost nothing?"),
    Page("mixed_precision", "Mixed precision", CORE, "cycle",
         "Which parts of training can do with 16 bits?"),
    Page("loss_scaling", "Loss scaling", CORE, "bar_chart",
         "Why do small gradients vanish, and what brings them back?"),
    Page("weight_stalling", "Weight stalling", CORE, "trending_flat",
         "Why does a weight stop moving while its updates keep coming?"),
    Page("language_model", "A language model", CORE, "chat",
         "So does the model still work?"),
    Page("split_multiply", "Split multiply", CHIP, "grid_on",
         "How can a 16-bit multiplier give a 32-bit answer?"),
    Page("tensor_cores", "Tensor cores", CHIP, "memory",
         "What does a GPU really do with a dot product?"),
    Page("timing", "Honest timing", CHIP, "timer", "Did you time the work, or only the request?"),
    Page("mx_matmul", "MX matmul", CHIP, "apps", "What does the multiplier really multiply?"),
    Page("tiled_layouts", "Tiled layouts", CHIP, "dashboard",
         "Why would a chip store a tensor out of order?"),
    Page("training_lab", "Training lab", WORK, "science", "Which recipes still learn, and why?"),
    Page("your_tensors", "Your tensors", WORK, "upload_file",
         "What does each format do to your own tensors?"),
)  # fmt: skip

EXTRAS = (
    Page("case_files", "Case files", "Practice", "bug_report", "Can you explain twelve real bugs?"),
    Page(
        "classroom", "Classroom", "Practice", "school", "Teaching this? Plans, worksheets, polls."
    ),
    Page("glossary", "Glossary", "Practice", "menu_book", "What does that word mean?"),
)

PAGES = {page.name: page for page in LESSONS + EXTRAS}


@dataclass(frozen=True)
class Link:
    """A page in a given state. The settings are its URL's parameters."""

    page: str
    settings: Mapping[str, str | int | float | bool | list[str]]

    @property
    def query(self) -> dict[str, str | list[str]]:
        return {key: _as_written(value) for key, value in self.settings.items()}


def _as_written(value: object) -> str | list[str]:
    if isinstance(value, list):
        return value
    return str(value).lower() if isinstance(value, bool) else str(value)
