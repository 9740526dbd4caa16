"""The code that repeats what the workbench shows."""

from collections.abc import Sequence

from numerics.report.diagnosis import Diagnosis, Outcome
from numerics.report.verdict import Goal
from ui import shell

_LONGEST_QUOTED = 2000  # characters of a paste


def for_a_report(
    tensor: Diagnosis, best: Outcome | None, goal: Goal, files: Sequence[str], pasted: str
) -> None:
    """With neither `files` nor `pasted`, it is of the samples."""
    lines = ["import numerics as nm", ""]
    path = repr(files[0] if len(files) == 1 else list(files)) if files else "nm.SAMPLES"
    if len(pasted) > _LONGEST_QUOTED:
        lines.append("# First save what you pasted as pasted.txt.")
    elif pasted:
        lines = ["from pathlib import Path", "", *lines]
        lines.append(f"Path('pasted.txt').write_text({pasted!r}, 'utf-8')")
    elif files:
        lines.append("# Run this in the folder that you uploaded from.")
    arguments = ["'pasted.txt'" if pasted else path]
    arguments += ["apply_scales=True"] if tensor.dtype.endswith("with scales") else []
    how = ""
    if len(tensor.summed_axes) > 1:
        how = f", {tensor.name!r}"
    elif len(tensor.shape) > 2 or (len(tensor.shape) == 2 and tensor.summed_axes == (0,)):
        how = f", axis={tensor.summed_axes[0]}"
    lines += [
        f"tensor = nm.load_tensors({', '.join(arguments)})[{tensor.name!r}]",
        f"best = nm.smallest_format(nm.diagnose(tensor{how}), nm.{goal!r})",
        f"print(best and best.scheme)  # {best and best.scheme}",
    ]
    shell.in_your_code(
        "\n".join(lines),
        "To see your own model, save one step's weights, activations and gradients. Upload the "
        "file, or run `precision-lab report step.safetensors` at any size.",
        """
        from numerics.live.capture import capture

        with capture(model, "step.safetensors"):
            loss_function(model(x), y).backward()
        """,
    )


def for_two_runs() -> None:
    shell.in_your_code(
        """
        import numerics as nm

        print(nm.quantize(300 * 300, "fp16"))  # inf
        """,
        "A square is enough to leave FP16's range, which is why norms work in FP32. To find such a "
        "place in your own model, capture it twice. Upload both files, or run `precision-lab "
        "compare fp32.safetensors fp16.safetensors` at any size.",
        """
        from numerics.live.capture import capture

        model.eval()  # dropout would make any two runs differ
        with capture(model, "fp32.safetensors", weights=False):
            model(x)
        with capture(model.half(), "fp16.safetensors", weights=False):
            model(x.half() if x.is_floating_point() else x)
        """,
    )
