"""Real bugs to diagnose and reproduce, and a diagnosis of the reader's own result."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from course.cases import CASES
from course.cases.case import Case, Field
from course.catalog import PAGES
from numerics.experiments.reproductions import Reproduction
from ui import controls, figures, navigation, shell
from ui.lessons.case_files import pictures
from ui.lessons.case_files.explain_result import explain_my_result
from ui.markup import rich, tag
from ui.scene import SIMULATED

BY_TITLE = {case.title: case for case in CASES}
SKIP = "Just show me"


@st.fragment
def case_file() -> None:
    case = controls.pill("Case", "case", BY_TITLE, label_visibility="collapsed")
    symptom, question = st.columns([3, 2], gap="medium")
    with symptom:
        show_symptom(case)
    with question:
        guess = controls.guess("**What is the cause?**", f"{case.key}_guess", [*case.guesses, SKIP])
    if guess:
        show_answer(case, guess)

    with controls.row("case"):
        arguments = {field.name: read_field(case, field) for field in case.fields}
        fixed = controls.switch("Switch on the fix", f"{case.key}_fix")
    if fixed:
        shell.prose(f"**The fix.** {case.fix}")
    if all(value is not None for value in arguments.values()):
        try:
            reproduction = case.reproduce(arguments, fixed)
        except ValueError as error:
            controls.problem(str(error))
        else:
            show_reproduction(case, reproduction, fixed, revealed=fixed or bool(guess))
    navigation.link(case.lesson, f"The lesson behind it: **{PAGES[case.lesson.page].title}**")


def show_symptom(case: Case) -> None:
    report = tag("a", case.report, href=case.address, target="_blank", rel="noopener")
    number = tag("b", f"Case {CASES.index(case) + 1} of {len(CASES)}: {case.title}")
    parts = number, tag("p", rich(case.symptom)), tag("small", "Reported in ", report)
    st.html(tag("div", *parts, class_="cf-symptom"))


def show_answer(case: Case, guess: str) -> None:
    cause = f"**{case.cause}.** {case.why}"
    if guess in case.wrong_guesses:
        lines, style = [f"**✗ Not this time.** {case.wrong_guesses[guess]}", cause], "cf-wrong"
    else:
        lines, style = ([cause], "") if guess == SKIP else ([f"**✓ Yes.** {cause}"], "cf-right")
    paragraphs = (tag("p", rich(line)) for line in lines)
    st.html(tag("div", *paragraphs, class_=f"cf-answer {style}", role="status"))


def read_field(case: Case, field: Field) -> Any:
    key = f"{case.key}_{field.name}"
    if isinstance(field.read, Mapping):
        return controls.choice(field.label, key, field.read, field.default)
    return controls.text(field.label, key, field.default, field.read)


def show_reproduction(case: Case, reproduction: Reproduction, fixed: bool, revealed: bool) -> None:
    stages, result = reproduction.stages, reproduction.stages[-1]
    figures.drawing(
        pictures.chain(stages, revealed),
        "case_steps",
        "The steps of the calculation, each beside what it should be",
        partial(pictures.stage_rows, stages),
        f"{SIMULATED}. {case.numbers_from}",
    )
    wanted = pictures.numbers(result.wanted)
    if not result.wrong.any():
        verdict = "as it should be"
        if not result.is_exact:
            verdict += f" but for ordinary rounding: exact arithmetic gives {wanted}"
        if revealed and any(stage.wrong.any() for stage in stages):
            verdict += ". The step marked ✗ is still off"
    elif np.isnan(result.wanted).any():
        verdict = "which is not a number. These inputs give NaN in any precision"
    else:
        verdict = f"where it should be {wanted}"
    shell.finding(
        f"With the fix {'on' if fixed else 'off'}: {result.label[0].lower()}{result.label[1:]} "
        f"comes out as **{pictures.numbers(result.got)}**, {verdict}."
    )
    if curve := reproduction.curve:
        alt = f"{curve.y_label} against {curve.x_label.lower()}, beside what it should be"
        figures.chart(pictures.over_steps(curve, fixed), "case_curve", alt)


shell.open_page("case_files", "Each was reported in public. Guess the cause, then try the fix.")
if not shell.presenting():
    st.markdown("Have a strange product of your own? Go to [Explain my result](#explain).")
case_file()
if not shell.presenting():
    st.header("Explain my result", anchor="explain")
    explain_my_result()
