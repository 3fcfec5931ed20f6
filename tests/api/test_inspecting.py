import dataclasses
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import sitecomb


def test_the_three_calls_describe_a_crawl(site):
    site.page("/", "/old", "/gone", "/a.tmp").redirect("/old", "/a.txt").file("/a.txt", "12345")
    sitecomb.get(site.url(), rate=0, skip="tmp$")

    status, moved = sitecomb.status("downloads"), sitecomb.why(Path("downloads"), "/old")
    report = sitecomb.report("downloads")

    assert status.urls == {"done": 3, "queued": 0, "skipped": 1, "failed": 1}
    assert (status.hosts[0].requests, report.status) == (len(site.log), status)
    assert (moved.status.reason, moved.final.url) == ("redirect", site.url("/a.txt"))
    assert (moved.path.read_text(), moved.is_old_copy) == ("12345", False)
    assert moved.chain == [("seed", site.url()), ("links to", site.url("/old"))]
    assert [(b.target.url, b.pages) for b in report.broken] == [(site.url("/gone"), [site.url()])]
    assert report.skipped["skip"].rule == "--skip 'tmp$'"
    with pytest.raises(dataclasses.FrozenInstanceError):
        status.runs = 0
    with pytest.raises(sitecomb.UsageError, match="does not exist"):
        sitecomb.status("elsewhere")


def test_the_crawls_own_requests_do_not_pass_for_urls_of_the_site(site):
    site.page("/", "/a?sid=0123456789abcdef0123456789abcdef").page("/a")
    urlset = f"<urlset><url><loc>{site.url('/gone')}</loc></url></urlset>"
    site.file("/sitemap.xml", urlset, "application/xml")
    sitecomb.get(site.url(), rate=0, sitemaps=True)

    answers = [sitecomb.why("downloads", url) for url in ("/1-0", "/sitemap.xm", "/sitemap.xml")]
    report = sitecomb.report("downloads")

    assert {"probe", "sitemap"} <= set(report.status.reasons)
    assert "#" not in repr([answers, report])
    assert answers[2].status.reason == "sitemap"
    assert report.broken[0].pages == [site.url("/sitemap.xml")]


def ended_as(site, reason):
    """Give a saved page the reason with which a later pass could leave it."""
    sitecomb.get(site.page("/", "/a").page("/a").url(), rate=0)
    with closing(sqlite3.connect("downloads/.sitecomb/state.db")) as db, db:
        db.execute("UPDATE urls SET reason = ? WHERE url = ?", (reason, site.url("/a")))


@pytest.mark.parametrize("reason", ["QUARANTINED", "ERROR_PAGE", "NEEDS_LOGIN"])
def test_a_copy_that_was_kept_is_not_said_to_be_new(site, reason):
    ended_as(site, reason)

    assert sitecomb.why("downloads", "/a").is_old_copy


def test_a_page_behind_a_login_is_blocked_and_not_broken(site):
    ended_as(site, "NEEDS_LOGIN")

    report = sitecomb.report("downloads")

    assert (report.broken, report.blocked.total) == ([], 1)
