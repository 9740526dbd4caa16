"""What to evaluate. It is checked here, before PyTorch has taken seconds to load."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from numerics.scaling.schemes import EVERY_SCHEME, Scheme

DEFAULT_FORMATS = ("BF16", "INT8", "FP8 per row", "MXFP8", "MXFP6", "INT4", "NF4", "NVFP4", "MXFP4")
DEFAULT_TEXT = Path(__file__).with_name("alice.txt")
DEFAULT_TEXT_NAME = "Alice's Adventures in Wonderland (Lewis Carroll, public domain)"
FEWEST_TOKENS, MOST_TOKENS = 16, 1_000_000
LONGEST_PROMPT = 500  # characters


@dataclass(frozen=True)
class EvaluationRequest:
    model: str
    text: Path | None = None
    tokens: int = 2048
    schemes: tuple[Scheme, ...] = tuple(EVERY_SCHEME[name] for name in DEFAULT_FORMATS)
    activations: bool = False
    bits: float | None = None
    prompts: tuple[str, ...] = ("The best way to learn something is",)
    keep_wide: tuple[int, ...] = ()
    try_each: bool = False
    rank_in: Scheme | None = None  # by default, the narrowest of the schemes

    def __post_init__(self) -> None:
        if not FEWEST_TOKENS <= self.tokens <= MOST_TOKENS:
            raise ValueError(f"Ask for {FEWEST_TOKENS} to {MOST_TOKENS:,} tokens.")
        if min(self.keep_wide, default=1) < 1:
            raise ValueError("The number of layers to keep wide is at least 1.")
        for prompt in self.prompts:
            checked_prompt(prompt)

    def read_text(self) -> str:
        """No more than is needed: twice the tokens, at a generous length each."""
        path = (self.text or DEFAULT_TEXT).expanduser()
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(2 * 20 * self.tokens)
        except OSError as error:
            raise ValueError(f"{path} cannot be read: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text.") from None
        if not text.strip():
            raise ValueError(f"{path} is empty.")
        return text


def checked_prompt(text: str) -> str:
    """A space at the end would be a token of its own, which a model has seldom seen there."""
    if not text.strip():
        raise ValueError("The prompt is empty. Give the model a few words to continue.")
    if len(text) > LONGEST_PROMPT:
        raise ValueError(f"A prompt has at most {LONGEST_PROMPT} characters, not {len(text):,}.")
    return text.rstrip(" ")
