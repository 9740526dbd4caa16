"""A class as a list of timed steps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate

from course.catalog import Link
from course.poll_question import PollQuestion


def presented(link: Link) -> Link:
    """The same state in presenter view."""
    return Link(link.page, {**link.settings, "present": True})


@dataclass(frozen=True)
class Step:
    minutes: int
    title: str
    say: str
    ask: str = ""
    listen_for: str = ""
    links: Mapping[str, Link] = field(default_factory=dict)
    poll: str | PollQuestion = ""  # opens the step: one of ours by name, or a teacher's own
    lines: Mapping[str, int] = field(
        default_factory=dict, compare=False
    )  # of each link, in its file


@dataclass(frozen=True)
class Plan:
    title: str
    summary: str
    before: str
    steps: tuple[Step, ...]
    projected: bool  # a lecture's links open in presenter view. In a lab, students do the steps
    text: str  # of the file that it was read from

    @property
    def polls(self) -> list[str | PollQuestion]:
        return [step.poll for step in self.steps if step.poll]

    def timed(self) -> Iterator[tuple[int, Step]]:
        """Each step, after the minute at which it starts."""
        starts = accumulate((step.minutes for step in self.steps[:-1]), initial=0)
        return zip(starts, self.steps, strict=True)

    def notes(self, step: Step) -> list[tuple[str, str]]:
        """Each cue and its words, in the order that the instructor needs them."""
        poll = ""
        if step.poll:
            number = [each is step for each in self.steps if each.poll].index(True) + 1
            poll = f"Put up question {number}. Allow a minute to vote, then reveal."
        if isinstance(step.poll, PollQuestion):
            poll += (
                f" It asks “{step.poll.prompt}”, with the options {' / '.join(step.poll.options)}."
            )
        say, ask = ("Say", "Ask") if self.projected else ("Task", "Question")
        cues = {"Poll": poll, say: step.say, ask: step.ask, "Listen for": step.listen_for}
        return [(cue, words) for cue, words in cues.items() if words]

    def links(self, step: Step) -> dict[str, Link]:
        return {
            label: presented(link) if self.projected else link for label, link in step.links.items()
        }

    def with_settings(self, page: str, settings: Mapping[str, str | list[str]]) -> "Plan":
        """With these added to every link to that page."""

        def completed(link: Link) -> Link:
            return Link(page, {**link.settings, **settings}) if link.page == page else link

        steps = (
            replace(step, links={label: completed(to) for label, to in step.links.items()})
            for step in self.steps
        )
        return replace(self, steps=tuple(steps))

    def for_students(self) -> "Plan":
        """Without the answers, a lecturer's cues, or the links to the instructor's own pages."""
        steps = (
            replace(
                step,
                say="" if self.projected else step.say,
                listen_for="",
                poll="",
                links={label: to for label, to in step.links.items() if to.page != "classroom"},
            )
            for step in self.steps
        )
        return replace(self, steps=tuple(steps))
