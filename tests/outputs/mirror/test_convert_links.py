import shutil
import signal

import pytest

from tests.support.transfers import assert_manifest_is_true
from tests.support.waiting import wait_until


def convert(sitecomb, site, *options):
    return sitecomb.get(site.url(), "--convert-links", *options)


def text(sitecomb, site, path="/"):
    return sitecomb.content(site.url(path)).decode()


def linking(*targets):
    return "<meta charset=utf-8>" + "".join(f'<a href="{target}">a</a>' for target in targets)


def statuses(site):
    return {request.path: request.status for request in site.log if request.path != "/robots.txt"}


def test_each_link_leads_to_its_file_or_to_the_server(site, sitecomb):
    expected = {
        "/a/#top": "a/index.html#top",
        "/a/index.html": "a/index.html",
        "/old": "about.html",
        "/view.php": "view.php.html",
        "/view.php?id=1&amp;x=2": "view@id=1%26x=2.html",
        "/100%25%20%23%3F.txt": "100%25%20%23%253F.txt",
        "/caf%C3%A9.txt;jsessionid=1": "caf%C3%A9.txt",
        "/missing#x": site.url("/missing#x"),
        "#here": "#here",
        "mailto:a@example.org": "mailto:a@example.org",
    }
    site.html("/", linking(*expected)).redirect("/old", "/older").redirect("/older", "/about")
    for path in ("/a/", "/a/index.html", "/about", "/view.php", "/view.php?id=1&x=2"):
        site.html(path, linking("/"))
    site.file("/100%25%20%23%3F.txt").file("/caf%C3%A9.txt;jsessionid=1")

    assert convert(sitecomb, site).code == 0

    assert text(sitecomb, site) == linking(*expected.values())
    assert text(sitecomb, site, "/a/") == linking("../index.html")
    assert_manifest_is_true(sitecomb)


def test_listings_are_kept_and_the_type_layout_is_linked_too(site, sitecomb):
    site.listing("/", "sub/").listing("/sub/", "a.pdf").file("/sub/a.pdf")

    convert(sitecomb, site, "--layout", "type")

    assert '<a href="../pdf/a.pdf">' in text(sitecomb, site, "/sub/")
    assert '<a href="index.html">../' in text(sitecomb, site, "/sub/")


def test_a_list_of_urls_brings_its_assets_and_no_other_pages(site, sitecomb):
    site.html("/a", linking("/b") + "<link rel=stylesheet href=/style>").page("/b").file("/i.png")
    site.file("/style", "p{background:url(/i.png)}", "text/css")

    sitecomb.get("--urls", "-", "--convert-links", input=site.url("/a").encode())

    assert sitecomb.saved(site.folder) == {
        "a.html": (linking(site.url("/b")) + "<link rel=stylesheet href=style.css>").encode(),
        "style.css": b"p{background:url(i.png)}",
        "i.png": b"content of /i.png",
    }


def test_a_crawl_cut_short_can_be_read_and_carried_on(site, sitecomb):
    site.html("/", linking("/a.html")).html("/a.html", linking("/"))

    convert(sitecomb, site, "--max-pages", 1)
    assert text(sitecomb, site) == linking(site.url("/a.html"))
    convert(sitecomb, site)

    assert text(sitecomb, site) == linking("a.html")
    assert site.requested == ["/", "/a.html"]


def test_a_refresh_follows_targets_that_come_and_go_without_fetching_the_page(site, sitecomb):
    dated = {"Last-Modified": "Tue, 04 May 2021 21:37:00 GMT"}
    site.html("/", linking("/new.txt", "/gone.txt"), headers=dated).file("/gone.txt")
    convert(sitecomb, site)
    site.file("/new.txt").status("/gone.txt", 404).log.clear()
    (sitecomb.downloads / site.folder / "gone.txt").unlink()

    convert(sitecomb, site)

    assert statuses(site)["/"] == 304
    assert text(sitecomb, site) == linking("new.txt", site.url("/gone.txt"))
    assert (sitecomb.downloads / site.folder / "index.html").stat().st_mtime == 1620164220
    assert_manifest_is_true(sitecomb)


def test_a_refresh_cut_short_keeps_the_redirects_that_it_did_not_reach(site, sitecomb):
    site.html("/", linking("/old")).redirect("/old", "/a.html").page("/a.html")
    convert(sitecomb, site)

    convert(sitecomb, site, "--max-pages", 1)

    assert text(sitecomb, site) == linking("a.html")


def test_a_converted_file_is_replaced_and_an_edited_one_never(site, sitecomb):
    site.html("/", linking("/a.html", "/b.html", "/c.html"))
    for name in "abc":
        site.html(f"/{name}.html", linking("/new.txt"))
    convert(sitecomb, site)
    for name in "bc":
        (sitecomb.downloads / site.folder / f"{name}.html").write_text("mine")
    site.file("/new.txt").html("/a.html", linking("/")).html("/b.html", linking("/"))

    done = convert(sitecomb, site)

    saved, manifest = sitecomb.saved(site.folder), sitecomb.manifest()
    beside = [manifest[site.url(f"/{name}.html")]["path"].partition("/")[2] for name in "bc"]
    assert (saved["b.html"], saved["c.html"], len(saved)) == (b"mine", b"mine", 7)
    assert saved["a.html"].decode() == text(sitecomb, site, "/b.html") == linking("index.html")
    assert text(sitecomb, site) == linking("a.html", *beside)
    assert done.err.count("kept your") == 2


def test_the_option_can_be_added_and_dropped(site, sitecomb):
    page = linking("/about", "/big.zip")
    site.html("/", page).page("/about").file("/big.zip")
    sitecomb.get(site.url())

    convert(sitecomb, site)
    assert statuses(site) == {"/": 200, "/about": 200, "/big.zip": 304}
    assert text(sitecomb, site) == linking("about.html", "big.zip")
    assert set(sitecomb.saved(site.folder)) == {"index.html", "about.html", "big.zip"}

    sitecomb.get(site.url())
    assert set(statuses(site).values()) == {304}
    assert text(sitecomb, site) == page
    assert text(sitecomb, site, "/about") == "<title>Page /about</title>"
    assert_manifest_is_true(sitecomb)


def test_a_page_that_changes_into_its_converted_form_is_not_changed_back(site, sitecomb):
    site.html("/", linking("/a.txt")).file("/a.txt")
    convert(sitecomb, site)
    site.html("/", linking("a.txt"))

    sitecomb.get(site.url())

    assert text(sitecomb, site) == linking("a.txt")


def test_a_lost_state_doubles_nothing_and_grep_prints_the_urls(site, sitecomb):
    site.html("/", linking("/a")).html("/a", "<a href=/>a needle</a>")
    convert(sitecomb, site)
    before = sitecomb.saved()
    shutil.rmtree(sitecomb.downloads / ".sitecomb")

    convert(sitecomb, site)

    assert sitecomb.saved() == before
    assert sitecomb("grep", "-l", "needle", "downloads").lines == [site.url("/a")]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_a_conversion_that_is_stopped_is_finished_by_the_next_run(site, sitecomb, stop):
    names = [f"{number:02}.html" for number in range(60)]
    site.html("/", linking(*names))
    for name in names:
        site.html(f"/{name}", linking(*[f"/{name}"] * 1_500))
    first = sitecomb.downloads / site.folder / names[0]
    process = sitecomb.start("get", site.url(), "--rate", 0, "--convert-links")
    wait_until(lambda: first.exists() and b'"/' not in first.read_bytes())
    process.send_signal(stop)
    errors = process.communicate()[1]
    if stop == signal.SIGINT:
        assert "still queued" not in errors
        assert_manifest_is_true(sitecomb)

    assert convert(sitecomb, site).code == 0

    assert sitecomb.saved(site.folder) == {"index.html": linking(*names).encode()} | {
        name: linking(*[name] * 1_500).encode() for name in names
    }
    assert_manifest_is_true(sitecomb)
