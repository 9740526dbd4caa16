"""A float is a sign, a power of two, and a place between that power and the next."""

from functools import partial

import streamlit as st

from numerics.core.exact import Number
from numerics.core.formats import FORMATS, Format, Specials
from numerics.experiments.anatomy import read_value_or_code, store, typed_form
from ui import controls, figures, markup, shell, stage
from ui.lessons.bit_layouts import pictures, scene
from ui.lessons.bit_layouts.bit_editor import bit_editor
from ui.number_text import hex_code, short
from ui.shell import Preset

EXAMPLE = "0.1"
LINED_UP = [FORMATS[name] for name in ("fp32", "tf32", "bf16", "fp16", "e5m2", "e4m3", "e2m1")]
SPECIALS: dict[str, Specials] = {
    "∞ and NaN": "ieee",
    "NaN only": "nan_only",
    "NaN in place of −0": "nan_at_minus_zero",
    "None": "none",
}
PRESETS = (
    Preset("One tenth", "A tenth never ends in binary, just as a third never ends in decimal.", {}),
    Preset(
        "257 in BF16",
        "Eight significant bits count only to 256. After that, odd numbers do not exist.",
        {"value": "257"},
    ),
    Preset(
        "The top of FP16",
        "Step up once. The exponent fills with ones, and that code means infinity.",
        {"format": "FP16", "value": "0x7BFF"},
    ),
    Preset(
        "The smallest step",
        "With an exponent of all zeros the leading 1 becomes a 0. That makes a subnormal.",
        {"format": "FP16", "value": "0x0001"},
    ),
    Preset(
        "Only four bits",
        "Sixteen codes in all. Step through them: the gap doubles at 2, and again at 4.",
        {"format": "E2M1", "value": "1.5"},
    ),
)


@st.fragment
def lesson() -> None:
    with controls.row("bit_layouts"):
        fmt = controls.format_choice(
            "Format", "format", list(FORMATS), "bf16", on_change=keep_value
        )
        reading = controls.text(
            "A number to store",
            "value",
            EXAMPLE,
            partial(read_value_or_code, fmt=fmt),
            help="Or the bits themselves, such as 0x3F80 or 0b0110.",
        )
        # After a mistake go on with the example, or the tabs would lose their settings.
        written = st.session_state["value"] if reading else EXAMPLE
        number, typed = reading or read_value_or_code(EXAMPLE, fmt)
        st.session_state["_value_of_code"] = typed_form(number.value) if typed is None else None
        with st.container(horizontal=True, gap="xsmall", key="steps"):
            for label, direction in (("Step down", -1), ("Step up", 1)):
                target = number.neighbour(direction) if reading else None
                go = partial(set_code, fmt, target.code if target else 0)
                st.button(label, key=f"step_{direction}", on_click=go, disabled=not target)
    with shell.main_picture():
        if not reading:
            shell.prose(f"Until your value can be read, **this shows {EXAMPLE}**.")
        bit_editor(number, "bits", partial(set_code, fmt))
        stage.show("number", scene.stored_number, {}, number=number, typed=typed)
    shell.try_this("bit_layouts", PRESETS)
    shell.article()

    value = number.value if typed is None else typed
    shell.deeper(
        "bits_tab",
        {
            "Across formats": partial(across_formats, value, fmt),
            "Limits": partial(limits, fmt),
            "Range or precision": partial(range_or_precision, fmt),
            "Design your own": partial(design_your_own, value),
        },
    )
    code = hex_code(number.code, fmt.bits)
    asked = f'nm.encode(nm.parse_number({written!r}), "{fmt.name}")'
    shell.in_your_code(
        f"""
        import numerics as nm

        code = {code if typed is None else asked}
        print(f"{{code:0{fmt.bits}b}}")  # {number.code:0{fmt.bits}b}
        print(nm.decode(code, "{fmt.name}"))  # {number.value}
        """,
        "In PyTorch, `view` shows the same bits as an integer, and `finfo` gives a format's "
        "limits.",
        """
        x = torch.tensor(0.1, dtype=torch.bfloat16)
        hex(x.view(torch.uint16).item())
        torch.finfo(torch.bfloat16)
        """,
    )


def set_code(fmt: Format, code: int) -> None:
    controls.change({"value": hex_code(code, fmt.bits)})


def keep_value() -> None:
    """A code means something else in another format, so carry its value over instead."""
    if value := st.session_state.get("_value_of_code"):
        controls.change({"value": value})


def across_formats(value: Number, chosen: Format) -> None:
    shell.prose(
        "The same value, with the exponents ending in one column. BF16 and TF32 are the top of "
        "FP32, and E5M2 is the top of FP16. Only rounding makes their last bits differ."
    )
    numbers = [store(value, fmt) for fmt in LINED_UP if fmt.has_nan or value == value]
    figures.drawing(
        pictures.aligned(numbers, chosen),
        "across_formats",
        "The value's bits in each format, lined up",
        lambda: [
            ("format", "code", "value"),
            *((n.fmt.name, hex(n.code), n.value) for n in numbers),
        ],
    )


def limits(chosen: Format) -> None:
    shell.prose(
        "Exponent bits set the largest and smallest values. Mantissa bits set epsilon. Take care "
        "with names: E4M3 here is the usual one, `float8_e4m3fn`, and `float8_e4m3` is another "
        "format."
    )
    formats = list(FORMATS.values())
    rows = [pictures.limits_row(fmt) for fmt in formats]
    alt = "The limits of every format"
    figures.table(pictures.LIMITS_HEADER, rows, "limits", alt, highlight=formats.index(chosen))


def range_or_precision(chosen: Format) -> None:
    shell.prose(
        "Each bit buys one or the other. FP16 and BF16 spend the same 16 bits differently, and "
        "training has mostly chosen range."
    )
    formats = [fmt for fmt in FORMATS.values() if not fmt.name.startswith("float8")]
    alt = "Each format's precision against its range"
    figures.chart(pictures.range_against_precision(formats, chosen), "range_precision", alt)


def design_your_own(value: Number) -> None:
    shell.prose(
        "Share out the bits yourself. The bias is taken from the exponent, so a larger one slides "
        "every value down. Each code that is set aside for ∞ or NaN is one value fewer."
    )
    with controls.row("design"):
        exponent_bits = controls.slider("Exponent bits", "exponent_bits", 1, 8, 3)
        mantissa_bits = controls.slider("Mantissa bits", "mantissa_bits", 0, 7, 2)
        shift = controls.slider("Bias, beyond the usual", "bias_shift", -8, 8, 0, format="%+d")
        specials = controls.choice("Special values", "specials", SPECIALS)
    try:
        bias = Format("usual", exponent_bits, 1, specials="none").bias + shift
        fmt = Format("Yours", exponent_bits, mantissa_bits, bias, specials)
        number = store(value, fmt)
    except ValueError as error:
        controls.problem(str(error))
        return
    st.html(markup.table(pictures.LIMITS_HEADER, [pictures.limits_row(fmt)]))
    chart = pictures.every_value(fmt)
    figures.chart(chart, "your_format", "The positive values of your format against their codes")
    shell.finding(
        f"Your {fmt.bits}-bit format has {fmt.max_code:,} positive values. It stores "
        f"{short(value, 9)} as `{number.code:0{fmt.bits}b}`, which is **{short(number.value, 9)}**."
    )
    shell.prose(
        f'To round to it: `nm.quantize(x, nm.Format("mine", {exponent_bits}, {mantissa_bits}, '
        f'bias={bias}, specials="{specials}"))`.'
    )


shell.open_page(
    "bit_layouts",
    "A float is a number with a fractional part, packed into a few bits.",
)
lesson()
shell.close_lesson(
    "bit_layouts",
    takeaways=(
        "The exponent picks a power of two, and the mantissa picks an even step toward the next.",
        "A format's values are exact. The error comes in when your number is not one of them.",
        "The spacing doubles at each power of two, so large numbers are stored more coarsely.",
        "BF16 has nearly FP32's range with 8 significant bits. FP16 has 11, and stops at 65504.",
    ),
    sources={
        "ml_dtypes, specifications of the narrow formats": "https://github.com/jax-ml/ml_dtypes",
        "gfloat, generic floating-point formats": "https://github.com/graphcore-research/gfloat",
    },
)
