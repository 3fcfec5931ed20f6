"""Which references on a page are followed, and how they are spelled when requested."""

import pytest


def test_every_kind_of_reference_is_found_against_the_right_base(site, sitecomb):
    site.html(
        "/dir/page.html",
        """<base href="sub/"><link rel="stylesheet" href="../css/main.css">
        <meta http-equiv="refresh" content="5; URL='next.html'">
        <style>@import "inline.css"; p { background: url( 'p.png' ) }</style>
        <img src="a.png" srcset="w_1,h_1.png 1x, w_2,h_2.png 2x" style="border-image: url(b.png)">
        <img data-src="lazy.png" data-srcset="lazy2.png 2x"><noscript><img src="n.png"></noscript>
        <video poster="v.jpg"><source src="v.mp4"><track src="v.vtt"></video>
        <object data="o.pdf"></object><script src="s.js"></script><map><area href="m.pdf"></map>
        <svg><image href="i.svg"/><use xlink:href="u.svg#icon"/></svg>
        <iframe src="frames.html"></iframe>""",
    )
    site.html("/dir/sub/frames.html", '<frameset><frame src="left.html"></frameset>')
    site.file("/dir/css/main.css", '@import url("more.css"); /* url(no.png) */', "text/css")
    site.file("/dir/css/more.css", "@font-face { src: url(../f.woff?#iefix) }", "text/css")

    sitecomb.get(site.url("/dir/page.html"))

    below = """next.html inline.css p.png a.png w_1,h_1.png w_2,h_2.png b.png lazy.png lazy2.png
        n.png v.jpg v.mp4 v.vtt o.pdf s.js m.pdf i.svg u.svg frames.html left.html"""
    others = ["page.html", "css/main.css", "css/more.css", "f.woff"]
    expected = [*others, *("sub/" + name for name in below.split())]
    assert sorted(site.requested) == sorted("/dir/" + name for name in expected)


def test_what_is_no_link_is_passed_over_and_the_rest_is_followed(site, other_site, sitecomb):
    site.page("/good").html(
        "/",
        f"""<link rev="made" href="list@example.org"><link rel="canonical" href="file:///x">
        <link rel="canonical" href="{other_site.url()}"><link rel="pingback" href="/xmlrpc">
        <a href="http://example.com]">a</a><a href="mailto:a@example.org">b</a>
        <a href="javascript:go('/js')">c</a><a href="tel:1">d</a><img src="data:image/gif,GIF">
        <form action="/send"><button formaction="/delete">go</button></form>
        <!-- <a href="/comment"> --><script>go("/script")</script>
        <meta name="description" content="/about"><a href="/good" ping="/ping">e</a>""",
    )

    run = sitecomb.get(site.url(), "--external", "files")

    assert (run.code, site.requested, other_site.log) == (0, ["/", "/good"], [])


def test_a_query_that_looks_like_an_entity_is_unchanged(site, sitecomb):
    site.html("/", '<a href="/p?a=1&copy=2&amp;reg=3">a link</a>')

    sitecomb.list(site.url())

    assert site.requested == ["/", "/p?a=1&copy=2&reg=3"]


@pytest.mark.parametrize(
    ("start", "header", "sent_in", "query"),
    [
        (b"\xef\xbb\xbf", "; charset=koi8-r", "utf-8", "%D0%B6"),
        (b"", "; charset=koi8-r", "koi8-r", "%D6"),
        (b"", "", "windows-1251", "%E6"),
        (b"", "; charset=nonsense", "windows-1251", "%E6"),
    ],
)
def test_a_bom_outranks_the_header_which_outranks_a_meta_tag(
    site, sitecomb, start, header, sent_in, query
):
    markup = '<meta charset="windows-1251"><a href="/ж?q=ж">a link</a>'
    site.file("/", start + markup.encode(sent_in), "text/html" + header)

    sitecomb.list(site.url())

    assert site.requested == ["/", f"/%D0%B6?q={query}"]


def test_spellings_of_one_url_are_one_visit_and_a_slash_makes_two(site, sitecomb):
    shouted = site.url("/content").replace("http", "HTTP")
    spellings = ["/content", "/content#top", "/content?", "/x/../content", " /con\ntent ", shouted]
    site.page("/", *spellings, "/content/").page("/content").page("/content/")

    run = sitecomb.list(site.url())

    assert sorted(site.requested) == ["/", "/content", "/content/"]
    assert sorted(run.lines) == [site.url(path) for path in sorted(site.requested)]


def test_a_folder_and_its_index_are_one_result_only_when_equal(site, sitecomb):
    site.page("/", "/a/index.html", "/a/", "/b/", "/b/index.html")
    site.html("/a/", "same", delay=0.1).html("/a/index.html", "same")
    site.html("/b/", "one").html("/b/index.html", "another")

    run = sitecomb.list(site.url())

    assert sorted(run.lines) == [site.url(p) for p in ("/", "/a/", "/b/", "/b/index.html")]


def test_a_link_with_an_overlong_host_costs_that_link_alone(site, sitecomb):
    site.page("/", f"http://{'a.' * 5_000}localhost/", "/next").page("/next")

    run = sitecomb.list(site.url())

    assert (run.code, site.requested) == (0, ["/", "/next"])


@pytest.mark.parametrize(
    ("meta", "header", "obeyed"),
    [
        ('<meta name="ROBOTS" content="noindex, NoFollow">', None, True),
        ('<meta name="sitecomb" content="none">', None, True),
        ("", "otherbot: noindex, sitecomb: nofollow", True),
        ("", "unavailable_after: Friday, 25 Jun 2010 15:00:00 PST, nofollow", True),
        ('<meta name="otherbot" content="nofollow">', "otherbot: noindex, nofollow", False),
        ('<meta name="robots" content="max-image-preview: none">', None, False),
    ],
)
def test_nofollow_holds_back_links_but_not_embeds(site, sitecomb, meta, header, obeyed):
    markup = f'{meta}<a href="/next">a link</a><img src="/a.png">'
    site.html("/", markup, headers={"X-Robots-Tag": header}).page("/next").file("/a.png")

    run = sitecomb.get(site.url())

    assert (run.code, "/a.png" in site.requested) == (3 if obeyed else 0, True)
    assert ("/next" not in site.requested) is obeyed
    assert ("1 linked only from nofollow pages" in run.err) is obeyed


def test_nofollow_yields_to_another_pages_link_and_to_ignore_robots(site, sitecomb):
    site.page("/", "/shy", "/open").page("/open", "/both", delay=0.2).page("/both").page("/only")
    site.page("/shy", "/both", "/only", headers={"X-Robots-Tag": "nofollow"})

    obeying = sitecomb.list(site.url()).lines

    assert site.url("/both") in obeying
    assert set(sitecomb.list(site.url(), "--ignore-robots").lines) - set(obeying) == {
        site.url("/only")
    }


@pytest.mark.parametrize(("status", "code"), [(401, 0), (403, 0), (404, 0), (410, 0), (400, 3)])
def test_a_broken_link_is_reported_and_only_an_odd_one_changes_the_exit_code(
    site, sitecomb, status, code
):
    site.page("/", "/broken").status("/broken", status)

    run = sitecomb.list(site.url())

    assert (run.code, run.lines) == (code, [site.url()])
    assert site.url("/broken") in run.err


def test_a_failure_of_a_url_that_the_user_named_changes_the_exit_code(site, sitecomb):
    site.page("/", "/gone").redirect("/moved", "/gone")

    assert sitecomb.list(site.url(), site.url("/gone")).code == 3
    assert sitecomb.list(site.url(), site.url("/moved")).code == 3
    assert sitecomb.list(site.url("/moved")).code == 4
