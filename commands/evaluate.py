"""`precision-lab evaluate MODEL`: what formats do to a real language model."""

import argparse
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from commands.terminal import aligned, last_frame, number, positive, printable, refuse
from numerics.live.host import require_torch
from numerics.live.worker import cause_of
from numerics.measurements.evaluation import Budget, Evaluation, Score, write_evaluation
from numerics.measurements.evaluation_request import DEFAULT_FORMATS, EvaluationRequest
from numerics.scaling.schemes import EVERY_SCHEME, Scheme, get_scheme
from ui.common.score_text import kl_text, perplexity_text
from ui.markup import plain
from ui.number_text import decibels, percent, rounded

_MOST_LAYERS = 10  # without --details
_COLUMNS = ("bytes", "perplexity", "change", "KL")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a name on the Hugging Face hub, or a folder"
    )
    parser.add_argument("--text", type=Path, metavar="FILE", help="UTF-8 (default: a novel)")
    parser.add_argument(
        "--tokens",
        type=_whole,
        default=EvaluationRequest.tokens,
        metavar="N",
        help="how many to read (default: %(default)s)",
    )
    parser.add_argument(
        "--formats",
        nargs="+",
        default=DEFAULT_FORMATS,
        metavar="NAME",
        help=f"any of {', '.join(EVERY_SCHEME)} (default: {', '.join(DEFAULT_FORMATS)})",
    )
    parser.add_argument("--activations", action="store_true", help="also round the layers' inputs")
    parser.add_argument(
        "--bits",
        type=positive,
        help="propose a format for each layer, within this average of bits a weight",
    )
    parser.add_argument(
        "--keep-wide",
        type=_whole,
        nargs="+",
        default=(),
        metavar="N",
        help="measure the ranked format with the worst N layers left as they are",
    )
    parser.add_argument(
        "--rank-in",
        metavar="NAME",
        help="the format to rank the layers in (default: the narrowest)",
    )
    parser.add_argument(
        "--try-each", action="store_true", help="measure each layer's damage, however many"
    )
    parser.add_argument("--prompt", action="append", metavar="TEXT", help="to see it continued")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--details", action="store_true", help="a line for every layer")
    output.add_argument("--json", action="store_true", help="print JSON, which the lesson can load")


def run(options: argparse.Namespace) -> int:
    """Returns the exit status. Progress and problems go to standard error."""
    try:
        request = EvaluationRequest(
            options.model,
            options.text,
            options.tokens,
            _schemes(options.formats),
            options.activations,
            options.bits,
            tuple(options.prompt or EvaluationRequest.prompts),
            tuple(options.keep_wide),
            options.try_each,
            get_scheme(options.rank_in) if options.rank_in else None,
        )
        request.read_text()
        require_torch()
        from numerics.live.evaluation import evaluation_frames  # slow to import

        evaluation = last_frame(evaluation_frames(request), "Evaluating").result
    except ValueError as error:
        return refuse(str(error))
    except (RuntimeError, MemoryError) as error:
        return refuse(f"The evaluation stopped: {cause_of(error)}")
    assert evaluation
    if options.json:
        print(write_evaluation(evaluation))
    else:
        print("\n".join(_lines(evaluation, options.details, bool(options.prompt))))
    return 0


def _whole(text: str) -> int:
    value = number(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
    if not value.is_integer():
        raise argparse.ArgumentTypeError(f"{text} is not a whole number.")
    return int(value)


def _schemes(words: Sequence[str]) -> tuple[Scheme, ...]:
    """Between commas or spaces. "FP8 per row" is one name, even without its quotes."""
    names = re.findall(r"[^\s,;]+(?: per \w+)?", " ".join(words), re.IGNORECASE)
    return tuple(dict.fromkeys(map(get_scheme, names or [""])))


def _lines(found: Evaluation, in_full: bool, with_prompts: bool) -> Iterator[str]:
    yield printable(f"{found.model}: {found.tokens:,} tokens of {found.text}.")
    yield f"Measured on the {found.device}, with the formats simulated and all sums in FP32."
    yield from found.notes
    rows = [
        ["format", *_COLUMNS],
        ["original", f"{found.bytes:,}", f"{found.perplexity:.2f}", "", ""],
    ]
    for name, score in found.formats.items():
        rows.append([name, *_cells(score, found.perplexity)])
        if score.with_activations:
            rows.append(["  with activations", *_cells(score.with_activations, found.perplexity)])
    for kept in found.kept_wide:
        label = f"{found.ranked_in} but the worst {kept.layers}"
        rows.append([label, *_cells(kept.score, found.perplexity)])
    yield from aligned(rows)
    yield "After +- is one standard error."

    total = sum(layer.kl for layer in found.layers) or 1
    rows = [[f"worst layers in {found.ranked_in}", "KL alone", "", "share", "weights' dB"]]
    for layer in found.layers if in_full else found.layers[:_MOST_LAYERS]:
        score_of_weights = "exact" if layer.decibels is None else plain(decibels(layer.decibels))
        rows.append(
            [
                layer.name,
                plain(rounded(layer.kl, 2)),
                "measured" if layer.tried else "estimated",
                percent(layer.kl / total),
                score_of_weights,
            ]
        )
    yield from aligned(rows)
    if found.budget:
        yield from _budget(found.budget, in_full)
    for at, prompt in enumerate(found.prompts if with_prompts else ()):
        said = {"original": prompt.original} | {
            n: s.predictions[at] for n, s in found.formats.items()
        }
        yield f"\n{printable(prompt.text)}"
        yield from (f"  {name:14} {''.join(each.continuation)!r}" for name, each in said.items())


def _cells(score: Score, original: float) -> list[str]:
    rise = score.perplexity / original - 1 if score.perplexity else math.inf
    change = f"{rise:+.1%}" if rise < 100 else ""
    return [f"{score.bytes:,}", plain(perplexity_text(score)), change, plain(kl_text(score))]


def _budget(budget: Budget, in_full: bool) -> Iterator[str]:
    yield (
        f"\nWithin {budget.bits:g} bits a weight, measured on the next {budget.tokens:,} tokens, "
        f"where the original's perplexity is {budget.perplexity:.2f}:"
    )
    rows = [["spent by", "bits", *_COLUMNS]]
    for label, proposal in ("damage", budget.by_damage), ("decibels", budget.by_decibels):
        rows.append([label, f"{proposal.bits:.2f}", *_cells(proposal.score, budget.perplexity)])
    yield from aligned(rows)
    if budget.ratio is not None:
        yield f"Spending by damage gives {budget.ratio:.2f} times the KL of spending by decibels."
    counts = Counter(budget.by_damage.formats.values()).most_common()
    yield f"Of the layers, it puts {', '.join(f'{count} in {name}' for name, count in counts)}."
    others = [
        pair for pair in budget.by_damage.formats.items() if in_full or pair[1] != counts[0][0]
    ]
    if others:
        yield from aligned(
            [("layer" if in_full else f"layers not in {counts[0][0]}", "format"), *others]
        )
