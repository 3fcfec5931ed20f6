"""One contract for the frontier in either database."""

from contextlib import closing

import pytest

from sitecomb.common.model import Facts, Reason, Role
from sitecomb.config.cluster import read_state
from sitecomb.store import notes, sqlite
from sitecomb.store.database import LeaseLost
from sitecomb.store.frontier import Record
from sitecomb.store.postgres import schema
from sitecomb.store.postgres.connection import Connection
from sitecomb.store.postgres.lease import Lease
from sitecomb.store.postgres.state import SharedState
from sitecomb.store.state import State

SITE = "http://a.test"


def join(stack, database):
    url = read_state(database)
    db = stack.enter_context(closing(Connection(url)))
    schema.prepare(db, url)
    state, lease = SharedState(db), Lease(db, fetches=True)
    stack.callback(lease.drop)
    state.worker = lease.worker
    return state, lease


@pytest.fixture(params=["sqlite", "postgresql"])
def state(request, stack, tmp_path):
    if request.param == "sqlite":
        return State(stack.enter_context(sqlite.connect(tmp_path)))
    return join(stack, request.getfixturevalue("database"))[0]


def queue(state, *paths, rank=2, **details):
    with state.transaction():
        records = [Record(SITE + path, Role.PAGE, 1, **details) for path in paths]
        for record in records:
            state.frontier.enqueue(record, rank)
        state.frontier.add(records)


def waiting(state, after=0, rank=2):
    return [
        (turn, task.url[len(SITE) :]) for turn, task in state.frontier.queued(SITE, rank, after, 9)
    ]


def test_a_queue_is_read_in_order_from_where_its_reader_stopped(state):
    queue(state, "/b", "/a")
    queue(state, "/urgent", rank=1)
    (_, first), (turn, second) = waiting(state)
    queue(state, "/c")

    assert (first, second) == ("/b", "/a")
    assert [path for _, path in waiting(state, after=turn)] == ["/c"]
    assert sorted(state.frontier.queues()) == [(SITE, 1, 1), (SITE, 2, 3)]


def test_pages_are_told_from_lesser_and_unknown_urls(state):
    roles = {SITE + "/seed": Role.SEED, SITE + "/page": Role.PAGE, SITE + "/asset": Role.ASSET}

    with state.transaction():
        state.frontier.add([Record(url, role, 1) for url, role in roles.items()])
        pages = state.frontier.pages_among([*roles, SITE + "/unknown"])

    assert pages == {SITE + "/seed", SITE + "/page"}


def test_a_url_that_is_queued_again_goes_to_the_back(state):
    queue(state, "/a", "/b")
    last_turn = waiting(state)[-1][0]

    with state.transaction():
        record = state.frontier.find(SITE + "/a")
        state.frontier.enqueue(record, 2)
        state.frontier.save(record)

    assert [path for _, path in waiting(state, after=last_turn)] == ["/a"]


def test_a_verdict_keeps_a_standing_that_improved_while_the_task_was_out(state):
    queue(state, "/a", facts=Facts(2**40, True, "2026-01-02"))
    ((_, task),) = state.frontier.queued(SITE, 2, 0, 9)
    with state.transaction():
        better = state.frontier.find(task.url)
        better.depth = 0
        state.frontier.save(better)

    with state.transaction():
        record = state.frontier.current(task)
        assert record.depth == 0
        record.reason, record.detail, record.depth = Reason.MISSING, "HTTP 404", 5
        state.frontier.save_ending(record)
        assert state.frontier.get(task.id).reason is Reason.MISSING

    stored = state.frontier.find(task.url)
    assert (stored.reason, stored.depth, stored.facts) == (Reason.MISSING, 0, task.facts)
    assert not state.frontier.has_queued()


def test_urls_are_told_apart_by_every_byte(state):
    paths = ["/a", "/A", "/a/b", "/a0", "/a%20", "/'?\"\\$1", "/" + "long" * 1_900]
    queue(state, *paths)

    found = state.frontier.find_all([SITE + path for path in [*paths, "/absent"]])

    assert sorted(record.url for record in found) == sorted(SITE + path for path in paths)
    assert [state.frontier.has_any_below(SITE + path) for path in ("/a", "/A")] == [True, False]


def test_a_transaction_that_fails_leaves_nothing(state):
    def fail():
        with state.transaction():
            state.frontier.add([Record(SITE + "/a", Role.PAGE, 1)])
            state.set(notes.HAS_WALKED, True)
            assert state.frontier.has_queued()
            raise OSError

    with pytest.raises(OSError, match=r"^$"):
        fail()

    assert (state.frontier.find(SITE + "/a"), state.get(notes.HAS_WALKED)) == (None, False)


def test_a_worker_without_its_lease_cannot_commit(stack, database):
    (late, lease), (other, _) = join(stack, database), join(stack, database)
    queue(late, "/a")

    lease.surrender()

    with pytest.raises(LeaseLost):
        queue(late, "/b")
    queue(other, "/c")
    assert [path for _, path in waiting(other)] == ["/a", "/c"]
