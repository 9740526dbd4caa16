"""The parts that every lesson has, in the order that they appear."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import streamlit as st

from course.catalog import LESSONS, PAGES, Link
from course.questions import QUESTION_NAMES
from exercises.catalog import EXERCISE_OF, Exercise
from exercises.notebooks import MIME_TYPE, notebook_bytes
from ui import controls, navigation, quiz, scene, stage
from ui.article import build_article
from ui.chores import in_worker
from ui.common.styles import page_styles, scripts
from ui.markup import Html, rich, tag
from ui.streamlit_internals import Container

PRESETS_SHOWN = "_presets"
_ARTICLE_SCRIPT = scripts("article.js", "figure.js")
_article = in_worker(build_article, remember=len(LESSONS))
_notebook = in_worker(notebook_bytes, remember=len(EXERCISE_OF))


@dataclass(frozen=True)
class Preset:
    """One "Try this" setting. Controls that other presets set go back to their defaults."""

    label: str
    point: str
    settings: Mapping[str, object]


def open_page(name: str, why: str) -> None:
    """Styles, the title, the page's question and why it matters."""
    dress(name)
    page = PAGES[name]
    st.title(page.title, anchor=False)
    if not presenting():
        lead = [tag("b", page.question), " ", rich(why)]
        if page in LESSONS:
            lead += " ", tag("a", "New to this? Start with the article.", href="#article")
        st.html(tag("p", *lead, class_="pl-lead"))
        if name in QUESTION_NAMES:
            quiz.predict_first(name)


def dress(name: str) -> None:
    navigation.ensure_navigation()
    st.html(page_styles(name, presenting()))
    with st.container(key="presenting" if presenting() else "shell_script"):
        st.html(_script(), unsafe_allow_javascript=True)


def presenter_switch() -> None:
    """Drawn by app.py, so that it stays on from page to page."""
    with st.sidebar:
        controls.switch("Presenter view", "present")


def presenting() -> bool:
    return bool(st.session_state.get("present"))


def main_picture() -> Container:
    """Holds the picture and its sentence. It gives way when a presenter links to a deeper tab."""
    return st.container(key="main_picture")


def finding(sentence: str) -> None:
    """The one sentence that says what a picture shows."""
    st.html(scene.finding(sentence))


def prose(*paragraphs: str) -> None:
    st.html(tag("div", *(tag("p", rich(text), class_="pl-prose") for text in paragraphs)))


def formula(*lines: str) -> None:
    """A formula in plain symbols, which costs far less to redraw than LaTeX."""
    st.html(tag("div", *(tag("div", line) for line in lines), class_="pl-formula"))


def try_this(
    key: str,
    presets: Sequence[Preset],
    also_reset: Sequence[str] = (),
    assume: Sequence[str] = (),
) -> None:
    """A preset is lit, with its point, only while every control that it depends on agrees.

    It puts the controls in `also_reset` back to their defaults. Those in `assume` hold the reader's
    own work, so it leaves them alone, though its point was written for their defaults.
    """
    if presenting():
        return
    st.session_state[PRESETS_SHOWN] = key, presets  # for the book
    touched = {name for preset in presets for name in preset.settings} | set(also_reset)

    def settings(preset: Preset, names: Iterable[str] = ()) -> dict[str, object]:
        known = sorted(controls.DEFAULTS.keys() & {*touched, *names})
        return {name: controls.DEFAULTS[name] for name in known} | dict(preset.settings)

    def is_showing(preset: Preset) -> bool:
        wanted = settings(preset, assume).items()
        return all(controls.value(name) == value for name, value in wanted)

    showing = next(filter(is_showing, presets), None)
    # Buttons hold no state that a slow browser could send back.
    with st.container(horizontal=True, key=f"presets_{key}", gap="xsmall"):
        for place, preset in enumerate(presets):
            st.button(
                preset.label,
                key=f"try_{key}_{place}",
                type="primary" if preset is showing else "secondary",
                on_click=lambda chosen: controls.change(settings(chosen)),
                args=[preset],
            )
        st.html(tag("p", rich(showing.point) if showing else "", class_="pl-point"))


def more_settings(key: str) -> Container:
    """For what a beginner can do without: seeds, and the choices of experts."""
    with st.expander("More settings", key=f"more_{key}"):
        return controls.row(f"{key}_more")


def article() -> None:
    """Where the article goes. It is sent once, by `close_lesson`, and not with every move."""
    if not presenting():
        st.html(tag("article", id="article", class_="pl-article"))


def deeper(key: str, sections: Mapping[str, Callable[[], None]]) -> None:
    """Tabs of which only the open one runs. It reruns on every move, so the first must be light."""
    if not presenting():
        st.header("Going deeper", anchor=False)
    elif key not in st.query_params:
        return
    controls.tabs(key, sections)


def in_your_code(snippet: str, switch: str, switch_code: str) -> None:
    """A snippet that reproduces the present state, then the real library setting.

    The tests run the snippet, and compare each `print(...)  # text` line with what it prints.
    """
    if presenting():
        return
    st.header("In your code", anchor=False)
    st.code(textwrap.dedent(snippet).strip(), wrap_lines=True)
    st.html(tag("div", tag("p", rich(switch), class_="pl-prose"), class_="pl-switch"))
    st.code(textwrap.dedent(switch_code).strip(), language="py", wrap_lines=True)


def close_lesson(name: str, takeaways: Sequence[str], sources: Mapping[str, str]) -> None:
    """`sources` maps a title to its address, or to "" if it has none."""
    stage.send_frames()
    if presenting():
        return
    # Registered on each run, because a registry lasts only as long as its server.
    st.components.v2.component("article", js=_ARTICLE_SCRIPT)(key="article", data=_article(name))
    quiz.self_check(name)
    if name in EXERCISE_OF:
        _offer(EXERCISE_OF[name])
    st.header("Takeaways", anchor=False)
    st.html(tag("ul", *(tag("li", rich(point)) for point in takeaways), class_="pl-takeaways"))
    cited = (
        tag("li", tag("a", title, href=address, target="_blank") if address else title)
        for title, address in sources.items()
    )
    st.html(tag("div", tag("b", "Sources"), tag("ul", *cited), class_="pl-sources"))
    order = list(PAGES.values())
    following = order[LESSONS.index(PAGES[name]) + 1]
    navigation.link(Link(following.name, {}), f"Next: **{following.title}**. {following.question}")


def _offer(exercise: Exercise) -> None:
    st.header("Write it yourself", anchor=False)
    prose(exercise.invitation)
    st.download_button(
        "Download the notebook",
        partial(_notebook, exercise),
        exercise.file_name(),
        MIME_TYPE,
        key="exercise",
        on_click="ignore",
        icon=":material/download:",
    )


@cache
def _script() -> Html:
    return Html(
        "".join(f"<script>{scripts(name)}</script>" for name in ("streamlit.js", "save_png.js"))
    )
