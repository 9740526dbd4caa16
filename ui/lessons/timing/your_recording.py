"""Loading a recording that a visitor made on their own device."""

import streamlit as st

from numerics.measurements.recording import Recording, read_recording
from ui import controls, figures, shell
from ui.common import device_recording, tensor_core_check
from ui.lessons.timing import size_sweep
from ui.lessons.timing.time_text import compared, duration, rate
from ui.markup import verbatim
from ui.number_text import percent

_LOADED, _PROBLEM = "_recording", "_recording_problem"  # a recording outlasts its uploader


def show() -> None:
    shell.prose(
        "Measure anywhere that has PyTorch, such as a Colab notebook with a GPU, then load the "
        "file here. Run these lines in a copy of this project, or `precision-lab record` where it "
        "is installed. Your file is shown only to you."
    )
    st.code("pip install ml_dtypes psutil\npython -m numerics.live", "bash")
    file = st.file_uploader(
        "Your recording.json", key="recording_file", on_change=_load, max_upload_size=1
    )
    if file and (problem := st.session_state.get(_PROBLEM)):
        controls.problem(problem)

    with controls.row("your_recording"):
        view = size_sweep.view_controls("file")
    shipped = device_recording.shipped()
    if loaded := st.session_state.get(_LOADED):
        _draw(loaded, view, shipped)
    else:
        shell.prose("Until you load one, this is the recording that ships with the app.")
        _draw(shipped, view, None)


def _load() -> None:
    """A bad file leaves the last good one in place. Removing the file forgets it."""
    file = st.session_state["recording_file"]
    st.session_state[_PROBLEM] = None
    try:
        st.session_state[_LOADED] = file and read_recording(file.getvalue())
    except ValueError as error:
        st.session_state[_PROBLEM] = str(error)


def _draw(recording: Recording, view: size_sweep.View, other: Recording | None) -> None:
    origin = device_recording.recorded(recording)
    versions = "".join(f", {name} {version}" for name, version in recording.versions.items())
    shell.prose(f"**Device:** {verbatim(f'{recording.device} ({recording.backend}){versions}')}.")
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
                compared(trial.chosen.median_ms, trial.honest.median_ms),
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
