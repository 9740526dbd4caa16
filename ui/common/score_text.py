"""A language model's scores with their error bars, alike on the page and in a terminal."""

import math

from numerics.measurements.evaluation import Score
from ui.number_text import rounded


def kl_text(score: Score) -> str:
    if score.kl is None:
        return "not finite"
    if not 1e-9 < score.kl_error < 1:
        return rounded(score.kl, 2)
    places = -math.floor(math.log10(score.kl_error))
    return f"{score.kl:.{places}f} ± {score.kl_error:.{places}f}"


def perplexity_text(score: Score) -> str:
    if score.perplexity is None:
        return "not finite"
    if score.perplexity >= 1000:
        return rounded(score.perplexity, 2)
    error = f" ± {score.perplexity_error:.2f}" if score.perplexity_error else ""
    return f"{score.perplexity:.2f}{error}"
