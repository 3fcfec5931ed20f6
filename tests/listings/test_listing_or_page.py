"""Telling a generated listing from a page that somebody wrote."""

import pytest

from tests.support.listings import MENU, PUB, WHEN, index, line, link, names, pre, read, table


@pytest.mark.parametrize(
    "row",
    [
        link("?dir=docs", "docs"),
        link("docs/index.html", "docs/"),
        link("https://cdn.test/b.zip", "b.zip"),
        link("/get?id=7", "b.zip"),
    ],
)
def test_a_row_that_leads_out_of_the_folder_keeps_the_page_ordinary(row):
    listing = read(index(table([link("a.zip"), "2K", WHEN], [row, "-", WHEN])))

    assert not listing.generated
    assert names(listing) == ["a.zip"]


@pytest.mark.parametrize("href", ["https://cdn.test/b.zip", "?dir=b.zip", "/get/b.zip"])
def test_a_listing_whose_rows_all_lead_elsewhere_is_not_an_empty_one(href):
    assert read(pre(line(href, "b.zip"))) is None


@pytest.mark.parametrize("name", ["page.html", "index.html", "INDEX.HTM", "list.php?d=1", "saved"])
def test_a_listing_served_as_a_file_is_somebodys_file(name):
    assert read(pre(line("a.zip")), PUB + name) is None


@pytest.mark.parametrize(
    "markup",
    [
        "<h1>Manual</h1><ul><li><a href=intro.html>intro</a><li><a href=api/>api</a></ul>",
        f"<h1>Index</h1>{link('../', 'Up')}<ul><li>{link('os.html')}<li>{link('re.html')}</ul>",
        "<h1>/pub/</h1>" + table([WHEN, link("hello/", "Hello!")], [WHEN, link("bye/", "Bye!")]),
        index("<p>Welcome to my corner of the web, where I keep things.</p>" + link("cv.pdf")),
        index(f"<ul><li>{link('cv.pdf')} is my life so far, told in two short pages</ul>"),
        index(link("cv.pdf", "My CV") + link("photos/", "Photos")),
        index(link("cv.pdf") + link("/blog/", "Blog")),
        index("<p>A poem about folders, in which nothing at all is listed.</p>"),
        "<title>Index of /etc, explained</title><p>" + "Words. " * 20 + link("../", ".."),
        "<title>App</title><div id=root></div><script src=app.js></script>",
        "<title>files.test/pub</title>",
        index("<script src=app.js></script>"),
        index("<img src=me.jpg>" + link("cv.pdf")),
        index(link("cv.pdf") + f"<footer>{link('/me/', 'Me')}</footer>"),
        "",
    ],
)
def test_a_persons_page_is_ordinary(markup):
    assert read(markup) is None


@pytest.mark.parametrize(
    "markup",
    [
        "<h1>Downloads</h1>" + MENU + table([link("a.zip"), "2 KB", "2021-03-14 09:26"]),
        f"<h1>Downloads</h1>{link('../', 'Back')}" + table([link("a.zip"), "2 KB", WHEN]),
        f"<h1>Tool</h1><ul><li>{link('../', '..')}<li>{link('a.zip')} (2 KB)</ul>",
        f"<p>Get {link('a.zip', 'version 3')} (2 KB) today.</p>",
        index(f"<p>Things I made; see {link('/me', 'me')}.</p>" + table([link("a.zip"), "2 KB"])),
        f"<h1>/pub/</h1>{link('why.html', 'Why?')}" + table([link("a.zip"), "2 KB", WHEN]),
    ],
)
def test_a_persons_download_page_only_lends_its_sizes(markup):
    listing = read(markup)

    assert not listing.generated
    assert [(entry.url, entry.size) for entry in listing.entries] == [(PUB + "a.zip", 2048)]


def test_a_journal_that_names_posts_by_their_slugs_is_not_generated():
    posts = table([WHEN, link("hello/", "hello")], [WHEN, link("bye/", "bye")])

    assert not read(f"<h1>/pub/</h1>{MENU}{posts}").generated
