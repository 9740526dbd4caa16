"""Every rule is tested on both stores."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from course import poll
from course.poll import IDLE_HOURS, MAX_ROOMS, Rooms
from course.poll_question import from_typing
from course.poll_redis import RedisStore
from course.poll_results import result_rows
from course.poll_store import MemoryStore, StoreDown
from tests.redis_server import PASSWORD, RedisServer

NAMES = ["whole_number", "tie"]
OPINION = from_typing("Tea or **coffee**? ☕", "Tea\n=Coffee")
QUIZ = from_typing("2 + 2?", "3\n4\n5", 1)


@pytest.fixture(scope="module")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(params=["memory", "redis"])
def stored(request):
    """A store, and a look at the names of its tables that does not go through it."""
    if request.param == "memory":
        tables = {}
        return MemoryStore(tables), lambda: [name for name, table in tables.items() if table]
    server = request.getfixturevalue("redis_server")
    server.client.flushall()
    return RedisStore(server.url), server.client.keys


@pytest.fixture
def hours():
    return [0]


@pytest.fixture
def rooms(stored, hours):
    return Rooms(stored[0], lambda: hours[0] * 3600)


class Interrupted:
    """A store that calls `meanwhile` just before one of its steps."""

    def __init__(self, store, step, meanwhile):
        self.store, self.left, self.meanwhile = store, step, meanwhile

    def __getattr__(self, name):
        self.left -= 1
        if self.left == -1:
            self.meanwhile()
        return getattr(self.store, name)


def test_each_voter_has_one_vote_on_each_question(rooms):
    secret = rooms.open(NAMES)
    first = rooms.controlled_by(secret)
    for voter, option in [("a", 0), ("b", 1), ("a", 1), ("c", 1)]:
        rooms.vote(first, voter, option)
    assert rooms.counts(first)[:2] == [1, 2]
    assert rooms.vote_of(first, "a") == 0

    rooms.ask(secret, 1)
    second = rooms.stage(f" {first.code.lower()} ")
    assert rooms.showing(first.code) != first
    assert rooms.showing(first.code) == second
    assert second.is_last
    rooms.vote(second, "a", 1)
    assert rooms.counts(second) == [0, 1, 0]


def test_a_late_or_impossible_vote_is_refused(rooms):
    secret = rooms.open(NAMES)
    stage = rooms.controlled_by(secret)
    with pytest.raises(ValueError, match="not one of the options"):
        rooms.vote(stage, "a", 9)
    for move_on in (rooms.reveal, lambda secret: rooms.ask(secret, 0)):
        move_on(secret)
        with pytest.raises(ValueError, match="had closed"):
            rooms.vote(stage, "a", 0)
    assert not any(rooms.counts(rooms.stage(stage.code)))


def test_only_its_own_secret_controls_a_room(rooms):
    secret, other = rooms.open(NAMES), rooms.open(NAMES)
    stage = rooms.controlled_by(secret)
    assert secret not in repr(stage)
    for wrong in ("", "é", stage.code, secret[:-1], stage.code + other[5:]):
        for action in (rooms.reveal, rooms.close, lambda secret: rooms.ask(secret, 1)):
            with pytest.raises(ValueError, match="controls no open room"):
                action(wrong)
    rooms.reveal(other)
    rooms.close(other)
    assert rooms.showing(stage.code) == stage


def test_votes_at_the_same_moment_are_counted_up_to_the_cap(rooms, monkeypatch):
    monkeypatch.setattr(poll, "MAX_VOTES", 300)
    stage = rooms.controlled_by(rooms.open(NAMES))
    with ThreadPoolExecutor(8) as pool:
        votes = [pool.submit(rooms.vote, stage, str(n), n % 2) for n in range(320)]
    assert sum("most votes" in str(vote.exception()) for vote in votes) == 20
    assert sum(rooms.counts(stage)) == 300


def test_idle_rooms_expire_and_make_way(rooms, hours):
    used, idle, *_ = [rooms.open(["tie"]) for _ in range(MAX_ROOMS)]
    stage = rooms.controlled_by(idle)
    with pytest.raises(ValueError, match="rooms are in use"):
        rooms.open(NAMES)
    hours[0] = IDLE_HOURS - 1
    rooms.reveal(used)
    hours[0] = IDLE_HOURS
    assert rooms.showing(stage.code) is None
    with pytest.raises(ValueError, match="no open room"):
        rooms.stage(stage.code)
    rooms.open(NAMES)
    assert rooms.controlled_by(used).revealed


def test_a_teacher_s_questions_and_the_results_of_all(rooms, hours):
    secret = rooms.open([QUIZ, "tie"])
    rooms.add(secret, OPINION)
    rooms.add(secret, OPINION)  # a double tap
    for which, votes in ((OPINION, [1, 1, 0]), (1, [0]), (2, [])):
        for voter, option in enumerate(votes):
            rooms.vote(rooms.controlled_by(secret), str(voter), option)
        hours[0] += 1
        assert rooms.ask(secret, which)
        stage = rooms.controlled_by(secret)
        assert (stage.is_extra, stage.position) == (
            (True, 0) if which is OPINION else (False, which)
        )
    assert stage.is_last
    assert not rooms.ask(secret, 0)
    rooms.vote(stage, "a", 1)
    rows = list(result_rows(rooms.results(secret)))
    assert rows[:6] == [
        ("number", "question", "option", "right", "votes", "percent"),
        (1, "2 + 2?", "3", "no", 1, "33.3"),
        (1, "2 + 2?", "4", "yes", 2, "66.7"),
        (1, "2 + 2?", "5", "no", 0, "0.0"),
        (2, OPINION.prompt, "Tea", "", 1, "100.0"),
        (2, OPINION.prompt, "=Coffee", "", 0, "0.0"),
    ]
    assert {(row[0], *row[4:]) for row in rows[6:-2]} == {(3, 0, "")}
    assert rows[-1] == (4, OPINION.prompt, "=Coffee", "", 1, "100.0")
    with pytest.raises(ValueError, match="controls no open room"):
        rooms.results(stage.code)


def test_a_room_has_only_so_many_questions(rooms, hours, monkeypatch):
    monkeypatch.setattr(poll, "MAX_TURNS", 2)
    secret = rooms.open(["tie"] * poll.MAX_QUESTIONS)
    with pytest.raises(ValueError, match="at most"):
        rooms.add(secret, QUIZ)
    rooms.ask(secret, 1)
    hours[0] = 1
    with pytest.raises(ValueError, match="Open another"):
        rooms.ask(secret, 2)
    rooms.vote(stage := rooms.controlled_by(secret), "a", 0)
    assert sum(rooms.counts(stage)) == 1


def test_nothing_is_left_of_a_closed_or_expired_room(rooms, stored, hours):
    store, tables = stored
    closed, expired = rooms.open(NAMES), rooms.open(NAMES)
    for secret in (closed, expired):
        rooms.vote(rooms.controlled_by(secret), "a", 0)
        rooms.ask(secret, 1)
        rooms.vote(rooms.controlled_by(secret), "a", 0)
    assert len(tables()) == 5  # the rooms, and each one's tallies and present votes
    assert closed not in "".join(store.values("rooms-1"))
    rooms.close(closed)
    hours[0] = IDLE_HOURS
    rooms.close(rooms.open(NAMES))
    assert tables() == []


def test_a_vote_counts_if_and_only_if_it_was_accepted_at_every_interleaving(rooms, stored):
    outcomes = set()
    for step, interrupt_the_vote in itertools.product(range(9), (True, False)):
        secret, accepted = rooms.open([QUIZ, OPINION]), []
        stage = rooms.controlled_by(secret)

        def vote(through=rooms, stage=stage, accepted=accepted):
            with suppress(ValueError):
                through.vote(stage, "a", 1)
                accepted.append(True)

        def ask(through=rooms, secret=secret):
            through.ask(secret, 1)

        outer, inner = (vote, ask) if interrupt_the_vote else (ask, vote)
        outer(Rooms(Interrupted(stored[0], step, inner), lambda: 0))
        first, *later = rooms.results(secret)
        assert first.counts == [0, len(accepted), 0]
        assert not any(any(tally.counts) for tally in later)
        outcomes.add((interrupt_the_vote, len(accepted)))
    assert len(outcomes) == 4


@pytest.mark.parametrize("step", range(4))
def test_one_voter_on_two_replicas_at_once_votes_once(rooms, stored, step):
    stage = rooms.controlled_by(rooms.open([QUIZ]))
    other = Interrupted(stored[0], step, lambda: rooms.vote(stage, "a", 0))
    Rooms(other, lambda: 0).vote(stage, "a", 1)
    assert rooms.counts(stage) == ([1, 0, 0] if other.left < 0 else [0, 1, 0])


@pytest.mark.parametrize("step", range(7))
def test_a_replica_that_dies_while_moving_on_loses_no_vote(rooms, stored, step):
    def die():
        raise SystemExit

    secret = rooms.open([QUIZ, OPINION])
    rooms.vote(rooms.controlled_by(secret), "a", 2)
    with pytest.raises(SystemExit):
        Rooms(Interrupted(stored[0], step, die), lambda: 0).ask(secret, 1)
    rooms.ask(secret, 1)
    assert [tally.counts for tally in rooms.results(secret)] == [[0, 0, 1], [0, 0]]


def test_a_killed_store_gives_a_message_and_comes_back_with_its_votes(redis_server):
    rooms = Rooms(RedisStore(redis_server.url.replace("redis://", " valkey://")))
    stage = rooms.controlled_by(rooms.open([QUIZ]))
    rooms.vote(stage, "a", 1)
    redis_server.kill()
    with pytest.raises(StoreDown, match="not answering"):
        rooms.vote(stage, "b", 1)
    redis_server.start()
    assert rooms.counts(stage) == [0, 1, 0]
    assert all(0 < redis_server.client.ttl(key) <= 86400 for key in redis_server.client.scan_iter())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (PASSWORD, f"{PASSWORD}x", "refuses the app's password"),
        (f":{PASSWORD}@", "", "refuses the app's password"),
        (PASSWORD, f"{PASSWORD}/x", "not a Redis address"),
        ("redis://", "", "not a Redis address"),
        ("/0", f"/0?{PASSWORD}=1", "not a Redis address"),
    ],
)
def test_a_wrong_address_is_named_without_its_password(redis_server, old, new, cause):
    with pytest.raises(StoreDown, match=cause) as caught:
        Rooms(RedisStore(redis_server.url.replace(old, new))).open(NAMES)
    assert PASSWORD not in str(caught.value)
    assert caught.value.__suppress_context__


def test_a_question_as_people_type_it():
    typed = from_typing(" 2 + 2?\n", "\r\n 3\r\n\t4 \n\n5\n", 1)
    assert (typed.prompt, typed.options, typed.right) == ("2 + 2?", ("3", "4", "5"), 1)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ((" ", "a\nb"), "Type the question"),
        (("x" * 601, "a\nb"), "601 characters"),
        (("x", "a, b, c"), "line of its own. You have 1"),
        (("x", "\n".join("abcdefghijk")), "You have 11"),
        (("x", "a\n" + "b" * 201), "Option 2 has 201"),
        (("x", "a b\nc\na  b"), "“a b” is among the options more than once"),
        (("x", "a\nb", 2), "Option 3 cannot be right"),
    ],
)
def test_a_question_that_cannot_be_asked(typed, cause):
    with pytest.raises(ValueError, match=cause):
        from_typing(*typed)
