"""A shared crawl does not depend on its machines' clocks or the database's defaults."""

from contextlib import closing

from sitecomb.config.cluster import read_state
from sitecomb.store.postgres.connection import Connection
from tests.support import cluster
from tests.support.command import patched
from tests.support.waiting import wait_until, wait_until_said

AN_HOUR_SLOW = "import time; true = time.time; time.time = lambda: true() - 3600"


def test_a_retry_after_passes_between_machines_whose_clocks_differ(site, sitecomb, database):
    site.status("/", 429, {"Retry-After": 100})
    line = ("get", site.url(), "--rate", 0, "--state", database)
    slow = sitecomb.start(*line, program=patched(AN_HOUR_SLOW))
    wait_until(lambda: cluster.ask(database, "SELECT 1 FROM holds WHERE until > 0"))
    slow.terminate()
    slow.communicate()

    first_news = wait_until_said(sitecomb.start(*line), "server asked for")

    assert "resuming" in first_news
    assert site.requested == ["/"]


def test_commits_are_durable_whatever_the_default(database, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c synchronous_commit=off")

    with closing(Connection(read_state(database))) as db:
        assert db.execute("SHOW synchronous_commit").fetchone() == ("on",)
