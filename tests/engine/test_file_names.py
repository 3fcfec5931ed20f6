"""Pages that are named like files, and what it costs to find them."""

import pytest

NAMES = ["/wiki/Node.js", "/wiki/Vue.js", "/wiki/File:Logo.png", "/user/a.zip"]


@pytest.fixture
def wiki(site):
    site.page("/", "/wiki/real.png", *NAMES).file("/wiki/real.png", type="image/png")
    for number, name in enumerate(NAMES):
        site.page(name, f"/below/{number}").html(f"/below/{number}", "needle")
    return site


@pytest.mark.parametrize("command", [["map"], ["list"], ["list", "--probe"], ["grep", "needle"]])
def test_they_are_walked(sitecomb, wiki, command):
    run = sitecomb(*command, wiki.url(), "--rate", "0")

    assert run.code == 0
    assert all(wiki.url(f"/below/{number}") in run.out for number in range(len(NAMES)))
    assert len(set(run.lines)) == len(run.lines)


def test_they_are_walked_when_their_type_is_refused(sitecomb, wiki):
    wiki.page("/wiki/Vue.js", "/a.pdf").file("/a.pdf")

    sitecomb.get(wiki.url(), "--type", "pdf")

    assert list(sitecomb.saved(wiki.folder)) == ["a.pdf"]


def test_they_are_saved_as_pages(sitecomb, wiki):
    sitecomb.get(wiki.url())

    saved = sitecomb.saved(wiki.folder).keys()
    assert saved >= {"wiki/Node.js.html", "wiki/File%3ALogo.png.html", "user/a.zip.html"}


def test_a_dead_link_does_not_speak_for_its_folder(sitecomb, site):
    site.page("/", "/wiki/Gone.js", "/wiki/Node.js").page("/wiki/Node.js", "/below").page("/below")

    assert site.url("/below") in sitecomb("map", site.url(), "--rate", "0").out


def test_one_outside_the_scope_is_not_listed_as_a_file(sitecomb, wiki):
    wiki.page("/docs/", "/wiki/Node.js")

    assert sitecomb.list(wiki.url("/docs/")).lines == [wiki.url("/docs/")]


@pytest.mark.parametrize("command", ["list", "map"])
def test_real_files_cost_one_request_for_a_folder_and_type(sitecomb, site, command):
    links = "".join(f'<a href="/f/{n}.zip">z</a><img src="/i/{n}.png">' for n in range(30))
    site.html("/", links + '<a href="/pub/">pub</a>').listing("/pub/", "a.zip", "b.pdf")
    site.file("/f/0.zip")

    assert sitecomb(command, site.url(), "--rate", "0").code == 0
    assert sorted(site.requested) == ["/", "/f/0.zip", "/pub/"]


def test_an_image_that_only_a_stylesheet_names_is_found(sitecomb, site):
    site.html("/", '<link rel="stylesheet" href="a.css">').file("/b.png", type="image/png")
    site.file("/a.css", "p { background: url(b.png) }", "text/css")

    sitecomb.get(site.url(), "--type", "image")

    assert list(sitecomb.saved(site.folder)) == ["b.png"]
