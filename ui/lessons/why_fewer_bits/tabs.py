"""The deeper sections of the first lesson."""

from numerics.core.formats import Format
from numerics.experiments.serving_costs import Accelerator, Costs, Model
from ui import controls, shell
from ui.number_text import byte_size, counted, equals, rounded, short


def the_sums(model: Model, fmt: Format, context: int, chip: Accelerator, costs: Costs) -> None:
    each = f"{short(fmt.bits / 8)} bytes"
    shell.formula(
        f"weights = {model.weights:,} × {each} ≈ {byte_size(costs.weight_bytes)}",
        f"cache   = {model.cached_for_a_token:,} × {context:,} tokens × {each} ≈ "
        f"{byte_size(costs.cache_bytes)}",
        f"ceiling = {byte_size(chip.bandwidth)} a second / {byte_size(costs.bytes)} ≈ "
        f"{rounded(costs.tokens_a_second)} tokens a second",
    )


def any_model() -> None:
    shell.prose("The same sums for numbers of your own, with the weights alone.")
    with controls.row("any_model"):
        billions = controls.count("Billions of weights", "any_billions", 30, 1, 10**6)
        bits = controls.count("Bits for each", "any_bits", 8, 1, 64)
        bandwidth = controls.count("GB read a second", "any_bandwidth", 3000, 1, 10**6)
        digits = controls.count("Binary digits multiplied", "any_digits", 8, 1, 113)
    if billions and bits and bandwidth:
        size = billions * bits / 8
        shell.formula(
            f"size    = {billions} billion × {bits} bits / 8 {equals(size)} GB",
            f"ceiling = {bandwidth} / {short(size)} {equals(bandwidth / size)} tokens a second",
        )
    if digits:
        shell.formula(f"grid    = {digits} × {digits} = {counted(digits**2, 'cell')}")


def left_out() -> None:
    shell.prose(
        "These are estimates, and each is a hopeful one. **Memory** leaves out working space, "
        "and the scales that 8-bit and 4-bit numbers need. It also keeps the KV cache as narrow as "
        "the weights, where real systems often keep it wider.",
        "**Speed** is a ceiling for one conversation. Real programs reach only a part of the "
        "published bandwidth. A server shares each reading of the weights among many "
        "conversations, until arithmetic becomes the limit. Several chips add their bandwidths, "
        "but must also talk to each other.",
        "**The multiplier** counts only the grid for the significant digits. A real one also adds "
        "exponents and lines up its results, so it shrinks less than the grid does. Not every chip "
        "has a multiplier for every width: one without it widens the numbers first.",
    )
