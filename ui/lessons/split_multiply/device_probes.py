"""What a real device does to a float32 product, beside the simulation."""

from collections.abc import Sequence

import streamlit as st

from numerics.measurements.probe_results import SIZE, MultiPass, ProbeResult, Square
from ui import figures, live, markup, shell
from ui.common import device_recording
from ui.number_text import hex_code, percent

_DROPPED_BITS = {
    "nearest_even": "rounded, ties to even",
    "nearest_away": "rounded, ties away",
    "toward_zero": "cut off",
    None: "no simple rule fits",
}


def run_it_live() -> None:
    """The walkthrough's last step, straight under the article."""
    if not shell.presenting():
        with st.container(key="walkthrough_end"):
            _probe("walkthrough_probes", "walkthrough", "Run the diagonal trick on this machine")


def side_by_side() -> None:
    shell.prose(
        "A precision setting is only a permission, so ask the hardware. Put test numbers on the "
        f"diagonal of a {SIZE} × {SIZE} matrix. It goes through the matrix unit, but each result "
        "is a single product, which shows how much of each input was kept."
    )
    _probe("probes", "live", "Probe this app's device")
    recording = device_recording.shipped()
    shell.prose(
        f"For comparison, here is the same probe as **recorded** on the {recording.device}."
    )
    show_probes(recording.probes, "recorded", device_recording.recorded(recording))


def _probe(key: str, figure: str, label: str) -> None:
    def measured(results: list[ProbeResult]) -> None:
        show_probes(results, figure, device_recording.measured(results[0].device))

    # Cold, because a worker that has opened a TPU keeps the probes' own processes from it.
    live.panel(key, label, "numerics.live.probes:run_probes", {}, measured, shared=True, cold=True)


def show_probes(results: Sequence[ProbeResult], key: str, origin: str) -> None:
    kept = ", ".join(f"**{result.mantissa_bits}** under `{result.setting}`" for result in results)
    shell.finding(f"Of an input's 23 mantissa bits, the {results[0].device} kept {kept}.")
    origin += ", beside values **simulated** here"
    settings = [f"Setting: {result.setting}" for result in results]

    labels = [
        "Mantissa bits kept",
        "The other bits",
        "Closest simulation",
        *(f"({square.label})²" for square in results[0].squares),
        "Bits, full matrices",
    ]
    rows = list(zip(labels, *map(_diagonal_column, results), strict=True))
    alt = "What the diagonal probe found under each setting"
    figures.table(["One plain product", *settings], rows, f"{key}_probe", alt, origin, highlight=0)

    if any((result.closest, result.rounding) == ("TF32", "nearest_even") for result in results):
        shell.prose(
            "1 + 2⁻¹¹ is a tie in TF32. This device sent it to even. The simulation sends ties "
            "away from zero, as was reported from an RTX 3090."
        )
    shell.prose(
        "Then the split product, with every pass run on the device. Each cell gives the correct "
        "bits of a full matrix product, and the share of diagonal products that equal the "
        "simulation's. Full products differ because a device rounds as it sums."
    )
    rows = [
        (runs[0].split, f"{runs[0].simulated_bits:.1f} bits", *map(_multi_pass, runs))
        for runs in zip(*(result.multi_pass for result in results), strict=True)
    ]
    alt = "Correct bits of each split product, simulated and on the device"
    header = ["Split product", "Simulated", *settings]
    figures.table(header, rows, f"{key}_passes", alt, origin)


def _diagonal_column(result: ProbeResult) -> list[object]:
    return [
        markup.tag("b", f"{result.mantissa_bits} of 23"),
        "none dropped" if result.mantissa_bits == 23 else _DROPPED_BITS[result.rounding],
        f"{result.closest} ({percent(result.agreement)} identical)",
        *map(_square, result.squares),
        f"{result.correct_bits:.1f}",
    ]


def _square(square: Square) -> str:
    agrees = square.measured == square.simulated
    verdict = "✓" if agrees else f"✗ simulated: {hex_code(square.simulated, 32)}"
    return f"{hex_code(square.measured, 32)}\N{NO-BREAK SPACE}{verdict}"


def _multi_pass(run: MultiPass) -> str:
    return f"{run.measured_bits:.1f} bits, {percent(run.agreement)}"
