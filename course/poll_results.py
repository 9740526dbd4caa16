"""A poll's results as a table, with a row for each option of each question that was asked."""

from collections.abc import Iterator, Sequence

from course.poll import PollTally


def result_rows(tallies: Sequence[PollTally]) -> Iterator[Sequence[object]]:
    yield "number", "question", "option", "right", "votes", "percent"
    for tally in tallies:
        question, total = tally.question, sum(tally.counts)
        prompt = question.prompt
        if not question.is_typed:
            prompt = prompt.replace("**", "").replace("`", "")
        for place, (option, votes) in enumerate(zip(question.options, tally.counts, strict=True)):
            right = "" if question.right is None else "yes" if place == question.right else "no"
            share = f"{100 * votes / total:.1f}" if total else ""
            yield tally.turn + 1, prompt, option, right, votes, share
