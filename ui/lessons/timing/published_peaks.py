"""Holding a claimed time against what a chip can do."""

from functools import partial

from numerics.measurements.peaks import CHIPS, matmul_intensity
from numerics.measurements.timings import LARGEST_SIZE, matmul_tflops, parse_ms
from numerics.reading.parse_shape import parse_product_sizes
from ui import controls, figures, shell
from ui.lessons.timing import sweep_pictures as pictures
from ui.lessons.timing.sweep_pictures import FORMAT_OPTIONS, LABELS
from ui.lessons.timing.time_text import duration, impossible, rate
from ui.number_text import percent

_ORIGIN = "**Published** dense peaks, quoted from the sources below"


def show() -> None:
    shell.prose(
        "Before you believe a time, turn it into a rate. The roofline is what the chip allows: a "
        "slope where memory cannot deliver numbers fast enough, then a ceiling set by arithmetic."
    )
    with controls.row("published_peaks"):
        chip = controls.choice("Chip", "peak_chip", CHIPS, "H100 SXM")
        fmt = controls.choice("Format", "peak_format", FORMAT_OPTIONS, "BF16")
        size = controls.text(
            "Size: n, or M x K x N",
            "peak_size",
            "4096",
            partial(parse_product_sizes, most=LARGEST_SIZE),
        )
        ms = controls.text("Your time (ms)", "peak_time", "0.02", parse_ms)

    if size and ms:
        tflops = matmul_tflops(size, ms)
        alt = "Your result beside the rooflines of published chips"
        origin = f"{_ORIGIN}. Grey roofs are the other chips"
        figures.chart(pictures.claim(chip, fmt, size, tflops), "claim", alt, origin)
        shell.formula("2 × {:,} × {:,} × {:,} operations".format(*size) + f" in {duration(ms)}")
        if verdict := impossible(chip, fmt, tflops):
            shell.finding(verdict)
        elif fmt not in chip.tflops:
            shell.finding(
                f"That is **{rate(tflops)}**. The {chip.name} has no published {LABELS[fmt]} rate, "
                "so the roof shown is that of its fastest format."
            )
        else:
            in_cache = tflops > chip.roof(fmt, matmul_intensity(size, fmt))
            shell.finding(
                f"That is **{rate(tflops)}**, or **{percent(chip.share_of_peak(fmt, tflops))}** of "
                f"the {chip.name}'s peak."
                + " It is above the slope, which is possible only if the data sat in a cache."
                * in_cache
            )

    header = ["Chip", *(f"{label} TFLOP/s" for label in LABELS.values()), "Memory GB/s"]
    rows = [
        [
            name,
            *(f"{one.tflops[f]:,g}" if f in one.tflops else "–" for f in LABELS),
            f"{one.gb_per_s:,g}",
        ]
        for name, one in CHIPS.items()
    ]
    figures.table(header, rows, "peaks", "Published peak rates", _ORIGIN, [*CHIPS].index(chip.name))
    shell.prose(
        "Headline figures often assume sparse matrices and are twice these. The RTX 4090's assume "
        "an FP32 accumulator, and the B200's vary a little between editions of its datasheet."
    )
