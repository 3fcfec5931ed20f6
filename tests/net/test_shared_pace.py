"""Crawls in one process are one client to a server."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from sitecomb import crawl
from sitecomb.common.model import Reason
from sitecomb.config.job import Job
from sitecomb.net.paces import Paces
from sitecomb.net.pacing import Heartbeat
from tests.support.limiters import Bucket
from tests.support.simulation import Simulation
from tests.support.traffic import JITTER, Overlap, gaps


def section(site, name, pages):
    paths = [f"/{name}/{n}" for n in range(pages)]
    for path in paths:
        site.page(path)
    return site.page(f"/{name}/", *paths).url(f"/{name}/")


def together(*crawls):
    with ThreadPoolExecutor(len(crawls)) as threads:
        return list(threads.map(lambda pages: len(list(pages)), crawls))


def test_eight_crawls_at_once_keep_one_pace(site):
    async def count(seed):
        return len([page async for page in crawl(seed, rate=5)])

    async def main():
        return await asyncio.gather(*(count(section(site, n, 1)) for n in range(8)))

    assert asyncio.run(main()) == [2] * 8
    assert min(gaps(site.log)) > 0.2 - JITTER


def test_crawls_in_a_row_keep_the_crawl_delay(site):
    site.robots("User-agent: *\nCrawl-delay: 1").page("/")

    for _ in range(2):
        list(crawl(site.url(), rate=0))

    assert len(site.log) == 4
    assert min(gaps(site.log)) > 1 - JITTER


def test_a_fast_crawl_neither_starves_a_slow_one_nor_crowds_its_requests(site):
    fast = crawl(section(site, "fast", 40), rate=20, ignore_robots=True)
    slow = crawl(section(site, "slow", 2), rate=3, ignore_robots=True)

    assert together(fast, slow) == [41, 3]
    log = sorted(site.log, key=lambda request: request.time)
    assert "fast" in log[-1].path
    for earlier, later, gap in zip(log, log[1:], gaps(log), strict=False):
        assert "slow" not in earlier.path + later.path or gap > 1 / 3 - JITTER


def test_crawls_share_the_connections(site):
    site.gate = overlap = Overlap(2)
    seeds = [site.page(f"/{n}.zip").url(f"/{n}.zip") for n in range(6)]

    together(*(crawl(seeds[n::3], rate=0, connections=2, type="all") for n in range(3)))

    assert overlap.most == 2


def test_a_crawl_that_is_stopped_leaves_its_connection_to_the_next(site):
    is_asked = threading.Event()
    site.page("/", "/stuck").page("/other")
    site.route("/stuck", lambda handler: is_asked.set() or handler.stall())
    with crawl(site.url(), rate=0, connections=1) as pages:
        next(iter(pages))
        assert is_asked.wait(20)

    assert len(list(crawl(site.url("/other"), rate=0, connections=1, max_time=4))) == 1


def test_retry_after_binds_the_next_crawl():
    first = Simulation(lambda a: (404, {"retry-after": "90"}) if "zip" in a.path else 200, 1)

    second = Simulation(lambda _: 200, 1, after=first)

    assert second.log[0][0].time - first.log[-1][0].time >= 90


def test_a_limit_that_was_found_binds_the_next_crawl():
    limiter = Bucket(1, 1)

    def server(asked):
        return 200 if limiter.admits(asked.time) else 429

    second = Simulation(server, 5, rate=0, after=Simulation(server, 10, rate=0))

    assert (second.reasons, second.refused_share) == ({Reason.RESULT: 5}, 0)


def test_a_burst_window_spans_crawls():
    first = Simulation(lambda _: 200, 1, special_rate=True)

    second = Simulation(lambda _: 200, 1, special_rate=True, after=first)

    assert second.log[0][0].time - first.log[0][0].time >= 5


def test_few_hosts_are_remembered_and_those_that_asked_for_a_pause_longest():
    paces, job = Paces(), Job(seeds="http://site.test/")
    pacers = {f"{n}.test": paces.join(f"{n}.test", job, Heartbeat(), 0) for n in range(5_000)}
    for pacer in pacers.values():
        pacer.ended(pacer.start(), 0)
    pacers["0.test"].pause(0, 1e9, "asked")

    paces.leave(pacers, 0)
    assert len(paces) == 2_000
    paces.leave({}, 3_600)
    assert len(paces) == 1
    assert paces.join("0.test", job, Heartbeat(), 2 * 86_400).paused_until < 0
