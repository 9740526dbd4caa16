"""A compiler adds two tiled tensors through a view, one step at a time."""

import streamlit as st

from numerics.chips.stick_views import Access, Alignment, align
from numerics.chips.sticks import stick_layout
from numerics.experiments import stick_round_trips
from numerics.reading.parse_shape import parse_integers
from ui import controls, figures, shell
from ui.lessons.tiled_layouts import dataflow_pictures, loop_text
from ui.lessons.tiled_layouts.pictures import code
from ui.number_text import counted, exact

_ORIGIN = "**Simulated** with the rules of the Torch-Spyre compiler, in FP16"


def show() -> None:
    shell.prose(
        "On the host a view is free, because both shapes share one row-major order. On the device "
        "each shape has its own order. How can `x.view(…) + y` run without a copy? Try y as "
        "10, 5, 200, and then as 2, 25, 200."
    )
    with controls.row("view_compiler"):
        x, y, view = (
            controls.text(label, key, default, _shape)
            for label, key, default in (
                ("Shape of x", "view_x", "5, 10, 200"),
                ("Shape of y", "view_y", "50, 200"),
                ("Both viewed as", "viewed_as", "50, 200"),
            )
        )
        stages = {"Host": _host, "Device": _device, "Split": _split, "Run": _run}
        stage = controls.choice("Step", "view_step", stages)
    if x is None or y is None or view is None:
        return
    try:
        alignment = align([x, y], view)
    except ValueError as error:
        controls.problem(str(error))
        return

    if alignment.obstacle and stage in (_split, _run):
        shell.finding(f"No split works, so **a copy is needed**: {alignment.obstacle}.")
    else:
        stage(alignment)
    row_loops = [loop for loop in alignment.split_loops if loop.stride == alignment.loops[-1].size]
    group = row_loops[-1].size if row_loops and stage in (_split, _run) else None
    figures.chart(
        dataflow_pictures.row_starts(stick_round_trips.row_starts(alignment), group),
        "row_starts",
        "Where each row of the view starts in the device memory of x and of y",
        f"{_ORIGIN}. Up to 100 rows are drawn.",
    )


def _shape(text: str) -> tuple[int, ...]:
    return stick_layout(parse_integers(text) or (1,)).shape


def _host(alignment: Alignment) -> None:
    _code(*loop_text.host_loops(alignment.loops))
    shell.finding(
        f"On the host, **one offset**, i = {loop_text.host_offset(alignment.loops)}, finds the "
        "element in x, in y and in the result. Go on a step to see the device."
    )


def _device(alignment: Alignment) -> None:
    figures.table(
        ("Tensor", "Host shape", "device_size", "stride_map", "Bytes"),
        [
            (
                name,
                each.shape,
                list(each.device_size),
                list(each.stride_map),
                f"{each.device_bytes:,}",
            )
            for name, each in zip("xy", alignment.layouts, strict=True)
        ],
        "view_layouts",
        "The device layouts of x and y",
        _ORIGIN,
    )
    _code(*_sizes(alignment.before), *loop_text.device_loops(alignment.loops, alignment.before))
    if len(alignment.split_loops) != len(alignment.loops):
        shell.finding(
            "Each tensor keeps the layout of its own shape. Read backwards, the stride maps give "
            "coordinates that are right but **not simple enough**: apart from the stick, the code "
            "generator wants each to be one loop variable."
        )
    else:
        shell.finding("Read backwards, the stride maps give coordinates that need **no new loop**.")


def _split(alignment: Alignment) -> None:
    cut = {name: parts for name, parts in alignment.splits.items() if len(parts) > 1}
    _code(
        *(
            f"# {name} = {loop_text.offset((p.name, p.stride // parts[-1].stride) for p in parts)}"
            for name, parts in cut.items()
        ),
        *_sizes(alignment.after),
        *loop_text.device_loops(alignment.split_loops, alignment.after),
    )
    splits = [
        f"the loop of {loop.size:,} becomes **{' × '.join(f'{p.size:,}' for p in cut[loop.name])}**"
        for loop in alignment.loops
        if loop.name in cut
    ]
    shell.finding(
        f"Here {' and '.join(splits) or 'no loop needs a split'}. Apart from the stick, every "
        "coordinate is now one loop variable, and no data has moved."
    )


def _run(alignment: Alignment) -> None:
    trial = stick_round_trips.device_sum(alignment)
    if trial is None:
        shell.finding(
            f"These tensors take more than {stick_round_trips.MOST_SLOTS:,} slots, so the loops "
            "are **worked out but not run**. Choose smaller shapes to run them."
        )
        return
    size = trial.expected.size
    figures.table(
        ("Host offset, i", "sin(i) + cos(i) on the host", "From the device buffers"),
        [
            (f"{i:,}", *(exact(side[i]) for side in (trial.expected, trial.found)))
            for i in sorted({0, size // 3, size * 2 // 3, size - 1})
        ],
        "device_sum",
        "A few elements of the sum, computed both ways",
        _ORIGIN,
    )
    shell.finding(
        f"The split loops ran on the two device buffers. Copied back, **{trial.matches:,} of "
        f"{counted(size, 'element')}** equal the host's sum."
    )


def _code(*lines: str) -> None:
    st.html(code(lines))


def _sizes(accesses: tuple[Access, ...]) -> list[str]:
    return [f"# {name} is {list(access.size)}" for name, access in zip("xy", accesses, strict=True)]
