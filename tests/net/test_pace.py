import pytest

from tests.support import limiters
from tests.support.simulation import Simulation
from tests.support.traffic import (
    JITTER,
    Overlap,
    failing_first,
    gaps,
    with_files,
)
from tests.support.waiting import wait_until


def test_the_default_pace_counts_robots_redirects_and_retries(site, sitecomb):
    site.redirect("/", "/a.zip").file("/a.zip")
    site.gate = failing_first(1, lambda handler: handler.reply("", 500))

    assert sitecomb("get", site.url()).code == 0

    assert [request.status for request in site.log] == [404, 302, 500, 200]
    assert min(gaps(site.log)) > 0.5 - JITTER


def test_a_rate_below_one_a_second(site, sitecomb):
    sitecomb("get", "--rate", "0.5", site.file("/a.zip").url("/a.zip"))

    [gap] = gaps(site.log)
    assert gap > 2 - JITTER


@pytest.mark.parametrize("latency", [0.001, 0.3])
def test_requests_are_evenly_spaced_and_use_the_allowance(latency):
    crawl = Simulation(lambda _: 200, 50, rate=10, latency=latency)

    spacing = gaps(asked for asked, _ in crawl.log[1:])
    assert 0.1 <= min(spacing) <= max(spacing) < 0.102


def test_two_ports_of_a_host_share_its_pace_with_or_without_tls(
    new_site, new_tls_site, sitecomb, ca_file
):
    plain = with_files(new_site(), 2)
    secure = with_files(new_tls_site(), 2)

    run = sitecomb("get", "--rate", 5, "--ca-cert", ca_file, plain.url(), secure.url())

    assert run.code == 0, run.err
    assert len(plain.log) == len(secure.log) == 4
    assert min(gaps(plain.log + secure.log)) > 0.2 - JITTER


def test_a_connection_that_dies_is_not_repeated_out_of_turn(site, sitecomb):
    with_files(site, 1).gate = failing_first(1, lambda handler: handler.hang_up())

    assert sitecomb("get", "--rate", 4, site.url()).code == 0

    assert len(site.requests_for("/0.zip")) == 2
    assert min(gaps(site.log)) > 0.25 - JITTER


@pytest.mark.parametrize(("rate", "robots"), [(0.8, ""), (0, "User-agent: *\nCrawl-delay: 1.25")])
def test_the_pace_holds_across_a_kill_and_an_immediate_resume(site, sitecomb, rate, robots):
    with_files(site, 1).robots(robots)
    first = sitecomb.start("get", "--rate", rate, site.url())
    wait_until(lambda: len(site.log) >= 2)
    first.kill()
    first.wait()
    before = len(site.log)
    sitecomb.start("get", "--rate", rate, site.url())
    wait_until(lambda: len(site.log) > before)

    assert min(gaps(site.log)) > 1.25 - JITTER


def test_a_waiting_host_holds_up_no_other(site, other_site, sitecomb):
    with_files(site, 5).robots("User-agent: *\nCrawl-delay: 600")
    with_files(other_site, 20)

    sitecomb.start("get", "--rate", 0, "--concurrency", 1, site.url(), other_site.url())

    wait_until(lambda: len(other_site.requested) == 21)
    assert site.requested == []


@pytest.mark.parametrize(
    ("options", "most"), [((), 4), (("--connections", 1), 1), (("--connections", 6), 6)]
)
def test_connections_bounds_the_requests_in_flight_to_a_host(site, sitecomb, options, most):
    with_files(site, most + 2).gate = overlap = Overlap(most)

    sitecomb.get(*options, site.url())

    assert overlap.most == most


def test_concurrency_bounds_them_over_all_hosts(site, other_site, sitecomb):
    with_files(site, 4).gate = with_files(other_site, 4).gate = overlap = Overlap(3)

    sitecomb.get("--concurrency", 3, site.url(), other_site.url())

    assert overlap.most == 3


@pytest.mark.parametrize("rate", [0, 50])
def test_crawl_delay_outranks_a_faster_rate(site, sitecomb, rate):
    with_files(site, 2).robots("User-agent: *\nCrawl-delay: 0.3")

    assert sitecomb("get", "--rate", rate, site.url()).code == 0

    assert min(gaps(site.log)) > 0.3 - JITTER


@pytest.mark.parametrize(
    ("option", "most", "span"),
    [
        ({"special_rate": True}, 2, 5),
        ({"max_requests": 7}, 7, 5),
        ({"time_window": 30}, 2, 30),
        ({"block_duration": 1}, 2, 5),
    ],
)
def test_each_burst_option_implies_the_window(option, most, span):
    limiter = limiters.SlidingWindow(most, span, block=60)

    crawl = Simulation(lambda a: 200 if limiter.admits(a.time) else 429, 70, rate=0, **option)

    assert crawl.refused_share == 0
    assert crawl.now < 1.05 * 70 / limiter.rate


def test_a_server_that_blocks_bursts_never_has_to(site, sitecomb):
    with_files(site, 10).gate = limiters.gate(limiters.SlidingWindow(3, 0.5, block=10))

    run = sitecomb.get("--max-requests", 3, "--time-window", "500ms", site.url())

    assert (run.code, len(sitecomb.saved())) == (0, 10)
    assert 429 not in [request.status for request in site.log]


def test_a_refusal_is_followed_by_silence_for_the_block_duration(site, sitecomb):
    site.file("/a.zip").gate = failing_first(1, lambda handler: handler.reply("", 429))

    run = sitecomb.get("--max-requests", 9, "--block-duration", "1.6s", site.url("/a.zip"))

    assert run.code == 0
    assert gaps(site.log)[-1] > 1.6
