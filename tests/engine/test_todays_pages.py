"""Crawls of pages with modules, lazy pictures, playlists, search forms and tracked links."""

import pytest

from tests.support import released

JS = "text/javascript"
HLS = "application/vnd.apple.mpegurl"


def test_modules_are_followed_through_files_maps_and_workers(site, sitecomb):
    site.html("/app/", "<script type=module src=js/main.js></script><a href=late>on</a>")
    site.html("/app/late", '<script type=importmap>{"imports": {"lib/": "/v2/"}}</script>', delay=1)
    main = "import './a.js'; import 'lib/x/b.js'; new Worker('js/w.js'); import('./none.js')"
    site.file("/app/js/main.js", main, JS).file("/app/js/w.js", "importScripts('i.js')", JS)
    site.file("/app/js/a.js", "new URL('a.wasm', import.meta.url)", "application/x-javascript")
    site.file("/v2/x/b.js", "export * from '../c.js'", "text/plain")
    site.file("/v2/c.js", "", JS).file("/app/js/i.js", "", JS).file("/app/js/a.wasm")

    runs = [sitecomb.get(site.url("/app/")) for _ in range(2)]

    assert set(sitecomb.manifest()) == set(map(site.url, site.routes))
    assert "9 unchanged" in runs[1].err
    assert [(run.code, "--render" in run.err, "failed" in run.err) for run in runs] == [
        (0, False, False)
    ] * 2
    assert set(sitecomb.list(site.url("/app/")).lines) >= set(sitecomb.manifest())


def test_the_files_that_a_bundle_names_in_strings_are_saved_and_no_others(site, sitecomb):
    bundle = """deps = ["assets/a.css", "./b-Di_dy2cU.css", "/logo.png", base + "assets/c.woff2"];
        /*
         * Such as "/example.png"
         */ sources = {"./locale/de.js": 1, "src/a.css": 2}; post("/cart/clear.js");
        icon = theme + "/up.png"; "".concat(theme, "/down.png"); type = "image/x.png" """
    site.html("/app/", "<script src=assets/js/main.js></script>")
    site.file("/app/assets/js/main.js", bundle, JS).file("/logo.png").file("/app/assets/c.woff2")
    site.file("/app/assets/a.css").file("/app/assets/js/b-Di_dy2cU.css")

    assert sitecomb.get(site.url("/app/")).code == 0

    assert set(site.requested) == set(site.routes)
    assert set(sitecomb.manifest()) == set(map(site.url, site.routes))


def test_what_an_svg_file_names_is_saved_and_relinked(site, sitecomb):
    drawing = (
        '<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="x">'
        "<style><![CDATA[@import '/s.css';]]></style><image xlink:href='/p?v=1'/>"
        '<a xlink:href="/part"><path id="up" fill="url(#g)"/></a><use href="/z.svg#i"/></svg>'
    )
    site.html("/", "<object data=a.svg></object><a href=z>z</a>").page("/part")
    site.html("/z", "<svg><use href=a.svg#up /></svg>").file("/a.svg", drawing, "image/svg+xml")
    site.file("/z.svg", '<svg><g id="i"/><image href="home/me/x.png"/></svg>', "image/svg+xml")
    site.file("/s.css").file("/p?v=1", type="image/png")

    for _ in range(2):
        run = sitecomb.get(site.url(), "--convert-links")
        assert (run.code, "not found" in run.err) == (0, False)
        assert set(sitecomb.manifest()) == set(map(site.url, site.routes))
        assert sitecomb.content(site.url("/a.svg")).decode() == (
            drawing.replace("/s.css", "s.css")
            .replace("/p?v=1", "p@v=1.png")
            .replace("/part", "part.html")
            .replace("/z.svg", "z.svg")
        )
        assert b"<path id=" in sitecomb.content(site.url("/z"))
    site.log.clear()
    sitecomb.list(site.url())
    assert "/a.svg" not in site.requested
    sitecomb.get(site.url())
    assert sitecomb.content(site.url("/a.svg")).decode() == drawing


def with_wrong_guesses(site):
    names = ("good", "missing", "denied", "error", "soft", "moved")
    pictures = "".join(f"<img data-lazy-src=/{name}.png>" for name in names)
    site.html("/", f"{pictures}<form action=/find role=search></form>").status("/find", 400)
    site.file("/good.png").status("/denied.png", 403).status("/error.png", 500)
    site.page("/soft.png", "/junk").redirect("/moved.png", "/sorry").page("/sorry", "/junk")


def test_a_wrong_guess_is_no_failure(site, sitecomb):
    with_wrong_guesses(site)

    run = sitecomb.get(site.url(), "--retries", 0)

    assert (run.code, "failed" in run.err, "merged" in run.err) == (0, False, False)
    assert "6 guessed from" in run.err
    assert sorted(sitecomb.manifest()) == [site.url(), site.url("/good.png")]


def test_a_guess_that_the_server_cannot_answer_now_is_a_gap(site, sitecomb):
    site.html("/", "<img data-lazy-src=/a.png>").route("/a.png", lambda handler: handler.hang_up())

    assert sitecomb.get(site.url(), "--retries", 0).code == 3


@pytest.mark.parametrize("delays", [(0, 0.5), (0.5, 0)])
def test_a_plain_reference_outranks_a_guess_in_either_order(site, sitecomb, delays):
    site.page("/", "/guess", "/plain").page("/post")
    site.html("/guess", "<img data-lazy=/gone.png><img data-lazy=/post>", delay=delays[0])
    site.html("/plain", "<img src=/gone.png><a href=/post>on</a>", delay=delays[1])

    run = sitecomb.get(site.url())

    assert ("1 not found" in run.err, "guessed" in run.err) == (True, False)
    assert site.url("/post") in sitecomb.manifest()


def test_a_video_in_segments_is_saved_and_relinked(site, sitecomb):
    site.html("/", "<video src=/play?v=1></video>")
    site.file("/play?v=1", "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n/hd/list.m3u8?t=1\n", HLS)
    parts = '#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="/key"\n#EXTINF:4,\n0.ts?t=1\n#EXT-X-ENDLIST'
    site.file("/hd/list.m3u8?t=1", parts).file("/key").file("/hd/0.ts?t=1", type="video/mp2t")

    assert sitecomb.get(site.url(), "--convert-links").code == 0

    saved = sitecomb.saved(site.folder)
    assert saved["play@v=1.m3u8"].endswith(b"\nhd/list@t=1.m3u8\n")
    assert b'URI="../key"\n#EXTINF:4,\n0@t=1.ts\n' in saved["hd/list@t=1.m3u8"]
    assert {"key", "hd/0@t=1.ts"} < saved.keys()


def test_tracked_links_cost_one_request_and_give_one_result(site, sitecomb):
    site.page("/", "/a?utm_source=x&utm_medium=y", "/a?fbclid=1", "/go", "/b?id=1&gclid=2")
    site.page("/a").redirect("/go", "/a?utm_campaign=z").page("/b?id=1")

    sitecomb.get(site.url(), "--convert-links")

    assert sorted(site.requested) == ["/", "/a", "/b?id=1", "/go"]
    assert sitecomb.content(site.url()).count(b'href="a.html"') == 3


def test_the_released_versions_crawl_resumes_with_tracked_urls_in_its_queue(site, sitecomb):
    site.page("/", "/a?utm_source=x").page("/a?utm_source=x", "/b").page("/b")
    sitecomb.get(site.url(), "--convert-links", "--max-pages", 1, program=released.program())

    run = sitecomb.get(site.url(), "--convert-links")

    assert (run.code, site.requested) == (0, ["/", "/a?utm_source=x", "/b"])
    assert b'href="a@utm_source=x.html"' in sitecomb.content(site.url())


def test_a_refresh_of_the_released_versions_mirror_finds_what_it_missed(site, sitecomb):
    site.html(
        "/", "<img data-lazy-src=/a.png><script type=module src=/m.js></script><img src=b.png>"
    )
    site.file("/m.js", "import '/n.js'", JS).file("/n.js", "", JS).file("/a.png").file("/b.png")
    sitecomb.get(site.url(), "--convert-links", program=released.program())

    first, second = (sitecomb.get(site.url(), "--convert-links") for _ in range(2))

    assert "2 new, 0 changed, 0 gone, 3 unchanged" in first.err
    assert "0 new, 0 changed, 0 gone, 5 unchanged" in second.err
    assert b'src="a.png"' in sitecomb.content(site.url())
    assert sitecomb.content(site.url("/m.js")) == b"import './n.js'"


@pytest.mark.parametrize("command", ["get", "archive"])
def test_an_older_crawl_is_read_again_for_the_links_that_it_missed(site, sitecomb, command):
    site.html("/", "<div data-bg=/a.png><script type=module src=/m.js></script>")
    site.file("/m.js", "import '/n.js'", JS).file("/n.js", "", JS).file("/a.png")
    sitecomb(command, site.url(), "--rate", 0, program=released.program())

    for status in (200, 304):
        site.log.clear()
        assert sitecomb(command, site.url(), "--rate", 0).code == 0
        answers = {each.path: each.status for each in site.log if each.path in site.routes}
        assert answers == dict.fromkeys(["/", "/m.js", "/n.js", "/a.png"], status)


def test_the_summary_says_once_what_scripts_load_that_was_not_found(site, sitecomb):
    for path, link in (("/", "/a"), ("/a", "/")):
        site.html(path, f"<p>Words<a href={link}>on</a><script>fetch(location + '.json')</script>")

    runs = [sitecomb.get(site.url()), sitecomb.get(site.url()), sitecomb.list(site.url())]

    assert [run.err.count("--render") for run in runs] == [1, 1, 0]
    assert f"Not saved: *.json, which a script asks for in {site.url()}." in runs[0].err


def test_an_entry_page_follows_the_seeds_redirect_from_night_to_night(site, sitecomb):
    entry = sitecomb.downloads / site.folder / "index.html"
    site.redirect("/", "/wiki/Main").page("/wiki/Main").page("/wiki/New")
    run = sitecomb.get(site.url(), "--convert-links")
    assert f"open {entry}\n" in run.err.replace("open downloads", f"open {sitecomb.downloads}")
    assert "url=wiki/Main.html" in entry.read_text()

    site.redirect("/", "/wiki/New")
    sitecomb.get(site.url(), "--convert-links", "--trust-changes")
    assert "url=wiki/New.html" in entry.read_text()

    assert "open" not in sitecomb.get(site.url(), "--trust-changes").err
    assert not entry.exists()


def test_an_entry_page_gives_way_to_a_real_one_and_never_replaces_it(site, sitecomb):
    site.redirect("/", "/new").page("/new")
    sitecomb.get(site.url(), "--convert-links")
    site.html("/", "The front page")
    sitecomb.get(site.url(), "--convert-links")
    site.redirect("/", "/new")

    run = sitecomb.get(site.url(), "--convert-links", "--trust-changes")

    assert b"The front page" in sitecomb.saved(site.folder)["index.html"]
    assert "/new.html" in run.err
