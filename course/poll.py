"""Live polls: anonymous rooms that are held in this process's memory until they expire."""

import itertools
import math
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from course.question import Question
from course.questions import other_numbers

MAX_ROOMS = 200
MAX_VOTES = 500  # on one question; only the present question's votes are kept
DOUBLE_TAP_SECONDS = 1.5
IDLE_HOURS = 6  # since the instructor last did something

_CODE_LETTERS = "BCDFGHJKMNPQRSTVWXZ"  # no vowels, so no words, and nothing that looks like a digit
_CODE_LENGTH = 5
_GONE = (
    f"Check the link or the code. A room ends when its instructor closes it, after {IDLE_HOURS} "
    "idle hours, or when the app restarts."
)


@dataclass(frozen=True)
class RoomView:
    """What every screen in a room shows. It holds nothing private."""

    code: str
    names: tuple[str, ...]
    position: int
    turn: int  # counts the questions asked, so that a late vote cannot land on the next one
    question: Question = field(compare=False)
    revealed: bool = False

    @property
    def is_last(self) -> bool:
        return self.position == len(self.names) - 1


@dataclass
class _Room:
    secret: str
    stage: RoomView
    touched: float
    votes: dict[str, int] = field(default_factory=dict)
    asked: float = -math.inf  # when the instructor last changed the question


class Rooms:
    """Anyone with a room's code can watch and vote. Only its secret can change the stage."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._rooms: dict[str, _Room] = {}
        self._lock = threading.Lock()

    def open(self, names: Sequence[str]) -> str:
        """Open a room on the first of these questions, and return its secret."""
        if not names:
            raise ValueError("Choose at least one lesson to take questions from.")
        with self._lock:
            self._rooms = {code: room for code, room in self._rooms.items() if self._is_live(room)}
            if len(self._rooms) >= MAX_ROOMS:
                raise ValueError(f"All {MAX_ROOMS} rooms are in use. Try again later.")
            while (code := _random_code()) in self._rooms:
                pass
            secret = secrets.token_hex(16)
            self._rooms[code] = _Room(secret, _stage(code, tuple(names), 0, 0), self._clock())
            return secret

    def stage(self, code: str) -> RoomView:
        with self._lock:
            return self._by_code(code).stage

    def is_showing(self, stage: RoomView) -> bool:
        """Every waiting phone asks this again and again, so it is one look-up."""
        room = self._rooms.get(stage.code)
        return room is not None and room.stage == stage and self._is_live(room)

    def vote(self, stage: RoomView, voter: str, option: int) -> None:
        """A voter's first vote on a question stands."""
        with self._lock:
            room = self._by_code(stage.code)
            if room.stage.turn != stage.turn or room.stage.revealed:
                raise ValueError("That question had closed, so your vote was not counted.")
            if voter not in room.votes and len(room.votes) >= MAX_VOTES:
                raise ValueError(f"This question already has the most votes it can: {MAX_VOTES}.")
            if option not in range(len(room.stage.question.options)):
                raise ValueError("That is not one of the options.")
            room.votes.setdefault(voter, option)

    def vote_of(self, stage: RoomView, voter: str) -> int | None:
        return self._votes(stage).get(voter)

    def counts(self, stage: RoomView) -> list[int]:
        """The votes for each of the question's options."""
        tally = Counter(self._votes(stage).values())
        return [tally[option] for option in range(len(stage.question.options))]

    def controlled_by(self, secret: str) -> RoomView:
        with self._lock:
            return self._by_secret(secret).stage

    def reveal(self, secret: str) -> None:
        with self._lock:
            room = self._by_secret(secret)
            room.stage, room.touched = replace(room.stage, revealed=True), self._clock()

    def ask(self, secret: str, position: int) -> None:
        """Put up one of the room's questions, with new numbers and no votes.

        A second call straight after the first is a double tap, and does nothing.
        """
        with self._lock:
            room = self._by_secret(secret)
            old = room.stage
            if position not in range(len(old.names)):
                raise ValueError(f"This room has only {len(old.names)} questions.")
            if self._clock() - room.asked < DOUBLE_TAP_SECONDS:
                return
            room.stage = _stage(old.code, old.names, position, old.turn + 1, old.question)
            room.votes = {}
            room.asked = room.touched = self._clock()

    def close(self, secret: str) -> None:
        with self._lock:
            del self._rooms[self._by_secret(secret).stage.code]

    def _votes(self, stage: RoomView) -> dict[str, int]:
        with self._lock:
            room = self._rooms.get(stage.code)
            return dict(room.votes) if room and room.stage.turn == stage.turn else {}

    def _is_live(self, room: _Room) -> bool:
        return self._clock() - room.touched < IDLE_HOURS * 3600

    def _by_code(self, code: str) -> _Room:
        room = self._rooms.get("".join(code.split()).upper())
        if room is None or not self._is_live(room):
            raise ValueError(f"There is no open room with this code. {_GONE}")
        return room

    def _by_secret(self, secret: str) -> _Room:
        for room in self._rooms.values():
            matches = secrets.compare_digest(room.secret.encode(), secret.encode())
            if matches and self._is_live(room):
                return room
        raise ValueError(f"This private link controls no open room. {_GONE}")


def _random_code() -> str:
    return "".join(secrets.choice(_CODE_LETTERS) for _ in range(_CODE_LENGTH))


def _stage(
    code: str, names: tuple[str, ...], position: int, turn: int, last: Question | None = None
) -> RoomView:
    seeds = (f"{code}/{turn}/{attempt}" for attempt in itertools.count())
    return RoomView(code, names, position, turn, other_numbers(names[position], seeds, last)[1])


ROOMS = Rooms()
