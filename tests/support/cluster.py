"""A web of several hosts, workers that crawl it, and what must hold of their results."""

import json
import random
from collections import Counter
from itertools import pairwise

from tests.support import archives
from tests.support.command import files_in
from tests.support.waiting import wait_until

JOB = """
seeds = {seeds}
rate = {rate}
[list]
[get]
[grep]
keyword = "needle"
[map]
format = "jsonl"
[archive]
output = "archive"
"""


class Web:
    """Hosts whose pages link to each other's, and whose files redirect to the first of them."""

    def __init__(self, new_site, hosts=6, pages=12):
        self.sites = sites = [new_site(f"127.0.0.{10 + n}") for n in range(hosts)]
        chance = random.Random(7)
        for site in sites:
            for number in range(pages):
                later = [f"/p{n}" for n in (2 * number + 1, 2 * number + 2) if n < pages]
                abroad = chance.choice(sites).url(f"/p{chance.randrange(pages)}")
                links = "".join(f'<a href="{link}">on</a>' for link in [*later, abroad])
                words = f"<p>{site.authority} page {number} " + "needle " * (number % 3)
                site.html(f"/p{number}", f'{words}{links}<a href="/data.zip">data</a>')
            stored = f"/store/{site.folder}.zip"
            sites[0].file(stored)
            site.redirect("/data.zip", sites[0].url(stored))
        self.pages = [site.url(f"/p{n}") for site in sites for n in range(pages)]

    def job(self, sitecomb, rate):
        seeds = json.dumps([site.url("/p0") for site in self.sites])
        text = 'scope = "host"' + JOB.format(seeds=seeds, rate=rate)
        (sitecomb.folder / "job.toml").write_text(text)
        return "job.toml"

    @property
    def count_requests(self):
        return sum(len(site.log) for site in self.sites)

    def assert_pace(self, rate):
        """By the servers' clocks. One late stamp shortens a gap, but not two in a row."""
        for site in self.sites:
            times = sorted(request.time for request in site.log)
            assert min(b - a for a, b in pairwise(times)) > 0.4 / rate
            for span in (3, 6):
                spans = [b - a for a, b in zip(times, times[span:], strict=False)]
                assert min(spans) > (span - 0.6) / rate


def connect(database):
    import psycopg

    url, _, crawl = database.partition("?crawl=")
    return psycopg.connect(url, options=f"-c search_path=sitecomb_{crawl}", autocommit=True)


def ask(database, query):
    import psycopg

    with connect(database) as db:
        try:
            return db.execute(query).fetchall()
        except psycopg.errors.UndefinedTable:
            return []


def wait_until_spread(database, count):
    """Until that many workers each own a host, and have an archive file open."""
    query = "SELECT DISTINCT owner FROM hosts JOIN segments ON worker = owner WHERE size > 0"
    wait_until(lambda: len(ask(database, query)) >= count, 60)


def ended(process):
    out, err = process.communicate(timeout=120)
    assert "Traceback" not in err, err
    assert process.returncode == 0, err
    return out, err


def results(sitecomb):
    """All five, in a form that does not depend on the order of the crawl."""
    crawl = sitecomb.folder / "crawl"
    archives.assert_readers_accept(sitecomb)
    archives.assert_index_is_true(sitecomb)
    assert list(sitecomb.folder.rglob("*.open")) == list(sitecomb.folder.rglob("*.copy")) == []
    records = archives.records(sitecomb, "response", "revisit", "conversion")
    return {
        "list": (crawl / "urls.txt").read_text().splitlines(),
        "files": files_in(crawl / "files"),
        "manifest": (crawl / "files/manifest.jsonl").read_text().splitlines(),
        "grep": json.loads((crawl / "grep.json").read_text()),
        "map": sorted((crawl / "map.jsonl").read_text().splitlines()),
        "archive": Counter((r.type, r.fields["WARC-Target-URI"], r.payload) for r in records),
    }
