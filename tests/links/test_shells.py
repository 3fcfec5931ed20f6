"""Pages that are empty until their scripts have run."""

import pytest

from sitecomb.links import html, shell
from tests.support import needs
from tests.support.prose import ENGLISH

SCRIPT = "<script src=/app.js></script>"
SHELL = f"<title>Shop</title><div id=root></div>{SCRIPT}"
MENU = "".join(f"<a href=/{number}>Part {number} of the shop</a>" for number in range(9))
HINT = "empty until their scripts run; try --render"


def is_shell(markup):
    page = html.Page(markup, "text/html", "https://example.org/")
    return shell.is_shell(page.tree, page.link_lines())


@pytest.mark.parametrize(
    "markup",
    [
        SHELL,
        f"<body><noscript>{ENGLISH} <a href=/help>Help</a><img src=/p.gif></noscript>{SHELL}",
        f"<app-root>Loading...</app-root>{SCRIPT}",
        f"<div id=__nuxt><svg></svg><p>Chargement…</div><footer>© Shop</footer>{SCRIPT}",
        "<script type=module>start()</script>",
        f"{MENU}{SHELL}<footer><p>{ENGLISH}</footer>",
        f"{MENU}<h1>Shop</h1><main><p>Loading…</main>{SCRIPT}",
    ],
)
def test_a_page_with_a_script_and_nothing_to_show_is_a_shell(markup):
    assert is_shell(markup.encode())


@pytest.mark.parametrize(
    "markup",
    [
        "<div id=root></div>",
        '<script type="application/ld+json">{}</script>',
        f"<div id=root><p>{ENGLISH}</div>{SCRIPT}",
        f"<div id=root><h1>Closed today</h1></div>{SCRIPT}",
        f"<img src=photo.jpg><div id=footer></div>{SCRIPT}",
        f"<form><input name=q></form>{SCRIPT}",
        f"<iframe src=/inner></iframe>{SCRIPT}",
        f'<meta http-equiv=refresh content="0;url=/new">{SCRIPT}',
        f"{MENU}{SCRIPT}",
        f"{MENU}<p>{ENGLISH}</p>{SHELL}",
        f"{MENU}<main><img src=photo.jpg></main>{SCRIPT}",
        f"<main>{MENU}</main>{SCRIPT}",
    ],
)
def test_other_sparse_pages_are_not(markup):
    assert not is_shell(markup.encode())


@pytest.mark.parametrize("manual", ["python3.11/html", "postgresql-doc-15/html"])
def test_no_page_of_a_real_manual_is_one(manual):
    pages = list(needs.folder(f"/usr/share/doc/{manual}").rglob("*.html"))

    assert len(pages) > 100
    assert [page for page in pages if is_shell(page.read_bytes())] == []


def test_the_count_holds_across_a_resume_and_a_304_and_ends_with_the_shells(sitecomb, site):
    site.page("/", "/a", "/b").html("/a", SHELL).html("/b", SHELL).file("/app.js")
    crawl = (site.url(), "--state", "state", "--connections", 1)

    assert "1 page is empty until" in sitecomb.list(*crawl, "--max-pages", 2).err
    assert f"2 pages are {HINT}" in sitecomb.list(*crawl).err
    assert f"2 pages are {HINT}" in sitecomb.list(*crawl).err
    assert [request.status for request in site.requests_for("/a")] == [200, 304]
    assert "--render" in sitecomb("why", "state", "/a").out
    site.page("/", "/a").page("/a")
    assert "--render" not in sitecomb.list(*crawl).err


def test_shells_among_exact_urls_are_counted_too(sitecomb, site):
    site.html("/a", SHELL).html("/b", SHELL).page("/c")
    (sitecomb.folder / "urls").write_text("\n".join(map(site.url, ("/a", "/b", "/c"))))

    assert f"2 pages are {HINT}" in sitecomb.get("--urls", "urls").err
