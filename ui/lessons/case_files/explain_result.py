"""Explain my result: which precision mode printed these digits?"""

from functools import partial

import streamlit as st

from course.tpu_results import TWO_BY_TWO
from numerics.reading.printed_digits import MAX_ENTRIES, read_matrix, read_printed
from numerics.report.explain import Explanation, explain
from ui import controls, figures, shell
from ui.lessons.case_files import pictures
from ui.shell import Preset

_SHOWN, _ENTRIES_SHOWN = 6, 16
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
        "Not rounding at all",
        "A made-up result: B was transposed by mistake. No precision explains that.",
        {"mine_result": "tensor([[0.1674, 0.1108],\n        [0.2055, 0.1262]])"},
    ),
)


@st.fragment
def explain_my_result() -> None:
    shell.prose(
        "Paste two matrices and the product that your device gave, as NumPy, PyTorch, JAX or a "
        f"spreadsheet shows them, with up to {MAX_ENTRIES} numbers each. `print(x.tolist())` gives "
        "every digit. They become part of this page's address, so you can share it."
    )
    with controls.row("explain"):
        a = controls.text("Matrix A", "mine_a", _ON_A_TPU["mine_a"], read_matrix, lines=3)
        b = controls.text("Matrix B", "mine_b", _ON_A_TPU["mine_b"], read_matrix, lines=3)
        printed = controls.text(
            "A @ B on your device", "mine_result", _ON_A_TPU["mine_result"], read_printed, lines=3
        )
    shell.try_this("explain", _EXAMPLES)
    if a is None or b is None or printed is None:
        return
    try:
        explanation = explain(a, b, printed)
    except ValueError as error:
        controls.problem(str(error))
        return

    shell.finding(_verdict(explanation))
    figures.drawing(
        pictures.ranking(explanation, max(_SHOWN, len(explanation.matches))),
        "modes_ranked",
        "Precision modes, ranked by the printed digits that they reproduce",
        partial(pictures.ranking_rows, explanation),
        "**Simulated**. These are the best modes; the CSV ranks them all",
    )
    header, rows = pictures.side_by_side(explanation)
    alt = "Your result beside the best mode's"
    figures.table(header, rows, "best_mode", alt, "**Simulated**", shown=slice(_ENTRIES_SHOWN))


def _verdict(explanation: Explanation) -> str:
    best, digits = explanation.ranking[0], explanation.digits
    name = pictures.mode_names(best.modes)[0]
    everything = "the one digit" if digits == 1 else f"all {digits} digits"
    if len(explanation.ranking) == 1 and explanation.matches:
        return "**Every mode** gives this result. Try numbers with more digits."
    if len(explanation.matches) == 1:
        shared = " The modes named with it give the same bits." * (len(best.modes) > 1)
        return f"**{name}** reproduces {everything} that you pasted.{shared}"
    if explanation.matches:
        return (
            f"**Several modes** reproduce {everything} that you pasted, among them {name}. "
            "Paste more digits to tell them apart."
        )
    nearest = (
        f"**None of these.** The nearest, {name}, reproduces {best.digits} of {digits} digits."
    )
    if explanation.within_reordering:
        return f"{nearest} It is so close that adding in another order could explain the rest."
    return f"{nearest} Check that A and B have all their digits, then look for a bug in the code."
