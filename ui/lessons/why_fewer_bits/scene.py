"""What a format costs in memory, in speed and in silicon."""

from numerics.core.formats import FORMATS, Format
from numerics.experiments.serving_costs import (
    Accelerator,
    Costs,
    Model,
    multiplier_cells,
    serving_costs,
)
from ui.common.small_pictures import Bar, bars
from ui.markup import Html, tag
from ui.number_text import byte_size, rounded
from ui.scene import Scene

ESTIMATE = "**Simulated**: an estimate from published sizes, and not a measurement"
WIDTHS = {f"{FORMATS[name].bits} bits": FORMATS[name] for name in ("fp32", "bf16", "e4m3", "e2m1")}


def costs(model: Model, fmt: Format, context: int, chip: Accelerator) -> Scene:
    every = {label: serving_costs(model, each, context, chip) for label, each in WIDTHS.items()}
    label, mine = f"{fmt.bits} bits", every[f"{fmt.bits} bits"]
    panels = (
        _panel("Memory", memory(every, label, chip), memory_key(chip)),
        _panel(
            "Tokens a second, at most", speed(every, label), "A token is a word or a piece of one."
        ),
        _panel(
            "One multiplier",
            grid(fmt),
            f"{multiplier_cells(fmt)} cells, of {multiplier_cells(FORMATS['fp32'])} at 32 bits",
        ),
    )
    rows = [("format", "weight bytes", "cache bytes", "chips", "tokens a second")]
    return Scene(
        tag("div", *panels, class_="why-panels"),
        f"At {label} a number, {model.name} and its notes take {fit(mine, chip)}. Reading that "
        f"much for every token allows at most **{rounded(mine.tokens_a_second)} tokens a second** "
        "at one chip's speed.",
        "Memory, tokens a second and the multiplier's grid, for four widths of number",
        lambda: [
            *rows,
            *(
                (name, c.weight_bytes, c.cache_bytes, c.chips, c.tokens_a_second)
                for name, c in every.items()
            ),
        ],
        ESTIMATE,
        facts=mine,
    )


def fit(mine: Costs, chip: Accelerator) -> str:
    size = f"**{byte_size(mine.bytes)}**"
    if mine.chips == 1:
        return f"{size}, which **fits** one {chip.name}"
    return f"{size}, which **does not fit** one {chip.name}: it needs {mine.chips}"


def memory(every: dict[str, Costs], chosen: str | None, chip: Accelerator) -> Html:
    rows = [
        Bar(label, {"accent": one.weight_bytes, "exponent": one.cache_bytes}, byte_size(one.bytes))
        for label, one in every.items()
    ]
    longest = max(1.1 * chip.memory, *(one.bytes for one in every.values()))
    return bars(rows, longest, chosen, chip.memory)


def memory_key(chip: Accelerator) -> Html:
    return tag(
        "span",
        tag("span", "weights", class_="why-key", style="--c:var(--pl-accent)"),
        tag("span", "notes on the text", class_="why-key", style="--c:var(--pl-exponent)"),
        tag("span", f"▏one {chip.name}: {byte_size(chip.memory)}"),
    )


def speed(every: dict[str, Costs], chosen: str | None, unit: str = "") -> Html:
    rows = [
        Bar(label, {"kept": one.tokens_a_second}, rounded(one.tokens_a_second) + unit)
        for label, one in every.items()
    ]
    return bars(rows, chosen=chosen)


def grid(fmt: Format) -> Html:
    return tag("div", tag("i"), class_="why-grid", style=f"--n:{fmt.mantissa_bits + 1}")


def _panel(title: str, picture: Html, note: object) -> Html:
    return tag("div", tag("b", title), picture, tag("small", note))
