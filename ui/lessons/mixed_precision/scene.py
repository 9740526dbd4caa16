"""One training step as eight cards, each with its number and the format that holds it."""

import math
from typing import NamedTuple

from numerics.core.formats import Format
from numerics.experiments.training_step import BATCH, Problem, Safeguards, StepValues, training_step
from ui.markup import Html, tag
from ui.number_text import format_label, percent, power, short
from ui.scene import Scene

STAGES = 8
_ORIGIN = f"**Simulated** on {BATCH:,} examples that are all alike. The wide sum is exact."


class Card(NamedTuple):
    title: str
    held_in: str
    working: str
    value: float
    story: str
    fault: str = ""  # why the step breaks here


def step(problem: Problem, narrow: Format, guards: Safeguards, reached: int = STAGES) -> Scene:
    values = training_step(problem, narrow, guards)
    cards = _cards(problem, narrow, guards, values)
    faults = [card.fault for card in cards[:reached] if card.fault]
    return Scene(
        tag("ol", *(_card(n, card, reached) for n, card in enumerate(cards, 1)), class_="mp-step"),
        faults[0] if faults else cards[reached - 1].story,
        "The eight stages of one training step, each with its value and its format",
        lambda: [("stage", "format", "value"), *((c.title, c.held_in, c.value) for c in cards)],
        _ORIGIN,
        facts=values,
    )


def _cards(problem: Problem, narrow: Format, guards: Safeguards, seen: StepValues) -> list[Card]:
    name, home = format_label(narrow), "FP32" if guards.master_copy else format_label(narrow)
    scale = power(2, int(math.log2(seen.scale))) if guards.loss_scale else "1"
    x, target = short(problem.input), short(problem.target)
    return [
        Card(
            "Copy the weight",
            name,
            "from the FP32 master" if guards.master_copy else "there is no master",
            seen.working_weight,
            f"The weight is kept in **{home}**, and the multiplier gets it in **{name}**.",
        ),
        Card(
            "Predict",
            name,
            f"weight × the input, {x}",
            seen.prediction,
            f"The model predicts **{short(seen.prediction)}**. The right answer is {target}.",
        ),
        Card(
            "Find the loss",
            "FP32",
            f"(prediction − {target})²",
            seen.loss,
            f"The squared miss, averaged over all the examples, is **{short(seen.loss)}**.",
        ),
        Card(
            "Scale the loss",
            "FP32",
            f"loss × {scale}",
            seen.loss * seen.scale,
            f"The loss is multiplied by **{scale}**, and so is everything that comes from it.",
        ),
        Card(
            "Share it out",
            name,
            f"2 × miss × {scale} ÷ examples",
            seen.one_gradient,
            f"One example's share is **{short(seen.one_gradient)}**, before its input comes in.",
            _flushed(seen, name),
        ),
        Card(
            "Add them up",
            name,
            f"each share × input, added in {'FP32' if guards.wide_sum else name}",
            seen.summed_gradient,
            f"All the shares, each times the input, add up to **{short(seen.summed_gradient)}**.",
            _stalled(problem, narrow, guards, seen),
        ),
        Card(
            "Unscale",
            "FP32",
            f"gradient = sum ÷ {scale}",
            seen.gradient,
            f"With the scale divided out, the slope, or gradient, is **{short(seen.gradient)}**.",
        ),
        Card(
            "Update",
            home,
            f"weight − {short(problem.learning_rate)} × gradient",
            seen.new_weight,
            f"The step goes through: the weight moves from {short(seen.kept_weight, 6)} to "
            f"**{short(seen.new_weight, 6)}**, and the next step starts from there."
            if seen.update
            else f"The update is zero, so the weight stays at {short(seen.new_weight)}.",
            _lost(seen, home),
        ),
    ]


def _flushed(seen: StepValues, name: str) -> str:
    if not math.isfinite(seen.one_gradient):
        return f"**It breaks by stage 5.** A value is too large for {name}, so the step is skipped."
    if seen.one_gradient or not seen.loss:
        return ""
    return (
        f"**It breaks at stage 5.** One example's share is too small for {name} and becomes zero, "
        "so nothing is learnt."
    )


def _stalled(problem: Problem, narrow: Format, guards: Safeguards, seen: StepValues) -> str:
    name = format_label(narrow)
    if seen.skipped and math.isfinite(seen.one_gradient):
        return f"**It breaks at stage 6.** The sum is too large for {name}, so the step is skipped."
    if guards.wide_sum or seen.skipped or not seen.summed_gradient:
        return ""
    whole = BATCH * seen.one_gradient * problem.input
    return (
        f"**It breaks at stage 6.** The {name} total sticks at {short(seen.summed_gradient)}, "
        f"which is **{percent(abs(seen.summed_gradient / whole))}** of the true sum."
    )


def _lost(seen: StepValues, home: str) -> str:
    if not seen.update or seen.new_weight != seen.kept_weight:
        return ""
    return (
        f"**It breaks at stage 8.** The update, {short(seen.update, 2)}, is too small to change a "
        f"weight in {home}, which **stays at {short(seen.kept_weight)}**."
    )


def _card(number: int, card: Card, reached: int) -> Html:
    state = "later" if number > reached else "broken" if card.fault else "done"
    value = "?" if state == "later" else short(card.value + 0.0, 6 if number == STAGES else 4)
    return tag(
        "li",
        tag("span", f"{number}. {card.title}"),
        tag("b", value.replace("≈", "≈\u2009"), " ✗" if state == "broken" else ""),
        tag("small", card.working),
        tag("em", f"result in {card.held_in}", class_="wide" if card.held_in == "FP32" else None),
        class_=f"mp-{state}",
        aria_current="step" if number == reached else None,
    )
