"""Questions on what bits cost, and on one training step."""

from random import Random

from course.catalog import Link
from course.question import Question
from numerics.core.formats import FORMATS
from numerics.experiments.training_step import Problem, Safeguards, training_step


def model_gigabytes(rng: Random) -> Question:
    billions, bits = 2 * rng.randrange(3, 60), rng.choice([4, 16, 32])
    return Question(
        f"A model is {billions} billion numbers of {bits} bits each. A GB is a billion bytes. How "
        "many GB does it take?",
        billions * bits / 8,
        f"A byte is 8 bits, so each number takes {bits / 8:g} bytes.",
        Link(
            "why_fewer_bits", {"why_tab": "Any model", "any_billions": billions, "any_bits": bits}
        ),
        [
            (billions * bits, "That counts bits. Divide by 8 for bytes."),
            (billions, "That would be so if each number took exactly one byte."),
        ],
        "GB",
    )


def token_ceiling(rng: Random) -> Question:
    billions, bandwidth = rng.choice([5, 10, 20, 25, 50]), 1000 * rng.randrange(1, 9)
    size = 2 * billions
    return Question(
        f"A model has {billions} billion weights of 16 bits, and its chip reads {bandwidth:,} GB a "
        "second. Counting only the weights, at most how many tokens can it write a second?",
        bandwidth / size,
        f"Every token reads all {size} GB once.",
        Link(
            "why_fewer_bits",
            {
                "why_tab": "Any model",
                "any_billions": billions,
                "any_bits": 16,
                "any_bandwidth": bandwidth,
            },
        ),
        [
            (bandwidth / billions, "That gives each weight one byte. Sixteen bits are two."),
            (bandwidth / size / 8, "The chip's rate is in bytes, so count the model in bytes too."),
        ],
    )


def multiplier_grid(rng: Random) -> Question:
    digits = rng.choice([3, 5, 6, 7, 9, 10, 11, 12])
    return Question(
        f"A multiplier takes two numbers of {digits} binary digits each. How many cells are in its "
        "grid?",
        digits**2,
        "There is a cell for each pairing of a digit from one number with a digit from the other.",
        Link("why_fewer_bits", {"why_tab": "Any model", "any_digits": digits}),
        [
            (2 * digits, "That is the length of the result. Every digit meets every other."),
            (2**digits, "That is how many different numbers so many digits can hold."),
        ],
    )


def _linked(problem: Problem, **more: bool) -> Link:
    numbers = {
        "step_weight": problem.weight,
        "step_input": problem.input,
        "step_target": problem.target,
        "step_rate": problem.learning_rate,
    }
    return Link("mixed_precision", {**{key: f"{x:g}" for key, x in numbers.items()}, **more})


def small_update(rng: Random) -> Question:
    weight, size = rng.choice([1.25, 1.5, 1.75]), rng.choice([1, 2, 3, 4])
    update, problem = size / 10_000, Problem(weight, 2, 2 * weight + 0.01, size / 400)
    return Question(
        f"Between 1 and 2, FP16's values are about 0.001 apart. An FP16 weight is {weight}, and "
        f"training adds {update} to it. What is stored?",
        training_step(problem, FORMATS["fp16"], Safeguards(master_copy=False)).new_weight,
        "The sum is less than halfway to the next value, so it rounds straight back.",
        _linked(problem, master_copy=False),
        [
            (weight + update, "FP16 has no value there. That is why a 32-bit copy is kept."),
            (weight + 0.001, "A sum goes to the nearest value, and that one is further away."),
        ],
    )


def _small_problem(rng: Random) -> tuple[Problem, float]:
    """One that FP16 holds exactly, and how far its prediction misses."""
    weight, x = rng.choice([0.5, 1.5, 2.5, 3]), rng.choice([0.25, 1.5])
    miss = rng.choice([-0.25, -0.125, 0.125, 0.25])
    return Problem(weight, x, weight * x - miss, 0.5), miss


def one_gradient(rng: Random) -> Question:
    problem, miss = _small_problem(rng)
    gradient = training_step(problem, FORMATS["fp16"], Safeguards()).gradient
    return Question(
        f"A model predicts weight × input, and its loss is the squared miss. The weight is "
        f"{problem.weight:g}, the input {problem.input:g} and the right answer {problem.target:g}. "
        "What is the gradient?",
        gradient,
        f"The miss is {miss:g}, and the gradient is 2 × miss × input.",
        _linked(problem),
        [
            (-gradient, "The miss is the prediction minus the right answer, in that order."),
            (2 * miss, "Multiply by the input too: the weight acts through it."),
            (miss**2, "That is the loss. The gradient is its slope."),
        ],
    )


def next_weight(rng: Random) -> Question:
    problem, _ = _small_problem(rng)
    seen = training_step(problem, FORMATS["fp16"], Safeguards())
    return Question(
        f"With a loss scale of {seen.scale:g}, a batch's scaled gradient comes to "
        f"{seen.summed_gradient:g}. The master weight is {problem.weight:g}, and the learning rate "
        f"is {problem.learning_rate:g}. What is the weight after the step?",
        seen.new_weight,
        f"Unscaled, the gradient is {seen.gradient:g}. Subtract the learning rate times that.",
        _linked(problem),
        [
            (problem.weight - seen.update, "That goes uphill. Move against the gradient."),
            (problem.weight - seen.gradient, "Multiply the gradient by the learning rate first."),
            (problem.weight + seen.update * seen.scale, "Divide the loss scale out first."),
        ],
    )


QUESTIONS = {
    "why_fewer_bits": (model_gigabytes, token_ceiling, multiplier_grid),
    "mixed_precision": (small_update, one_gradient, next_weight),
}
