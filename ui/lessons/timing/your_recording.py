"""Loading a recording that a visitor made on their own device."""

import streamlit as st

from numerics.measurements.recording import Recording, read_recording
from ui import controls, figures, live, shell, uploads
from ui.common import device_recording, tensor_core_check
from ui.lessons.timing import size_sweep
from ui.lessons.timing.sweep_pictures import LABELS
from ui.lessons.timing.time_text import duration, judged, multiple, rate
from ui.markup import verbatim
from ui.number_text import percent
from ui.scratch import ScratchFile

_LOADED = "_recording"  # its file's name, and what it holds


def show() -> None:
    shell.prose(
        "Measure anywhere that has PyTorch, such as a Colab notebook with a GPU, then load the "
        "file here. Run these lines in a copy of this project, or `precision-lab record` where it "
        "is installed. Your file is shown only to you."
    )
    st.code("pip install ml_dtypes psutil\npython -m numerics.live", "bash")
    uploads.box("Your recording.json", "recording_file", _load, max_upload_size=1)
    with controls.row("your_recording"):
        view = size_sweep.view_controls("file")
    shipped = device_recording.shipped()
    if _LOADED not in st.session_state:
        shell.prose("Until you load one, this is the recording that ships with the app.")
        _draw(shipped, view, None)
        return
    name, loaded = st.session_state[_LOADED]
    with st.container(horizontal=True, vertical_alignment="center"):
        shell.prose(f"Showing your file `{verbatim(name)}`.")
        st.button("Remove it", on_click=st.session_state.pop, args=[_LOADED, None])
    _against(loaded, shipped)
    _draw(loaded, view, shipped)


def _load(file: ScratchFile) -> None:
    st.session_state[_LOADED] = file.name, read_recording(file.path.read_bytes())


def _against(mine: Recording, shipped: Recording) -> None:
    best = [
        {fmt: max(point.tflops for point in curve) for fmt, curve in one.sweep.curves.items()}
        for one in (mine, shipped)
    ]
    rows = [
        (LABELS[fmt], rate(ours), rate(best[1][fmt]), f"{multiple(best[1][fmt], ours)} as fast")
        for fmt, ours in best[0].items()
        if fmt in best[1]
    ]
    if rows:
        header = "Best rate in", "Yours", "The recorded H100", "The H100 is"
        origin = f"{device_recording.recorded(mine)}, and on the {verbatim(shipped.device)}"
        figures.table(header, rows, "file_ratio", "Your device against the H100", origin)


def _draw(recording: Recording, view: size_sweep.View, other: Recording | None) -> None:
    origin = device_recording.recorded(recording)
    versions = "".join(f", {name} {version}" for name, version in recording.versions.items())
    shell.prose(f"**Device:** {verbatim(f'{recording.device} ({recording.backend}){versions}')}.")
    live.explain_fallback(recording.sweep.fallback)
    size_sweep.draw(recording.sweep, view, "file_sweep", origin, other.sweep if other else None)

    if recording.trials:
        st.subheader("The three rules", anchor=False)
        rows = [
            (
                "Warm" if trial.chosen.warm_ups else "Cold",
                "yes" if trial.chosen.synchronised else "no",
                duration(trial.chosen.samples_ms[0]),
                duration(trial.chosen.median_ms),
                rate(trial.tflops),
                judged(trial),
            )
            for trial in recording.trials
        ]
        header = "Start", "Synchronised", "First sample", "Median", "Rate", "The median is"
        figures.table(header, rows, "file_trials", "One matmul timed in several ways", origin)

    if recording.probes:
        st.subheader("What a float32 matmul really does", anchor=False)
        found = [
            (
                probe.setting,
                f"{probe.mantissa_bits} of 23",
                f"{probe.correct_bits:.1f}",
                f"{probe.closest} ({percent(probe.agreement)} identical)",
            )
            for probe in recording.probes
        ]
        columns = "Setting", "Input bits kept", "Correct bits", "Closest simulation"
        figures.table(columns, found, "file_probes", "What the precision probes found", origin)

    if recording.tensor_core_check:
        st.subheader("The tensor core model", anchor=False)
        tensor_core_check.draw(recording.tensor_core_check, origin)
