"""--scope and --external, on real sockets."""

import pytest


@pytest.fixture
def two_sites(site, other_site):
    def references(origin):
        return f"""<a href="{origin}/page.html">a</a><a href="{origin}/file.pdf">b</a>
            <img src="{origin}/logo.png">"""

    inside = '<a href="in.html">c</a><a href="/docs-old/x.html">d</a>'
    site.html("/docs/", inside + references("") + references(other_site.origin))
    site.page("/docs/in.html").page("/docs-old/x.html")
    for each in (site, other_site):
        each.page("/page.html", "/further.html").page("/further.html")
        each.file("/file.pdf").file("/logo.png")


TREE = {"/docs/", "/docs/in.html", "/file.pdf", "/logo.png"}
HOST = TREE | {"/docs-old/x.html", "/page.html", "/further.html"}
LINKED = {"/page.html", "/file.pdf", "/logo.png"}


@pytest.mark.usefixtures("two_sites")
@pytest.mark.parametrize(
    ("options", "here", "there"),
    [
        ("", TREE, set()),
        ("--external assets", TREE, {"/logo.png"}),
        ("--external files", TREE, {"/logo.png", "/file.pdf"}),
        ("--scope host", HOST, set()),
        ("--scope domain", HOST, set()),
        ("--scope any", HOST - {"/further.html"}, LINKED),
        ("--scope any --depth 2", HOST, LINKED | {"/further.html"}),
    ],
)
def test_what_each_scope_takes(site, other_site, sitecomb, options, here, there):
    run = sitecomb.get(site.url("/docs/"), *options.split())

    assert run.code == 0, run.err
    assert (set(site.requested), set(other_site.requested)) == (here, there)
    assert set(sitecomb.manifest()) == {*map(site.url, here), *map(other_site.url, there)}
    assert bool(other_site.log) == bool(there)


def test_a_domain_takes_in_its_other_hosts_and_no_others(site, sitecomb):
    www, docs, stranger = (
        site.origin.replace("127.0.0.1", f"{name}.localhost") for name in ("www.a", "docs.a", "b")
    )
    site.page("/", docs + "/manual", stranger + "/advert").page("/manual")

    run = sitecomb.list(www, "--scope", "domain", "--allow-private")

    assert run.lines == [www + "/", docs + "/manual"]


def test_another_port_is_another_site(site, new_site, sitecomb):
    neighbour = new_site()
    site.page("/", neighbour.url("/a.html"), neighbour.url("/a.pdf"))

    run = sitecomb.get(site.url(), "--scope", "host")

    assert neighbour.log == []
    assert "2 outside the scope" in run.err


@pytest.mark.parametrize(
    ("seed", "taken"),
    [("/a/x.html", {"/a/y", "/a/x/z"}), ("/a/x.v2", {"/a/y", "/a/x/z"}), ("/a/x", {"/a/x/z"})],
)
def test_the_folder_of_a_seed(site, sitecomb, seed, taken):
    site.page(seed, "/a/y", "/a/x/z", "/b")

    sitecomb.list(site.url(seed))

    assert set(site.requested) == {seed, *taken}


def test_several_seeds_share_their_trees(site, other_site, sitecomb):
    site.page("/a/", other_site.url("/b/1"), other_site.url("/a/2"), "/b/3")
    other_site.page("/b/").page("/b/1")

    sitecomb.list(site.url("/a/"), other_site.url("/b/"))

    assert (site.requested, sorted(other_site.requested)) == (["/a/"], ["/b/", "/b/1"])


def test_an_outside_file_that_proves_to_be_a_page_is_neither_saved_nor_walked(site, sitecomb):
    site.page("/docs/", "/wiki/File.pdf").page("/wiki/File.pdf", "/docs/secret")

    sitecomb.get(site.url("/docs/"))

    assert list(sitecomb.manifest()) == [site.url("/docs/")]
    assert "/docs/secret" not in site.requested


def test_an_outside_stylesheet_brings_its_own_fonts(site, other_site, sitecomb):
    site.html("/", f'<link rel="stylesheet" href="{other_site.url("/css?family=a")}">')
    other_site.file("/css?family=a", "@font-face { src: url(/a.woff2) }", "text/css")

    sitecomb.get(site.url(), "--external", "assets")

    assert other_site.requested == ["/css?family=a", "/a.woff2"]
