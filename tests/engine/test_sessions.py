"""Parameters that look like session ids: kept where they pick a page, dropped on evidence."""

import json
import re
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from tests.support import cluster
from tests.support.waiting import wait_until

TOKENS = [f"{number:032x}" for number in (0xA1, 0xB2, 0xC3)]
TALKS = [f"/talk?session_id={token}" for token in TOKENS]
PAGES = ["/", "/a", "/b", "/c"]


def forum(site, spell="?sid={}", token=lambda: uuid4().hex, footer=str, pages=PAGES):
    def answer(handler):
        path = urlsplit(handler.path).path.partition(";")[0]
        if path not in pages or len(site.log) > 200:
            return handler.reply("not found", 404)
        links = "".join(f'<a href="{page}{spell.format(token())}">go</a>' for page in pages)
        return handler.reply(f"<title>Page {path}</title>{links}<p>{footer()}")

    site.fallback = answer


@pytest.mark.parametrize("way", ["named", "linked", "chained", "scattered"])
def test_pages_that_differ_are_all_saved(sitecomb, site, way):
    for number, talk in enumerate(TALKS):
        onward = "".join(f'<a href="{t}">next</a>' for t in TALKS[number + 1 :][:1])
        site.html(talk, f"Talk {number}" + onward * (way == "chained")).page(f"/{number}", talk)
    site.routes["/talk"] = site.routes[TALKS[0]]
    site.page("/", *{"chained": TALKS[:1], "scattered": "012"}.get(way, TALKS))

    run = sitecomb.get(*map(site.url, TALKS if way == "named" else ["/"]))

    assert (run.code, "merged" in run.err) == (0, False)
    assert [sitecomb.content(site.url(talk))[:6] for talk in TALKS] == [
        b"Talk 0",
        b"Talk 1",
        b"Talk 2",
    ]


def test_cfid_alone_is_no_session(sitecomb, site):
    files = ["/f.pdf?cfid=12", "/f.pdf?cfid=13"]
    site.page("/", *files).file(files[0]).file(files[1])

    assert sitecomb.get(site.url(), "--type", "pdf").code == 0
    assert len(set(sitecomb.saved().values())) == 2


def test_named_urls_are_never_merged(sitecomb, site):
    named = [site.url(f"/a?PHPSESSID={number}") for number in (1, 2)]
    site.html("/a?PHPSESSID=1", "one").html("/a?PHPSESSID=2", "two")

    sitecomb.get(*named)
    sitecomb("archive", *named, "--rate", "0")

    assert list(map(sitecomb.content, named)) == [b"one", b"two"]
    assert sorted(indexed(sitecomb)) == named


@pytest.mark.parametrize(
    ("details", "probes", "asked_again"),
    [
        ({}, 2, 0),
        ({"spell": "?session_id={}"}, 2, 0),
        ({"token": lambda: TOKENS[0]}, 2, 0),
        ({"footer": lambda: f"made in {uuid4().int} ns"}, 2, 1),
        ({"spell": ";jsessionid={}"}, 0, 0),
        ({"spell": "?CFID=7&CFTOKEN={}"}, 0, 0),
    ],
)
def test_a_session_id_costs_one_visit_a_page(sitecomb, site, details, probes, asked_again):
    forum(site, **details)

    for requests in (len(PAGES) + probes, len(PAGES) + asked_again):
        site.log.clear()
        run = sitecomb.get(site.url())

        assert (run.code, len(site.requested)) == (0, requests)
        assert sorted(sitecomb.manifest()) == list(map(site.url, PAGES))
        assert re.search(r" [1-9]\d* merged with a URL that differs only by a session id", run.err)


def test_a_site_that_redirects_to_give_a_session(sitecomb, site):
    forum(site)
    site.gate = lambda handler: (
        handler.path in PAGES
        and handler.reply("", 302, headers={"Location": f"{handler.path}?sid={uuid4().hex}"})
    )

    run = sitecomb.list(site.url())

    assert (run.code, sorted(run.lines)) == (0, list(map(site.url, PAGES)))


@pytest.mark.parametrize("requests", [2, 5])
def test_what_was_learnt_outlives_a_kill(sitecomb, site, requests):
    forum(site)
    site.gate = lambda handler: len(site.requested) == requests and not handler.stall()
    process = sitecomb.start("get", site.url(), "--rate", "0", "--connections", "1")
    wait_until(lambda: len(site.requested) == requests)
    process.kill()
    process.wait()
    if sitecomb.state:
        cluster.shorten_leases(sitecomb.state)
    site.gate = None

    assert sitecomb.get(site.url()).code == 0
    assert sorted(sitecomb.manifest()) == list(map(site.url, PAGES))


def test_a_mirror_links_to_its_own_pages(sitecomb, site):
    forum(site)

    sitecomb.get(site.url(), "--convert-links")

    links = re.findall(r'href="(.*?)"', sitecomb.content(site.url("/b")).decode())
    assert links == ["index.html", "a.html", "b.html", "c.html"]


def test_an_archive_indexes_each_page_once(sitecomb, site):
    forum(site)

    assert sitecomb("archive", site.url(), "--rate", "0").code == 0
    assert sorted(urlsplit(url).path for url in indexed(sitecomb)) == PAGES


def indexed(sitecomb):
    (index,) = (sitecomb.folder / "archive").rglob("*.cdxj")
    found = (json.loads(line.split(" ", 2)[2])["url"] for line in index.read_text().splitlines())
    return [url for url in found if not url.endswith("/robots.txt")]
