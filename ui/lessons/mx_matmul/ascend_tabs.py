"""The MX matmul lesson's sections on Huawei's Ascend."""

from functools import cache

import streamlit as st

from numerics.chips import ascend
from numerics.chips.ascend import Check, Config, Placement
from numerics.chips.ascend_calls import host_calls, kernel_calls
from numerics.chips.ascend_layouts import MATRICES, StoredMatrix, journey
from numerics.experiments.mx_steps import block_steps
from numerics.scaling.mx import BLOCK_SIZE, ELEMENTS
from ui import controls, figures, markup, shell
from ui.lessons.mx_matmul import ascend_pictures as pictures
from ui.number_text import counted, short

_ORIGIN = "**Simulated** from Huawei's documentation, not run on an Ascend"
_POSITIONS = {
    "GM": ("GM", "GM"),
    "UB": ("UB", "GM"),
    "TSCM from GM": ("TSCM", "GM"),
    "TSCM from UB": ("TSCM", "UB"),
}


def will_it_run() -> None:
    shell.prose(
        "Huawei's Ascend 950 multiplies MX operands natively, in a call named MxMatmul. Inputs "
        "can be in global memory (GM), in the vector unit's buffer (UB) or already in L1 (TSCM). "
        "Describe one core's share of a product, and each documented rule is checked."
    )
    config = _ask_for_config()
    if config is None:
        return
    checks = ascend.check(config)
    broken = sum(bool(rule.fixes) for rule in checks)
    provided = ", provided that you pad the scales" if config.scale_k > config.blocks else ""
    shell.finding(
        f"**No:** this breaks {counted(broken, 'rule')}. The calls appear once all are met."
        if broken
        else f"**Yes:** every documented rule is met{provided}."
    )
    st.html(_sizes(config))
    rows = [(_verdict(rule), rule.rule, " ".join(rule.fixes) or rule.duty) for rule in checks]
    figures.table(
        ("Verdict", "Rule", "What to do"), rows, "ascend_rules", "Each rule, met or broken", _ORIGIN
    )
    if not broken:
        for side, calls in (("On the host", host_calls), ("In the kernel", kernel_calls)):
            shell.prose(f"**{side}**, in this order:")
            st.code("\n".join(calls(config)), language="cpp", wrap_lines=True)


def _ask_for_config() -> Config | None:
    def named(*names: str) -> dict[str, str]:
        return {name.upper(): name for name in names}

    with controls.row("ascend_sizes"):
        m, n, k = (
            controls.count(name, f"ascend_{name.lower()}", default, 1, ascend.MAX_SIZE)
            for name, default in (("M", 64), ("N", 128), ("K", 70))
        )
        templates = {name: name for name in (*ascend.TEMPLATES, "IBShare")}
        template = controls.choice("Template", "ascend_template", templates)
    with controls.row("ascend_types"):
        a_type = controls.choice("Type of A", "ascend_a", named(*ELEMENTS), "E4M3")
        b_type = controls.choice("Type of B", "ascend_b", named(*ELEMENTS), "E4M3")
        results = named(*ascend.RESULT_TYPES)
        c_type = controls.choice("Type of C", "ascend_c", results)
        bias_type = controls.choice("Bias", "ascend_bias", {**results, "None": None})
    with st.expander("Positions, formats and transposes"):
        a, b, scale_a, scale_b = map(_ask_for_placement, MATRICES)
    if m is None or n is None or k is None:
        return None
    return Config(m, n, k, a_type, b_type, a, b, scale_a, scale_b, c_type, bias_type, template)


def _ask_for_placement(name: str) -> Placement:
    key, layouts = f"ascend_{name.lower()}", {layout: layout for layout in ascend.LAYOUTS}
    with controls.row(f"{key}_placement"):
        position, source = controls.choice(f"**{name}** is in", f"{key}_in", _POSITIONS)
        layout = controls.choice(f"Format of {name}", f"{key}_format", layouts)
        transposed = controls.choice(
            f"Is {name} transposed?", f"{key}_transposed", {"No": False, "Yes": True}
        )
    return Placement(position, layout, transposed, source)


def _sizes(config: Config) -> markup.Html:
    padding = "the extra scales are zero bytes" if config.scale_k > config.blocks else "no padding"
    buffer = (
        " + ".join(f"{config.buffer_bytes(name):,} for {name}" for name in ("scaleA", "scaleB"))
        if config.temporary_bytes
        else "only for ND scales in UB"
    )
    return markup.stats(
        markup.stat("Blocks along K", f"{config.blocks:,}", f"⌈{config.k:,} / {BLOCK_SIZE}⌉"),
        markup.stat("scaleK, padded to even", f"{config.scale_k:,}", padding, "exponent"),
        markup.stat("Temporary buffer", f"{config.temporary_bytes:,} bytes", buffer, "accent"),
    )


def _verdict(rule: Check) -> markup.Html:
    if rule.fixes:
        return markup.tag("span", "✕ Broken", class_="mm-broken")
    if rule.duty:
        return markup.tag("span", "! Up to you", class_="mm-duty")
    if rule.applies:
        return markup.tag("span", "✓ Met", class_="mm-met")
    return markup.tag("span", "Not needed", class_="mm-idle")


def memory_orders() -> None:
    shell.prose(
        "On its way to the multiplier, each matrix is cut into tiles. In a name such as Nz, the "
        "capital is the order of the tiles and the small letter the order inside one: **Z** goes "
        "row by row, **N** column by column. ND is the ordinary order. Tiles are numbered as they "
        "lie in memory, and each line starts at its dot."
    )
    with controls.row("ascend_orders"):
        bits = controls.choice("Elements", "ascend_width", {"FP8": 8, "FP4": 4})
    stages = _stages(bits)
    figures.drawing(
        _journeys(bits),
        "ascend_orders",
        "The order of A, B and their scales in global memory, L1 and L0",
        lambda: [
            ("matrix", "memory", "order", "row", "offset of each column, in elements"),
            *(
                (matrix, stage.memory, stage.order, row, *offsets)
                for matrix, levels in stages.items()
                for stage in levels
                for row, offsets in enumerate(stage.offsets.tolist())
            ),
        ],
        _ORIGIN,
    )
    shell.finding(
        f"In L0, A and B both hold runs of **{stages['A'][-1].tile[1]} elements along K**: "
        "32 bytes. At every level, two scales that are neighbours along K lie side by side."
    )
    shell.prose(
        "**FP4 packing.** Two neighbours along the inner axis share a byte, the first in its low "
        "half. That is why the inner axis must be even, and why an FP4 tile holds twice as many."
    )
    block = block_steps([1, -6, 0.5, 3, -1.5, 0, 4, 2], "e2m1")
    body = pictures.nibbles(list(map(short, block.elements)), block.codes.tolist(), block.packed)
    figures.drawing(
        body,
        "fp4_packing",
        "Eight E2M1 elements packed into four bytes",
        lambda: [("byte", "value"), *enumerate(block.packed)],
    )


@cache  # one entry for each width
def _stages(bits: int) -> dict[str, tuple[StoredMatrix, ...]]:
    m, k, n = 32, 128, 64
    blocks = k // BLOCK_SIZE
    shapes = {"A": (m, k), "B": (k, n), "scaleA": (m, blocks), "scaleB": (blocks, n)}
    return {matrix: journey(matrix, shape, bits) for matrix, shape in shapes.items()}


@cache
def _journeys(bits: int) -> markup.Html:
    return pictures.journeys(_stages(bits))
