import gzip
import socket

import pytest

from sitecomb.common.model import Reason
from tests.support.simulation import HANG, RESET, Simulation
from tests.support.traffic import failing_first, gaps, with_files

FAULTS = pytest.mark.parametrize(
    "fault", [RESET, HANG, 500, 503], ids=["reset", "hang", "500", "503"]
)
CHALLENGE = b"<title>Just a moment...</title><script src=/cdn-cgi/challenge-platform/x></script>"


@FAULTS
@pytest.mark.parametrize("ignore_robots", [False, True])
@pytest.mark.parametrize("dies_at", [0, 10])
def test_a_dead_host_is_given_up_without_trying_each_url(fault, ignore_robots, dies_at):
    crawl = Simulation(
        lambda asked: fault if asked.time >= dies_at else 200, 1000, ignore_robots=ignore_robots
    )

    assert crawl.reasons.total() == 1000
    assert sum(answer != 200 for _, answer in crawl.log) < 25
    assert crawl.now < 240


@FAULTS
@pytest.mark.parametrize("ignore_robots", [False, True])
@pytest.mark.parametrize(("start", "end"), [(0, 3), (10, 22), (300, 500)])
def test_an_outage_is_ridden_out(fault, ignore_robots, start, end):
    crawl = Simulation(
        lambda asked: fault if start <= asked.time < end else 200, 700, ignore_robots=ignore_robots
    )

    assert crawl.reasons == {Reason.RESULT: 700}


@FAULTS
@pytest.mark.parametrize(
    "numbers", [[50], [1, 2, 3], [198, 199, 200], range(10, 200, 40), range(50, 70)], ids=str
)
def test_broken_urls_do_not_take_their_host_with_them(fault, numbers):
    broken = {f"/{n}.zip" for n in numbers}

    crawl = Simulation(lambda asked: fault if asked.path in broken else 200, 200, rate=0)

    assert (crawl.reasons[Reason.RESULT], crawl.reasons.total()) == (200 - len(broken), 200)
    assert crawl.now < (700 if fault is HANG else 120)


@pytest.mark.parametrize("retries", [0, 1, 5])
def test_retries_counts_further_tries(retries):
    crawl = Simulation(lambda asked: 500 if asked.path == "/2.zip" else 200, 9, retries=retries)

    assert len(crawl.times("/2.zip")) == 1 + retries
    assert crawl.reasons == {Reason.RESULT: 8, Reason.HTTP_ERROR: 1}


@pytest.fixture
def own_port():
    """Bound, so that nothing else can be listening there."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder


def test_a_host_that_refuses_connections_is_tried_a_few_times(own_port, sitecomb):
    origin = f"http://127.0.0.1:{own_port.getsockname()[1]}"
    seeds = [f"{origin}/{n}.zip" for n in range(200)]

    run = sitecomb.get("-v", "--retries", 0, *seeds)

    assert run.code == 4
    assert "on a dead host" in run.err
    assert 0 < run.err.count("GET ") < 15


def test_a_host_that_dies_mid_crawl_spoils_no_other_and_is_finished_later(
    site, other_site, sitecomb
):
    with_files(other_site, 5)
    with_files(site, 100).gate = lambda handler: len(site.log) > 10 and handler.hang_up()

    run = sitecomb.get("--retries", 0, site.url(), other_site.url())

    assert (run.code, len(sitecomb.saved(other_site.folder))) == (3, 5)
    assert len(site.log) < 50
    site.gate = None
    assert sitecomb.get(site.url(), other_site.url()).code == 0
    assert len(sitecomb.saved()) == 105


def test_silence_times_out_before_the_head_or_after_it(site, sitecomb):
    def only_a_head(handler):
        handler.begin(200, {"Content-Length": 100})
        handler.stall()

    with_files(site, 3).route("/0.zip", lambda handler: handler.stall())
    site.route("/1.zip", only_a_head)

    run = sitecomb.get("--timeout", "2s", "--retries", 0, site.url())

    assert (run.code, len(sitecomb.saved())) == (3, 1)
    assert "/0.zip (no answer for 2 s)" in run.err
    assert "/1.zip (no progress for 2 s)" in run.err


def test_connect_timeout_covers_a_handshake_that_never_ends(own_port, sitecomb):
    own_port.listen()
    url = f"https://127.0.0.1:{own_port.getsockname()[1]}/"

    run = sitecomb.get("--connect-timeout", "300ms", "--timeout", "10m", "--retries", 0, url)

    assert run.code == 4
    assert "timed out" in run.err.lower()


@pytest.mark.parametrize(
    ("status", "body", "headers"),
    [
        (403, b"prove it", {"cf-mitigated": "challenge"}),
        (202, b"", {"x-amzn-waf-action": "challenge"}),
        (200, CHALLENGE, {}),
        (503, CHALLENGE, {}),
        (200, gzip.compress(CHALLENGE), {"Content-Encoding": "gzip"}),
        (403, gzip.compress(CHALLENGE), {"Content-Encoding": "gzip"}),
    ],
    ids=["cloudflare", "aws", "200", "503", "200 gzip", "403 gzip"],
)
def test_a_challenge_is_reported_and_neither_saved_nor_retried(
    site, sitecomb, status, body, headers
):
    site.page("/", "/a", "/b.pdf")
    site.fallback = lambda handler: handler.reply(body, status, headers=headers)

    run = sitecomb.get(site.robots("").url())

    assert (run.code, list(sitecomb.manifest()), len(site.requested)) == (3, [site.url()], 3)
    assert "2 blocked by a bot challenge" in run.err


def test_a_challenge_in_place_of_robots_txt_is_called_one(site, sitecomb):
    site.fallback = lambda handler: handler.reply(CHALLENGE, 503)

    run = sitecomb.get("--retries", 0, site.url())

    assert (run.code, site.requested) == (4, [])
    assert "blocked by a bot challenge" in run.err


def test_a_challenges_retry_after_is_obeyed(site, sitecomb):
    with_files(site, 2).gate = failing_first(
        1, lambda handler: handler.reply(CHALLENGE, 429, headers={"Retry-After": 1})
    )

    sitecomb.get("--connections", 1, site.url())

    assert gaps(site.log)[-1] > 1


def test_an_honest_page_may_be_called_just_a_moment(site, sitecomb):
    assert sitecomb.get(site.html("/", "<title>Just a moment...</title>A poem").url()).code == 0
    assert len(sitecomb.saved()) == 1
