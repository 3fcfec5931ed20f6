import gzip
import re

import pytest

from tests.support.site import etag
from tests.support.traffic import with_files
from tests.support.transfers import staging

MB = 1_000_000


def endless(piece, pause=0, kind="text/html"):
    def answer(handler):
        handler.begin(200, {"Content-Type": kind, "Connection": "close"})
        while handler.stall(pause):
            handler.wfile.write(piece)

    return answer


def test_an_overlong_url_is_reported_and_not_requested(site, capped):
    longest = "/" + "x" * (8_000 - len(site.url()))
    site.page("/", longest, longest + "y", "/" + "z" * 5 * MB).page(longest)

    run = capped("list", site.url())

    assert (run.code, site.requested) == (3, ["/", longest])
    assert "2 over the limit on a URL's length" in run.err


@pytest.mark.parametrize(("length", "code"), [(20, 0), (21, 3)])
def test_twenty_redirects_are_followed(site, capped, length, code):
    site.page("/", "/0").page(f"/{length}")
    for number in range(length):
        site.redirect(f"/{number}", f"/{number + 1}")

    run = capped("list", site.url())

    assert (run.code, len(site.requested)) == (code, 22)


def test_a_page_that_never_ends_is_given_up(site, sitecomb, capped):
    run = capped("get", site.route("/", endless(b"x" * 2**20)).url())

    assert (run.code, "over 100" in run.err) == (3, True)
    assert sitecomb.saved() == {}
    assert list(staging(sitecomb).iterdir()) == []


def test_ten_timeouts_end_a_page_a_sitemap_and_a_robots_txt_but_no_download(
    site, other_site, sitecomb, capped
):
    def steady(handler):
        handler.begin(200, {"Connection": "close"})
        for _ in range(110):
            handler.wfile.write(bytes(100))
            handler.stall(0.1)

    site.route("/page", endless(b"x" * 100, 0.1)).route("/big.iso", steady)
    site.route("/sitemap.xml", endless(b"<urlset>" + b" " * 100, 0.1, "text/xml"))
    other_site.route("/robots.txt", endless(b"# comment\n" * 10, 0.1))
    seeds = (site.url("/page"), site.url("/big.iso"), other_site.url())

    run = capped("get", *seeds, "--sitemaps", "--timeout", "1s", "--retries", 0)

    assert (run.code, other_site.requested) == (3, [])
    assert sitecomb.saved(site.folder) == {"big.iso": bytes(11_000)}
    for url in (site.url("/page"), site.url("/sitemap.xml"), other_site.url()):
        assert re.search(rf"{re.escape(url)} .*had not ended", run.err)


def test_a_page_that_unpacks_to_too_much_is_saved_and_not_parsed(site, sitecomb, capped):
    packed = gzip.compress(b"<a href=/more>") + gzip.compress(b" " * MB, 1) * 100
    site.html(
        "/",
        packed + gzip.compress(bytes(range(256)) * 400, 0),
        headers={"Content-Encoding": "gzip"},
    )

    run = capped("get", site.url(), megabytes=150)

    assert (run.code, site.requested) == (3, ["/"])
    assert "links are not read from a page over 100" in run.err
    assert sitecomb.manifest()[site.url()]["size"] == 14 + 100 * MB + 102_400


def test_a_small_body_that_unpacks_to_gigabytes_fails(site, sitecomb, capped):
    bomb = gzip.compress(bytes(10 * MB)) * 100
    site.listing("/", "a.bin", "b.bin").file("/b.bin")
    site.file("/a.bin", bomb, headers={"Content-Encoding": "gzip"})

    run = capped("get", site.url(), megabytes=150)

    assert (run.code, list(sitecomb.saved(site.folder))) == (3, ["b.bin"])
    assert "unpacks to over" in run.err
    assert list(staging(sitecomb).iterdir()) == []


def test_a_drip_is_given_up_even_though_it_can_be_resumed(site, capped):
    body = b"x" * 100_000

    def drip(handler):
        start = int((handler.headers["Range"] or "bytes=0-")[6:-1])
        span = f"bytes {start}-{len(body) - 1}/{len(body)}" if start else None
        headers = {"ETag": etag(body), "Content-Length": len(body) - start, "Content-Range": span}
        handler.begin(206 if start else 200, headers | {"Content-Type": "text/html"})
        handler.wfile.write(b"xxx")
        while handler.stall(1):
            handler.wfile.write(b"x")

    run = capped("get", site.route("/", drip).url(), "--timeout", "1s", "--retries", 1)

    assert run.code == 4
    assert "no progress" in run.err


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        (b"HTTP/1.1 200 OK\r\nName: ", b"x"),
        (b"HTTP/1.1 200 OK\r\n", b"Name: value\r\n"),
        (b"", b"HTTP/1.1 103 Early Hints\r\n\r\n"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n", b"Name: value\r\n"),
    ],
    ids=["line", "headers", "interim", "trailers"],
)
def test_headers_that_never_end_cost_one_url(site, sitecomb, capped, start, piece):
    def answer(handler):
        handler.wfile.write(start)
        while handler.stall(0):
            handler.wfile.write(piece * 5_000)

    site.page("/", "/endless", "/next").page("/next").route("/endless", answer)

    run = capped("get", site.url(), "--retries", 0, seconds=15)

    assert (run.code, set(sitecomb.manifest())) == (3, {site.url(), site.url("/next")})
    assert f"failed: {site.url('/endless')}" in run.err


def test_a_folded_header_is_read_whole(site, sitecomb, capped):
    site.file("/get", headers={"Content-Disposition": "attachment;\r\n\tfilename=a.txt"})

    capped("get", site.url("/get"))

    assert set(sitecomb.saved(site.folder)) == {"a.txt"}


def test_a_file_name_is_found_in_a_vast_header(site, sitecomb, capped):
    site.file("/get", headers={"Content-Disposition": 'a; filename=x.txt; y="' + ";" * 90_000})

    capped("get", site.url("/get"), seconds=15)

    assert set(sitecomb.saved(site.folder)) == {"x.txt"}


@pytest.mark.parametrize("line_end", [b"\n", b"\r"])
def test_an_endless_robots_txt_allows_nothing(site, capped, line_end):
    rules = b"User-agent: *\nDisallow: /private\n".replace(b"\n", line_end)
    site.page("/", "/private", "/public").page("/public")
    site.route("/robots.txt", endless(rules * 1_000, kind="text/plain"))

    run = capped("get", site.url())

    assert (run.code, site.requested) == (4, [])
    assert "robots.txt cannot be read (it is over 4 MB)" in run.err


@pytest.mark.parametrize(
    "rules",
    [
        f"Disallow: /{'*a' * 40}b$\n" * 1_000,
        "".join(f"User-agent: bot{n}\n" for n in range(20_000)) + "Disallow: /b\n" * 40_000,
    ],
    ids=["wildcards", "agents"],
)
def test_a_robots_txt_that_is_costly_to_match_stalls_nothing(site, capped, rules):
    paths = [f"/{'a' * 2_000}{number}" for number in range(5)]
    site.page("/", *paths).robots("User-agent: *\n" + rules)

    run = capped("list", site.url(), seconds=15)

    assert (run.code, len(site.requested)) == (0, 6)


@pytest.mark.parametrize(
    ("start", "piece", "flaw"),
    [
        ("<urlset>", "<url><loc>/</loc></url>" * 40_000, "limit of 50,000 entries"),
        ("<urlset><url><loc>", "x" * MB, "limit of 52.4 MB"),
        ("<urlset>", "<a>" * 300_000, "nested over 100 deep"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><urlset>', "&b;" * 300_000, "declares an entity"),
        ('<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><urlset>', "<a/>" * 250_000, "declares"),
        (
            f'<urlset xml:base="/{"a" * MB}/">',
            "<url><loc>b</loc></url>" * 40_000,
            "its URLs are over",
        ),
    ],
    ids=["entries", "bytes", "depth", "entity", "default", "base"],
)
def test_a_sitemap_that_unpacks_to_a_gigabyte_is_cut_and_reported(site, capped, start, piece, flaw):
    site.page("/").robots("Sitemap: /map.gz")
    site.file("/map.gz", gzip.compress(start.encode()) + gzip.compress(piece.encode()) * 1_000)

    run = capped("list", site.url(), "--sitemaps", megabytes=400)

    assert (run.code, run.lines) == (3, [site.url()])
    assert flaw in run.err


def test_a_sitemap_that_never_ends_is_not_read(site, capped):
    site.page("/").robots("Sitemap: /map")
    site.route("/map", endless(b"<urlset>".ljust(2**20), kind="text/xml"))

    run = capped("list", site.url(), "--sitemaps")

    assert (run.code, run.lines, "over 100" in run.err) == (3, [site.url()], True)


def test_a_chain_of_sitemap_indexes_has_an_end(site, capped):
    index = "<sitemapindex><sitemap><loc>{}x</loc></sitemap></sitemapindex>"
    site.page("/").robots("Sitemap: /map")
    site.fallback = lambda handler: handler.reply(index.format(handler.path), type="text/xml")

    run = capped("list", site.url(), "--sitemaps")

    assert (run.code, len(site.requested)) == (3, 1 + 5)
    assert "1 behind too many sitemap indexes" in run.err


def test_a_page_too_large_to_convert_is_left_and_named(site, sitecomb, capped):
    page = b"<a href=/other>".ljust(100 * MB + 1)
    site.page("/", "/large.html", "/other").page("/other")
    site.route("/large.html", lambda handler: handler.reply(page))

    run = capped("get", site.url(), "--convert-links", megabytes=150)

    assert (run.code, sitecomb.content(site.url("/large.html")) == page) == (3, True)
    assert "large.html (links are not read from a page over 100.0 MB" in run.err


def test_a_robots_txt_that_redirects_without_end_counts_as_none(site, sitecomb, capped):
    run = capped("get", with_files(site, 2).redirect("/robots.txt", "/robots.txt").url())

    assert (run.code, len(sitecomb.saved()), len(site.requests_for("/robots.txt"))) == (0, 2, 21)
    assert "robots.txt redirects without end" in run.err
