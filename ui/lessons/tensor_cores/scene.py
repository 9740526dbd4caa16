"""One dot product inside a GPU's adder, beside every GPU's answer."""

from collections.abc import Sequence
from functools import partial

from numerics.core.exact import Number
from numerics.core.formats import Format
from numerics.experiments import tensor_core_steps as steps
from ui.lessons.tensor_cores import pictures
from ui.markup import tag
from ui.number_text import counted, format_label, short
from ui.scene import SIMULATED, Scene


def adder(
    pairs: Sequence[tuple[Number, Number]], c: Number, inputs: Format, accumulator: Format, gpu: str
) -> Scene:
    operands = steps.round_operands(pairs, c, inputs, accumulator)
    comparison = steps.compare_gpus(operands)
    answer, cards = comparison.answers.get(gpu), pictures.side_by_side(comparison, gpu)
    if answer is None:
        sentence = (
            f"The {gpu}'s tensor cores have **no {format_label(inputs)} mode**. "
            f"The first here that does is the {next(iter(comparison.answers))}."
        )
        return Scene(cards, sentence, "Every GPU's answer", facts=(operands, comparison))
    origin = SIMULATED
    if gaps := steps.beyond_recordings(operands, answer):
        origin += f". **No published recording covers** {', or '.join(gaps)}."
    cut = f"**{counted(answer.terms_cut, 'term')}**" if answer.terms_cut else "**no term**"
    sentence = (
        f"The {gpu} cuts bits off {cut} and returns **{short(answer.value, pictures.DIGITS)}**. "
    )
    if reversal := steps.smaller_sum_from_larger_c(operands, answer):
        larger, result = (short(value, pictures.DIGITS) for value in reversal)
        sentence += f"A **larger** c, {larger}, gives a **smaller** sum: {result}."
    elif comparison.different_answers > 1:
        sentence += f"The same inputs get **{comparison.different_answers} different answers**."
    else:
        sentence += "Every GPU with this mode agrees."
    return Scene(
        tag("div", pictures.adder(answer), cards, class_="tc-scene"),
        sentence,
        f"The terms of the dot product as rows of bits, lined up in the {gpu}'s adder",
        partial(pictures.adder_rows, answer),
        origin,
        facts=(operands, comparison),
    )
