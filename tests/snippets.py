"""The library code under a lesson's "In your code". It is read without Streamlit, which the
machines with accelerators may lack."""

import ast
import textwrap
from pathlib import Path


def switch_code(lesson):
    page = Path(__file__).parents[1] / "pages" / f"{lesson}.py"
    [code] = (
        node.args[-1].value
        for node in ast.walk(ast.parse(page.read_text("utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "shell.in_your_code"
    )
    return textwrap.dedent(code).strip()


def switch_paragraph(lesson, word):
    """One library's part of a snippet that shows several."""
    [paragraph] = (part for part in switch_code(lesson).split("\n\n") if word in part)
    return paragraph
