"""What can be said about a format before looking at any tensor."""

from numerics.core.formats import FORMATS
from numerics.core.measures import DECIBELS_A_BIT
from numerics.reading.parse import parse_finite
from numerics.report.diagnosis import CANDIDATES
from ui import controls, figures, shell
from ui.number_text import counted, decibels, format_label, short

_FORMATS = ("fp32", "fp16", "bf16", "e4m3", "e5m2")
_SHAPE = (4096, 4096)


def show() -> None:
    shell.prose("While the values fit its range, a format's noise depends only on its mantissa.")
    with controls.row("noise_estimate"):
        wide = controls.format_choice("From", "noise_from", _FORMATS, "fp16")
        narrow = controls.format_choice("To", "noise_to", _FORMATS, "bf16")
    lost = wide.mantissa_bits - narrow.mantissa_bits
    shell.finding(
        f"From {format_label(wide)} to {format_label(narrow)} a tensor "
        f"{'gains' if lost < 0 else 'loses'} {counted(abs(lost), 'mantissa bit')}: about "
        f"**{decibels(abs(lost) * DECIBELS_A_BIT)} dB**."
    )
    megabytes = controls.text(
        "A BF16 checkpoint of this many MB", "checkpoint_mb", "1000", _positive, width=280
    )
    if megabytes is None:
        return
    rows = []
    for name, scheme in CANDIDATES.items():
        bits = scheme.bits(_SHAPE) / (_SHAPE[0] * _SHAPE[1])
        rows.append((name, short(bits), short(megabytes * bits / FORMATS["bf16"].bits)))
    origin = f"**Simulated** by counting bytes, for matrices of {_SHAPE[0]} × {_SHAPE[1]}"
    header = ("Format", "Bits a value, with the scales", "MB")
    figures.table(header, rows, "checkpoint_sizes", "The checkpoint's size in each format", origin)


def _positive(text: str) -> float:
    size = parse_finite(text.lower().strip().removesuffix("mb"), most=1e12)
    if size <= 0:
        raise ValueError("A size is more than zero.")
    return float(size)
