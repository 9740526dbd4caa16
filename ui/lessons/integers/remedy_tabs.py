"""The deeper sections on activation outliers, and on three remedies that learn from sample text."""

from collections.abc import Mapping, Sequence

import numpy as np

from numerics.core.arrays import Array
from numerics.experiments.remedies import InputScale, channel_peaks
from numerics.scaling.awq import STRENGTHS
from numerics.scaling.schemes import SCHEMES
from ui import charts, controls, figures, palette, shell
from ui.chores import in_worker
from ui.common import samples
from ui.common.small_pictures import Bar, bars
from ui.lessons.integers import layer, pictures
from ui.lessons.integers.layer import FITTED_TOKENS, GPTQ_STRIDE, real_layer
from ui.lessons.integers.scene import BITS
from ui.markup import Html, tag
from ui.number_text import counted, percent, rounded

_INPUT_SCALES: dict[str, InputScale] = {"One, fixed": "fixed", "One a token": "token"}
_DAMPINGS = {"1%": 0.01, "10%": 0.1, "100%": 1.0, "1000%": 10.0}
_FITTED, _UNSEEN = "calibration tokens", "unseen tokens"

_smoothing_errors = in_worker(layer.smoothing_errors, remember=len(_INPUT_SCALES))
_awq_search = in_worker(layer.awq_search, remember=len(BITS))
_gptq_run = in_worker(layer.gptq_run, remember=len(BITS) * len(_DAMPINGS))


def outliers() -> None:
    real = real_layer()
    shell.prose(
        "Weights are known in advance, but activations arrive as the model runs. Their scale is "
        "either worked out afresh for each token, or fixed beforehand by running some sample text, "
        f"which is called **calibration**. This tab and the next three calibrate on "
        f"{FITTED_TOKENS} tokens, and measure the error of the layer's **outputs** on "
        f"{len(real.unseen)} others that they have not seen.",
        "A column of activations is called a **channel**, and outliers keep to a few of them. Each "
        "bar is one channel's largest size. The tallest comes from the very first token, and a "
        "fixed scale has to allow for it.",
        "A scale for each channel would suit them. But the layer adds across channels, so those "
        "scales could not wait until after the sum. One way out, called `LLM.int8()`, multiplies "
        "the largest channels apart, as floats. Try keeping one or two.",
    )
    peaks = {"Activations, by channel": channel_peaks(real.fitted)}
    drawn = pictures.profiles(peaks, real.fitted.max(), palette.EXPONENT)
    _show_channels(drawn, peaks, "channel_peaks", "The largest size in each channel")
    with controls.row("int_outliers"):
        wide = controls.slider("Channels kept as floats", "wide_channels", 0, 8, 0)
    fixed, by_token = (real.int8_error(scale, wide) for scale in _INPUT_SCALES.values())
    errors = {
        "INT8 weights only": real.errors(SCHEMES["INT8"].quantize(real.weights)).unseen,
        "Both, a scale a token": by_token,
        "Both, one fixed scale": fixed,
    }
    figures.drawing(
        bars(
            [Bar(name, {"accent": error}, percent(error, 2)) for name, error in errors.items()],
            real.int8_error("fixed"),
        ),
        "int8_errors",
        "The output error of three ways to use INT8",
        lambda: [("INT8 for", "output error"), *errors.items()],
        samples.ORIGIN,
    )
    shell.finding(
        f"With INT8 on both sides and {counted(wide, 'channel')} kept as floats, the output error "
        f"is **{percent(fixed)}** with a fixed scale, and **{percent(by_token)}** with one for "
        "each token."
    )


def smoothquant() -> None:
    shell.prose(
        "The activations have outliers and the weights have none, so let them share the trouble. "
        "Divide a large channel by 4, multiply its weights by 4, and no product changes. "
        "**SmoothQuant** picks such a factor for each channel, then rounds both sides to INT8. Its "
        "strength α says how much of the trouble the weights take. Each bar is one channel's "
        "largest size."
    )
    shell.formula("factor = (largest activation)^α / (largest weight)^(1 − α)")
    with controls.row("smoothquant"):
        strength, place = _strength("smoothing")
        input_scale = controls.choice("The activations' scale", "input_scale", _INPUT_SCALES)
    before, after = real_layer(), layer.smoothed(strength)
    inputs = {"Activations, before": before.fitted, "Activations, after": after.fitted}
    weights = {"Weights, before": before.weights, "Weights, after": after.weights}
    peaks = {name: channel_peaks(matrix) for name, matrix in (inputs | weights).items()}
    top = max(each.max() for each in peaks.values())
    sides = (
        pictures.profiles({name: peaks[name] for name in side}, top, colour)
        for side, colour in ((inputs, palette.EXPONENT), (weights, palette.ACCENT))
    )
    alt = "The largest size in each channel, before and after smoothing"
    _show_channels(tag("div", *sides, class_="int-pair"), peaks, "smoothed_peaks", alt)
    errors, plain = _smoothing_errors(input_scale), before.int8_error(input_scale)
    shell.finding(
        f"On unseen tokens the output error {_change(plain, errors[place])}. The paper's usual α "
        f"is 0.5. Here the error is lowest at {STRENGTHS[errors.index(min(errors))]:g}."
    )
    curves = {"SmoothQuant": errors, "no smoothing": [plain] * len(errors)}
    _show_curves("Strength α", STRENGTHS, curves, strength, "smoothing_errors")


def awq(bits: int) -> None:
    shell.prose(
        "Now only the weights are rounded. A weight's error is multiplied by its input, so the "
        "weights that meet large inputs matter most. **AWQ** protects them: double one before "
        "rounding and halve it afterwards, and its error is halved too. But enlarge it too much, "
        "and it stretches the scale of its whole group.",
        f"The weights have {bits} bits, as you chose above, in groups of 64 with a zero point. "
        "Each bar is the output error that one channel's weights would cause alone.",
    )
    shell.formula("factor = (the channel's average activation size)^α")
    with controls.row("awq"):
        strength, place = _strength("awq_strength")
    real, (errors, best) = real_layer(), _awq_search(bits)
    harms = {
        name: 100 * real.channel_errors(layer.awq_weights(bits, each))
        for name, each in (("Plain rounding", 0), ("AWQ", strength))
    }
    top = max(each.max() for each in harms.values())
    drawn = pictures.profiles(harms, top, palette.ACCENT, "%")
    _show_channels(drawn, harms, "awq_channels", "The output error that each channel causes")
    shell.finding(
        f"On unseen tokens the output error {_change(errors[0].unseen, errors[place].unseen)}. AWQ "
        f"tries each α on the calibration tokens, and would pick {best:g}. The gain is modest, "
        "since most of this layer's error is spread over ordinary channels."
    )
    curves = {
        f"AWQ, {_UNSEEN}": [each.unseen for each in errors],
        "plain rounding": [errors[0].unseen] * len(errors),
        f"AWQ, {_FITTED}": [each.fitted for each in errors],
    }
    _show_curves("Strength α", STRENGTHS, curves, strength, "awq_errors")


def gptq(bits: int) -> None:
    channels = real_layer().weights.shape[1]
    shell.prose(
        "Suppose that two inputs are always equal, and both their weights are 0.4. Rounding each "
        "to a whole number gives 0 + 0, where the sum should be 0.8. Instead, round the first to 0 "
        "and hand its 0.4 to the second, which then rounds to 1. That weight is further off, and "
        "yet the output is closer.",
        "**GPTQ** does this to a whole layer. It rounds one column of weights, then nudges all the "
        "later columns to restore the outputs of the calibration tokens as well as it can. "
        "**Damping** holds those nudges back. "
        f"The weights have {bits} bits, as you chose above, in groups of 64 with a zero point.",
    )
    with controls.row("gptq"):
        done = controls.slider(
            "Columns rounded", "gptq_columns", GPTQ_STRIDE, channels, channels // 2, GPTQ_STRIDE
        )
        damping = controls.choice("Damping", "damping", _DAMPINGS, "100%")
    stages = _gptq_run(bits, damping)
    now, last = stages[done // GPTQ_STRIDE - 1], stages[-1]
    title = f"How far each weight has moved, in the first {len(now.changes)} rows"
    full = float(np.quantile(np.abs(last.changes), 0.9))
    drawn = tag(
        "div",
        pictures.key(title, {"accent": "rounded", "exponent": "only nudged so far"}),
        pictures.shaded(now.changes, full, np.arange(channels) >= done, palette.EXPONENT),
    )
    figures.drawing(drawn, "gptq_changes", title, now.changes.tolist, samples.ORIGIN)
    shell.finding(
        f"Once all {channels} columns are rounded, the output error on the calibration tokens "
        f"{_change(last.plain.fitted, last.errors.fitted)}. On unseen tokens it "
        f"{_change(last.plain.unseen, last.errors.unseen)}."
    )
    curves = {
        f"GPTQ, {_UNSEEN}": [stage.errors.unseen for stage in stages],
        "plain rounding": [stage.plain.unseen for stage in stages],
        f"GPTQ, {_FITTED}": [stage.errors.fitted for stage in stages],
    }
    _show_curves("Columns rounded", [each.columns for each in stages], curves, done, "gptq_errors")
    shell.prose(
        "We began with very heavy damping. Now choose the paper's, 1%, and GPTQ does worse than "
        "plain rounding on new text. The paper calibrates on a quarter of a million tokens. We "
        f"have {FITTED_TOKENS} for {channels} channels, so GPTQ trusts patterns that are mere "
        "chance. Most of the harm comes in one jump, where it bends the other weights to suit the "
        "first token's outlier. Always judge a method on data that it has not seen."
    )


def _strength(key: str) -> tuple[float, int]:
    """The slider's α, and its place in STRENGTHS."""
    strength = controls.stops("Strength α", key, {f"{each:g}": each for each in STRENGTHS}, "0.5")
    return strength, STRENGTHS.index(strength)


def _change(before: float, after: float) -> str:
    old, new = (f"{rounded(100 * error)}%" for error in (before, after))
    if old == new:
        return f"stays at **{old}**"
    return f"{'falls' if after < before else '**rises**'} from {old} to **{new}**"


def _show_channels(drawn: Html, series: Mapping[str, Array], key: str, alt: str) -> None:
    def rows() -> list[Sequence[object]]:
        by_channel = np.column_stack(list(series.values())).tolist()
        return [("channel", *series), *((place, *row) for place, row in enumerate(by_channel))]

    figures.drawing(drawn, key, alt, rows, samples.ORIGIN)


def _show_curves(
    title: str, places: Sequence[float], curves: Mapping[str, list[float]], at: float, key: str
) -> None:
    """The remedy on unseen tokens, what it has to beat, and perhaps the tokens that it knows."""
    styles = (palette.ACCENT, "solid"), (palette.NEUTRAL, "dash"), (palette.KEPT, "dot")
    traces = [
        charts.line(places, [round(100 * error, 4) for error in errors], name, *style)
        for (name, errors), style in zip(curves.items(), styles, strict=False)
    ]
    y = charts.axis("Output error (%)", rangemode="tozero")
    chart = charts.Chart(traces, charts.axis(title), y, 280, [charts.rule(x=at)])
    figures.chart(chart, key, f"The output error against {title.lower()}", samples.ORIGIN)
