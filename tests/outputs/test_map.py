import json
import signal

import pytest

from tests.support.waiting import wait_until


def mapped(sitecomb, *arguments, code=0):
    run = sitecomb("map", "--rate", "0", *arguments)
    assert run.code == code, run.err
    entries = json.loads(run.out)
    by_url = {entry.pop("url"): entry for entry in entries}
    assert len(by_url) == len(entries)
    return by_url


def test_assets_are_absolute_once_each_in_document_order_and_not_fetched(sitecomb, site):
    site.html(
        "/docs/",
        """<link rel=stylesheet href=s.css><link rel=icon href=/favicon>
        <script src="//127.0.0.2:1/lib.js"></script><style>p { background: url(bg.png) }</style>
        <img src=avatar/7 srcset="a,b.png 2x, bg.png 3x"><iframe src=frame.html></iframe>
        <video src=v.mp4 poster=v.jpg></video><p style="background: url('/p.gif')">
        <img data-src=lazy.png><img src="data:,x"><a href=next.html></a><a href=paper.pdf></a>""",
    )
    site.page("/docs/next.html").page("/docs/frame.html")

    pages = mapped(sitecomb, site.url("/docs/"))

    paths = ["s.css", "/favicon", "bg.png", "avatar/7", "a,b.png", "frame.html", "v.mp4", "v.jpg"]
    assets = [site.url(p if p[0] == "/" else "/docs/" + p) for p in [*paths, "/p.gif", "lazy.png"]]
    assets.insert(2, "http://127.0.0.2:1/lib.js")
    assert pages == {
        site.url("/docs/"): {"assets": assets},
        site.url("/docs/next.html"): {"assets": []},
        site.url("/docs/frame.html"): {"assets": []},
    }
    linked = ["/docs/frame.html", "/docs/next.html", "/docs/paper.pdf"]
    assert sorted(site.requested) == ["/docs/", *linked]


def test_links_are_added_on_request_and_a_listing_is_a_page(sitecomb, site):
    site.page("/", "a#one", "a#two", "pub/", "mailto:a@b.c").listing("/pub/", "x.zip")
    site.file("/a", type="application/pdf")

    assert mapped(sitecomb, site.url(), "--links") == {
        site.url(): {"assets": [], "links": [site.url("/a"), site.url("/pub/")]},
        site.url("/pub/"): {"assets": [], "links": [site.url("/pub/x.zip")]},
    }


@pytest.mark.parametrize("seed", ["/", "/index.html"])
@pytest.mark.parametrize("far", [False, True])
def test_a_folder_and_its_equal_index_are_one_entry(sitecomb, site, seed, far):
    markup = '<a href="/b"></a>' + ("" if far else '<a href="/"></a><a href="/index.html"></a>')
    site.html("/", markup).html("/index.html", markup).page("/b", "/", "/index.html")

    assert len(mapped(sitecomb, site.url(seed))) == 2


def test_a_failed_seed_gives_an_empty_array(sitecomb, site):
    assert mapped(sitecomb, site.url("/gone"), code=4) == {}


def test_a_halted_map_is_valid(sitecomb, site):
    site.page("/", "/gone")

    assert list(mapped(sitecomb, site.url(), "--halt-on-error", code=4)) == [site.url()]


@pytest.mark.parametrize("options", [[]])
def test_it_streams_and_is_valid_after_ctrl_c(sitecomb, site, options):
    site.page("/", "/a").page("/a", "/stuck").route("/stuck", lambda handler: handler.stall())
    process = sitecomb.start("map", site.url(), "--rate", "0", *options)

    first = process.stdout.readline()
    wait_until(lambda: "/stuck" in site.requested)
    process.send_signal(signal.SIGINT)

    entries = json.loads(first + process.stdout.read())
    assert [entry["url"] for entry in entries] == [site.url(), site.url("/a")]
    assert process.wait() == 130


def test_a_refresh_maps_unchanged_pages_from_what_was_stored(sitecomb, site):
    site.html("/", '<img src="a.png"><a href="b"></a>').page("/b")
    first = mapped(sitecomb, site.url(), "--state", "state")
    site.log.clear()

    assert mapped(sitecomb, site.url(), "--state", "state") == first
    assert [request.status for request in site.log] == [404, 304, 304]


def test_a_listed_page_with_no_extension_is_mapped(sitecomb, site):
    site.listing("/", "about").page("/about", "a", "a?")

    assert mapped(sitecomb, site.url(), "--links")[site.url("/about")]["links"] == [site.url("/a")]
