"""A plan as plain text that a teacher can edit. docs/teaching.md describes the format."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from course.catalog import PAGES, Link
from course.plan import Plan, Step
from course.poll_question import PollQuestion, from_typing
from course.worksheet import LESSON_OF

VERSION = 1
MOST_BYTES, MOST_STEPS, MOST_LINKS = 200_000, 100, 100
_OF_A_PLAN = ("Version", "Kind", "Title", "Summary", "Before")
_OF_A_STEP = ("Step", "Minutes", "Poll", "Say", "Task", "Ask", "Listen for", "Link")
_ENTRY = re.compile(r"([^\W\d]+(?: [^\W\d]+)?) *:(?!//) *(.*)")


@dataclass
class _Entry:
    line: int
    key: str
    text: str

    def error(self, cause: str) -> ValueError:
        return ValueError(f"Line {self.line}: {cause}")


@dataclass
class _Section:
    """The plan's own entries, or one step's."""

    entries: dict[str, _Entry] = field(default_factory=dict)
    links: list[_Entry] = field(default_factory=list)

    def text(self, key: str) -> str:
        return self.entries[key].text if key in self.entries else ""


def read_plan(data: bytes) -> Plan:
    """ValueError names the line, and what is wrong there."""
    if len(data) > MOST_BYTES:
        raise ValueError(f"A plan is at most {MOST_BYTES // 1000} kB, and this is larger.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"Line {line} is not UTF-8. Save the plan as plain text, in UTF-8."
        ) from None
    head, *steps = _sections(text)
    if not head.text("Title") or not steps:
        raise ValueError("A plan needs a line that starts with Title:, and one with Step:.")
    kind = head.text("Kind").lower() or "lecture"
    if kind not in ("lecture", "lab"):
        raise head.entries["Kind"].error(f"the kind is lecture or lab, not {kind[:40]!r}.")
    links = [link for step in steps for link in step.links]
    if len(steps) > MOST_STEPS:
        raise steps[MOST_STEPS].entries["Step"].error(f"a plan has at most {MOST_STEPS} steps.")
    if len(links) > MOST_LINKS:
        raise links[MOST_LINKS].error(f"a plan has at most {MOST_LINKS} links.")
    title, summary, before = map(head.text, ("Title", "Summary", "Before"))
    return Plan(title, summary, before, tuple(map(_step, steps)), kind == "lecture", text)


def _sections(text: str) -> list[_Section]:
    sections = [_Section()]
    for entry in _entries(text):
        if entry.key == "Step":
            sections.append(_Section())
        section, key = sections[-1], "Say" if entry.key == "Task" else entry.key
        if key in _OF_A_STEP and len(sections) == 1:
            raise entry.error(f"{entry.key} belongs to a step. Put a line with Step: above it.")
        if key in _OF_A_PLAN and len(sections) > 1:
            raise entry.error(f"{key} belongs above the first step.")
        if key in section.entries:
            first = section.entries[key].line
            raise entry.error(f"{entry.key} was given on line {first}. Is a Step: line missing?")
        if key == "Link":
            section.links.append(entry)
        else:
            section.entries[key] = entry
    return sections


def _entries(text: str) -> list[_Entry]:
    """The version is checked first, since a later one may have keys that this does not know."""
    entries: list[_Entry] = []
    more: list[list[str]] = []
    for number, line in _lines(text):
        found = _ENTRY.fullmatch(line.strip())
        key = found[1].capitalize() if found else ""
        if not entries:
            _check_version(number, key, found[2] if found else "")
        if found and key in (*_OF_A_PLAN, *_OF_A_STEP):
            entries.append(_Entry(number, key, ""))
            more.append([found[2]])
        elif found and not line[0].isspace():
            known = (*_OF_A_PLAN, *_OF_A_STEP)
            likely = difflib.get_close_matches(key, known, 1)
            hint = f"Did you mean {likely[0]}?" if likely else f"Use {', '.join(known)}."
            raise ValueError(
                f"Line {number}: {found[1][:40]!r} is not a part of a plan. {hint} To go on with "
                "the line above, start this one with a space."
            )
        else:
            more[-1].append(line)
    if not entries:
        raise ValueError("The file is empty.")
    for entry, parts in zip(entries, more, strict=True):
        entry.text = " ".join(" ".join(parts).split())
    return entries


def _lines(text: str) -> Iterator[tuple[int, str]]:
    numbered = enumerate(re.split(r"\r\n|\r|\n", text), 1)
    return ((at, line) for at, line in numbered if line.strip() and not line.startswith("#"))


def _check_version(line: int, key: str, version: str) -> None:
    if key != "Version":
        raise ValueError(
            f"Line {line}: a plan starts with Version: {VERSION}. Start from one of ours."
        )
    if version.strip().removesuffix(".0") != str(VERSION):
        raise ValueError(
            f"Line {line}: this is version {version[:20]}, and this app reads {VERSION}."
        )


def _step(section: _Section) -> Step:
    start = section.entries["Step"]
    if "Minutes" not in section.entries or not start.text:
        raise start.error("a step needs a title, and a line such as Minutes: 5.")
    minutes = re.fullmatch(
        r"(\d{1,3})(?:[.,]0)? ?(?:min\w*\.?)?", section.text("Minutes"), re.IGNORECASE
    )
    if not minutes or not int(minutes[1]):
        raise section.entries["Minutes"].error("give whole minutes, from 1 to 999.")
    links: dict[str, Link] = {}
    for entry in section.links:
        label, link = _link(entry)
        if label in links:
            raise entry.error(f"this step already has a link called {label[:40]!r}.")
        links[label] = link
    say, ask, listen_for = map(section.text, ("Say", "Ask", "Listen for"))
    lines = dict(zip(links, (entry.line for entry in section.links), strict=True))
    return Step(int(minutes[1]), start.text, say, ask, listen_for, links, _poll(section), lines)


def _poll(section: _Section) -> str | PollQuestion:
    parts = re.split(r"(?<!\S)\|(?!\S)", section.text("Poll"))  # the bars of |x| stay
    prompt, *options = map(str.strip, parts)
    if options := list(filter(None, options)):
        starred = [place for place, option in enumerate(options) if option.startswith("*")]
        try:
            if starred[1:]:
                raise ValueError("Put a star before one right option at most.")
            listed = "\n".join(option.removeprefix("*") or "*" for option in options)
            return from_typing(prompt, listed, starred[0] if starred else None)
        except ValueError as error:
            advice = str(error).replace("each on a line of its own", "each after a |")
            raise section.entries["Poll"].error(advice) from None
    name = prompt.lower().replace(" ", "_")
    if name and name not in LESSON_OF:
        likely = difflib.get_close_matches(name[:60], LESSON_OF, 1)
        hint = (
            f"Did you mean {likely[0]}?"
            if likely
            else "For your own, put | between spaces before each option."
        )
        raise section.entries["Poll"].error(f"there is no question called {name[:40]!r}. {hint}")
    return name


def _link(entry: _Entry) -> tuple[str, Link]:
    """Only the page and its settings are kept, so that a plan works on any copy of the app."""
    label, _, target = entry.text.rpartition("|")
    try:
        parts = urlsplit(target.strip())
    except ValueError:
        raise entry.error("this is not an address. Copy one from the browser.") from None
    page = parts.path.rstrip("/").rpartition("/")[2].lower()
    if page not in PAGES:
        raise entry.error(
            f"{page[:40]!r} is not a page of this app. Write a label, then |, then a lesson's "
            "address from the browser."
        )
    query = parse_qs(parts.query, keep_blank_values=True).items()
    settings = {key: words if words[1:] else words[0] for key, words in query if key != "present"}
    return label.strip() or PAGES[page].title, Link(page, settings)
