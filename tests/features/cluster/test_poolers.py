"""A shared state behind a real PgBouncer."""

from contextlib import ExitStack

import psycopg
import pytest

from tests.support import cluster

LEFT_BEHIND = """
SELECT name FROM pg_settings WHERE source = 'session'
    AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')
UNION ALL SELECT name FROM pg_prepared_statements
UNION ALL SELECT name FROM pg_cursors WHERE is_holdable
"""
POOL_SIZE = 3


@pytest.fixture
def new_pool(postgres_server, database, stack):
    """Gives the URL of the test's crawl through a new pooler."""

    def start(mode, **settings):
        settings = {"pool_mode": mode, "default_pool_size": POOL_SIZE} | settings
        url = stack.enter_context(postgres_server.pooled(**settings))
        return f"{url}?{database.partition('?')[2]}"

    return start


def left_behind(pool):
    """What other clients find on the pool's connections, all of which are held at once."""
    found = []
    with ExitStack() as stack:
        for _ in range(POOL_SIZE):
            client = stack.enter_context(psycopg.connect(pool.partition("?")[0]))
            found += client.execute(LEFT_BEHIND).fetchall()
    return found


@pytest.mark.parametrize("is_warm", [False, True])
@pytest.mark.parametrize("round_robin", [0, 1])
def test_a_crawl_refuses_transaction_mode(site, sitecomb, database, new_pool, round_robin, is_warm):
    pool = new_pool("transaction", server_round_robin=round_robin)
    if is_warm:
        left_behind(pool)

    run = sitecomb.get(site.page("/").url(), "--state", pool)

    assert run.code == 2
    assert "PgBouncer, in transaction or statement mode" in run.err
    assert (site.log, cluster.ask(database, "SELECT * FROM crawl")) == ([], [])
    assert left_behind(pool) == []


def test_statement_mode_is_refused_by_name(site, sitecomb, database, new_pool):
    sitecomb.get(site.page("/").url(), "--state", database)
    pool = new_pool("statement")

    for run in sitecomb.get(site.url(), "--state", pool), sitecomb("status", pool):
        assert run.code == 2
        assert "statement" in run.err


def test_a_crawl_is_inspected_through_transaction_mode(site, sitecomb, database, new_pool):
    site.page("/", *(f"/gone{n}" for n in range(8)))
    sitecomb.get(site.url(), "--state", database)
    pool = new_pool("transaction", server_round_robin=1)
    left_behind(pool)

    for command, *rest in ["status"], ["why", site.url("/gone7")]:
        run = sitecomb(command, pool, *rest)
        assert (run.code, run.out) == (0, sitecomb(command, database, *rest).out)
    assert site.url("/gone7") in sitecomb("report", pool).out
    assert left_behind(pool) == []


def test_session_mode_works_with_two_connections(site, sitecomb, new_pool):
    site.page("/", "/a.txt").file("/a.txt")
    pool = new_pool("session", default_pool_size=2)

    assert sitecomb.get(site.url(), "--state", pool).code == 0

    assert sitecomb.content(site.url("/a.txt")) == b"content of /a.txt"
    assert sitecomb("status", pool).code == 0
    with psycopg.connect(pool.partition("?")[0]) as client:
        assert client.execute(LEFT_BEHIND).fetchall() == []
