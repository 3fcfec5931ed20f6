"""Servers that state their quota in RateLimit headers."""

from math import ceil

import pytest

from sitecomb.common.model import Reason
from tests.support.simulation import Simulation

DATE, UNIX = "Sun, 09 Sep 2001 01:46:40 GMT", 1_000_000_000
FORMS = {
    "draft": lambda r, t: {"ratelimit": f'"day";r=9999;t=80000\n"a, b;r=7";r={r};t={t};pk=:YQ==:'},
    "draft 7": lambda r, t: {"ratelimit": f"limit=10, remaining={r}, reset={t}"},
    "draft 6": lambda r, t: {"ratelimit-remaining": f"{r}", "ratelimit-reset": f"{t}"},
    "unix": lambda r, t: {"x-ratelimit-remaining": f"{r}", "x-ratelimit-reset": f"{UNIX + t}"},
    "unix ms": lambda r, t: {
        "x-rate-limit-remaining": f"{r}.0",
        "x-rate-limit-reset": f"{UNIX + t}000",
    },
    "date": lambda r, t: {
        "x-ratelimit-remaining": f"{r}",
        "x-ratelimit-reset": DATE.replace(":40", f":{40 + t}"),
    },
}


def ten_in_each_ten_seconds(form):
    counts = {}

    def server(asked):
        window = asked.time // 10
        counts[window] = count = counts.get(window, 0) + 1
        fields = form(max(0, 10 - count), ceil(10 - asked.time % 10)) | {"date": DATE}
        return 200 if count <= 10 else 429, fields

    return server


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rate", [0, 2])
def test_a_stated_quota_is_used_in_full_without_a_refusal(form, rate):
    crawl = Simulation(ten_in_each_ten_seconds(FORMS[form]), 99, rate=rate)

    assert crawl.reasons == {Reason.RESULT: 99}
    assert {status for _, (status, _) in crawl.log} == {200}
    assert crawl.now < 100


@pytest.mark.parametrize(("fields", "pause"), [({}, 30), ({"retry-after": "7"}, 7)])
def test_a_refusal_waits_for_the_quota_unless_retry_after_says_otherwise(fields, pause):
    answers = iter([200, (429, {"ratelimit": '"a";r=0;t=30'} | fields)])

    first, second = Simulation(lambda _: next(answers, 200), 1).times("/1.zip")

    assert pause <= second - first < pause + 1


@pytest.mark.parametrize(
    "fields",
    [
        {"ratelimit": '"a";r=-1;t=30'},
        {"ratelimit": '"a";t=30'},
        {"ratelimit": '"a";r=0;t=soon'},
        {"ratelimit": '"a";r=0;t=999999'},
        {"ratelimit": '"a";r=0;t=30', "age": "5"},
        {"ratelimit": '"a";r=2;t=3000'},
        {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "60000"},
        {"x-ratelimit-remaining": "9" * 5_000},
    ],
)
def test_a_malformed_absurd_cached_or_constant_quota_stalls_nothing(fields):
    crawl = Simulation(lambda _: (200, fields), 20, rate=0)

    assert crawl.reasons == {Reason.RESULT: 20}
    assert crawl.now < 1


@pytest.mark.parametrize("rate", [0, 2])
def test_a_quota_that_is_stated_once_holds_until_its_reset(rate):
    answers = iter([(200, {"ratelimit": '"a";r=5;t=30'})])

    crawl = Simulation(lambda _: next(answers, 200), 20, rate=rate)

    assert sum(asked.time < 30 for asked, _ in crawl.log) == 1 + 5
    assert (crawl.reasons, crawl.now < 40) == ({Reason.RESULT: 20}, True)


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize("form", ["draft 7", "unix"])
def test_a_distant_reset_ends_the_hosts_crawl_at_the_first_refusal(form, status):
    answers = iter([200, 200])
    refusal = status, FORMS[form](0, 80_000) | {"date": DATE}

    crawl = Simulation(lambda _: next(answers, refusal), 20)

    assert len(crawl.log) == 3
    assert crawl.reasons[Reason.HOST_DOWN] >= 18


def test_a_quota_that_is_no_longer_stated_is_forgotten():
    answers = iter([(200, {"ratelimit": '"a";r=0;t=1'})])

    crawl = Simulation(lambda _: next(answers, 200), 20, rate=0)

    assert max(asked.in_flight for asked, _ in crawl.log) == 3


def test_the_command_waits_for_the_next_quota(site, sitecomb):
    site.page("/", "/a", headers={"RateLimit": '"default";r=0;t=1'}).page("/a")

    assert sitecomb.get(site.url()).code == 0
    assert site.log[-1].time - site.requests_for("/")[0].time >= 1
