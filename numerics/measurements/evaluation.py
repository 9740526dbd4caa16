"""What formats did to a language model, as records and as the JSON that mirrors them."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

from numerics.measurements.json_records import JsonReader

VERSION = 1
_MOST_KL = 1e100
_READER = JsonReader(
    "evaluation",
    "Make one with precision-lab evaluate MODEL --json.",
    most_bytes=2_000_000,
    most_items=4000,
    most_letters=2000,
    tidy=str,  # the spaces in tokens matter
)


@dataclass(frozen=True)
class Prediction:
    """What a model makes of one prompt."""

    odds: tuple[float, ...]  # of the prompt's candidates
    continuation: tuple[str, ...]  # always taking the likeliest token

    def __post_init__(self) -> None:
        if not all(0 <= share <= 1 for share in self.odds):
            raise ValueError("Odds are from 0 to 1.")


@dataclass(frozen=True)
class Prompt:
    text: str
    candidates: tuple[str, ...]  # the original's likeliest next tokens
    original: Prediction


@dataclass(frozen=True)
class Answering:
    """A frame of a live run on one prompt. Until the last, the model is being fetched."""

    progress: float
    prompt: Prompt | None = None
    rounded: Prediction | None = None


@dataclass(frozen=True)
class Score:
    """Of one changed model. Both measures are None if its outputs were not finite."""

    perplexity: float | None
    kl: float | None  # the mean over tokens of KL(original ‖ changed), in nats
    bytes: int  # of the whole model
    kl_error: float = 0  # one standard error
    perplexity_error: float = 0  # likewise, of its difference from the original's
    predictions: tuple[Prediction, ...] = ()  # one for each prompt
    with_activations: Score | None = None  # with the layers' inputs rounded as well

    def __post_init__(self) -> None:
        if self.bytes <= 0 or min(self.kl or 0, self.kl_error, self.perplexity_error) < 0:
            raise ValueError("Sizes are above zero, and KL and errors are not below it.")
        if max(self.kl or 0, self.kl_error) > _MOST_KL:
            raise ValueError(f"KL is at most {_MOST_KL:g}.")
        if self.perplexity is not None and self.perplexity < 1:
            raise ValueError("A perplexity is at least 1.")


@dataclass(frozen=True)
class LayerDamage:
    name: str  # the module's
    kl: float  # with this layer alone rounded
    weights: int = 0
    decibels: float | None = None  # its weights' signal-to-noise; None if exact or unknown
    tried: bool = False  # or else its KL is an estimate

    def __post_init__(self) -> None:
        if not 0 <= self.kl <= _MOST_KL:
            raise ValueError(f"KL is from 0 to {_MOST_KL:g}.")


@dataclass(frozen=True)
class KeptWide:
    layers: int  # so many of the worst are left as they were stored
    score: Score


@dataclass(frozen=True)
class Proposal:
    """A format for each layer, and how it does on text that it was not chosen on."""

    formats: dict[str, str]  # by layer
    bits: float  # for each of the layers' weights, with the scales
    score: Score


@dataclass(frozen=True)
class Budget:
    bits: float  # the average that was allowed
    tokens: int
    perplexity: float  # the original's, on those tokens
    by_damage: Proposal
    by_decibels: Proposal

    @property
    def ratio(self) -> float | None:
        ours, theirs = self.by_damage.score.kl, self.by_decibels.score.kl
        return ours / theirs if ours is not None and theirs else None


@dataclass(frozen=True)
class Evaluation:
    perplexity: float  # the original's
    formats: dict[str, Score]
    layers: tuple[LayerDamage, ...]  # the worst first
    model: str = "the model"
    device: str = ""
    date: str = ""
    text: str = ""
    tokens: int = 0
    bytes: int = 0  # of the original
    ranked_in: str = ""  # the format that the layers' damage is for
    prompts: tuple[Prompt, ...] = ()
    kept_wide: tuple[KeptWide, ...] = ()
    budget: Budget | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 1 <= len(self.formats) <= 100 or self.perplexity < 1:
            raise ValueError("It needs 1 to 100 formats, and a perplexity of at least 1.")
        wanted = [len(prompt.candidates) for prompt in self.prompts]
        scores = [*self.formats.values()]
        scores += [score.with_activations for score in scores if score.with_activations]
        groups = [[prompt.original for prompt in self.prompts], *(s.predictions for s in scores)]
        if any([len(each.odds) for each in group] != wanted for group in groups):
            raise ValueError("Its predictions do not match its prompts.")


def write_evaluation(evaluation: Evaluation) -> str:
    return json.dumps({"version": VERSION, **asdict(evaluation)}, allow_nan=False)


def read_evaluation(data: bytes | str) -> Evaluation:
    """ValueError names the place in the file and what is wrong there."""
    saved = _READER.parse(data)
    if not isinstance(saved, dict) or "perplexity" not in saved:
        raise ValueError(f"This is JSON, but not an evaluation. {_READER.advice}")
    evaluation: Evaluation = _READER.record(Evaluation, saved, VERSION)
    return evaluation
