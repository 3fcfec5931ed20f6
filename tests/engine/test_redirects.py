"""Redirects of seeds, of pages and of files."""

import pytest


def paths(run, site):
    return sorted(line.removeprefix(site.origin) for line in run.lines)


def test_a_seed_without_its_slash_means_that_folder(site, sitecomb):
    site.redirect("/pub/data", "/pub/data/", 301).page("/pub/data/", "a", "../b", "../database")
    site.page("/pub/data/a")

    run = sitecomb.list(site.url("/pub/data"))

    assert site.requested == ["/pub/data", "/pub/data/", "/pub/data/a"]
    assert f"Scope: the tree at {site.url('/pub/data/')}" in run.err


def test_the_scope_follows_a_seed_along_a_chain_to_a_mirror(site, other_site, sitecomb):
    site.redirect("/pub/", "/go/").redirect("/go/", other_site.url("/mirror/pub/"))
    other_site.page("/mirror/pub/", "a.html", "/mirror/other.html").page("/mirror/pub/a.html")

    run = sitecomb.list(site.url("/pub/"))

    assert paths(run, other_site) == ["/mirror/pub/", "/mirror/pub/a.html"]
    assert f"the scope follows it to {other_site.url('/mirror/pub/')}" in run.err


def test_the_scope_follows_a_seed_through_a_script_at_the_root(site, sitecomb):
    site.redirect("/docs/", "/go.php?to=manual").redirect("/go.php?to=manual", "/manual/")
    site.page("/manual/", "a.html", "/shop.html").page("/manual/a.html")

    run = sitecomb.list(site.url("/docs/"))

    assert paths(run, site) == ["/manual/", "/manual/a.html"]
    assert "/shop.html" not in site.requested
    assert "does not grow" not in run.err


def test_a_site_sent_to_its_www_home_page_is_still_the_whole_site(site, sitecomb):
    bare = site.origin.replace("127.0.0.1", "shop.localhost")
    www = site.origin.replace("127.0.0.1", "www.shop.localhost")
    site.redirect("/", www + "/en/home").page("/en/home", "/fr/home").page("/fr/home")

    run = sitecomb.list(bare, "--allow-private")

    assert run.lines == [www + "/en/home", www + "/fr/home"]


def test_the_scope_follows_a_seed_to_https(site, new_tls_site, sitecomb, ca_file):
    secure = new_tls_site().page("/docs/", "a", "/b").page("/docs/a")
    site.redirect("/docs/", secure.url("/docs/"), 308)

    run = sitecomb.list(site.url("/docs/"), "--ca-cert", ca_file)

    assert (run.code, paths(run, secure)) == (0, ["/docs/", "/docs/a"])


@pytest.mark.parametrize("home", ["/", "/en/"])
def test_a_folder_sent_to_the_sites_root_does_not_become_the_whole_site(site, sitecomb, home):
    site.redirect("/old/", "/").redirect("/", "/en/").page(home, "shop.html")

    run = sitecomb.list(site.url("/old/"))

    assert paths(run, site) == [home]
    assert "does not grow from a folder to a whole site" in run.err


def test_a_seed_that_redirects_late_brings_earlier_links_into_scope(site, sitecomb):
    def late(handler):
        handler.stall(0.4)
        handler.reply("", 302, headers={"Location": "/new/"})

    site.page("/a/", "/new/linked.html").route("/old/", late).page("/new/")
    site.page("/new/linked.html", "deeper.html").page("/new/deeper.html")

    run = sitecomb.list(site.url("/a/"), site.url("/old/"))

    assert paths(run, site) == ["/a/", "/new/", "/new/deeper.html", "/new/linked.html"]
    assert len(site.requested) == 5


def test_a_page_that_redirects_to_another_site_is_left_there(site, other_site, sitecomb):
    site.page("/", "/out.html", "/go").redirect("/out.html", other_site.url("/a.html"))
    site.redirect("/go", other_site.url("/landing"))
    other_site.page("/landing", "/more", site.url("/hidden"))

    run = sitecomb.get(site.url())

    assert (run.code, list(sitecomb.manifest())) == (0, [site.url()])
    assert other_site.requested == ["/landing"]
    assert "/hidden" not in site.requested


def test_each_hop_meets_its_own_robots_txt_and_credentials_stay_behind(site, other_site, sitecomb):
    site.page("/", "a.zip", "b.zip")
    site.redirect("/a.zip", other_site.url("/open/a.zip"))
    site.redirect("/b.zip", other_site.url("/closed/b.zip"))
    other_site.robots("User-agent: *\nDisallow: /closed/").file("/open/a.zip", "mirrored")

    run = sitecomb.get(site.url(), "--header", "Authorization: Bearer test")

    assert (run.code, other_site.requested) == (0, ["/open/a.zip"])
    assert sitecomb.content(site.url("/a.zip")) == b"mirrored"
    assert site.requests_for("/a.zip")[0].headers["Authorization"]
    assert not any(request.headers["Authorization"] for request in other_site.log)


def test_a_hop_to_another_site_keeps_that_sites_pace(site, other_site, sitecomb):
    site.page("/", *(f"{n}.zip" for n in range(4)))
    for n in range(4):
        site.redirect(f"/{n}.zip", other_site.url(f"/{n}.zip"))
        other_site.file(f"/{n}.zip")
    other_site.robots("User-agent: *\nCrawl-delay: 0.2")

    sitecomb.get(site.url())

    assert len(other_site.requested) == 4
    assert other_site.log[-1].time - other_site.log[0].time >= 0.6


@pytest.mark.parametrize("name", ["/download/", "/get?id=7"])
def test_a_download_link_is_followed_to_a_file_of_any_type(site, other_site, sitecomb, name):
    site.page("/", name).redirect(name, other_site.url("/tool.AppImage"))
    other_site.file("/tool.AppImage", "program")

    sitecomb.get(site.url())

    assert b"program" in sitecomb.saved().values()


def test_a_file_that_redirects_to_a_page_is_not_saved_as_that_page(site, other_site, sitecomb):
    site.page("/", "a.zip").redirect("/a.zip", other_site.url("/choose"))
    other_site.page("/choose", "/more")

    sitecomb.get(site.url())

    assert list(sitecomb.manifest()) == [site.url()]
    assert "/more" not in other_site.requested


def test_a_frame_from_outside_the_tree_is_followed_where_it_has_moved(site, sitecomb):
    site.html("/docs/", '<iframe src="/widget"></iframe>').redirect("/widget", "/widget/")
    site.html("/widget/", '<img src="w.png"><a href="about.html">about</a>')

    run = sitecomb.list(site.url("/docs/"))

    assert paths(run, site) == ["/docs/", "/widget/", "/widget/w.png"]


@pytest.mark.parametrize(
    ("location", "sent"),
    [
        ("/A_%26_B", "/A_%26_B"),
        ("/f?sig=a%2Fb%2bc%3D&b=2&a=1+2&empty", "/f?sig=a%2Fb%2bc%3D&b=2&a=1+2&empty"),
        ("/café?q=é".encode().decode("latin-1"), "/caf%C3%A9?q=%C3%A9"),
        ("/caf\xe9", "/caf%E9"),
    ],
)
def test_a_location_is_sent_as_given(site, sitecomb, location, sent):
    site.redirect("/", location).page(sent)

    assert sitecomb.list(site.url()).code == 0
    assert site.requested == ["/", sent]


@pytest.mark.parametrize("gate", ["/docs/a", "/docs/gate", "/gate?next=a"])
@pytest.mark.parametrize("seed", ["/docs/", "/docs/a"])
def test_a_redirect_that_sets_a_cookie_and_comes_back_is_followed(site, sitecomb, gate, seed):
    def guarded(handler):
        if handler.headers["Cookie"]:
            return handler.reply("let in")
        cookie = "seen=1; Path=/" if gate == "/docs/a" else None
        return handler.reply("", 302, headers={"Location": gate, "Set-Cookie": cookie})

    site.page("/docs/", "a").redirect(gate, "/docs/a", headers={"Set-Cookie": "seen=1; Path=/"})
    site.route("/docs/a", guarded)

    run = sitecomb.get(site.url(seed))

    assert (run.code, sitecomb.content(site.url("/docs/a"))) == (0, b"let in")


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_loop_is_one_urls_failure(site, sitecomb, length):
    site.page("/", "/r0", "/fine").page("/fine")
    for n in range(length):
        site.redirect(f"/r{n}", f"/r{(n + 1) % length}")

    run = sitecomb.list(site.url())

    assert (run.code, paths(run, site)) == (3, ["/", "/fine"])
    assert " 1 redirected without end" in run.err
    assert len(site.requested) == 2 + 21


@pytest.mark.parametrize("location", ["file:///nowhere", "http://[", None])
def test_a_redirect_to_nowhere_is_reported(site, sitecomb, location):
    site.page("/", "/r").redirect("/r", location)

    run = sitecomb.list(site.url())

    assert (run.code, run.lines) == (3, [site.url()])
    assert site.url("/r") in run.err


def test_a_password_in_a_bad_redirect_is_neither_shown_nor_stored(sitecomb, site):
    site.redirect("/", "ftp://me:hunter2@127.0.0.1/x")

    run = sitecomb.get(site.url())
    stored = sitecomb("why", sitecomb.state or sitecomb.downloads, site.url())

    assert "HTTP 302 to ftp://127.0.0.1/x" in run.err
    assert "HTTP 302 to ftp://127.0.0.1/x" in stored.out
