"""The rules of live polls: anonymous rooms, which last until they are closed or expire.

Several processes may share one store, and any of them may die at any moment. So nothing is locked:
each write names the state of the room that it relies on, and fails if that has changed.
"""

import hashlib
import itertools
import json
import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from course.poll_question import PollQuestion, from_course, from_json
from course.poll_store import Expected, Store
from course.questions import make_question

MAX_ROOMS = 200
MAX_VOTES = 5000  # on one question
MAX_QUESTIONS = 100  # in a room's list
MAX_TURNS = 300  # questions asked in a room
DOUBLE_TAP_SECONDS = 1.5
IDLE_HOURS = 6  # since the instructor last did something

_ROOMS = "rooms-1"  # the number is that of the layout, since rooms outlive a version of the app
_CODE_LETTERS = "BCDFGHJKMNPQRSTVWXZ"  # no vowels, so no words, and nothing that looks like a digit
_CODE_LENGTH = 5
_GONE = (
    f"Check the link or the code. A room ends when its instructor closes it, after {IDLE_HOURS} "
    "idle hours, and may end when the app restarts."
)

Listed = str | PollQuestion  # the name of one of the course's questions, or a teacher's own


class NoRoom(ValueError):
    pass


@dataclass(frozen=True)
class RoomView:
    """What the screens in a room draw on. Two are equal if a phone need not be drawn again."""

    code: str
    questions: tuple[Listed, ...] = field(compare=False)
    position: int
    turn: int  # counts the questions asked, so that a late vote cannot land on the next one
    question: PollQuestion = field(compare=False)
    is_extra: bool = False  # asked out of the list, which goes on from `position` afterwards
    revealed: bool = False

    @property
    def is_last(self) -> bool:
        return self.position == len(self.questions) - 1


@dataclass(frozen=True)
class PollTally:
    turn: int
    question: PollQuestion
    counts: list[int]


@dataclass(frozen=True)
class _Room:
    stage: RoomView
    digest: str  # of the secret
    touched: float
    asked: float | None = None  # when the instructor last changed the question
    counting: bool = False  # voting has stopped, and the next question is about to go up
    stored: str | None = field(default=None, repr=False)  # the text that this was read from

    @property
    def unchanged(self) -> Expected:
        return {(_ROOMS, self.stage.code): self.stored}


class Rooms:
    """Anyone with a room's code can watch and vote. Only its secret can change the stage."""

    def __init__(self, store: Store, clock: Callable[[], float] = time.time) -> None:
        self._store, self._clock = store, clock

    def open(self, questions: Sequence[Listed]) -> str:
        """Open a room on the first of these questions, and return its secret."""
        if not questions:
            raise ValueError("Choose at least one lesson to take questions from.")
        _check_length(questions)
        for room in map(_read, self._store.values(_ROOMS)):
            if not self._is_live(room):
                self._remove(room)
        size = None
        while size is None:
            code = "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))
            secret = code + secrets.token_hex(16)
            stage = RoomView(code, tuple(questions), 0, 0, _made(questions[0], f"{code}/0"))
            size = self._save(_Room(stage, _digest(secret), self._clock()))
        if size > MAX_ROOMS:
            self.close(secret)
            raise ValueError(f"All {MAX_ROOMS} rooms are in use. Try again later.")
        return secret

    def stage(self, code: str) -> RoomView:
        return self._by_code(code).stage

    def showing(self, code: str) -> RoomView | None:
        """None if there is no such room."""
        with suppress(NoRoom):
            return self.stage(code)
        return None

    def vote(self, stage: RoomView, voter: str, option: int) -> None:
        """A voter's first vote on a question stands."""
        votes, size = _votes(stage), None
        while size is None:
            room = self._by_code(stage.code)
            if room.stage.turn != stage.turn or room.stage.revealed or room.counting:
                raise ValueError("That question had closed, so your vote was not counted.")
            if option not in range(len(room.stage.question.options)):
                raise ValueError("That is not one of the options.")
            if self.vote_of(stage, voter) is not None:
                return
            first = {**room.unchanged, (votes, voter): None}
            size = self._store.put(votes, voter, str(option), first)
        if size > MAX_VOTES:
            self._store.put(votes, voter, None, {})
            raise ValueError(f"This question already has the most votes it can: {MAX_VOTES}.")

    def vote_of(self, stage: RoomView, voter: str) -> int | None:
        option = self._store.get(_votes(stage), voter)
        return None if option is None else int(option)

    def counts(self, stage: RoomView) -> list[int]:
        """The votes for each of the question's options."""
        votes = Counter(self._store.values(_votes(stage)))
        return [votes[str(option)] for option in range(len(stage.question.options))]

    def controlled_by(self, secret: str) -> RoomView:
        return self._by_secret(secret).stage

    def reveal(self, secret: str) -> None:
        self._amend(secret, lambda stage: replace(stage, revealed=True))

    def add(self, secret: str, question: PollQuestion) -> None:
        """Put a question at the end of the room's list, unless a double tap just has."""

        def longer(stage: RoomView) -> RoomView:
            if stage.questions[-1] == question:
                return stage
            _check_length(questions := (*stage.questions, question))
            return replace(stage, questions=questions)

        self._amend(secret, longer)

    def ask(self, secret: str, which: int | PollQuestion) -> bool:
        """Put up the question at a place in the list, with new numbers, or else an extra one.

        A second call straight after the first is a double tap: it does nothing, and returns False.
        """
        while True:
            room = self._by_secret(secret)
            old, following = room.stage, _following(room.stage, which)
            if room.asked is not None and abs(self._clock() - room.asked) < DOUBLE_TAP_SECONDS:
                return False
            if not room.counting:
                self._save(replace(room, counting=True))
                continue
            # Only the counts are kept, so that nothing links one voter's answers.
            tally = json.dumps(asdict(self._tally(old)))
            self._store.put(_tallies(old), str(old.turn), tally, room.unchanged)
            if self._save(replace(room, stage=following, asked=self._clock(), counting=False)):
                self._store.drop(_votes(old))
                return True

    def results(self, secret: str) -> list[PollTally]:
        """Every question that has been asked, in order, with the present one last."""
        while True:
            stage = self.controlled_by(secret)
            kept = [json.loads(text) for text in self._store.values(_tallies(stage))]
            earlier = [
                PollTally(tally["turn"], from_json(tally["question"]), tally["counts"])
                for tally in sorted(kept, key=lambda tally: tally["turn"])
            ]
            present = self._tally(stage)
            if self.showing(stage.code) == stage:
                return [*earlier[: stage.turn], present]

    def close(self, secret: str) -> None:
        while not self._remove(self._by_secret(secret)):
            pass

    def _tally(self, stage: RoomView) -> PollTally:
        return PollTally(stage.turn, stage.question, self.counts(stage))

    def _amend(self, secret: str, change: Callable[[RoomView], RoomView]) -> None:
        while True:
            room = self._by_secret(secret)
            if self._save(replace(room, stage=change(room.stage))):
                return

    def _save(self, room: _Room) -> int | None:
        """How many rooms there are, or None if someone has changed this one meanwhile."""
        text = json.dumps(asdict(replace(room, touched=self._clock(), stored=None)))
        return self._store.put(_ROOMS, room.stage.code, text, room.unchanged)

    def _remove(self, room: _Room) -> bool:
        if self._store.put(_ROOMS, room.stage.code, None, room.unchanged) is None:
            return False
        self._store.drop(_votes(room.stage), _tallies(room.stage))
        return True

    def _is_live(self, room: _Room) -> bool:
        return self._clock() - room.touched < IDLE_HOURS * 3600

    def _by_code(self, code: str) -> _Room:
        text = self._store.get(_ROOMS, "".join(code.split()).upper())
        if text is None or not self._is_live(room := _read(text)):
            raise NoRoom(f"There is no open room with this code. {_GONE}")
        return room

    def _by_secret(self, secret: str) -> _Room:
        with suppress(NoRoom):
            room = self._by_code(secret[:_CODE_LENGTH])
            if secrets.compare_digest(room.digest, _digest(secret)):
                return room
        raise NoRoom(f"This private link controls no open room. {_GONE}")


def _votes(stage: RoomView) -> str:
    return f"votes:{stage.code}:{stage.turn}"


def _tallies(stage: RoomView) -> str:
    return f"tallies:{stage.code}"


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _check_length(questions: Sequence[Listed]) -> None:
    if len(questions) > MAX_QUESTIONS:
        raise ValueError(f"A room's list holds at most {MAX_QUESTIONS} questions.")


def _following(old: RoomView, which: int | PollQuestion) -> RoomView:
    turn = old.turn + 1
    if turn == MAX_TURNS:
        raise ValueError(f"This room has asked {MAX_TURNS} questions. Open another.")
    if isinstance(which, PollQuestion):
        return RoomView(old.code, old.questions, old.position, turn, which, is_extra=True)
    if which not in range(len(old.questions)):
        raise ValueError(f"This room has only {len(old.questions)} questions.")
    question = _made(old.questions[which], f"{old.code}/{turn}", old.question.prompt)
    return RoomView(old.code, old.questions, which, turn, question)


def _made(listed: Listed, seed: str, last_prompt: str = "") -> PollQuestion:
    """With other numbers than the last question had."""
    if isinstance(listed, PollQuestion):
        return listed
    made = (make_question(listed, f"{seed}/{attempt}") for attempt in itertools.count())
    return from_course(next(question for question in made if question.prompt != last_prompt))


def _read(text: str) -> _Room:
    room: dict[str, Any] = json.loads(text)
    stage = room["stage"]
    stage["question"] = from_json(stage["question"])
    stage["questions"] = tuple(
        listed if isinstance(listed, str) else from_json(listed) for listed in stage["questions"]
    )
    room.update(stage=RoomView(**stage), stored=text)
    return _Room(**room)
