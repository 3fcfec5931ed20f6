"""Faults and kills at random must leave the results of a clean run.

SITECOMB_SOAK=7,8,9 runs those seeds instead, each on a web six times as large.
"""

import gzip
import json
import os
import random
import shutil
import time
from collections import Counter

import pytest

from tests.support import archives, documents
from tests.support.chaos import Chaos
from tests.support.command import files_in
from tests.support.transfers import noise
from tests.support.waiting import wait_until

LONG = os.environ.get("SITECOMB_SOAK")
SEEDS, HOSTS, SECTIONS, KILLS = (LONG.split(","), 12, 2, 8) if LONG else (["1"], 4, 1, 3)
JOB = """
seeds = {seeds}
rate = 0
retries = 9
timeout = "700ms"
[list]
[get]
[grep]
keyword = "needle"
[map]
format = "jsonl"
[archive]
output = "archive"
format = {formats}
"""


def in_chunks(body):
    """Gzipped, and of no declared length."""
    packed = gzip.compress(body.encode(), mtime=0)
    fields = {"Content-Type": "text/html", "Content-Encoding": "gzip"}

    def answer(handler):
        handler.begin(200, fields | {"Transfer-Encoding": "chunked"})
        handler.wfile.write(b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed))

    return answer


def build(site):
    site.robots("User-agent: *\nDisallow: /private/").page("/", "/private/a", "/gone", "/old")
    site.redirect("/old", "/s0/")
    for n in range(SECTIONS):
        here, onward = f"/s{n}/", f"/s{(n + 1) % SECTIONS}/"
        site.html(here, f"<p>A needle, {n}<img src=a.png><a href=more.html></a><a href=pub/></a>")
        site.route(here + "more.html", in_chunks(f"<p>needle {n} needle<a href={onward}>on</a>"))
        site.file(here + "a.png", noise(3_000, n), "image/png")
        site.listing(here + "pub/", "a.pdf", "b.zip", "c.txt")
        site.file(here + "pub/a.pdf", documents.pdf(f"needle {n}"), "application/pdf")
        site.file(here + "pub/b.zip", noise(1_500_000, n), "application/zip")
        site.file(here + "pub/c.txt", "hay " * 50_000 + "needle", "text/plain")


def results(sitecomb):
    """All five, in a form that does not depend on the order of the crawl."""
    crawl = sitecomb.folder / "crawl"
    archives.assert_readers_accept(sitecomb)
    records = archives.records(sitecomb, "response", "revisit", "conversion")
    assert list(sitecomb.folder.rglob("*.open")) == list(sitecomb.folder.rglob("*.part")) == []
    return {
        "list": (crawl / "urls.txt").read_text().splitlines(),
        "files": files_in(crawl / "files"),
        "manifest": (crawl / "files/manifest.jsonl").read_text().splitlines(),
        "grep": json.loads((crawl / "grep.json").read_text()),
        "map": sorted((crawl / "map.jsonl").read_text().splitlines()),
        "archive": Counter((r.type, r.fields["WARC-Target-URI"], r.payload) for r in records),
    }


def run_with_kills(sitecomb, sites, chance, most_requests):
    """Returns how many runs were killed."""

    def count():
        return sum(len(site.log) for site in sites)

    for kills in range(KILLS):
        enough = count() + chance.randint(1, most_requests)
        process = sitecomb.start("run", "job.toml")
        wait_until(lambda: count() >= enough or process.poll() is not None, 90)  # noqa: B023
        time.sleep(chance.uniform(0, 0.2))
        process.kill()
        error = process.communicate()[1]
        assert "Traceback" not in error
        if process.returncode >= 0:
            assert process.returncode == 0, error
            return kills
    run = sitecomb("run", "job.toml", timeout=300)
    assert run.code == 0, run.err
    return KILLS


# Only without a WARC is a cut download resumed with Range.
@pytest.mark.parametrize("formats", [["warc", "wet"], ["wet"]], ids="+".join)
@pytest.mark.parametrize("seed", SEEDS)
def test_faults_and_kills_leave_the_results_of_a_clean_run(new_site, sitecomb, seed, formats):
    sites = [new_site(f"127.0.0.{10 + n}") for n in range(HOSTS)]
    for site in sites:
        build(site)
    seeds = json.dumps([site.url() for site in sites])
    (sitecomb.folder / "job.toml").write_text(JOB.format(seeds=seeds, formats=json.dumps(formats)))
    assert sitecomb("run", "job.toml").code == 0
    clean, requests = results(sitecomb), sum(len(site.log) for site in sites)
    for name in ("crawl", "archive"):
        shutil.rmtree(sitecomb.folder / name)
    for number, site in enumerate(sites):
        site.gate = Chaos(f"{seed} {formats} {number}", share=0.3)

    kills = run_with_kills(sitecomb, sites, random.Random(seed), 2 * requests // KILLS)

    faults = sum((site.gate.faults for site in sites), Counter())
    print(f"soak: {len(clean['files'])} files, {kills} kills, {dict(faults)}")
    assert kills > 0
    assert set(faults) == {"reset", "stall", "truncate", "refuse"}
    assert len(clean["files"]) == HOSTS * (1 + 6 * SECTIONS)
    for name, result in results(sitecomb).items():
        assert result == clean[name], name
