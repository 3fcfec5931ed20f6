"""The Referer and the Accept of each request."""

from tests.net.test_echoes import BEARER, CORE, TOKEN


def sent(site, name):
    return {r.path: r.headers[name] for r in site.log if r.path != "/robots.txt"}


def guarded(site, path, is_welcome, status, type="image/png"):
    return site.route(path, lambda h: h.reply(path, 200 if is_welcome(h.headers) else status, type))


def test_a_request_names_the_page_that_led_to_it(site, sitecomb):
    site.redirect("/", "/home?a=1").page("/home?a=1", "/old").redirect("/old", "/new")
    site.html("/new", "<link rel=stylesheet href=a.css>")
    site.file("/a.css", "a { background: url(b.png) }", "text/css").file("/b.png")

    assert sitecomb.get(site.url()).code == 0

    home = site.url("/home?a=1")
    assert sent(site, "Referer") == {
        "/": None,
        "/home?a=1": None,
        "/old": home,
        "/new": home,
        "/a.css": site.url("/new"),
        "/b.png": site.url("/a.css"),
    }


def test_it_survives_a_resume(site, sitecomb):
    site.html("/", "<img src=a.png>")
    guarded(site, "/a.png", lambda headers: headers["Referer"] == site.url(), 403)
    sitecomb.get(site.url(), "--max-pages", 1)

    assert sitecomb.get(site.url()).code == 0
    assert (site.requested, sitecomb.content(site.url("/a.png"))) == (["/", "/a.png"], b"/a.png")


def test_another_origin_learns_only_the_origin(site, new_site, sitecomb):
    other = new_site().file("/a.zip").file("/b.zip")
    site.page("/private?key=1", other.url("/a.zip"), "/b.zip")
    site.redirect("/b.zip", other.url("/b.zip"))

    sitecomb.get(site.url("/private?key=1"), "--external", "files", "--scope", "host")

    assert sent(other, "Referer") == {"/a.zip": site.url(), "/b.zip": site.url()}


def test_plain_http_learns_nothing_of_an_https_page(new_tls_site, other_site, sitecomb, ca_file):
    site = new_tls_site().page("/", other_site.file("/a.zip").url("/a.zip"))

    sitecomb.get(site.url(), "--external", "files", "--ca-cert", ca_file)

    assert sent(other_site, "Referer") == {"/a.zip": None}


def test_it_holds_no_secret(site, sitecomb):
    site.page("/", f"/in?t={TOKEN}").page(f"/in?t={TOKEN}", "/a.zip").file("/a.zip")

    sitecomb.get(site.url(), *BEARER)

    referer = sent(site, "Referer")["/a.zip"]
    assert (referer.startswith(site.url("/in?t=")), CORE in referer) == (True, False)


def test_a_host_that_forbids_other_sites_referers_is_asked_with_none(site, other_site, sitecomb):
    guarded(other_site, "/a.png", lambda headers: not headers["Referer"], 403)
    other_site.status("/b.png", 403)
    pictures = (f"<img src={other_site.url(path)}>" for path in ("/a.png", "/b.png"))
    site.html("/", "".join(pictures))

    sitecomb.get(site.url(), "--external", "assets")

    assert sitecomb.content(other_site.url("/a.png")) == b"/a.png"
    assert sorted(other_site.requested) == ["/a.png", "/a.png", "/b.png", "/b.png"]


def test_the_users_own_headers_win(site, sitecomb):
    site.page("/", "/a").page("/a")

    sitecomb.get(site.url(), "--header", "referer: http://a.test/", "--header", "Accept: text/x")

    for request in site.log:
        assert request.headers.get_all("Referer") == ["http://a.test/"]
        assert request.headers.get_all("Accept") == ["text/x"]


def test_pages_ask_for_html_and_files_for_anything(site, sitecomb):
    site.page("/", "/a", "/b.php", "/c.css", "/d.jpg", "/e.json", "/pub/")
    site.listing("/pub/", "README", "notes.html", "sub/").listing("/pub/sub/")
    site.robots(f"Sitemap: {site.url('/map')}")

    sitecomb.get(site.url(), "--sitemaps")

    first = {path: accept.partition(",")[0] for path, accept in sent(site, "Accept").items()}
    assert first == {
        **dict.fromkeys(("/", "/a", "/b.php", "/pub/", "/pub/sub/"), "text/html"),
        **dict.fromkeys(("/d.jpg", "/e.json", "/pub/README", "/pub/notes.html", "/map"), "*/*"),
        "/c.css": "text/css",
    }


def test_a_refresh_probes_a_page_as_it_was_asked_for(site, sitecomb):
    site.page("/", "/a")
    site.route("/a", lambda h: h.reply(f"<title>A</title><p>Words.<p>Visitor {len(site.log)}"))
    sitecomb.get(site.url())

    sitecomb.get(site.url())

    asked = [(r.headers["Accept"], r.headers["Referer"]) for r in site.requests_for("/a")]
    assert (len(asked) > 2, len(set(asked))) == (True, 1)
