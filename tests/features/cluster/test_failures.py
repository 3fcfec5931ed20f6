"""Each time: every page once in the outputs, valid archives, and no host's pace exceeded."""

import signal
import time
from contextlib import closing

import pytest

from sitecomb.config.cluster import read_state
from sitecomb.store.database import LeaseLost
from sitecomb.store.postgres.connection import Connection
from tests.support import cluster, jobs, postgres
from tests.support.cluster import ask, ended
from tests.support.command import patched
from tests.support.traffic import unanswered
from tests.support.waiting import wait_until, wait_until_said

RATE = 4
# A worker stops requesting this long before its lease ends, which keeps a host's pace.
MARGIN = 1


# Once a file named `freeze` exists it stops in the middle of its next commit.
FREEZES_WITH_THE_LOCK = """
import os, signal
from sitecomb.outputs.archive.segments import Segments
def end_batch(self, real=Segments.end_batch):
    real(self)
    if os.path.exists("freeze"):
        os.unlink("freeze")
        os.kill(os.getpid(), signal.SIGSTOP)
Segments.end_batch = end_batch
"""


# It stops just as it is about to write its result file.
FREEZES_OVER_THE_RESULT = """
import os, signal
from sitecomb.engine.output import result_files
def replacing(*arguments):
    open("frozen", "w").close()
    os.kill(os.getpid(), signal.SIGSTOP)
result_files.replacing = replacing
"""


def start_three(sitecomb, web, database):
    """They have all joined before the first answer, and the pace then leaves seconds of work."""
    command = ["run", web.job(sitecomb, RATE), "--state", database]
    with unanswered(*web.sites):
        first = sitecomb.start(*command, program=patched(FREEZES_WITH_THE_LOCK))
        cluster.wait_until_crawling(database, 1)
        others = [sitecomb.start(*command) for _ in range(2)]
        cluster.wait_until_crawling(database, 3)
    cluster.wait_until_spread(database, 3)
    return first, *others


def hosts_of_the_first(database, web):
    names = {name for (name,) in ask(database, "SELECT name FROM hosts WHERE owner = 1")}
    return [site for site in web.sites if site.authority.partition(":")[0] in names]


def test_three_workers_give_the_results_of_one_process(sitecomb, web, alone, database):
    errors = [ended(worker)[1] for worker in start_three(sitecomb, web, database)]

    assert jobs.results(sitecomb) == alone
    web.assert_pace(RATE)
    assert all(len(site.requested) == len(set(site.requested)) for site in web.sites)
    assert sum("urls.txt is written by the last worker" in error for error in errors) == 2
    assert ask(database, "SELECT count(*) FROM workers") == [(0,)]
    assert list(sitecomb.folder.rglob("sitecomb-staging*")) == []


def test_the_hosts_of_a_killed_worker_are_taken_over(sitecomb, web, alone, database):
    victim, *others = start_three(sitecomb, web, database)

    victim.kill()
    killed_at, orphans = time.monotonic(), hosts_of_the_first(database, web)
    cluster.shorten_leases(database, "worker = 1", MARGIN)
    errors = [ended(worker)[1] for worker in others]

    assert jobs.results(sitecomb) == alone
    web.assert_pace(RATE)
    assert "taking over from worker 1" in "".join(errors)
    assert orphans
    assert all(site.log[-1].time > killed_at + MARGIN for site in orphans)


@pytest.mark.parametrize("wakes", ["mid-crawl", "after the end"])
def test_a_worker_that_wakes_after_its_lease_spoils_nothing(sitecomb, web, alone, database, wakes):
    sleeper, *others = start_three(sitecomb, web, database)

    if wakes == "mid-crawl":
        (sitecomb.folder / "freeze").touch()
    else:
        sleeper.send_signal(signal.SIGSTOP)
    # This lease has its whole term, as the sleeper trusts its own clock.
    cluster.wait_for_rows(database, "SELECT WHERE NOT EXISTS (SELECT FROM workers WHERE id = 1)")
    if wakes == "after the end":
        for worker in others:
            worker.wait(120)
    sleeper.send_signal(signal.SIGCONT)
    errors = [ended(worker)[1] for worker in (sleeper, *others)]

    assert jobs.results(sitecomb) == alone
    web.assert_pace(RATE)
    assert "joining again" in errors[0]


def test_the_database_crashes_and_comes_back(sitecomb, web, alone, stack):
    server = stack.enter_context(closing(postgres.Server()))
    workers = start_three(sitecomb, web, server.new_crawl())

    server.stop()
    before = web.count_requests
    errors = [wait_until_said(worker, "cannot reach the database") for worker in workers]
    server.start()
    errors += [ended(worker)[1] for worker in workers]

    assert jobs.results(sitecomb) == alone
    web.assert_pace(RATE)
    assert before < len(web.pages)
    assert postgres.PASSWORD not in "".join(errors)


def test_a_crawl_whose_workers_all_died_is_resumed(sitecomb, web, alone, database):
    for worker in start_three(sitecomb, web, database):
        worker.kill()
        worker.wait()
    cluster.shorten_leases(database, seconds=MARGIN)

    assert sitecomb("run", "job.toml", "--state", database).code == 0

    assert jobs.results(sitecomb) == alone
    web.assert_pace(RATE)


def test_workers_that_are_interrupted_leave_a_valid_archive(sitecomb, web, alone, database):
    workers = start_three(sitecomb, web, database)

    for worker in workers:
        worker.send_signal(signal.SIGTERM)
    assert [worker.wait(30) for worker in workers] == [143] * 3
    assert list(sitecomb.folder.rglob("*.open")) == []
    assert "Interrupted, with" in sitecomb("status", database).out
    again = sitecomb("run", "job.toml", "--state", database)

    assert "resuming:" in again.err
    assert jobs.results(sitecomb) == alone
    web.assert_pace(RATE)


def test_a_result_file_is_written_though_the_last_worker_dies_over_it(sitecomb, site, database):
    site.page("/", "/a").page("/a")
    command = ["list", site.url(), "--rate", 0, "--output", "urls.txt", "--state", database]
    last = sitecomb.start(*command, program=patched(FREEZES_OVER_THE_RESULT))
    wait_until((sitecomb.folder / "frozen").exists)
    waiting = sitecomb.start(*command)
    cluster.wait_for_rows(database, "SELECT 1 FROM workers WHERE stage = 'waiting'")

    last.kill()
    # The one that waits loses its connection too, and nobody need wait for the other's lease.
    ask(
        database,
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        f"WHERE application_name = 'sitecomb {read_state(database).crawl} 2'",
    )
    ask(database, "DELETE FROM leases WHERE worker <= 2 RETURNING 1")
    _, err = ended(waiting)

    assert "joining again" in err
    assert (sitecomb.folder / "urls.txt").read_text().split() == [site.url(), site.url("/a")]
    assert site.requested == ["/", "/a"]


def test_a_worker_that_was_struck_off_cannot_keep_the_lock(sitecomb, site, database, stack):
    command = [site.page("/").url(), "--state", database]
    sitecomb.list(*command)
    db = stack.enter_context(closing(Connection(url := read_state(database))))
    db.label(f"sitecomb {url.crawl} 1")

    with pytest.raises(LeaseLost), db.transaction():
        run = sitecomb.list(*command, timeout=30)

    assert run.lines == [site.url()]


def test_an_interruption_is_heard_while_the_database_is_away(sitecomb, site, stack):
    server = stack.enter_context(closing(postgres.Server()))
    site.route("/", lambda handler: handler.stall())
    worker = sitecomb.start("get", site.url(), "--state", server.new_crawl())
    wait_until(lambda: site.requested)
    server.stop()
    wait_until_said(worker, "waiting for it")

    worker.send_signal(signal.SIGTERM)

    assert worker.wait(30) == 143
    assert "Interrupted: cannot reach the database" in worker.stderr.read()
