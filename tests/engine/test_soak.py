"""Faults and kills at random must leave the results of a clean run.

SITECOMB_SOAK=7,8,9 runs those seeds instead, each on a web six times as large.
"""

import gzip
import os
import random
import shutil
from collections import Counter

import pytest

from tests.support import documents
from tests.support.chaos import Chaos
from tests.support.jobs import results, write_job
from tests.support.kills import kill_at_random
from tests.support.transfers import noise

LONG = os.environ.get("SITECOMB_SOAK")
SEEDS, HOSTS, SECTIONS, KILLS = (LONG.split(","), 12, 2, 8) if LONG else (["1"], 4, 1, 3)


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
        site.listing(here + "pub/", "a.pdf", "b.mp4", "c.txt")
        site.file(here + "pub/a.pdf", documents.pdf(f"needle {n}"), "application/pdf")
        site.file(here + "pub/b.mp4", noise(1_500_000, n), "video/mp4")
        site.file(here + "pub/c.txt", "hay " * 50_000 + "needle", "text/plain")


# Only without a WARC is a cut download resumed with Range.
@pytest.mark.parametrize("formats", [["warc", "wet"], ["wet"]], ids="+".join)
@pytest.mark.parametrize("seed", SEEDS)
def test_faults_and_kills_leave_the_results_of_a_clean_run(new_site, sitecomb, seed, formats):
    sites = [new_site(f"127.0.0.{10 + n}") for n in range(HOSTS)]
    for site in sites:
        build(site)
    seeds = [site.url() for site in sites]
    command = ["run", write_job(sitecomb, seeds, formats=formats, retries=9, timeout="700ms")]
    assert sitecomb(*command).code == 0
    clean, requests = results(sitecomb), sum(len(site.log) for site in sites)
    for name in ("crawl", "archive"):
        shutil.rmtree(sitecomb.folder / name)
    for number, site in enumerate(sites):
        site.gate = Chaos(f"{seed} {formats} {number}", share=0.3)

    chance, within = random.Random(seed), 2 * requests // KILLS
    kills = len([*kill_at_random(sitecomb, command, sites, chance, times=KILLS, within=within)])
    if kills == KILLS:
        run = sitecomb(*command, timeout=240)
        assert run.code == 0, run.err

    faults = sum((site.gate.faults for site in sites), Counter())
    print(f"soak: {len(clean['files'])} files, {kills} kills, {dict(faults)}")
    assert kills > 0
    assert set(faults) == {"reset", "stall", "truncate", "refuse"}
    assert len(clean["files"]) == HOSTS * (1 + 6 * SECTIONS)
    for name, result in results(sitecomb).items():
        assert result == clean[name], name
