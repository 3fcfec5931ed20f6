"""Bringing a state that the released version made to the present format, or only reading it."""

import json
import re
import signal
import sqlite3
from contextlib import closing

import pytest

from sitecomb.inspect import source
from sitecomb.store import migrations
from sitecomb.store.migrations import FORMAT_VERSION, AddColumn, AddTable
from tests.support import cluster, released
from tests.support.command import Command, files_in, patched
from tests.support.waiting import wait_until

on_both = pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
on_postgres = pytest.mark.parametrize("state_kind", ["postgresql"])

POSTGRES_SCHEMA = """
SELECT concat_ws(' ', table_name, ordinal_position, column_name, data_type, is_nullable,
    collation_name, column_default, is_identity)
FROM information_schema.columns WHERE table_schema = current_schema
UNION ALL SELECT replace(indexdef, current_schema, '') FROM pg_indexes
WHERE schemaname = current_schema
UNION ALL SELECT pg_get_constraintdef(oid) FROM pg_constraint
WHERE connamespace = current_schema::text::regnamespace
UNION ALL SELECT format::text FROM crawl
"""
SQLITE_SCHEMA = "SELECT sql FROM sqlite_master UNION ALL SELECT * FROM pragma_user_version"
# The last change is made and not yet committed.
KILLED_IN_SQLITE = """
import os
from sitecomb.store.sqlite import Connection
run = Connection.executescript
def cut_short(db, script):
    db.execute("PRAGMA cache_size = 1")
    db.set_trace_callback(lambda sql: "COMMIT" in sql and os.kill(os.getpid(), 9))
    run(db, script)
Connection.executescript = cut_short
"""
KILLED_IN_POSTGRES = """
import os
from sitecomb.store.postgres import schema
run = schema._migrate
schema._migrate = lambda *arguments: (run(*arguments), os.kill(os.getpid(), 9))
"""


def schema_of(sitecomb):
    """Return the tables and indexes, however they are spaced and whatever an index is called."""
    if sitecomb.state:
        rows = cluster.ask(sitecomb.state, POSTGRES_SCHEMA)
    else:
        with closing(sqlite3.connect(sitecomb.downloads / ".sitecomb/state.db")) as db:
            rows = db.execute(SQLITE_SCHEMA).fetchall()
    return sorted(re.sub(r'(?<=INDEX) \w+|[\s"]', "", str(row[0])) for row in rows)


def where(sitecomb):
    return sitecomb.state or str(sitecomb.downloads)


@pytest.fixture
def old(site, sitecomb):
    """A finished crawl by the released version, with one broken link."""
    site.page("/", "/a.txt", "/gone").file("/a.txt")
    sitecomb.get(site.url(), program=released.program())
    assert sitecomb.content(site.url("/a.txt"))
    site.log.clear()
    return sitecomb


@on_both
def test_a_migrated_state_has_the_schema_of_a_new_one(site, old, tmp_path, request):
    shared = old.state and request.getfixturevalue("postgres_server").new_crawl()
    new, before = Command(tmp_path, shared), schema_of(old)

    assert old.get(site.url()).code == new.get(site.url()).code == 0

    assert before != schema_of(old) == schema_of(new)


@on_both
def test_a_kill_during_the_migration_leaves_the_old_state(site, old):
    before = schema_of(old)

    run = old.get(
        site.url(), program=patched(KILLED_IN_POSTGRES if old.state else KILLED_IN_SQLITE)
    )

    assert run.code == -signal.SIGKILL
    assert old("status", where(old)).code == 0
    assert schema_of(old) == before
    assert old.get(site.url()).code == 0
    assert [request.status for request in site.requests_for("/a.txt")] == [304]


@on_both
def test_an_old_state_is_inspected_as_it_was_and_not_changed(site, old):
    given = where(old)
    if old.state:
        with cluster.connect(old.state) as db:
            db.execute("DROP ROLE IF EXISTS onlooker")
            db.execute("CREATE ROLE onlooker LOGIN PASSWORD 'looks' IN ROLE pg_read_all_data")
            db.execute("ALTER ROLE onlooker SET default_transaction_read_only = on")
        given = "postgresql://onlooker:looks@" + given.partition("@")[2]
    schema, own = schema_of(old), old.downloads / ".sitecomb"
    files = files_in(own)
    for path in [*own.iterdir(), own]:
        path.chmod(0o555)

    status = old("status", given, "--format", "json")
    why = old("why", given, site.url("/a.txt"))
    report = old("report", given)
    document = source.read(given, lambda seen: seen.state.document(site.url("/a.txt")))

    assert json.loads(status.out)["condition"] == "finished"
    assert (why.code, report.code) == (0, 0)
    assert f"{site.folder}/a.txt" in why.out
    assert site.url("/gone") in report.out
    assert document.etag
    assert files_in(own) == files
    for path in [own, *own.iterdir()]:
        path.chmod(0o755)
    assert schema_of(old) == schema


@on_both
def test_a_reader_sees_the_tables_that_a_migration_would_give(old, site):
    changes = [change for step in migrations.STEPS.values() for change in step]
    tables = {change.table for change in changes if isinstance(change, AddColumn | AddTable)}
    tables -= {change.table for change in changes if isinstance(change, migrations.DropTable)}
    renames = (each for each in changes if isinstance(each, migrations.RenameColumn))
    names = {(each.table, each.old): each.new for each in renames}

    def columns(seen):
        query = "WITH t AS (SELECT * FROM {}) SELECT * FROM t"
        return [
            names.get((table, column[0]), column[0])
            for table in tables
            for column in seen.state.db.execute(query.format(table)).description
        ]

    before = source.read(where(old), columns)
    old.get(site.url())

    assert before == source.read(where(old), columns)


@on_postgres
def test_a_newer_shared_state_is_left_as_it_is(site, old):
    with cluster.connect(old.state) as db:
        db.execute(f"UPDATE crawl SET format = {FORMAT_VERSION + 1}")
    before = schema_of(old)

    crawl, status = old.get(site.url()), old("status", old.state)

    assert (crawl.code, status.code) == (4, 2)
    assert "upgrade sitecomb" in crawl.err
    assert "upgrade sitecomb" in status.err
    assert (schema_of(old), site.log) == (before, [])


@on_postgres
def test_workers_that_start_together_migrate_once(site, old):
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted"
    with cluster.connect(old.state) as db, db.transaction():
        db.execute("LOCK TABLE crawl")
        workers = [old.start("get", "--rate", 0, site.url()) for _ in range(3)]
        cluster.wait_for_rows(old.state, waiting, 3)

    for worker in workers:
        cluster.ended(worker)
    assert cluster.ask(old.state, "SELECT format FROM crawl") == [(FORMAT_VERSION,)]
    assert {request.status for request in site.requests_for("/a.txt")} == {304}


@on_postgres
def test_old_and_new_workers_never_share_a_crawl(site, sitecomb):
    site.page("/", "/a.txt").file("/a.txt", delay=600)
    older = sitecomb.start("get", "--rate", 0, site.url(), program=released.program())
    wait_until(lambda: "/a.txt" in site.requested)
    before = schema_of(sitecomb)

    refused = sitecomb.get(site.url())

    assert refused.code == 4
    assert "workers of an older sitecomb are running" in refused.err
    assert (schema_of(sitecomb), older.poll()) == (before, None)

    # Once it has frozen and lost its lease, the crawl goes on without it, and it cannot come back.
    older.send_signal(signal.SIGSTOP)
    cluster.shorten_leases(sitecomb.state, seconds=1)
    site.file("/a.txt")
    assert sitecomb.get(site.url()).code == 0
    site.log.clear()
    older.send_signal(signal.SIGCONT)
    # It gives up, or tries to join again, and each try uses up a number.
    has_tried = "SELECT 1 FROM workers_id_seq WHERE last_value > 4"
    wait_until(lambda: older.poll() is not None or cluster.ask(sitecomb.state, has_tried))
    assert (cluster.ask(sitecomb.state, "SELECT * FROM leases"), site.log) == ([], [])
    assert sitecomb.content(site.url("/a.txt")) == b"content of /a.txt"
