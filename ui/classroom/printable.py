"""Pages to print, each one HTML file that needs nothing else. A worker can make them."""

from collections.abc import Iterable
from pathlib import Path

from course.catalog import PAGES
from course.question import Question
from course.worksheet import LESSON_OF, Worksheet
from ui.markup import Html, rich, tag

PRACTICE = "This is for practice: anyone can compute the answers, so it cannot serve as an exam."


def document(title: str, *body: Html, styles: str = "") -> str:
    """`styles` are those of any figures in it."""
    rules = Html(Path(__file__).with_suffix(".css").read_text("utf-8"))
    head = tag(
        "head", Html('<meta charset="utf-8">'), tag("title", title), styles, tag("style", rules)
    )
    return "<!doctype html>" + tag("html", head, tag("body", *body), lang="en")


def worksheets(sheet: Worksheet, students: Iterable[str], key: bool = False) -> str:
    """Each student's worksheet on a new page. The `key` has the answers filled in."""
    title = f"{'Answer key' if key else 'Worksheet'} for {sheet.class_code}"
    return document(title, *(_sheet(title, sheet, student, key) for student in students))


def how_to_answer(question: Question) -> str:
    unit = f", in {question.unit}" if question.unit else ""
    return (
        f"Answer{unit}, to within {question.within:g}" if question.within else f"Exact answer{unit}"
    )


def _sheet(title: str, sheet: Worksheet, student: str, key: bool) -> Html:
    items = (
        tag(
            "li",
            tag("small", PAGES[LESSON_OF[name]].title),
            tag("p", rich(question.prompt)),
            tag("p", tag("b", question.label(question.answer)), ". ", rich(question.why))
            if key
            else tag("p", f"{how_to_answer(question)}:", class_="blank"),
        )
        for name, question in sheet.questions(student).items()
    )
    about = tag("p", "Student ", tag("b", student), f". {PRACTICE}")
    return tag("section", tag("h1", title), about, tag("ol", *items))
