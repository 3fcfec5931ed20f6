"""A web of several hosts, and watching the workers that crawl it."""

import random
from itertools import pairwise

import psycopg

from tests.support.jobs import write_job
from tests.support.waiting import wait_until


class Web:
    """Hosts whose pages link to each other's, and whose files redirect to the first of them."""

    def __init__(self, new_site, hosts=6, pages=20):
        self.sites = sites = [new_site(f"127.0.0.{10 + n}") for n in range(hosts)]
        chance = random.Random(7)
        for site in sites:
            for number in range(pages):
                later = [f"/p{n}" for n in (2 * number + 1, 2 * number + 2) if n < pages]
                redirected = chance.choice(sites).url(f"/p{chance.randrange(pages)}")
                links = "".join(f'<a href="{link}">on</a>' for link in [*later, redirected])
                words = f"<p>{site.authority} page {number} " + "needle " * (number % 3)
                site.html(f"/p{number}", f'{words}{links}<a href="/data.zip">data</a>')
            stored = f"/store/{site.folder}.zip"
            sites[0].file(stored)
            site.redirect("/data.zip", sites[0].url(stored))
        self.pages = [site.url(f"/p{n}") for site in sites for n in range(pages)]

    def job(self, sitecomb, rate):
        seeds = [site.url("/p0") for site in self.sites]
        return write_job(sitecomb, seeds, scope="host", rate=rate)

    @property
    def count_requests(self):
        return sum(len(site.log) for site in self.sites)

    def assert_pace(self, rate):
        """By the servers' clocks. A request that leaves late shortens one gap, not several."""
        for site in self.sites:
            times = sorted(request.time for request in site.log)
            assert min(b - a for a, b in pairwise(times)) > 0.4 / rate
            for span in (3, 6):
                spans = [b - a for a, b in zip(times, times[span:], strict=False)]
                assert min(spans) > (span - 0.6) / rate


def connect(database):
    url, _, crawl = database.partition("?crawl=")
    return psycopg.connect(url, options=f"-c search_path=sitecomb_{crawl}", autocommit=True)


def ask(database, query):
    with connect(database) as db:
        return _rows(db, query)


def _rows(db, query):
    try:
        return db.execute(query).fetchall()
    except psycopg.errors.UndefinedTable:
        return []


def wait_for_rows(database, query, count=1):
    """Wait on one connection, as each new one costs the server a process."""
    with connect(database) as db:
        wait_until(lambda: len(_rows(db, query)) >= count)


def shorten_leases(database, where="true", seconds=0):
    """Spare the test the ten seconds in which the leases of dead workers would run out."""
    term = f"interval '{seconds} seconds'"
    ask(database, f"UPDATE leases SET until = now() + {term} WHERE {where} RETURNING 1")


def wait_until_crawling(database, count):
    wait_for_rows(database, "SELECT 1 FROM workers WHERE stage = 'crawling'", count)


def wait_until_spread(database, count):
    """Until that many workers each own a host, and have an archive file open."""
    query = "SELECT DISTINCT owner FROM hosts JOIN segments ON worker = owner WHERE size > 0"
    wait_for_rows(database, query, count)


def ended(process):
    out, err = process.communicate(timeout=120)
    assert "Traceback" not in err, err
    assert process.returncode == 0, err
    return out, err
