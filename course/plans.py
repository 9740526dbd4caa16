"""The plans that ship. Tests open every link, and check the figures that the notes quote."""

from pathlib import Path

from course.plan_file import read_plan

LECTURE, QUANTISATION, LAB = (
    read_plan(Path(__file__).with_name("plan_files").joinpath(f"{name}.txt").read_bytes())
    for name in ("lecture", "quantisation", "lab")
)
LAB_LESSONS = ("rounding", "mx_blocks", "loss_scaling", "weight_stalling")
