"""The MX lesson's sections on real tensors."""

from functools import lru_cache

from numerics.core.arrays import Array
from numerics.core.formats import Format
from numerics.experiments.mx_steps import block_at, block_steps
from numerics.experiments.scheme_survey import SchemeScore, score_scheme
from numerics.scaling.mx import BLOCK_SIZE
from numerics.scaling.schemes import MX, SCHEMES, Scheme
from ui import controls, figures, markup, shell
from ui.common import samples
from ui.common.mx_block import ELEMENT_CHOICES, mx_name
from ui.common.mx_walkthrough import show_grid, show_steps
from ui.lessons.mx_blocks import pictures
from ui.number_text import decibels, harmed, short

_TENSORS = {"Activations": "activations", "Weights": "weights", "Gradients": "activation_gradients"}
_BLOCK_SIZES = (4, 8, 16, 24, 32, 48, 64, 128)
_OTHERS = tuple(SCHEMES[name] for name in ("NVFP4", "INT8", "INT4", "NF4"))
_FLOAT32_SCALES = tuple(SCHEMES[f"FP8 per {part}"] for part in ("tensor", "row", "128"))
_HEADER = ("Bits per value", "Signal-to-noise (dB)", "Became zero")


def real_tensor(name: str) -> Array:
    """128 rows of 256, with the axis that a layer sums over along each row."""
    return samples.sample(name).T if name == "weights" else samples.sample(name)


def block_size(element: Format, rule: str) -> None:
    shell.prose(
        "A smaller block shuts an outlier in with fewer neighbours, but pays for more scales. "
        "The MX standard settles on 32. Where the size does not divide the row, the last block is "
        "short: pick 48 and go to the end of a row."
    )
    with controls.row("block_size"):
        name = controls.choice("Tensor", "sized_tensor", _TENSORS)
        sizes = {str(size): size for size in _BLOCK_SIZES}
        size = controls.stops("Block size", "block_size", sizes, str(BLOCK_SIZE))
        tensor = real_tensor(name)
        row = controls.slider("Row", "block_row", 0, len(tensor) - 1, 0)
        column = controls.slider("Column", "block_column", 0, tensor.shape[1] - 1, 138)
    steps = block_steps(block_at(tensor[row], column, size), element, rule)
    show_grid(steps, "real_block", samples.ORIGIN)
    if controls.switch("Show this block step by step", "block_steps"):
        show_steps(steps, "real_block", samples.ORIGIN)
    figures.table(
        ("Block size, on the whole tensor", *_HEADER),
        [(each, *_cells(_score(name, _mx(element, rule, each)))) for each in _BLOCK_SIZES],
        "block_sizes",
        "Bits and signal-to-noise of the whole tensor at each block size",
        samples.ORIGIN,
        _BLOCK_SIZES.index(size),
    )


def whole_tensor(element: Format, rule: str) -> None:
    shell.prose(
        "One pixel is one value, and scales are shared along the rows. The FP8 schemes use E4M3 "
        "with FP32 scales; one for every 128 values is how DeepSeek-V3 stores activations. NVFP4 "
        "has an E4M3 scale for every 16. The MX picture uses the element and scale rule above. "
        "Look for bands and dashes: blocks that an outlier has made coarse."
    )
    with controls.row("whole_tensor"):
        name = controls.choice("Tensor", "mapped_tensor", _TENSORS)
        errors = controls.choice("Show", "map_shows", {"Errors": True, "Stored values": False})
    schemes = (*_FLOAT32_SCALES, _mx(element, rule), SCHEMES["NVFP4"])
    scores = [_score(name, scheme) for scheme in schemes]
    figures.drawing(
        _maps(name, schemes, errors),
        "tensor_maps",
        "The tensor under five ways of sharing a scale",
        lambda: [("Scheme", *_HEADER), *((each.scheme.name, *_cells(each)) for each in scores)],
        samples.ORIGIN,
    )
    per_tensor, *_, mx, _ = scores
    shell.finding(
        f"{mx.scheme.name} keeps **{decibels(mx.signal_to_noise)} dB** in "
        f"{short(mx.bits_per_value)} bits a value. FP8 with one scale keeps "
        f"**{decibels(per_tensor.signal_to_noise)} dB** in 8."
    )


def bits_and_noise(rule: str) -> None:
    shell.prose(
        "Signal-to-noise is 10 log₁₀(Σ value² / Σ error²). One more mantissa bit halves the error, "
        "which is worth 6 dB. An exponent bit helps only if a block's values differ a lot in size."
    )
    with controls.row("bits_and_noise"):
        name = controls.choice("Tensor", "scored_tensor", _TENSORS)
    mx = (_mx(element, rule) for element in ELEMENT_CHOICES.values())
    scores = sorted(
        (_score(name, scheme) for scheme in (*_FLOAT32_SCALES, *mx, *_OTHERS)),
        key=lambda score: -score.signal_to_noise,
    )
    rows = [(score.scheme.name, *_cells(score)) for score in scores]
    alt = "Signal-to-noise against bits per value, for each scheme"
    chart, header = pictures.quality_against_bits(scores), ("Scheme", *_HEADER)
    figures.chart(chart, "bits_and_noise", alt, samples.ORIGIN, lambda: [header, *rows])
    narrow = next(score for score in scores if score.scheme.element.bits == 4)
    shell.finding(
        f"The best here is **{scores[0].scheme.name}**, at "
        f"{decibels(scores[0].signal_to_noise)} dB. With 4-bit elements it is "
        f"**{narrow.scheme.name}**, at {decibels(narrow.signal_to_noise)} dB."
    )
    alt = "The schemes from best to worst"
    figures.table(header, rows, "scheme_scores", alt, samples.ORIGIN)


def _mx(element: Format, rule: str, size: int = BLOCK_SIZE) -> Scheme:
    return MX(mx_name(element), element, size, rule)


def _cells(score: SchemeScore) -> tuple[str, str, str]:
    return short(score.bits_per_value), decibels(score.signal_to_noise), harmed(score.flushed)


@lru_cache(maxsize=1024)
def _score(name: str, scheme: Scheme) -> SchemeScore:
    return score_scheme(real_tensor(name), scheme)[0]


@lru_cache(maxsize=16)
def _maps(name: str, schemes: tuple[Scheme, ...], errors: bool) -> markup.Html:
    tensor = real_tensor(name)
    return pictures.maps(tensor, [score_scheme(tensor, scheme) for scheme in schemes], errors)
