"""Each time: every page once in the outputs, valid archives, and no host's pace exceeded."""

import signal
import sys
import time
from contextlib import closing

import pytest

from tests.support import cluster, postgres
from tests.support.cluster import ask, ended
from tests.support.traffic import wait_until

RATE = 4


# The command, but once a file named `freeze` exists it stops in the middle of its next commit.
FREEZES_WITH_THE_LOCK = """
import os, signal
from sitecomb.cli.main import main
from sitecomb.store.segments import Segments
def note(self, real=Segments.note):
    real(self)
    if os.path.exists("freeze"):
        os.unlink("freeze")
        os.kill(os.getpid(), signal.SIGSTOP)
Segments.note = note
main()
"""


def start_three(sitecomb, web, database):
    job = web.job(sitecomb, RATE)
    program = [sys.executable, "-c", FREEZES_WITH_THE_LOCK]
    first = sitecomb.start("run", job, "--state", database, program=program)
    wait_until(lambda: ask(database, "SELECT 1 FROM workers"), 60)
    others = [sitecomb.start("run", job, "--state", database) for _ in range(2)]
    cluster.wait_until_spread(database, 3)
    return first, *others


def hosts_of_the_first(database, web):
    names = {name for (name,) in ask(database, "SELECT name FROM hosts WHERE owner = 1")}
    return [site for site in web.sites if site.authority.partition(":")[0] in names]


def test_three_workers_give_the_results_of_one_process(sitecomb, web, alone, database):
    errors = [ended(worker)[1] for worker in start_three(sitecomb, web, database)]

    assert cluster.results(sitecomb) == alone
    web.assert_pace(RATE)
    assert all(len(site.requested) == len(set(site.requested)) for site in web.sites)
    assert sum("urls.txt is written by the last worker" in error for error in errors) == 2
    assert ask(database, "SELECT count(*) FROM workers") == [(0,)]
    assert list(sitecomb.folder.rglob("sitecomb-staging*")) == []


def test_the_hosts_of_a_killed_worker_are_taken_over(sitecomb, web, alone, database):
    victim, *others = start_three(sitecomb, web, database)

    victim.kill()
    killed_at, orphans = time.monotonic(), hosts_of_the_first(database, web)
    errors = [ended(worker)[1] for worker in others]

    assert cluster.results(sitecomb) == alone
    web.assert_pace(RATE)
    assert "taking over from worker 1" in "".join(errors)
    assert orphans
    assert all(site.log[-1].time > killed_at + 1 for site in orphans)


@pytest.mark.parametrize("wakes", ["mid-crawl", "after the end"])
def test_a_worker_that_wakes_after_its_lease_spoils_nothing(sitecomb, web, alone, database, wakes):
    sleeper, *others = start_three(sitecomb, web, database)

    if wakes == "mid-crawl":
        (sitecomb.folder / "freeze").touch()
    else:
        sleeper.send_signal(signal.SIGSTOP)
    wait_until(lambda: not ask(database, "SELECT 1 FROM workers WHERE id = 1"), 60)
    if wakes == "after the end":
        for worker in others:
            worker.wait(120)
    sleeper.send_signal(signal.SIGCONT)
    errors = [ended(worker)[1] for worker in (sleeper, *others)]

    assert cluster.results(sitecomb) == alone
    web.assert_pace(RATE)
    assert "joining again" in errors[0]


def test_the_database_crashes_and_comes_back(sitecomb, web, alone, stack):
    server = stack.enter_context(closing(postgres.Server()))
    workers = start_three(sitecomb, web, server.new_crawl())

    server.stop()
    before = web.count_requests
    time.sleep(2)
    server.start()
    errors = [ended(worker)[1] for worker in workers]

    assert cluster.results(sitecomb) == alone
    web.assert_pace(RATE)
    assert before < len(web.pages)
    assert all("cannot reach the database" in error for error in errors)
    assert postgres.PASSWORD not in "".join(errors)


def test_a_crawl_whose_workers_all_died_is_resumed(sitecomb, web, alone, database):
    for worker in start_three(sitecomb, web, database):
        worker.kill()

    assert sitecomb("run", "job.toml", "--state", database).code == 0

    assert cluster.results(sitecomb) == alone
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
    assert cluster.results(sitecomb) == alone
    web.assert_pace(RATE)
