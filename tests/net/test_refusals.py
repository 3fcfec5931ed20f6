import copy
import random

import pytest

from sitecomb.common.model import Reason
from tests.support.command import patched
from tests.support.limiters import Bucket, FixedWindow, SlidingWindow
from tests.support.simulation import RESET, Simulation
from tests.support.traffic import failing_first, folder_of_files, gaps, with_files
from tests.support.waiting import wait_until_said

BRISK = [
    *(Bucket(rate, size) for rate, size in [(1, 1), (5, 1), (20, 1), (1, 20), (5, 5), (10, 10)]),
    *(kind(size, 1) for kind in (FixedWindow, SlidingWindow) for size in (1, 5, 20)),
    FixedWindow(10, 2),
    SlidingWindow(30, 10),
    SlidingWindow(5, 1, block=3),
]
# Merely finding out how long these stay shut takes a tenth of a small crawl's requests.
SLOW = [
    Bucket(0.2, 1),
    Bucket(0.5, 10),
    *(kind(*w) for kind in (FixedWindow, SlidingWindow) for w in [(2, 5), (10, 10), (30, 60)]),
    SlidingWindow(2, 5, block=10),
]


def against(limiter, files, status, rate):
    limiter = copy.deepcopy(limiter)
    return Simulation(lambda a: 200 if limiter.admits(a.time + 0.3) else status, files, rate=rate)


def refusing_until(end, answer):
    return lambda asked: answer if asked.path.endswith(".zip") and asked.time < end else 200


@pytest.mark.parametrize("limiter", BRISK + SLOW, ids=repr)
def test_a_crawl_settles_just_under_an_unstated_limit(limiter):
    for status, rate in [(429, 0), (503, 0), (503, 3 * limiter.rate), (429, 2)]:
        crawl = against(limiter, 600, status, rate)

        assert crawl.reasons == {Reason.RESULT: 600}
        assert crawl.refused_share < 0.1
        assert crawl.now < 2 * 600 / min(limiter.rate, rate or limiter.rate)


@pytest.mark.parametrize("limiter", BRISK + SLOW, ids=repr)
def test_a_small_crawl_gets_every_file_with_few_refusals(limiter):
    for status, rate in [(429, 0), (503, 0), (503, 3 * limiter.rate), (429, 2)]:
        crawl = against(limiter, 60, status, rate)

        assert crawl.reasons == {Reason.RESULT: 60}
        assert crawl.refused_share < (0.1 if limiter in BRISK else 0.15)


@pytest.mark.parametrize("most", [1, 2, 3])
def test_a_limit_on_connections_is_found_and_used(most):
    crawl = Simulation(lambda a: 503 if a.in_flight >= most else 200, 600, rate=0, latency=0.5)

    assert crawl.reasons == {Reason.RESULT: 600}
    assert crawl.refused_share < 0.02
    assert crawl.now < 1.15 * 600 * 0.5 / most


def test_one_stray_refusal_just_after_a_pause_does_not_undo_what_was_learned():
    limiter, answers = Bucket(30, 1), []

    def server(asked):
        is_stray = answers.count(503) == 2 and answers[-2:] == [503, 200]
        answers.append(200 if limiter.admits(asked.time) and not is_stray else 503)
        return answers[-1]

    crawl = Simulation(server, 100, rate=0, connections=1)

    assert answers.count(503) == 3
    assert crawl.now < 20


def test_the_pace_recovers_once_the_limit_has_gone():
    limiter = Bucket(1, 1)

    crawl = Simulation(lambda a: 200 if a.time > 30 or limiter.admits(a.time) else 429, 500, rate=5)

    assert max(gaps(asked for asked, _ in crawl.log[-100:])) < 0.21


def down(*outages, answer=503, otherwise=lambda _: 200):
    return lambda a: answer if any(b <= a.time < e for b, e in outages) else otherwise(a)


def served(crawl, start, end):
    return sum(start <= asked.time < end and answer == 200 for asked, answer in crawl.log)


@pytest.mark.parametrize("answer", [502, 503, (503, {"retry-after": "30"})], ids=str)
@pytest.mark.parametrize("start", [1, 5, 200])
@pytest.mark.parametrize("length", [3, 10, 30, 100, 115])
def test_the_pace_is_full_again_a_minute_after_an_outage(answer, start, length):
    end = start + length

    crawl = Simulation(down((start, end), answer=answer), 2 * (start + 150))

    assert crawl.reasons.keys() == {Reason.RESULT}
    assert served(crawl, end + 60, end + 90) >= 58


@pytest.mark.parametrize("outages", [[(5, 105), (250, 350)], [(100, 199), (205, 225)]], ids=str)
def test_a_second_outage_is_no_limit_either(outages):
    end = outages[-1][1]

    crawl = Simulation(down(*outages), 800)

    assert served(crawl, end + 60, end + 90) >= 58


def test_the_connections_are_all_used_again_after_an_outage():
    crawl = Simulation(down((5, 35)), 400, rate=0, latency=2)

    assert served(crawl, 95, 125) >= 56


def test_an_outage_neither_lifts_nor_lowers_a_limit_that_was_found():
    limiter = Bucket(1, 1)

    crawl = Simulation(
        down((30, 130), otherwise=lambda a: 200 if limiter.admits(a.time) else 429), 300
    )

    assert served(crawl, 190, 250) > 40
    assert sum(answer == 429 for asked, answer in crawl.log if asked.time > 130) < 10


def test_the_command_is_at_full_pace_straight_after_an_outage(site, sitecomb):
    """Two seconds count as long here, in place of twelve."""
    program = patched("from sitecomb.net import throttle; throttle._BRIEF = 2")
    with_files(site, 20).gate = failing_first(
        1, lambda h: h.reply("", 503, headers={"Retry-After": 3})
    )

    run = sitecomb.get("--rate", 10, site.url(), program=program)

    assert (run.code, len(sitecomb.saved())) == (0, 20)
    assert sum(gaps(site.log[3:])) < 4


@pytest.mark.parametrize("faults", [[502], [503], [500, RESET], [500, 502, 503, RESET]], ids=str)
@pytest.mark.parametrize("share", [0.05, 0.2])
@pytest.mark.parametrize(("rate", "seconds"), [(0, 400), (2, 1300)])
def test_a_flaky_server_neither_stalls_the_crawl_nor_is_given_up(faults, share, rate, seconds):
    luck = random.Random(1)

    crawl = Simulation(
        lambda _: luck.choice(faults) if luck.random() < share else 200, 1000, rate=rate, retries=6
    )

    assert crawl.reasons == {Reason.RESULT: 1000}
    assert crawl.now < seconds


def test_pauses_grow_exponentially_up_to_a_minute():
    crawl = Simulation(refusing_until(150, 429), 9, connections=1, retries=9)

    assert [round(gap) for gap in gaps(a for a, _ in crawl.log[1:8])] == [1, 3, 9, 27, 60, 60]


@pytest.mark.parametrize(
    "value",
    [
        "90",
        "Sun, 06 Nov 1994 08:51:07 GMT",
        "Sunday, 06-Nov-94 08:51:07 GMT",
        "Sun Nov  6 08:51:07 1994",
    ],
)
@pytest.mark.parametrize("status", [429, 503, 500, 403])
def test_retry_after_silences_the_whole_host_by_the_servers_own_clock(status, value):
    fields = {"retry-after": value, "date": "Sun, 06 Nov 1994 08:49:37 GMT"}

    crawl = Simulation(refusing_until(1, (status, fields)), 5)

    assert 90 <= gaps(asked for asked, _ in crawl.log)[1] < 91


@pytest.mark.parametrize("value", ["0", "-5", "soon", "", "nan", "Thu, 01 Jan 1970 00:00:00 GMT"])
def test_a_useless_retry_after_still_backs_off(value):
    crawl = Simulation(refusing_until(8, (429, {"retry-after": value})), 20, rate=0, connections=1)

    assert crawl.reasons == {Reason.RESULT: 20}
    assert len(crawl.log) < 30


def test_nothing_that_was_still_connecting_is_sent_into_a_pause():
    answers = iter([200, 200, (429, {"retry-after": "5"})])

    crawl = Simulation(lambda _: next(answers, 200), 10, rate=0, connections=2)

    assert crawl.reasons == {Reason.RESULT: 10}
    assert crawl.log[3][0].time > 5


def test_retry_after_is_remembered_by_the_next_run(site, sitecomb):
    site.file("/a.zip")
    site.gate = failing_first(1, lambda h: h.reply("", 429, headers={"Retry-After": 3}))

    first = sitecomb.start("get", "-v", "--rate", 0, site.url("/a.zip"))
    wait_until_said(first, "429 ")
    first.terminate()
    first.wait()
    run = sitecomb.get(site.url("/a.zip"))

    assert (run.code, len(sitecomb.saved())) == (0, 1)
    assert gaps(site.log)[1] > 3


@pytest.mark.parametrize(
    ("rule", "size"),
    [
        ("limit_req zone=pace;", 10),
        ("limit_req zone=pace burst=20 nodelay; limit_req_status 429;", 10),
        ("limit_conn open 2; limit_rate 400k;", 40_000),
    ],
)
def test_nginx_limiters_are_found_with_few_refusals(new_nginx, sitecomb, tmp_path, rule, size):
    """A busy machine adds some, so the simulations above hold the closer bound."""
    server = new_nginx(
        folder_of_files(tmp_path / "root", 60, size),
        http="limit_req_zone $server_port zone=pace:1m rate=30r/s;"
        "limit_conn_zone $server_port zone=open:1m;",
        server="autoindex on; sendfile off; output_buffers 1 8k;" + rule,
    )

    run = sitecomb.get(server.url())

    assert (run.code, len(sitecomb.saved())) == (0, 60), run.err
    assert 0 < sum(line.status in (429, 503) for line in server.log) < len(server.log) / 5
