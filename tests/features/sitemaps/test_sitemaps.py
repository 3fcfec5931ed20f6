import gzip
import json
from html import escape

import pytest

from tests.support.waiting import wait_until

XML = "application/xml"
NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


def urlset(*urls):
    entries = "".join(f"<url><loc>{escape(url)}</loc></url>" for url in urls)
    return f'<?xml version="1.0" encoding="UTF-8"?><urlset {NAMESPACE}>{entries}</urlset>'


def index(*urls):
    entries = "".join(f"<sitemap><loc>{escape(url)}</loc></sitemap>" for url in urls)
    return f"<sitemapindex {NAMESPACE}>{entries}</sitemapindex>"


def publish(site, path, *pages, **details):
    """A sitemap of pages to which nothing links."""
    for page in pages:
        site.page(page)
    return site.file(path, urlset(*map(site.url, pages)), XML, **details)


def name(site, *paths, rules=""):
    return site.robots(rules + "".join(f"Sitemap: {site.url(path)}\n" for path in paths))


def paths(site, run):
    return sorted(url.removeprefix(site.origin) for url in run.lines)


def crawl(sitecomb, site, *options, seed="/"):
    return sitecomb.list(site.url(seed), "--sitemaps", *options)


@pytest.fixture
def site(site):
    return site.page("/")


def test_every_format_that_robots_txt_names_is_read_and_none_is_a_result(sitecomb, site):
    name(site, "/index.xml", "/c.txt", "/feed", "/atom?x=1&y=2")
    site.file("/index.xml", index(site.url("/a.xml"), site.url("/b.xml.gz")), XML)
    publish(site, "/a.xml", "/a")
    site.file("/b.xml.gz", gzip.compress(urlset(site.url("/b")).encode()), "application/gzip")
    site.file("/c.txt", f"\ufeff{site.url('/c')}\r\n\r\n", "text/plain")
    rss = f"<rss><channel><item><link>{site.url('/d')}</link></item></channel></rss>"
    site.file("/feed", gzip.compress(rss.encode()), "text/html", {"Content-Encoding": "gzip"})
    site.file("/atom?x=1&y=2", '<feed><entry><link href="/e"/></entry></feed>', XML)
    site.page("/b").page("/c").page("/d").page("/e", "/linked").page("/linked")

    run = crawl(sitecomb, site)

    assert (run.code, paths(site, run)) == (0, ["/", "/a", "/b", "/c", "/d", "/e", "/linked"])
    assert "6 read as a sitemap" in run.err
    assert "/sitemap.xml" not in site.requested


def test_without_the_option_no_sitemap_is_requested(sitecomb, site):
    publish(name(site, "/sitemap.xml"), "/sitemap.xml", "/a")

    sitecomb.list(site.url())

    assert site.requested == ["/"]


@pytest.mark.parametrize("of_the_map", [""])
def test_every_output_has_the_listed_pages_and_not_the_sitemap(sitecomb, site, of_the_map):
    publish(site.redirect("/sitemap.xml", "/real.xml"), "/real.xml", "/a.html")
    job = f"""seeds = ["{site.url()}"]\nrate = 0\nsitemaps = true\n[list]\n[get]\n[archive]
        [grep]\nkeyword = "a.html"\n[map]\n{of_the_map}\n"""
    (sitecomb.folder / "job.toml").write_text(job)

    run = sitecomb("run", "job.toml")

    made, pages = sitecomb.folder / "crawl", [site.url(), site.url("/a.html")]
    assert run.code == 0, run.err
    assert (made / "urls.txt").read_text().split() == pages
    assert sorted(page["url"] for page in json.loads((made / "map.json").read_text())) == pages
    assert [r["url"] for r in json.loads((made / "grep.json").read_text())["results"]] == pages[1:]
    assert {file.name for file in (made / "files" / site.folder).iterdir()} == {
        "index.html",
        "a.html",
    }
    warc = b"".join(gzip.decompress(f.read_bytes()) for f in made.glob("archive/*.warc.gz"))
    assert b"Page /a.html" in warc
    assert b"real.xml" not in warc


@pytest.mark.parametrize("slow", ["/", "/sitemap.xml"])
def test_a_linked_sitemap_is_a_result_too_whichever_comes_first(sitecomb, site, slow):
    site.page("/", "/sitemap.xml", delay=0.3 * (slow == "/"))
    publish(site, "/sitemap.xml", "/a.html", delay=0.3 * (slow != "/"))

    sitecomb.get(site.url(), "--sitemaps")

    assert set(sitecomb.saved(site.folder)) == {"index.html", "sitemap.xml", "a.html"}


def test_only_what_is_in_the_scope_is_taken(sitecomb, site, other_site):
    listed = [site.url(path) for path in ("/docs/a", "/blog/b", "/blog/c.pdf", "/docs/d.pdf")]
    site.file("/sitemap.xml", urlset(*listed, other_site.url("/docs/e")), XML)
    site.page("/docs/").page("/docs/a").file("/docs/d.pdf")

    run = crawl(sitecomb, site, seed="/docs/")

    assert paths(site, run) == ["/docs/", "/docs/a", "/docs/d.pdf"]
    assert "3 outside the scope" in run.err
    assert not other_site.log


@pytest.mark.parametrize("delay", [0, 0.4])
def test_a_listed_url_has_depth_one_whenever_its_sitemap_arrives(sitecomb, site, delay):
    publish(site, "/sitemap.xml", "/b", delay=delay)
    site.page("/", "/a").page("/a", "/b").page("/b", "/c").page("/c", "/d").page("/d")

    assert paths(site, crawl(sitecomb, site, "--depth", 2)) == ["/", "/a", "/b", "/c"]


def test_at_depth_zero_none_is_read_and_the_summary_says_why(sitecomb, site):
    run = crawl(sitecomb, publish(site, "/sitemap.xml", "/a"), "--depth", 0)

    assert site.requested == ["/"]
    assert "No sitemap was read" in run.err


def test_filters_leave_the_sitemap_alone_but_skip_and_robots_txt_do_not(sitecomb, site):
    name(site, "/a.xml", "/b.xml", "/c.xml", rules="User-agent: *\nDisallow: /b.xml\n")
    for letter in "abc":
        publish(site, f"/{letter}.xml", f"/{letter}.html")

    run = crawl(sitecomb, site, "--follow", "html$", "--type", "html", "--skip", r"c\.xml$|txt")

    assert paths(site, run) == ["/", "/a.html"]
    assert sorted(site.requested) == ["/", "/a.html", "/a.xml"]


def test_ignoring_robots_txt_still_takes_its_names(sitecomb, site):
    publish(name(site, "/a.xml", rules="User-agent: *\nDisallow: /\n"), "/a.xml", "/a")

    assert paths(site, crawl(sitecomb, site, "--ignore-robots")) == ["/", "/a"]


def test_a_failing_robots_txt_is_reported_and_the_guess_is_still_made(sitecomb, site):
    publish(site.status("/robots.txt", 500), "/sitemap.xml", "/a")

    run = crawl(sitecomb, site, "--ignore-robots", "--retries", 1)

    assert (run.code, paths(site, run)) == (3, ["/", "/a"])
    assert "robots.txt" in run.err


def test_sitemap_requests_keep_the_pace(sitecomb, site):
    name(site, "/a.xml", "/b.xml").file("/a.xml", urlset()).file("/b.xml", urlset())

    sitecomb("list", site.url(), "--sitemaps", "--rate", 5)

    times = sorted(request.time for request in site.log)
    assert len(times) == 5
    assert times[-1] - times[0] > 4 * 0.18


def test_the_sitemaps_of_the_site_that_a_seed_redirects_to_are_read(sitecomb, site, other_site):
    site.redirect("/", other_site.url())
    publish(other_site.page("/"), "/sitemap.xml", "/a")

    assert paths(other_site, crawl(sitecomb, site)) == ["/", "/a"]


def test_a_seed_that_redirects_late_brings_listed_urls_into_scope(sitecomb, site):
    def late(handler):
        wait_until(lambda: "/old/a" in site.requested)
        handler.reply("", 302, headers={"Location": "/new/"})

    publish(site.route("/old/", late).page("/new/"), "/sitemap.xml", "/old/a", "/new/b")

    assert paths(site, crawl(sitecomb, site, seed="/old/")) == ["/new/", "/new/b", "/old/a"]


def test_a_robots_txt_kept_on_another_host_leads_to_a_guess_on_ours(sitecomb, site, other_site):
    site.redirect("/robots.txt", other_site.robots("").url("/robots.txt"))

    assert paths(site, crawl(sitecomb, publish(site, "/sitemap.xml", "/a"))) == ["/", "/a"]
    assert not other_site.requested


def test_a_seed_that_is_a_sitemap_is_read_and_its_folder_is_the_scope(sitecomb, site):
    publish(site, "/shop/sitemap-1.xml", "/shop/a", "/b")

    run = crawl(sitecomb, site, seed="/shop/sitemap-1.xml")

    assert paths(site, run) == ["/shop/a", "/shop/sitemap-1.xml"]


def test_a_missing_seed_does_not_hide_what_the_sitemap_gave(sitecomb, site):
    run = crawl(sitecomb, publish(site, "/sitemap.xml", "/docs/a"), seed="/docs/")

    assert (run.code, paths(site, run)) == (3, ["/docs/a"])


ABSENCES = {
    "HTTP 404": lambda site, path: site,
    "HTTP 403": lambda site, path: site.status(path, 403),
    "it is an HTML page": lambda site, path: site.redirect(path, "/"),
    "it is not a sitemap": lambda site, path: site.file(path, "No such page", "text/plain"),
    "redirected without end": lambda site, path: site.redirect(path, path),
}


@pytest.mark.parametrize("cause", ABSENCES)
def test_a_guess_that_finds_nothing_is_said_and_is_no_failure(sitecomb, site, cause):
    run = crawl(sitecomb, ABSENCES[cause](site, "/sitemap.xml"), "--halt-on-error")

    assert (run.code, paths(site, run)) == (0, ["/"])
    assert "No sitemap was found" in run.err
    assert cause in run.err


@pytest.mark.parametrize("cause", ["HTTP 404", "it is an HTML page"])
def test_a_named_sitemap_that_is_not_there_leaves_the_crawl_incomplete(sitecomb, site, cause):
    run = crawl(sitecomb, ABSENCES[cause](name(site, "/a.xml"), "/a.xml"))

    assert run.code == 3
    assert cause in run.err


def test_a_sitemap_costs_no_page_and_is_shown_by_its_own_url(sitecomb, site):
    publish(name(site, "/old.xml", "/gone.xml"), "/a.xml", "/a").redirect("/old.xml", "/a.xml")
    site.html("/a", "<a href=/b></a>", delay=0.3).page("/b")

    run = sitecomb("archive", site.url(), "--sitemaps", "--rate", 0, "--max-pages", 2)
    sitecomb("report", "archive", "--output", "report.html")

    assert ("/a" in site.requested, "/b" in site.requested) == (True, False)
    written = (
        (sitecomb.folder / file).read_text() for file in ("archive/failed.log", "report.html")
    )
    for text in (run.err, *written):
        assert ("/gone.xml" in text, "#sitemap" in text) == (True, False)


def test_a_failed_guess_is_a_failure_once_another_site_names_it(sitecomb, site, other_site):
    robots = f"Sitemap: {site.url('/sitemap.xml')}"
    other_site.page("/").file("/robots.txt", robots, "text/plain", delay=0.3)

    assert crawl(sitecomb, site, other_site.url()).code == 3


def test_a_broken_sitemap_gives_what_came_before_and_is_reported_on_every_pass(sitecomb, site):
    site.page("/a").file("/sitemap.xml", urlset(site.url("/a"), site.url("/b"))[:-25], XML)

    for _ in range(2):
        run = crawl(sitecomb, site, "--state", "state")

        assert (run.code, paths(site, run)) == (3, ["/", "/a"])
        assert "its XML is broken" in run.err


def test_indexes_without_end_are_cut_and_one_that_names_itself_is_harmless(sitecomb, site):
    site.file("/sitemap.xml", index(site.url("/sitemap.xml"), site.url("/1")), XML)
    for number in range(1, 20):
        site.file(f"/{number}", index(site.url(f"/{number + 1}")), XML)

    run = crawl(sitecomb, site)

    assert run.code == 3
    assert "behind too many sitemap indexes" in run.err
    assert sorted(site.requested) == ["/", "/1", "/2", "/3", "/4", "/sitemap.xml"]


def test_another_site_holds_a_sitemap_on_the_word_of_robots_txt_or_the_user(
    sitecomb, site, other_site
):
    site.robots(f"Sitemap: {other_site.url('/a.xml')}\nSitemap: /index.xml").page("/a").page("/b")
    site.file("/index.xml", index(other_site.url("/b.xml")), XML)
    other_site.file("/a.xml", urlset(site.url("/a"))).file("/b.xml", urlset(site.url("/b")))

    run = crawl(sitecomb, site)

    assert (run.code, paths(site, run)) == (3, ["/", "/a"])
    assert other_site.url("/b.xml") in run.err
    assert paths(site, crawl(sitecomb, site, "--external", "files")) == ["/", "/a", "/b"]


def test_a_killed_crawl_goes_on_with_the_sitemaps_it_had_not_read(sitecomb, site):
    site.file("/sitemap.xml", index(site.url("/a.xml"), site.url("/b.xml")), XML)
    publish(site, "/a.xml", "/a.html")
    publish(site, "/b.xml", "/b.html", delay=60)
    process = sitecomb.start("get", site.url(), "--sitemaps", "--rate", 0)
    wait_until(lambda: {"/a.html", "/b.xml"} <= set(site.requested))
    process.kill()
    process.wait()
    publish(site, "/b.xml", "/b.html")

    run = sitecomb.get(site.url(), "--sitemaps")

    assert run.code == 0
    assert set(sitecomb.saved(site.folder)) == {"index.html", "a.html", "b.html"}
    assert [site.requested.count(path) for path in ("/sitemap.xml", "/a.xml")] == [1, 1]


def test_a_refresh_takes_an_unchanged_sitemap_from_the_state_and_sees_a_changed_one(sitecomb, site):
    publish(publish(name(site, "/a.xml", "/b.xml"), "/a.xml", "/a"), "/b.xml", "/b")
    crawl(sitecomb, site, "--state", "state")
    publish(site, "/b.xml", "/c")

    run = crawl(sitecomb, site, "--state", "state")

    assert paths(site, run) == ["/", "/a", "/c"]
    assert [request.status for request in site.requests_for("/a.xml")] == [200, 304]


def test_why_shows_the_way_through_the_sitemaps(sitecomb, site):
    name(site, "/index.xml").file("/index.xml", index(site.url("/a.xml")), XML)
    crawl(sitecomb, publish(site, "/a.xml", "/a"), "--state", "state")

    assert [line.split() for line in sitecomb("why", "state", "/a").lines[-4:]] == [
        ["--sitemaps", site.url("/robots.txt")],
        ["names", site.url("/index.xml")],
        ["names", site.url("/a.xml")],
        ["lists", site.url("/a")],
    ]
    assert "done: read as a sitemap" in sitecomb("why", "state", "/a.xml").out
