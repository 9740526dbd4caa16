"""Explain my result: which precision mode printed these digits?"""

from functools import partial
from urllib.parse import quote_plus

import streamlit as st

from course.tpu_results import TWO_BY_TWO
from numerics.report.explain import explain_product
from ui import controls, figures, shell
from ui.chores import in_worker
from ui.lessons.case_files import verdicts
from ui.shell import Preset
from ui.streamlit_internals import write_address

_SHOWN, _ENTRIES_SHOWN = 5, 16
_MOST_CHARACTERS = 400_000  # four rows of 4,096 numbers, with every digit
_LONGEST_ADDRESS = 7_000  # web servers commonly refuse a request line of 8 kB
_LABELS = {"mine_a": "Matrix A", "mine_b": "Matrix B", "mine_result": "A @ B on your device"}
_ONES = " ".join(["1"] * 1024)
_ON_A_TPU = {
    "mine_a": "[[0.3744, 0.1656],\n [0.4707, 0.1663]]",
    "mine_b": "[[0.3946, 0.1186],\n [0.1569, 0.3145]]",
    "mine_result": "[[{}, {}],\n [{}, {}]]".format(*TWO_BY_TWO.printed),
}
_EXAMPLES = (
    Preset("A TPU's result", "From JAX issue 9973.", {}),
    Preset(
        "An A100's result",
        "A matrix times its own transpose, from JAX issue 14157.",
        {
            "mine_a": "[[1.1111111 2.2222222]\n [3.3333333 4.4444444]]",
            "mine_b": "[[1.1111111 3.3333333]\n [2.2222222 4.4444444]]",
            "mine_result": "[[ 6.175251 13.585552]\n [13.585552 30.876255]]",
        },
    ),
    Preset(
        "1,024 ones",
        "In PyTorch issue 83863, a CPU's BF16 product of ones went wrong at this length.",
        {"mine_a": _ONES, "mine_b": _ONES, "mine_result": "tensor([[256.]], dtype=torch.bfloat16)"},
    ),
    Preset(
        "Too few digits",
        "A CPU's FP32 product. Four decimals hide the digits in which the finer modes differ.",
        {
            "mine_a": "tensor([[-0.8733,  0.4376],\n        [-0.4866, -0.7840]])",
            "mine_b": "tensor([[-0.2983, -0.9361],\n        [-0.5051,  1.5187]])",
            "mine_result": "tensor([[ 0.0395,  1.4821],\n        [ 0.5411, -0.7351]])",
        },
    ),
    Preset(
        "Not rounding at all",
        "A made-up result: B was transposed by mistake. No precision explains that.",
        {"mine_result": "tensor([[0.1674, 0.1108],\n        [0.2055, 0.1262]])"},
    ),
)

_explained = in_worker(explain_product, remember=8)


@st.fragment
def explain_my_result() -> None:
    shell.prose(
        "Paste two matrices and the product that your device gave, as NumPy, PyTorch, JAX or a "
        "spreadsheet shows them, with any `dtype`. Rows can be thousands of numbers long. "
        "`print(x.tolist())` gives every digit, and so the sharpest answer. What you paste becomes "
        "part of this page's address, so you can share it."
    )
    with controls.row("explain"):
        texts = [
            controls.text(label, key, _ON_A_TPU[key], _within_limit, lines=3)
            for key, label in _LABELS.items()
        ]
    _keep_address_short()
    shell.try_this("explain", _EXAMPLES)
    if None in texts:
        return
    explanation = _explained(*texts)

    shell.finding(verdicts.verdict(explanation))
    figures.drawing(
        verdicts.ranking(explanation, _SHOWN),
        "modes_ranked",
        "Precision modes, and how many entries of your result each can give",
        partial(verdicts.ranking_rows, explanation),
        "**Simulated**. These are the best modes; the CSV ranks them all",
    )
    header, rows = verdicts.side_by_side(explanation)
    origin = "**Simulated**"
    if not verdicts.compared_with(explanation).is_bit_exact:
        origin += ". A range covers the order of addition"
        origin += " and the digits of A and B that were not printed" * explanation.rounded_inputs
    alt = "Your result beside the best mode's"
    figures.table(header, rows, "best_mode", alt, origin, shown=slice(_ENTRIES_SHOWN))


def _within_limit(text: str) -> str:
    if len(text) > _MOST_CHARACTERS:
        raise ValueError(
            f"That is over {_MOST_CHARACTERS:,} characters. Paste a few rows of A and a few "
            "columns of B, or call numerics.explain_product on the whole arrays."
        )
    return text


def _keep_address_short() -> None:
    """An address that is too long would not open again."""
    texts = {key: str(controls.value(key)) for key in _LABELS}
    is_long = (
        sum(len(quote_plus(text[:_LONGEST_ADDRESS])) for text in texts.values()) >= _LONGEST_ADDRESS
    )
    if is_long:
        st.caption("This is too long for the address, so a link or a reload will not keep it.")
    if is_long or st.session_state.get("_explain_was_long"):
        for key, text in texts.items():
            write_address(key, [] if is_long or text == _ON_A_TPU[key] else [text])
    st.session_state["_explain_was_long"] = is_long
