"""--follow, --skip, --accept, --reject, --type, --reject-type and --priority."""

import re

import pytest

from tests.support.waiting import wait_until

PDF = b"%PDF-1.7\n" + b"x" * 100
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + b"\0" * 100
SUMMER = "/fr/%C3%A9t%C3%A9.pdf"
PAGES = {"/", "/en/", "/fr/"}


def saved(sitecomb, site):
    return {url.removeprefix(site.origin) for url in sitecomb.manifest()}


@pytest.fixture
def library(site):
    site.page("/", "/en/", "/fr/").page("/en/", "a.pdf", "b.zip").page("/fr/", "été.pdf")
    return site.file("/en/a.pdf").file("/en/b.zip").file(SUMMER)


@pytest.mark.parametrize(
    ("options", "results", "walked"),
    [
        ("--follow /en/", {"/", "/en/", "/en/a.pdf", "/en/b.zip"}, set()),
        ("--follow /en/ --follow /fr/$ --skip zip", PAGES | {"/en/a.pdf"}, set()),
        ("--skip .", {"/"}, set()),
        ("--accept été", {SUMMER}, PAGES),
        ("--accept %C3%A9 --accept zip$", {SUMMER, "/en/b.zip"}, PAGES),
        ("--accept pdf$ --reject /fr/", {"/en/a.pdf"}, PAGES),
        ("--type PDF", {"/en/a.pdf", SUMMER}, PAGES),
        ("--type archive,html", PAGES | {"/en/b.zip"}, set()),
        ("--reject-type document,html", {"/en/b.zip"}, PAGES),
    ],
)
def test_a_refused_page_is_walked_and_a_refused_file_is_not_saved(
    library, sitecomb, options, results, walked
):
    run = sitecomb.get(library.url(), *options.split())

    assert (run.code, saved(sitecomb, library)) == (0, results)
    # Each file is the first of its type in its folder, so it is asked whether it is a page.
    samples = {"/en/a.pdf", "/en/b.zip", SUMMER} if re.search("accept|type", options) else set()
    assert set(library.requested) == results | walked | samples
    listed = sitecomb.list(library.url(), *options.split())
    assert set(listed.lines) == set(map(library.url, results))


def test_an_empty_result_says_why(site, sitecomb):
    site.listing("/", "a.zip", "b.zip")

    run = sitecomb.list(site.url(), "--accept", "pdf")

    assert (run.code, run.out) == (0, "")
    assert "2 files found, all excluded by --accept" in run.err


def test_a_glob_for_a_pattern_is_answered_with_the_option_that_was_meant(site, sitecomb):
    run = sitecomb.list(site.url(), "--accept", "*.pdf")

    assert (run.code, site.log) == (2, [])
    assert "--type pdf" in run.err


def test_skip_applies_to_where_a_link_redirects(site, other_site, sitecomb):
    site.page("/", "/a", "/b.zip").redirect("/a", "/private/a")
    site.redirect("/b.zip", other_site.url("/private/b.zip"))

    run = sitecomb.get(site.url(), "--skip", "private")

    assert (run.code, sorted(site.requested), other_site.log) == (0, ["/", "/a", "/b.zip"], [])


@pytest.mark.parametrize("command", ["get", "list"])
def test_the_type_comes_from_the_header_then_the_name_then_the_first_bytes(site, sitecomb, command):
    named = {"Content-Disposition": 'attachment; filename="report.pdf"'}
    site.file("/by-header", "text", "application/pdf; version=1.7").file("/by-bytes", PDF)
    site.file("/get.php?id=1", "text", headers=named).file("/by-name.pdf", "text")
    site.file("/header-says-no", PDF, "image/png").file("/bytes-say-no", PNG)
    site.page("/", *site.routes)

    run = sitecomb(command, site.url(), "--rate", 0, "--type", "pdf")

    results = sitecomb.manifest() if command == "get" else run.lines
    expected = ["/by-header", "/by-bytes", "/get.php?id=1", "/by-name.pdf"]
    assert set(results) == set(map(site.url, expected))


@pytest.mark.parametrize("start", [b"", b"the first frame"])
def test_a_body_of_the_wrong_type_is_not_waited_for(site, sitecomb, start):
    def film(handler):
        handler.begin(200, {"Content-Type": "video/mp4", "Content-Length": 10**9})
        handler.wfile.write(start)
        handler.stall()

    site.page("/", "/watch").route("/watch", film)

    run = sitecomb.get(site.url(), "--type", "pdf", "--timeout", "10m")

    assert (run.code, site.requested) == (0, ["/", "/watch"])


def test_a_new_office_file_with_the_old_label_is_still_its_own_type(site, sitecomb):
    site.page("/", "a.docx").file("/a.docx", type="application/msword")

    sitecomb.get(site.url(), "--type", "docx")

    assert saved(sitecomb, site) == {"/a.docx"}


def test_priority_types_go_first_even_from_deeper_folders(site, sitecomb):
    archives = [f"{n}.zip" for n in range(300)]
    site.listing("/", *archives, "a.png", "b.pdf", "sub/").listing("/sub/", "c.pdf")

    sitecomb.start("get", site.url(), "--priority", "pdf,image", "--connections", 1, "--rate", 10)
    wait_until(lambda: "/sub/c.pdf" in site.requested)

    assert site.requested[:4] == ["/", "/b.pdf", "/a.png", "/sub/"]
    assert "/299.zip" not in site.requested
