"""A narrow multiplier gives a wide answer, if you split the numbers and go round several times."""

from decimal import Context
from functools import partial

import streamlit as st

from numerics.core.exact import Number
from numerics.experiments.long_multiply import (
    BinaryProduct,
    DecimalProduct,
    binary_product,
)
from ui import controls, shell, stage
from ui.lessons.split_multiply import device_probes, scene, tabs
from ui.number_text import counted, hex_code
from ui.shell import Preset

MULTIPLIERS = {counted(digits, "digit"): digits for digits in range(1, 7)} | {"BF16": None}
TIE = {"left": "1 + 2^-8", "right": "1 + 2^-8", "multiplier": "BF16"}
PRESETS = (
    Preset(
        "Three passes",
        "Each number is 2 digits plus a remainder. Only the smallest product is left out.",
        {},
    ),
    Preset(
        "One pass",
        "The fast way: round both numbers to fit, multiply once, and forget the remainders.",
        {"passes": 1},
    ),
    Preset(
        "Longer numbers",
        "Six digits need three pieces. The three products that are skipped are the smallest.",
        {"left": "3.14159", "right": "2.71828", "passes": 6},
    ),
    Preset(
        "A TPU drops a bit",
        "2⁻⁸ is one place beyond BF16, so one pass gives exactly 1. Add passes to get it back.",
        TIE | {"passes": 1},
    ),
    Preset(
        "1.2 × 1.2 on a TPU",
        "Six passes miss by one in the last bit, just as a real TPU did. Nine get it right.",
        {"left": "1.2", "right": "1.2", "multiplier": "BF16", "passes": 6},
    ),
)


@st.fragment
def lesson() -> None:
    with controls.row("split_multiply"):
        a = controls.number("First number, a", "left", "9.111")
        b = controls.number("Second number, b", "right", "9.222")
        digits = controls.choice("The multiplier takes", "multiplier", MULTIPLIERS, "2 digits")
        passes = controls.slider("Passes", "passes", 1, 9, 3)
    picture = shell.main_picture()
    shell.try_this("split_multiply", PRESETS)

    snippet, numbers = None, None
    if a is not None and b is not None:
        numbers = a, b
        with picture:
            snippet = show_product(a, b, digits, passes)

    shell.article()
    device_probes.run_it_live()
    shell.deeper(
        "split_tab",
        {
            "In binary": partial(tabs.in_binary, numbers),
            "On a real TPU": tabs.on_a_tpu,
            "Whole matrices": tabs.whole_matrices,
            "Run it live": device_probes.side_by_side,
        },
    )
    if snippet:
        shell.in_your_code(
            snippet,
            "Each library has a switch. On a TPU, set it once, at the start of your program.",
            """
            import torch_xla.backends  # importing torch_xla alone does not load it
            torch_xla.backends.set_mat_mul_precision("highest")  # TPU: six passes

            jnp.matmul(a, b, precision="BF16_BF16_F32_X6")  # JAX, for one product

            torch.backends.cuda.matmul.fp32_precision = "ieee"  # CUDA: no TF32

            torch.backends.mkldnn.allow_tf32 = False  # Intel GPUs: no TF32
            """,
        )


def show_product(a: Number, b: Number, digits: int | None, passes: int) -> str | None:
    """Draw the working, and return the code that repeats it."""
    settings = {"a": a, "b": b, "digits": digits, "passes": passes}
    try:
        shown = stage.show("partial_products", scene.long_product, {"passes": "passes"}, **settings)
    except ValueError as error:
        controls.problem(str(error))
        return None
    return in_decimal(a, b, digits, shown.facts) if digits else in_binary(passes, shown.facts)


def in_decimal(a: Number, b: Number, digits: int, product: DecimalProduct) -> str:
    to_30_digits = Context(prec=30).divide(*product.total.as_integer_ratio())
    return f"""
        from decimal import Context
        from fractions import Fraction
        import numerics as nm

        def pieces(x):  # high, middle and low
            for letter in "HML":
                piece = Fraction(Context(prec={digits}).divide(*x.as_integer_ratio()))
                yield letter, piece
                x = Fraction(x) - piece

        a, b = {typed_numbers()}
        of_a, of_b = dict(pieces(a)), dict(pieces(b))
        total = sum(of_a[i] * of_b[j] for i, j in {list(product.used)})
        print(Context(prec=30).divide(*total.as_integer_ratio()))  # {to_30_digits}
        on_a_tpu = nm.split_matmul([a], [b], passes=6)  # takes whole matrices too
        print(f"{{on_a_tpu:.9g}}")  # {binary_product(a, b, 6).total:.9g}
        """


def in_binary(passes: int, product: BinaryProduct) -> str:
    return f"""
        import numerics as nm
        a, b = {typed_numbers()}
        product = nm.split_matmul([a], [b], passes={passes})
        print(f"0x{{nm.encode(product, 'fp32'):08X}}")  # {hex_code(product.code, 32)}
        """


def typed_numbers() -> str:
    return ", ".join(f"nm.parse_number({st.session_state[key]!r})" for key in ("left", "right"))


shell.open_page(
    "split_multiply",
    "Cut each number into short pieces, and multiply those: one pass for each pair.",
)
lesson()
shell.close_lesson(
    "split_multiply",
    takeaways=(
        "An FP32 matmul may not use all of your bits: a TPU rounds its inputs to BF16 by default.",
        "Split the numbers, and passes buy bits. One, three and six typically get 8, 16 and 24 "
        "right, but count on only 7, 14 and 22 for a single product.",
        "Products of two small pieces hardly matter, so they are skipped. Six passes can miss "
        "FP32's last bit.",
        "The same setting means different things on different chips. Probe, and you will know.",
    ),
    sources={
        "PyTorch/XLA, Control MXU Floating Point Precision": "",
        "PyTorch/XLA's test of each precision": "https://github.com/pytorch/xla/blob/02a5069d/test/test_mat_mul_precision.py",
        "JAX issue 9973, a product recorded on a TPU": "https://github.com/jax-ml/jax/issues/9973",
        "JAX, Matmul precision": "https://docs.jax.dev/en/latest/201/precision.html",
        "XLA's multi-pass algorithms for GPUs": "https://github.com/openxla/xla/blob/0aa95bd7/xla/backends/gpu/transforms/dot_algorithm_rewriter.cc",
    },
)
