import base64
import gzip
import itertools
import json
import re
import signal
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitecomb.common import limits
from sitecomb.net.robots import Robots
from tests.support import needs
from tests.support.traffic import with_files
from tests.support.waiting import wait_until

RULES = "User-agent: *\nDisallow: /1.zip\n"


def test_the_conformance_cases():
    cases = json.loads((needs.shared("robots") / "cases.json").read_bytes())

    wrong = [
        case["id"]
        for case in cases
        if Robots(base64.b64decode(case["robots_b64"]), case["agent"]).allows(case["url"])
        != case["allowed"]
    ]

    assert (len(cases), wrong) == (119, [])


@pytest.mark.parametrize(
    ("agent", "is_us"),
    [
        ("SiteComb", True),
        ("sitecomb/1.0", True),
        ("sitecomb # us", True),
        ("site", False),
        ("comb", False),
        ("sitecomber", False),
        ("sitecomb-news", False),
    ],
)
def test_only_a_group_for_our_whole_token_replaces_the_general_one(agent, is_us):
    text = f"User-agent: {agent}\nDisallow: /named\n\nUser-agent: *\nDisallow: /general"
    robots = Robots(text.encode(), "sitecomb")

    assert robots.allows("http://site.test/general") is is_us
    assert robots.allows("http://site.test/named") is not is_us


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        (b"Crawl-delay: 1\nUser-agent: other\nDisallow: /a", "/b", "/a"),
        (b"Clean-param: ref\nUser-agent: other\nDisallow: /a", "/b", "/a"),
        (b"Disallow: /a\nCrawl-delay: 1\nUser-agent: other\nDisallow: /b", "/b", "/a"),
        (b"Disallow:\nUser-agent: other\nDisallow: /b\nUser-agent: *\nDisallow: /a", "/b", "/a"),
        (b"Disallow: /\nAllow: /a/index.html ", "/a/index.html", "/a/"),
        (b"Allow: /index.html\nDisallow: /index.html/", "/index.html", "/index.html/"),
        (b"Allow: /index.html\nDisallow: /index.html$", "/index.html?a", "/index.html"),
        (b"Disallow: /\nAllow: /index.html", "/index.html", "/index.htm"),
        (b"Disallow: /%D6%D0", "/%D6%D1", "/%D6%D0%B9%FA"),
        (b"Disallow: /caf%e9", "/caf%E8", "/caf%E9"),
        (b"Disallow: /caf\xe9", "/caf%E8", "/caf%e9"),
        ("Disallow: /a # not\u2028Disallow: /b".encode(), "/b", "/a"),
        (b"Disallow: /a$", "/a$b", "/a"),
        (b"Disallow: /\nAllow: /a$", "/a", "/a$b"),
        (b"Disallow: /a$b", "/a", "/a%24b"),
        (b"Disallow: /a%2Ab", "/axb", "/a*b"),
        (b"Disallow: /a?b\nAllow: /a*bc", "/a?bc", "/a?b"),
        (b"dissalow /a", "/b", "/a"),
        (b"Disallow: /%7Ea%2Fb", "/~a/b", "/~a%2fb"),
        (b"Disallow: /*?", "/wiki/Who_is_it%3F", "/wiki/Who_is_it?"),
        (b"Disallow: /a%3F", "/a?", "/a%3f"),
        (b"Disallow: /*&", "/wiki/AT%26T?q=a%26b", "/wiki?q=a&b"),
        (b"Disallow: /*=", "/wiki/E%3Dmc2", "/wiki?e=mc2"),
        (b"Disallow: /AT&T", "/AT", "/AT%26T"),
        (b"Disallow: /C%2B%2B", "/C", "/C++"),
        (b"Disallow: /*/Special:", "/en/Special", "/en/Special%3ASearch"),
        (b"Disallow: /a?b=https://foo.bar", "/a?b=https", "/a?b=https%3A%2F%2Ffoo.bar"),
        (b"Disallow: /a?b=https%3A%2F%2Ffoo.bar", "/a?b=https", "/a?b=https://foo.bar"),
        (b"Disallow: /*?to=/a?b=c", "/?to=/a&b=c", "/?to=%2Fa%3Fb%3Dc"),
        (b"Disallow: /*?a=*b=", "/?a=1", "/?a=1&b=2"),
        (b"Disallow: /*/edit", "/a%2Fedit", "/?to=/edit"),
        (b"Disallow: /?to=%2F\nAllow: /?to=/a", "/?to=%2Fa", "/?to=/b"),
    ],
)
def test_what_the_standard_asks_beyond_those_cases(text, allowed, refused):
    robots = Robots(b"User-agent: *\n" + text, "sitecomb")

    assert [robots.allows("http://site.test" + path) for path in (allowed, refused)] == [
        True,
        False,
    ]


def test_a_crawl_delay_is_for_the_agents_just_above_it():
    text = b"User-agent: *\nCrawl-delay: 1\nUser-agent: slow\nCrawl-delay: 600"

    assert [Robots(text, token).crawl_delay for token in ("sitecomb", "slow")] == [1, 600]


@pytest.mark.parametrize("delay", ["inf", "nan", "-1", "soon", ""])
def test_a_malformed_crawl_delay_is_none(delay):
    assert Robots(f"User-agent: *\nCrawl-delay: {delay}".encode(), "sitecomb").crawl_delay == 0


def test_a_refused_link_is_reported_and_never_requested(site, sitecomb):
    run = sitecomb.get(with_files(site, 2).robots(RULES).url())

    assert (run.code, site.requested) == (0, ["/", "/0.zip"])
    assert "1 disallowed by robots.txt" in run.err
    assert len(site.requests_for("/robots.txt")) == 1


def test_a_refused_seed_fails_unless_robots_are_ignored(site, sitecomb):
    seed = with_files(site, 2).robots(RULES).url("/1.zip")

    run = sitecomb.get(seed)

    assert (run.code, site.requested) == (4, [])
    assert "disallowed by robots.txt" in run.err
    assert sitecomb.get("--ignore-robots", seed).code == 0
    assert [request.path for request in site.log] == ["/robots.txt", "/1.zip"]


def test_the_token_is_the_first_word_of_the_user_agent(site, sitecomb):
    with_files(site, 2).robots(RULES + "User-agent: mybot\nDisallow: /0.zip")

    sitecomb.get("--user-agent", "MyBot/2.0 (like sitecomb)", site.url())

    assert site.requested == ["/", "/1.zip"]
    assert {request.headers["User-Agent"] for request in site.log} == {"MyBot/2.0 (like sitecomb)"}


@pytest.mark.parametrize("status", [204, 401, 403, 410])
def test_an_unavailable_file_allows_everything(site, sitecomb, status):
    site.route("/robots.txt", lambda h: h.reply("" if status == 204 else RULES, status))

    assert sitecomb.get(with_files(site, 2).url()).code == 0
    assert len(sitecomb.saved()) == 2


@pytest.mark.parametrize("status", [429, 500, 503])
def test_an_unreachable_file_allows_nothing(site, sitecomb, status):
    run = sitecomb.get("--retries", 0, with_files(site, 2).status("/robots.txt", status).url())

    assert (run.code, site.requested) == (4, [])
    assert f"robots.txt cannot be read (HTTP {status}); see --ignore-robots" in run.err


@pytest.mark.parametrize(
    ("coding", "body", "cause"),
    [
        ("compress", b"\x1f\x9d\x90a\x00", "sent as Content-Encoding: compress"),
        ("gzip", gzip.compress(RULES.encode())[:20], "damaged gzip data"),
    ],
    ids=["not asked for", "damaged"],
)
def test_a_file_that_cannot_be_decoded_allows_nothing(site, sitecomb, coding, body, cause):
    with_files(site, 2).file("/robots.txt", body, headers={"Content-Encoding": coding})

    run = sitecomb.get("--retries", 1, site.url())

    assert (run.code, site.requested, len(site.log)) == (4, [], 2)
    assert f"robots.txt cannot be read ({cause}" in run.err


def test_a_file_that_was_cut_short_is_fetched_again(site, sitecomb):
    def cut_once(handler):
        site.robots(RULES)
        handler.begin(200, {"Content-Length": len(RULES)})
        handler.wfile.write(RULES[:14].encode())
        handler.hang_up()

    sitecomb.get(with_files(site, 2).route("/robots.txt", cut_once).url())

    assert site.requested == ["/", "/0.zip"]


def test_redirects_are_followed_even_to_another_host(site, other_site, sitecomb):
    with_files(site, 2).redirect("/robots.txt", other_site.url("/1"))
    for n in range(1, 9):
        other_site.redirect(f"/{n}", f"/{n + 1}")
    other_site.file("/9", RULES, "text/plain")

    sitecomb.get(site.url())

    assert site.requested == ["/", "/0.zip"]


@pytest.mark.parametrize("encoding", [None, "gzip"])
@pytest.mark.parametrize(("excess", "code", "requested"), [(0, 0, ["/", "/0.zip"]), (1, 4, [])])
def test_no_rule_is_ignored_for_the_size_of_its_file(
    site, sitecomb, encoding, excess, code, requested
):
    last = "\nDisallow: /1.zip"
    text = "User-agent: *\n".ljust(limits.ROBOTS_BYTES + excess - len(last), "#") + last
    body = gzip.compress(text.encode()) if encoding else text
    with_files(site, 2).file("/robots.txt", body, "text/plain", {"Content-Encoding": encoding})

    run = sitecomb.get(site.url())

    assert (run.code, site.requested) == (code, requested)
    assert ("it is over 4 MB" in run.err) == bool(excess)


def test_a_huge_page_in_place_of_the_file_allows_everything(site, sitecomb):
    with_files(site, 2).html("/robots.txt", "<p>" + "x" * limits.ROBOTS_BYTES)

    assert (sitecomb.get(site.url()).code, len(sitecomb.saved())) == (0, 2)


@given(
    st.lists(st.tuples(st.text("ab/*", max_size=6), st.booleans(), st.booleans()), max_size=40),
    st.text("ab/", max_size=7),
)
def test_the_longest_matching_rule_wins_as_if_each_were_tried(rules, path):
    rules = [(f"/{text}{'$' * ends}", allows) for text, ends, allows in rules]
    text = "".join(f"\n{'Allow' if allows else 'Disallow'}: {rule}" for rule, allows in rules)
    matching = [
        (len(r), allows) for r, allows in rules if re.match(r.replace("*", ".*"), "/" + path)
    ]

    robots = Robots(f"User-agent: *{text}".encode(), "sitecomb")

    assert robots.allows("http://site.test/" + path) == max(matching, default=(0, True))[1]


def test_twenty_thousand_wildcard_rules_are_obeyed_within_max_time(site, sitecomb):
    rules = "".join(f"Disallow: /*section{n}*.tmp$\n" for n in range(20_000))
    names = [f"section{n}x.zip" for n in range(3_000)]
    site.robots("User-agent: *\n" + rules).listing("/", *names, "section19999.tmp")

    run = sitecomb.list(site.url(), "--max-time", "8s")

    assert (run.code, len(run.lines)) == (0, 3_000)
    assert "1 disallowed by robots.txt" in run.err


@pytest.mark.parametrize("stop", ["--max-time", "SIGINT"])
def test_a_stop_holds_even_if_each_url_is_slow_to_judge(site, sitecomb, stop):
    """All of the rules match each URL up to their last part, and they take minutes in all."""
    mixes = itertools.product("ab", repeat=15)
    site.robots(
        "User-agent: *\n"
        + "".join(f"Disallow: /*{'*'.join(m)}*!{n}\n" for n, m in enumerate(mixes))
    )
    site.listing("/", *(f"{'ab' * 15}{n}.zip" for n in range(3_000)))
    limit = ["--max-time", "3s"] if stop == "--max-time" else []

    crawl = sitecomb.start("list", site.url(), "--rate", 0, *limit)
    if not limit:
        wait_until(lambda: site.requested)
        time.sleep(1)
        crawl.send_signal(signal.SIGINT)
    out, _ = crawl.communicate(timeout=12)

    assert len(out.split()) < 3_000


def test_a_mirror_has_its_own_rules(site, other_site, sitecomb):
    with_files(other_site, 2).robots(RULES)
    with_files(site, 2).redirect("/1.zip", other_site.url("/1.zip"))

    run = sitecomb.get(site.url())

    assert (run.code, other_site.requested, len(sitecomb.saved())) == (0, [], 1)
