"""What a report and a comparison come to, in the same words on the page and in a terminal."""

from collections.abc import Iterator, Sequence

from numerics.core.formats import FORMATS
from numerics.reading.captures import MODEL_OUTPUT
from numerics.report.comparison import RunComparison
from numerics.report.comparison_walk import ABSENT, ComparedTensor
from numerics.report.roles import captured_as
from numerics.report.step_verdict import StepVerdict
from numerics.report.verdict import Verdict
from numerics.scaling.loss_scaling import TOLERATED_LOSS
from ui.markup import quoted, verbatim
from ui.number_text import byte_size, counted, harmed, percent, power, rounded

LIMITS_OF_A_SCORE = (
    "These scores are of the numbers alone, and a model can suffer where they look good. "
    "`precision-lab evaluate` measures that for a language model."
)
_FP16_MAX = f"{FORMATS['fp16'].max:,.0f}"


def about_the_file(verdict: Verdict) -> Iterator[str]:
    """The most urgent first."""
    if verdict.step:
        yield from about_the_step(verdict.step)
    elif verdict.broken:
        holds = f"{counted(verdict.broken, 'tensor')} already hold{'s' * (verdict.broken == 1)}"
        yield f"**{holds} NaN or infinity**, which the scores leave out."

    if verdict.unread_share > 0.5:
        yield (
            f"**Most of this file cannot be judged**: {percent(verdict.unread_share)} of it is "
            "integers or packed codes. What follows is only about the rest."
        )
    is_all = len(verdict.covered) == len(verdict.ranked)
    where = "every tensor" if is_all else "every large matrix"
    if void := [tensor.name for tensor, _ in verdict.covered if tensor.is_void]:
        yield f"**No format** can be named, because {_some(void)} no finite value."
    elif verdict.common:
        yield (
            f"The smallest format that {verdict.goal} in {where} is **{verdict.common}**: "
            f"{byte_size(verdict.common_bytes)}, against {byte_size(verdict.stored_bytes)} now."
        )
    else:
        yield f"**No one format** {verdict.goal} in {where}."
    if verdict.covered_share < 1:
        rest = "" if is_all else " The other tensors are counted as they are stored."
        yield f"That covers **{percent(verdict.covered_share)}** of the file's bytes.{rest}"


def about_the_step(step: StepVerdict) -> Iterator[str]:
    if step.beyond_fp16:
        yield (
            f"**FP16 cannot hold this step**, whatever the loss scale: {_some(step.beyond_fp16)} "
            f"values beyond {_FP16_MAX}."
        )
    if step.state == "forward_broken":
        yield (
            f"**The forward pass holds NaN or infinity**, which no loss scale can mend: "
            f"{_some(step.culprits)} some. Compare it with a run in FP32 to find the first."
        )
    elif step.state == "overflowed":
        yield f"**This step overflowed: lower the loss scale.** {_some(step.culprits)} infinities."
    elif step.state == "nan_gradients":
        yield (
            f"**The gradients hold NaN**, but no infinity: {_some(step.culprits)} some. This step "
            "cannot tell an overflow from a 0/0. If a lower loss scale cures it, it was an "
            "overflow."
        )
    elif step.state == "vanished":
        yield "**Every gradient is zero.** In FP16 that is underflow: raise the loss scale."
    elif step.window:
        low, high = step.window
        need = "no change" if low <= 0 <= high else "a higher one" if low > 0 else "a lower one"
        yield (
            f"In FP16, every gradient is safe with a loss scale of **{scale_window(step.window)}** "
            f"times the one that it was captured with, so it **needs {need}**."
        )
    elif step.highest is not None:
        yield (
            f"In FP16, **no one loss scale** keeps {percent(1 - TOLERATED_LOSS)} of every "
            f"gradient. The best is **{power(2, step.highest)}** times the one that it was "
            f"captured with, the highest that does not overflow. It loses {harmed(step.lost)} of "
            f"all their values, and the largest share in {quoted(step.culprits[0])}."
        )


def scale_window(window: tuple[int, int] | None) -> str:
    return f"{power(2, window[0])} to {power(2, window[1])}" if window else "none"


def _some(names: Sequence[str]) -> str:
    others = len(names) - 1
    return quoted(names[0]) + (f" and {others:,} more have" if others else " has")


def about_two_runs(comparison: RunComparison) -> Iterator[str]:
    """Whichever came first is said first."""
    broken, diverging = comparison.first_non_finite, comparison.first_divergence
    if diverging and diverging.is_in_one_run:
        lacking = comparison.files[diverging.b == ABSENT]
        yield (
            f"The runs first part at {quoted(diverging.name)}: **{verbatim(lacking)} has no such "
            "gradient**. Look there for a `detach()`, a `no_grad` or a frozen weight."
        )
    elif diverging:
        assert diverging.error and diverging.explained
        yield (
            f"The runs first part at {quoted(diverging.name)}: they differ by "
            f"**{error_text(diverging.error, 3)}** there, and rounding explains up to "
            f"{error_text(diverging.explained, 3)}. {_why_they_part(diverging, comparison)}"
        )
    if broken:
        yield f"The first **NaN or infinity** is in {quoted(broken.name)}{_how(broken, comparison)}"
    elif diverging:
        yield "Neither run holds NaN or infinity."
    elif undecided := comparison.undecided_from:
        yield (
            f"**These runs cannot tell** whether anything is wrong from {quoted(undecided.name)} "
            "on: by then they are so far apart that a fault would not stand out. Up to there, "
            "rounding explains the difference, and neither run holds NaN or infinity. Try again "
            "with a wider format in place of the narrower, or with a shorter input."
        )
    elif largest := max(tensor.error or 0 for tensor in comparison.tensors):
        limit = max(tensor.explained or 0 for tensor in comparison.tensors)
        yield (
            "Neither run holds NaN or infinity, and **no module adds more error than rounding "
            f"explains**. The runs differ by {error_text(largest)} at most, and a fault that adds "
            f"under {error_text(limit)} could hide in that."
        )
    else:
        yield "Neither run holds NaN or infinity, and all that was compared is **identical**."
    too_large = [tensor.name for tensor in comparison.tensors if tensor.headroom < 0]
    if too_large and not broken:
        yield f"FP16 would overflow: {_some(too_large)} values beyond {_FP16_MAX}."


def _why_they_part(tensor: ComparedTensor, comparison: RunComparison) -> str:
    if tensor is comparison.tensors[0]:
        return "That is the first module, so check that both had the same inputs and weights."
    in_fp16 = [sizes.largest for sizes in (tensor.a, tensor.b) if sizes.dtype == "float16"]
    if (
        "gradient" in captured_as(tensor.name)
        and min(in_fp16, default=1) < FORMATS["fp16"].min_normal
    ):
        return "In FP16 all of that gradient is subnormal or zero. Scale the loss, or use BF16."
    if MODEL_OUTPUT in tensor.name:
        return "That is what the model returns, so look at what it computes after its last module."
    return (
        "Look at that module, and at what is computed just before it. It is at fault, or it is "
        "random as dropout is, or it magnifies rounding, as a softmax of large scores does, or a "
        "router that is near a tie."
    )


def _how(tensor: ComparedTensor, comparison: RunComparison) -> str:
    runs = zip(comparison.files, (tensor.a, tensor.b), strict=True)
    spoiled = [file for file, sizes in runs if sizes.nans or sizes.infinities]
    if len(spoiled) == 2:
        return ", in both runs."
    where = f", in the run {quoted(spoiled[0])}."
    if tensor.headroom < 0 and "float16" in (tensor.a.dtype, tensor.b.dtype):
        largest = max(tensor.a.largest, tensor.b.largest)
        return f"{where} The other reaches **{largest:,.0f}** there, and FP16 ends at {_FP16_MAX}."
    return where


def error_text(error: float, digits: int = 2) -> str:
    return f"{rounded(100 * error, digits)}%" if error else "0"


def notes_text(notes: Sequence[str]) -> str:
    return verbatim(" ".join(notes))
