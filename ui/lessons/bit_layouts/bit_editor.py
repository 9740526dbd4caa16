"""A row of bits that flip when clicked."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from numerics.experiments.anatomy import Anatomy

_SCRIPT = Path(__file__).with_suffix(".js").read_text("utf-8")


def bit_editor(number: Anatomy, key: str, on_flip: Callable[[int], None]) -> None:
    fmt = number.fmt
    fields = (
        ("sign", int(fmt.signed), "−" if number.sign else "+"),
        ("exponent", fmt.exponent_bits, str(number.exponent_field)),
        ("mantissa", fmt.mantissa_bits, str(number.mantissa)),
    )
    # Registered on each run, because a registry lasts only as long as its server.
    mount = st.components.v2.component(
        "bit_editor",
        html='<div class="pl-editor" role="toolbar" aria-label="Bits"></div>',
        js=_SCRIPT,
        isolate_styles=False,
    )

    def flipped() -> None:
        if bits := st.session_state[key].bits:
            on_flip(int(bits, 2))

    # The bits go as text, since JavaScript's numbers stop at 53 bits. They go in a list, since
    # Streamlit loads pandas to search a dictionary for tables.
    described = [
        {"name": name, "width": width, "note": note} for name, width, note in fields if width
    ]
    mount(
        key=key,
        data=[f"{number.code:0{fmt.bits}b}", described],
        on_bits_change=flipped,
    )
