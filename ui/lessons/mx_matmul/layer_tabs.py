"""The MX matmul lesson's sections on a real layer, and its live run."""

from functools import cache

from numerics.core.formats import Format
from numerics.experiments import matmul_quality
from numerics.experiments.matmul_quality import DeviceProduct, ProductQuality, peakiness, rotate
from numerics.scaling.block_matmul import scale_exponents
from numerics.scaling.mx import mx_encode
from ui import controls, figures, live, markup, shell
from ui.common import samples
from ui.lessons.mx_matmul import pictures
from ui.number_text import format_label, percent, rounded, short

_CORNER = 64
_LIVE_SIZE = 256


def real_layer() -> None:
    shell.prose(
        "Here 128 tokens of real activations meet real weights, with K = 256. The error is the "
        "length of the product's error over the length of the unquantised product. Sums are kept "
        "wide, so all of it comes from rounding the inputs."
    )
    rows = _compared(1)[: len(matmul_quality.COMPARED)]
    figures.drawing(
        pictures.error_and_bytes(rows),
        "real_layer",
        "The product's error and the operands' size under each scheme",
        lambda: [
            ("scheme", "relative error", "bytes"),
            *((row.scheme.name, row.error, row.bytes) for row in rows),
        ],
        samples.ORIGIN,
    )
    named = {row.scheme.name: row for row in rows}
    narrow, middle = named["MXFP4"], named["MXFP8"]
    shell.finding(
        f"MXFP4 takes **{percent(narrow.bytes / named['BF16'].bytes, 0)}** of BF16's bytes, at an "
        f"error of **{percent(narrow.error)}**. MXFP8 errs by {percent(middle.error)}."
    )
    shell.prose(
        "MXFP8, MXFP6 and FP8 per tensor all have three mantissa bits, so their errors are close. "
        "Block scales buy range, which is what lets MXFP6 do without two of the exponent bits."
    )


def transposes(element: Format) -> None:
    shell.prose(
        "A scale can leave a sum only if every term shares it. So blocks must run along K, "
        "the axis that is summed over. The backward pass multiplies by Wᵀ and sums over N, so it "
        "needs other blocks. Below, each stripe is one block of the same 64 × 64 real weights, and "
        "a stronger colour is a larger scale."
    )
    weights = samples.sample("weights")
    corner = weights[:_CORNER, :_CORNER]
    along_k, along_n = (scale_exponents(mx_encode(corner, element, axis).scales) for axis in (0, 1))
    figures.drawing(
        pictures.two_directions(along_k, along_n),
        "two_directions",
        "The same weights in blocks down the columns, and in blocks across the rows",
        lambda: [
            ("blocks along", "scale exponents"),
            *(("K", *row) for row in along_k.tolist()),
            *(("N", *row) for row in along_n.tolist()),
        ],
        samples.ORIGIN,
    )
    found = matmul_quality.requantise(weights, element)
    shell.finding(
        f"In {format_label(element)}, the two copies of the whole matrix disagree on "
        f"**{percent(found.differing)}** of the weights. The second copy errs by "
        f"{percent(found.along_n, 2)} if it is made from the original, and by "
        f"{percent(found.along_k_then_n, 2)} if it is made from the first copy."
    )
    shell.prose(
        "Merely storing an operand transposed is different, and free: its blocks still run along K."
    )


def hadamard() -> None:
    shell.prose(
        "A Hadamard rotation H replaces a group of values by sums and differences of them all. "
        "Rotate both operands along K and the product is the same, but an outlier is shared out "
        "over its whole group."
    )
    shell.formula("(A · H) · (Hᵀ · B) = A · B      because H · Hᵀ = I")
    with controls.row("hadamard"):
        sizes = {str(2**doublings): 2**doublings for doublings in range(1, 9)}
        size = controls.stops("Values mixed together", "rotation", sizes, "32")
    token = samples.sample("activations")[0]
    rotated = rotate(token, size)
    alt = "One token's activations before and after the rotation"
    figures.chart(pictures.before_and_after(token, rotated), "rotated", alt, samples.ORIGIN)
    pairs = list(zip(_compared(1), _compared(size), strict=True))
    before, after = min(pairs, key=lambda pair: pair[1].error / pair[0].error)
    shell.finding(
        f"The largest value falls from **{peakiness(token):.1f} to {peakiness(rotated):.1f}** "
        f"times the typical size. {after.scheme.name} gains most: its error goes from "
        f"**{percent(before.error)} to {percent(after.error)}**."
    )
    figures.table(
        ("Both operands in", "Error as recorded", "Error after rotating", "Change"),
        [
            (
                plain.scheme.name,
                percent(plain.error, 2),
                percent(mixed.error, 2),
                f"× {mixed.error / plain.error:.2f}",
            )
            for plain, mixed in pairs
        ],
        "rotation_errors",
        "The product's error with and without the rotation",
        samples.ORIGIN,
    )
    shell.prose(
        "Rotation helps evenly spaced elements, above all when many share one scale. Float "
        "elements already cope with these outliers, so they gain little and can even lose."
    )


def run_it_live(element_a: Format, element_b: Format, seed: int) -> None:
    shell.prose(
        f"Multiply two {_LIVE_SIZE} × {_LIVE_SIZE} matrices in your element types, on the device "
        "that serves this page. A chip without MX hardware has to decode both operands first: that "
        "gives nearly the same answer and saves storage, but makes the arithmetic no cheaper."
    )
    live.panel(
        "mx_matmul",
        "Run it on this device",
        "numerics.live.mx_matmul:run_mx_matmul",
        {
            "element_a": element_a.name,
            "element_b": element_b.name,
            "size": _LIVE_SIZE,
            "seed": seed,
        },
        _show_device_products,
        shared=True,
    )


def _show_device_products(frames: list[DeviceProduct]) -> None:
    first = frames[0]
    device = markup.verbatim(first.device)
    figures.table(
        (
            "Route",
            "Output",
            "Device's C[0, 0]",
            "Simulated C[0, 0]",
            "Cells identical",
            "Relative gap",
            "Device's error",
            "Simulated error",
        ),
        [
            (
                frame.route,
                frame.output.upper(),
                short(frame.device_cell, 8),
                short(frame.simulation_cell, 8),
                percent(frame.identical),
                rounded(frame.from_simulation, 2),
                percent(frame.device_error, 3),
                percent(frame.simulation_error, 3),
            )
            for frame in frames
        ],
        "live_product",
        "The device's product beside the simulation",
        f"**Measured** on {device}. Errors are against the unquantised product",
    )
    shell.finding(
        f"The {device} multiplied the MX operands **natively**."
        if first.native
        else f"On the {device}, the operands were **decoded first**. "
        + markup.verbatim(first.why_not_native)
    )


@cache  # one entry for each size of rotation
def _compared(rotation: int) -> tuple[ProductQuality, ...]:
    schemes = matmul_quality.COMPARED + matmul_quality.EVENLY_SPACED
    operands = samples.sample("activations"), samples.sample("weights")
    return matmul_quality.compare_schemes(*operands, rotation, schemes)
