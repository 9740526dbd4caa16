"""The deeper sections of the mixed precision lesson."""

from functools import lru_cache
from itertools import product

from numerics.core.formats import Format
from numerics.experiments.training_step import Problem, Safeguards, exact_gradient, training_step
from ui import figures, shell
from ui.number_text import short

_step = lru_cache(256)(training_step)  # this tab is open during every move


def every_combination(problem: Problem, narrow: Format, chosen: Safeguards) -> None:
    wanted = -problem.learning_rate * exact_gradient(problem)
    shell.prose(f"With nothing rounded, this step would move the weight by {short(wanted + 0.0)}.")
    every, rows = [Safeguards(*on) for on in product((True, False), repeat=3)], []
    for guards in every:
        seen = _step(problem, narrow, guards)
        switches = (guards.loss_scale, guards.wide_sum, guards.master_copy)
        moved = short(seen.new_weight - seen.kept_weight)
        rows.append(
            (*("yes" if on else "no" for on in switches), short(seen.gradient + 0.0), moved)
        )
    header = ("Loss scale", "32-bit sum", "32-bit weight", "Gradient", "The weight moves by")
    alt = "The step under every combination of safeguards"
    figures.table(header, rows, "combinations", alt, highlight=every.index(chosen))


def in_pytorch() -> None:
    shell.prose(
        "The model's own weights stay in FP32, and they are the master copy. Inside `autocast`, "
        "each matrix product gets 16-bit copies of its inputs, while losses run in FP32. Gradients "
        "flow back in the format that their values had on the way forward.",
        "`GradScaler` multiplies the loss, divides the gradients again, and skips any step in "
        "which one has overflowed. With BF16 it can be left out. The wide sum needs no code: the "
        "chip's matrix unit keeps its running total in FP32.",
        "The wide sum above is exact. A real FP32 total of a million terms is rounded as it goes, "
        "and may drift by a percent or two, depending on the order. With 1,024 examples, PyTorch "
        "and this lesson agree to the bit.",
    )
