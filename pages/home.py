"""One live example, then the map of the course."""

from itertools import groupby

import streamlit as st

from course.catalog import PAGES, Link
from ui import controls, figures, markup, navigation, shell
from ui.lessons.home import pictures
from ui.number_text import counted, percent

NAMED = {23: "FP32", 10: "FP16", 7: "BF16", 3: "FP8"}


def caption(bits: int) -> str:
    return counted(bits, "mantissa bit") + (f", like {NAMED[bits]}" if bits in NAMED else "")


@st.fragment
def example() -> None:
    bits = controls.slider("Mantissa bits kept after each operation", "home_bits", 3, 23, 7)
    with shell.main_picture():
        pair = (pictures.fractal(shown, caption(shown)) for shown in (23, bits))
        alt = "The same fractal computed in full and in reduced precision"
        body = markup.tag("div", *pair, class_="pl-pair")
        figures.drawing(body, "fractal", alt, lambda: pictures.times(bits).tolist())
        changed = percent((pictures.times(bits) != pictures.times(23)).mean())
        shell.finding(
            f"One program drew both. With {bits} mantissa bits, **{changed}** of the pixels differ."
        )


shell.dress("home")
st.title("Precision Lab", anchor=False)
shell.prose(
    "**Accelerators get their speed by throwing bits away.** Find out which ones, what it costs, "
    "and how to get them back."
)
example()

if not shell.presenting():
    st.header("The lessons, in order", anchor=False)
    for part, pages in groupby(PAGES.values(), lambda page: page.part):
        st.subheader(part, anchor=False)
        with st.container(horizontal=True, key=f"map_{part}"):
            for page in pages:
                navigation.link(Link(page.name, {}), f"**{page.title}** {page.question}", page.icon)
