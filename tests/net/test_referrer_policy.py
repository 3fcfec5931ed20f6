"""A page's referrer policy: in its header, its meta tag or a link."""

import pytest

from sitecomb.common.model import Head
from sitecomb.links import html, page_policies
from sitecomb.links.referrer_policy import Referrer
from tests.net.test_echoes import BEARER, CORE, TOKEN, assert_nowhere
from tests.net.test_request_headers import sent
from tests.support.site import etag

PAGE, ORIGIN = "https://a.test/in?x=1", "https://a.test/"


@pytest.mark.parametrize(
    ("policy", "told"),
    [
        ("no-referrer", [None, None, None]),
        ("same-origin", [PAGE, None, None]),
        ("origin", [ORIGIN, ORIGIN, ORIGIN]),
        ("strict-origin", [ORIGIN, ORIGIN, None]),
        ("origin-when-cross-origin", [PAGE, ORIGIN, ORIGIN]),
        ("strict-origin-when-cross-origin", [PAGE, ORIGIN, None]),
        ("no-referrer-when-downgrade", [PAGE, PAGE, None]),
        ("unsafe-url", [PAGE, PAGE, PAGE]),
    ],
)
def test_what_each_policy_tells(policy, told):
    targets = "https://a.test/b", "https://a.test:8443/", "http://a.test/"

    assert [Referrer(PAGE, (policy,)).told_to(url) for url in targets] == told


@pytest.mark.parametrize(
    ("header", "markup", "policies"),
    [
        ("", "<a href=t>", ""),
        ("no-referrer, Origin, newer", "", "origin"),
        ("origin\nsame-origin", "<meta name=referrer content=odd>", "same-origin"),
        ("origin", "<META NAME=REFERRER CONTENT=NEVER>", "no-referrer"),
        ("", "<meta name=referrer content=always><meta name=Referrer content=origin>", "origin"),
        ("no-referrer", "<a href=t#top referrerpolicy=origin>", "origin"),
        ("origin", "<a href=t referrerpolicy=odd>", "origin"),
        (
            "",
            "<a href='t?utm_source=a' rel='noopener NoReferrer' referrerpolicy=origin>",
            "no-referrer",
        ),
        ("", "<a href=other rel=noreferrer><img src=t></a>", ""),
        (
            "",
            "<picture><source srcset='t 2x'><img src=a referrerpolicy=origin></picture>",
            "origin",
        ),
        ("", "<img data-src=t referrerpolicy=origin>", "origin"),
        ("", "<a href=t referrerpolicy=origin></a><a href=t rel=noreferrer>", "origin no-referrer"),
    ],
)
def test_where_a_policy_is_stated(header, markup, policies):
    source, head = markup.encode(), Head(200, {"referrer-policy": header})

    found = page_policies.read(html.Page(source, "text/html", PAGE), head)

    assert found.for_link(ORIGIN + "t") == tuple(policies.split())


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_it_holds_on_a_resumed_run_and_after_a_304(site, other_site, sitecomb):
    away = other_site.file("/a.zip").file("/b.zip").file("/c.png").url
    front = (
        f"<link rel=stylesheet href=a.css><a href=meta>on</a><a href={away('/a.zip')}>a</a>"
        f"<a href={away('/b.zip')} referrerpolicy=origin>b</a><a href=old rel=noreferrer>c</a>"
    ).encode()

    def with_a_bare_304(handler):
        is_known = handler.headers["If-None-Match"] == etag(front)
        policy = {} if is_known else {"Referrer-Policy": "same-origin"}
        handler.reply_like_a_file_server(front, "text/html", policy)

    site.route("/", with_a_bare_304).redirect("/old", "/new").page("/new").page("/last")
    site.html("/meta", "<meta name=referrer content=origin><a href=last>on</a>")
    site.file("/a.css", f"a {{ background: url({away('/c.png')}) }}", "text/css")
    line = site.url(), "--external", "files"
    home = site.url()
    expected = {"/": None, "/a.css": home, "/meta": home, "/old": None, "/new": None, "/last": home}

    for runs in ([("--max-pages", 1), ()], [()]):
        site.log.clear()
        other_site.log.clear()
        for options in runs:
            sitecomb.get(*line, *options)

        assert sent(site, "Referer") == expected
        assert sent(other_site, "Referer") == {"/a.zip": None, "/b.zip": home, "/c.png": None}
    assert [site.requests_for(path)[0].status for path in ("/", "/meta")] == [304, 304]


def test_a_304_may_bring_a_new_policy(site, sitecomb):
    site.page("/", "/a").page("/a")
    sitecomb.get(site.url())
    site.page("/", "/a", headers={"Referrer-Policy": "no-referrer"})

    sitecomb.get(site.url())

    assert (site.requests_for("/")[-1].status, sent(site, "Referer")["/a"]) == (304, None)


def test_so_may_an_edit(site, sitecomb):
    site.page("/", "/a").page("/a")
    sitecomb.get(site.url())
    site.html("/", "<title>New</title><a href=a rel=noreferrer>other words</a>")

    sitecomb.get(site.url())

    assert sent(site, "Referer")["/a"] is None


def test_a_second_request_for_an_edited_page_obeys_its_link_too(site, sitecomb):
    site.html("/", "<a href=a rel=noreferrer>on</a>")
    site.route("/a", lambda h: h.reply(f"<title>A</title><p>Words.<p>Visitor {len(site.log)}"))
    sitecomb.get(site.url())

    sitecomb.get(site.url())

    referers = [request.headers["Referer"] for request in site.requests_for("/a")]
    assert (len(referers) > 2, set(referers)) == (True, {None})


def test_a_redirect_may_bring_a_policy(site, other_site, sitecomb):
    silent = {"Referrer-Policy": "no-referrer"}
    site.page("/", "/old", "/a.zip").redirect("/old", "/new", headers=silent).page("/new")
    site.redirect("/a.zip", other_site.file("/a.zip").url("/a.zip"), headers=silent)

    sitecomb.get(site.url(), "--external", "files")

    assert [sent(site, "Referer")[path] for path in ("/old", "/new")] == [site.url(), None]
    assert sent(other_site, "Referer") == {"/a.zip": None}


def test_a_links_policy_is_stored_without_its_secret(site, sitecomb):
    site.html("/", f"<title>A</title><a href=/a.zip?t={TOKEN} rel=noreferrer>a</a>")
    site.file(f"/a.zip?t={TOKEN}", "bytes")

    run = sitecomb.get(site.url(), *BEARER)

    assert list(sent(site, "Referer").values()) == [None, None]
    assert_nowhere(CORE, sitecomb, run)


def test_a_link_keeps_its_policy_when_a_parameter_is_dropped(site, sitecomb):
    site.html("/", "<a href='a?id=1&skin=2' rel=noreferrer>a</a>").page("/a?id=1")

    sitecomb.get(site.url(), "--drop-param", "skin")

    assert sent(site, "Referer") == {"/": None, "/a?id=1": None}
