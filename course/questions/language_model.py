"""Questions on perplexity, KL divergence and the price of keeping some layers wide."""

from random import Random

from course.catalog import Link
from course.question import Question
from numerics.experiments.token_odds import average_bits, kl_terms, perplexity


def _by_hand(**settings: str | int) -> Link:
    return Link("language_model", {"model_tab": "By hand", **settings})


def wide_layers(rng: Random) -> Question:
    wide = rng.choice([5, 10, 15, 20, 25, 30, 40])
    share = wide / 100
    return Question(
        f"Some layers of a model suffer badly in 4 bits, so you keep {wide}% of the weights in 16 "
        "bits and put the rest in 4. How many bits does a weight now take, on average?",
        round(average_bits(4, 16, share), 9),
        f"Every weight takes 4 bits, and {wide}% of them take 12 more.",
        _by_hand(share_wide=wide),
        [
            (10, "That would be so if half of the weights were wide."),
            (round(4 + 16 * share, 9), "The wide ones take 16 bits in place of 4, not as well."),
        ],
        "bits",
    )


def two_token_perplexity(rng: Random) -> Question:
    first, factor = rng.choice([2, 3, 4, 5]), rng.choice([3, 4, 5])
    second = first * factor**2
    return Question(
        f"A model reads two tokens. It had given the first odds of 1/{first}, and the second "
        f"1/{second}. What is its perplexity?",
        round(perplexity([1 / first, 1 / second]), 9),
        f"Averaging two logarithms is taking a square root: of {first} × {second}.",
        _by_hand(odds_came=f"1/{first}, 1/{second}"),
        [
            ((first + second) / 2, "Average the surprises, which are logarithms, and not these."),
            (first * second, "That adds the two surprises. Perplexity comes from their mean."),
        ],
    )


def coin_kl(rng: Random) -> Question:
    likelier = rng.choice([65, 70, 75, 80, 85, 90, 95])
    even, uneven = [0.5, 0.5], [likelier / 100, 1 - likelier / 100]
    terms = kl_terms(even, uneven)
    return Question(
        f"The original gives two tokens 50% each. A rounded model gives them {likelier}% and "
        f"{100 - likelier}%. What is the KL divergence, in thousandths? Use `math.log`.",
        1000 * sum(terms),
        f"It is 0.5 × log(50/{likelier}) + 0.5 × log(50/{100 - likelier}).",
        _by_hand(odds_rounded=f"{likelier}%, {100 - likelier}%"),
        [
            (
                0,
                "The gain on one token is smaller than the loss on the other, so they do not "
                "cancel.",
            ),
            (1000 * terms[1], "That counts one token. The other's extra surprise is negative."),
            (
                2000 * sum(terms),
                "Weight each extra surprise by the original's odds, which are 0.5.",
            ),
        ],
        within=2,
    )


QUESTIONS = {"language_model": (wide_layers, two_token_perplexity, coin_kl)}
